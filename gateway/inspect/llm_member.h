/* Reading the JSON of a model's API so that no other reader finds something else in it. A key that
 * some decoder would take for another, or a value that JavaScript would convert, is a fault of the
 * exchange. Null counts as absent, and all that is absent reads as NULL, empty or the default. */
#pragma once

#include "gateway/inspect/llm.h"

yyjson_val *llm_member(struct llm *llm, yyjson_val *object, const char *key);
yyjson_val *llm_list(struct llm *llm, yyjson_val *object, const char *key);
struct slice llm_text(struct llm *llm, yyjson_val *object, const char *key);

#define NO_INDEX UINT64_MAX
uint64_t llm_index(struct llm *llm, yyjson_val *object, const char *key);

/* A limit in a request. What is not a positive whole number reads as `unclear`. */
uint64_t llm_limit(yyjson_val *value, uint64_t absent, uint64_t unclear);

/* Google's APIs take each key in two spellings. */
yyjson_val *llm_either(struct llm *llm, yyjson_val *object, const char *camel, const char *snake);

/* The elements of an array. Google's APIs let any other value stand for a list of one. */
struct each {
    yyjson_arr_iter rest;
    yyjson_val *lone;
    yyjson_val *value;
    size_t count; /* so far, `value` included */
};

static inline struct each each_of(yyjson_val *list)
{
    return (struct each){.rest = yyjson_arr_iter_with(list),
                         .lone = yyjson_is_arr(list) ? NULL : list};
}

static inline bool each_next(struct each *each)
{
    each->value = each->count++ == 0 && each->lone ? each->lone : yyjson_arr_iter_next(&each->rest);
    return each->value != NULL;
}

static inline bool text_is(struct slice text, const char *word)
{
    return slice_equals(text, slice_of(word));
}

/* `words` ends with NULL. */
bool text_is_among(struct slice text, const char *const *words);
