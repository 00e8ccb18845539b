#include "policy/base/json.h"

#include <stdlib.h>

#include "policy/base/buffer.h"
#include "policy/base/memory.h"
#include "policy/base/utf8.h"

yyjson_mut_doc *json_create(void)
{
    yyjson_mut_doc *document = memory_require(yyjson_mut_doc_new(NULL));
    yyjson_mut_doc_set_root(document, memory_require(yyjson_mut_obj(document)));
    return document;
}

void json_release(yyjson_mut_doc **document)
{
    yyjson_mut_doc_free(*document);
    *document = NULL;
}

yyjson_mut_val *json_string(yyjson_mut_doc *document, struct slice text)
{
    SCOPED(buffer_release) struct buffer mended = {0};
    text = utf8_mend(text, UTF8_REPLACEMENT, &mended);
    return memory_require(yyjson_mut_strncpy(document, text.size ? text.data : "", text.size));
}

yyjson_mut_val *json_add(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                         yyjson_mut_val *value)
{
    if (!yyjson_mut_obj_add_val(document, object, key, value))
        memory_exhausted();
    return value;
}

void json_add_text(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                   struct slice text)
{
    json_add(document, object, key, json_string(document, text));
}

void json_add_text_or_null(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                           struct slice text)
{
    json_add(document, object, key,
             text.size ? json_string(document, text) : yyjson_mut_null(document));
}

static struct slice keep(char *text, size_t size, struct arena *arena)
{
    struct slice kept = arena_copy(arena, slice_make(memory_require(text), size));
    free(text);
    return kept;
}

struct slice json_write(const yyjson_mut_val *value, yyjson_write_flag flags, struct arena *arena)
{
    size_t size;
    char *text = yyjson_mut_val_write(value, flags | YYJSON_WRITE_ALLOW_INVALID_UNICODE, &size);
    return keep(text, size, arena);
}

struct slice json_write_parsed(const yyjson_val *value, yyjson_write_flag flags,
                               struct arena *arena)
{
    size_t size;
    char *text = yyjson_val_write(value, flags | YYJSON_WRITE_ALLOW_INVALID_UNICODE, &size);
    return keep(text, size, arena);
}

struct slice json_finish(yyjson_mut_doc *document, yyjson_write_flag flags, struct arena *arena)
{
    struct slice text = json_write(json_root(document), flags, arena);
    yyjson_mut_doc_free(document);
    return text;
}
