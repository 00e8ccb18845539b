/* Writing JSON with yyjson, without a check for memory at every step. */
#pragma once

#include <yyjson.h>

#include "policy/base/arena.h"

/* A document whose root is an empty object. */
__attribute__((returns_nonnull)) yyjson_mut_doc *json_create(void);
void json_release(yyjson_mut_doc **document); /* accepts a pointer to NULL */

static inline yyjson_mut_val *json_root(yyjson_mut_doc *document)
{
    return yyjson_mut_doc_get_root(document);
}

/* A copy of the text. Each byte that is not UTF-8 becomes U+FFFD. */
yyjson_mut_val *json_string(yyjson_mut_doc *document, struct slice text);

/* The key is borrowed. Returns the value. */
yyjson_mut_val *json_add(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                         yyjson_mut_val *value);
void json_add_text(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                   struct slice text);
void json_add_text_or_null(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                           struct slice text); /* null if it is empty */

/* The text lives in the arena, and a NUL follows it. */
struct slice json_write(const yyjson_mut_val *value, yyjson_write_flag flags, struct arena *arena);
struct slice json_write_parsed(const yyjson_val *value, yyjson_write_flag flags,
                               struct arena *arena);

/* Writes the whole document, and frees it. */
struct slice json_finish(yyjson_mut_doc *document, yyjson_write_flag flags, struct arena *arena);
