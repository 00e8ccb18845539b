#include "policy/load/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <yyjson.h>

#include "policy/base/memory.h"

#define DIGITS "0123456789"

static bool consists_of(const char *text, const char *characters)
{
    return *text && text[strspn(text, characters)] == '\0';
}

static bool is_one_of(const char *text, const char *lower, const char *title, const char *upper)
{
    return strcmp(text, lower) == 0 || strcmp(text, title) == 0 || strcmp(text, upper) == 0;
}

static bool set_integer(yyjson_mut_val *value, const char *digits, int base, bool is_negative)
{
    errno = 0;
    uint64_t magnitude = strtoull(digits, NULL, base);
    if (errno || (is_negative && magnitude > (uint64_t)INT64_MAX + 1))
        return false;
    return is_negative && magnitude ? yyjson_mut_set_sint(value, (int64_t)(0 - magnitude))
                                    : yyjson_mut_set_uint(value, magnitude);
}

/* Leaves `value` alone if the text is a string. False for a number that JSON cannot hold. */
static bool resolve_plain(yyjson_mut_val *value, const char *text)
{
    const char *unsigned_text = text + (*text == '-' || *text == '+');
    if (is_one_of(text, "true", "True", "TRUE") || is_one_of(text, "false", "False", "FALSE"))
        return yyjson_mut_set_bool(value, ascii_lower(*text) == 't');
    if (consists_of(unsigned_text, DIGITS))
        return set_integer(value, unsigned_text, 10, *text == '-');
    if (strncmp(text, "0x", 2) == 0 && consists_of(text + 2, DIGITS "abcdefABCDEF"))
        return set_integer(value, text + 2, 16, false);
    if (strncmp(text, "0o", 2) == 0 && consists_of(text + 2, "01234567"))
        return set_integer(value, text + 2, 8, false);
    if (consists_of(text, DIGITS "+-.eE")) {
        char *end;
        double real = strtod(text, &end);
        return *end || (isfinite(real) && yyjson_mut_set_real(value, real));
    }
    return !is_one_of(unsigned_text, ".inf", ".Inf", ".INF") &&
           !is_one_of(text, ".nan", ".NaN", ".NAN");
}

static yyjson_mut_val *string_of(yyjson_mut_doc *document, const struct node *node)
{
    return memory_require(yyjson_mut_strn(document, node->text.data, node->text.size));
}

static yyjson_mut_val *convert_scalar(struct loader *loader, yyjson_mut_doc *document,
                                      const struct node *node)
{
    yyjson_mut_val *value = string_of(document, node);
    if (node->is_plain && node->text.size == 0) {
        schema_fail_shape(loader, node, "a value, if only null or \"\"");
        return NULL;
    }
    if (node_is_null(node)) {
        yyjson_mut_set_null(value);
    } else if (node->is_plain && !resolve_plain(value, node->text.data)) {
        loader_fail(loader, node->position,
                    "the number `%s` does not fit in 64 bits; if it is text, put it in quotes",
                    loader_quote(loader, node->text));
        return NULL;
    }
    return value;
}

static yyjson_mut_val *convert(struct loader *loader, yyjson_mut_doc *document,
                               const struct node *node)
{
    if (node->kind == NODE_SCALAR)
        return convert_scalar(loader, document, node);
    bool is_list = node->kind == NODE_LIST;
    yyjson_mut_val *parent =
        memory_require(is_list ? yyjson_mut_arr(document) : yyjson_mut_obj(document));
    for (size_t i = 0; i < node->count; i++) {
        yyjson_mut_val *child =
            convert(loader, document, is_list ? node->items[i] : node->pairs[i].value);
        if (!child)
            return NULL;
        if (is_list)
            yyjson_mut_arr_append(parent, child);
        else
            yyjson_mut_obj_add(parent, string_of(document, node->pairs[i].key), child);
    }
    return parent;
}

static void *allocate_in_arena(void *arena, size_t size)
{
    return arena_allocate(arena, size);
}

static bool read_json(struct loader *loader, const struct type *type UNUSED,
                      const struct node *node, void *target)
{
    yyjson_mut_doc *draft = memory_require(yyjson_mut_doc_new(NULL));
    yyjson_mut_val *value = convert(loader, draft, node);
    if (value) {
        /* A copy is one allocation, which the arena frees, so the other hooks are never called. */
        yyjson_alc allocator = {.malloc = allocate_in_arena, .ctx = loader->arena};
        *(yyjson_val **)target =
            yyjson_doc_get_root(memory_require(yyjson_mut_val_imut_copy(value, &allocator)));
    }
    yyjson_mut_doc_free(draft);
    return value != NULL;
}

const struct type json_type = {read_json, sizeof(yyjson_val *), .also_takes = SCHEMA_ANYTHING};
