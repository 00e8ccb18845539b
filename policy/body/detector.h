/* Recognises secrets and personal data, for the sanitizers and the `detects` clause. Each preset
 * takes time in proportion to the text, whatever it holds, and allocates nothing. */
#pragma once

#include <yyjson.h>

#include "policy/base/slice.h"

/* Where two find the same bytes, the earlier one names them. */
enum detector {
    DETECTOR_AWS_ACCESS_KEY,
    DETECTOR_AWS_SECRET_KEY,
    DETECTOR_OPENAI_KEY,
    DETECTOR_ANTHROPIC_KEY,
    DETECTOR_BEARER_TOKEN,
    DETECTOR_EMAIL,
    DETECTOR_SSN_US,
    DETECTOR_CREDIT_CARD,
    DETECTOR_COUNT,
};

extern const char *const sanitizer_preset_names[]; /* in that order; ends with NULL */

/* Bit N stands for detector N. 0 for an unknown name. */
uint32_t detector_bit(struct slice name);

struct passage {
    struct slice text;
    struct slice key; /* under which JSON holds the text, if any: it may say what the text is */
};

/* The first find at or after `from`, as a part of the text; empty if there is none. */
struct slice detector_find(enum detector detector, const struct passage *passage, size_t from);

/* Whether any string or key at or below `value` holds a find. `wanted` is a set of bits. */
bool detector_finds_in(uint32_t wanted, yyjson_val *value);
