#include "policy/body/detector.h"

#include "policy/body/detector_text.h"
#include "policy/body/document.h"

const char *const sanitizer_preset_names[DETECTOR_COUNT + 1] = {
    "aws_access_key", "aws_secret_key", "openai_key", "anthropic_key",
    "bearer_token",   "email",          "ssn_us",     "credit_card",
};

static const struct {
    finder *find;
    size_t min_size; /* spares the short strings that most of JSON is */
} detectors[DETECTOR_COUNT] = {
    {find_aws_access_key, 20}, {find_aws_secret_key, 40}, {find_openai_key, 23},
    {find_anthropic_key, 23},  {find_bearer_token, 8},    {find_email, 6},
    {find_ssn_us, 9},          {find_credit_card, 13},
};

uint32_t detector_bit(struct slice name)
{
    for (unsigned i = 0; i < DETECTOR_COUNT; i++) {
        if (slice_equals(name, slice_of(sanitizer_preset_names[i])))
            return 1U << i;
    }
    return 0;
}

struct slice detector_find(enum detector detector, const struct passage *passage, size_t from)
{
    if (from + detectors[detector].min_size > passage->text.size)
        return S("");
    return detectors[detector].find(passage, from);
}

static bool finds_below(uint32_t wanted, yyjson_val *value, struct slice name)
{
    struct passage passage = {document_string(value), name};
    for (unsigned i = 0; passage.text.size && i < DETECTOR_COUNT; i++) {
        if (wanted >> i & 1 && detector_find(i, &passage, 0).size)
            return true;
    }
    size_t index, count;
    yyjson_val *key, *child;
    yyjson_obj_foreach (value, index, count, key, child) {
        if (finds_below(wanted, key, S("")) || finds_below(wanted, child, document_string(key)))
            return true;
    }
    yyjson_arr_foreach (value, index, count, child) {
        if (finds_below(wanted, child, name))
            return true;
    }
    return false;
}

bool detector_finds_in(uint32_t wanted, yyjson_val *value)
{
    return finds_below(wanted, value, S(""));
}
