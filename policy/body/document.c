#include "policy/body/document.h"

#include <math.h>
#include <stdlib.h>

#include "policy/base/memory.h"
#include "policy/base/table.h"
#include "policy/base/text.h"

enum {
    MAX_KEYS_COMPARED_IN_PAIRS = 24
};

static yyjson_val *find_repeat_in_pairs(yyjson_val *object)
{
    struct slice seen[MAX_KEYS_COMPARED_IN_PAIRS];
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (object, index, count, key, value) {
        seen[index] = document_string(key);
        if (slice_list_has((struct slice_list){seen, index}, seen[index]))
            return key;
    }
    return NULL;
}

static yyjson_val *find_repeat_by_hash(yyjson_val *object)
{
    SCOPED(table_release) struct table seen = {0};
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (object, index, count, key, value) {
        table_put(&seen, document_string(key), value);
        if (seen.count == index)
            return key;
    }
    return NULL;
}

static bool check_keys(yyjson_val *object, struct error *error)
{
    yyjson_val *key = yyjson_obj_size(object) <= MAX_KEYS_COMPARED_IN_PAIRS
                          ? find_repeat_in_pairs(object)
                          : find_repeat_by_hash(object);
    if (!key)
        return true;
    SCOPED(arena_release) struct arena arena = {0};
    return error_set(error, "the JSON repeats the key \"%s\"",
                     text_quote(&arena, document_string(key)));
}

long double document_number(yyjson_val *value)
{
    if (yyjson_is_uint(value))
        return yyjson_get_uint(value);
    if (yyjson_is_sint(value))
        return yyjson_get_sint(value);
    if (yyjson_is_raw(value))
        return strtod(yyjson_get_raw(value), NULL);
    return yyjson_is_real(value) ? yyjson_get_real(value) : NAN;
}

static bool needs_check(yyjson_val *value)
{
    return yyjson_is_ctn(value) || yyjson_is_raw(value);
}

static bool check_value(yyjson_val *value, unsigned depth, struct error *error)
{
    if (yyjson_is_raw(value))
        return isfinite(document_number(value)) ||
               error_set(error, "the JSON does not parse: a number is too large for a double");
    if (depth > DOCUMENT_MAX_DEPTH)
        return error_set(error, "the JSON nests over %d deep", DOCUMENT_MAX_DEPTH);
    size_t index, count;
    yyjson_val *key, *child;
    yyjson_arr_foreach (value, index, count, child) {
        if (needs_check(child) && !check_value(child, depth + 1, error))
            return false;
    }
    yyjson_obj_foreach (value, index, count, key, child) {
        if (needs_check(child) && !check_value(child, depth + 1, error))
            return false;
    }
    return check_keys(value, error);
}

yyjson_doc *document_parse(struct slice text, struct error *error)
{
    yyjson_read_err failure;
    yyjson_doc *document =
        yyjson_read_opts((char *)text.data, text.size, YYJSON_READ_BIGNUM_AS_RAW, NULL, &failure);
    if (!document && failure.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
        memory_exhausted();
    if (!document)
        error_set(error, "the JSON does not parse at byte %zu: %s", failure.pos + 1,
                  text.size ? failure.msg : "it is empty");
    else if (!check_value(yyjson_doc_get_root(document), 1, error))
        document_release(&document);
    return document;
}

void document_release(yyjson_doc **document)
{
    yyjson_doc_free(*document);
    *document = NULL;
}
