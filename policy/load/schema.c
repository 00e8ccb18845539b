#include "policy/load/schema.h"

#include "policy/load/suggest.h"

bool schema_read(struct loader *loader, const struct type *type, const struct node *node,
                 void *target)
{
    return type->read(loader, type, node, target) &&
           (!type->finish || type->finish(loader, node, target));
}

bool schema_load(struct loader *loader, const struct type *type, struct slice text, void *target)
{
    const struct node *root = tree_parse(loader, text);
    bool loaded = root && schema_read(loader, type, root, target);
    arena_release(&loader->scratch);
    return loaded;
}

static const char *describe(struct loader *loader, const struct node *node)
{
    if (node->kind != NODE_SCALAR)
        return node->kind == NODE_LIST ? "a list" : "a mapping";
    if (node->text.size == 0)
        return "empty";
    return arena_format(&loader->scratch, "`%s`", loader_quote(loader, node->text)).data;
}

bool schema_fail_shape(struct loader *loader, const struct node *node, const char *wanted)
{
    if (!loader->key)
        return loader_fail(loader, node->position, "the file must be %s, not %s", wanted,
                           node->kind == NODE_LIST ? "a list" : "plain text");
    return loader_fail(loader, node->position, "`%s` must be %s, not %s", loader->key, wanted,
                       describe(loader, node));
}

bool schema_fail_missing(struct loader *loader, const struct node *mapping, const char *key)
{
    loader->missing_key = key;
    return loader_fail(loader, mapping->position, "`%s` is missing here", key);
}

static bool require_mapping(struct loader *loader, const struct node *node)
{
    return node->kind == NODE_MAPPING || node_is_null(node) ||
           schema_fail_shape(loader, node, "a mapping (`key: value`)");
}

static bool check_key(struct loader *loader, const struct type *type, const struct node *name)
{
    if (type->ignores_x_keys && slice_starts_with(name->text, S("x-")))
        return true;
    for (const struct key *key = type->keys; key->name; key++) {
        if (node_is_word(name, key->name))
            return key->type ||
                   loader_fail(loader, name->position, "`%s` %s", key->name, key->refusal);
    }

    struct slice_list known = {0};
    for (const struct key *key = type->keys; key->name; key++) {
        if (key->type)
            slice_list_add(&known, &loader->scratch, slice_of(key->name));
    }
    if (slice_has_byte(name->text, ':'))
        return loader_fail(loader, name->position, "unknown key `%s`; put a space after the colon",
                           loader_quote(loader, name->text));
    return suggest_fail(loader, name, "key", known);
}

static bool read_value(struct loader *loader, const char *key, const struct type *type,
                       const struct node *node, void *target)
{
    const char *outer = loader->key;
    loader->key = key;
    bool is_read = schema_read(loader, type, node, target);
    loader->key = outer;
    return is_read;
}

bool read_mapping(struct loader *loader, const struct type *type, const struct node *node,
                  void *target)
{
    if (!require_mapping(loader, node))
        return false;
    /* First, since a misspelt key is the likely cause of any that is missing. */
    for (size_t i = 0; i < node->count; i++) {
        if (!check_key(loader, type, node->pairs[i].key))
            return false;
    }
    for (const struct key *key = type->keys; key->name; key++) {
        const struct node *value = key->type ? node_find(node, key->name) : NULL;
        if (!value && key->is_required)
            return schema_fail_missing(loader, node, key->name);
        if (value && !read_value(loader, key->name, key->type, value, (char *)target + key->offset))
            return false;
    }
    return true;
}

/* Stores the array before its items are read, so that their `finish` can tell their index. */
static char *allocate_items(struct loader *loader, const struct type *type, const struct node *node,
                            size_t count, void *target)
{
    if (count < type->min) {
        loader_fail(loader, node->position, "`%s` needs at least one entry", loader->key);
        return NULL;
    }
    if (type->max && count > type->max) {
        loader_fail(loader, node->position, "`%s` has more than the limit of %zu entries",
                    loader->key, (size_t)type->max);
        return NULL;
    }
    struct {
        char *items;
        size_t count;
    } array = {arena_zeroed(loader->arena, count, type->item->size), count};
    for (size_t i = 0; type->item->initial && i < count; i++)
        memcpy(array.items + i * type->item->size, type->item->initial, type->item->size);
    memcpy(target, &array, sizeof array);
    return array.items;
}

bool read_list(struct loader *loader, const struct type *type, const struct node *node,
               void *target)
{
    size_t count = node_list_count(node);
    char *items = allocate_items(loader, type, node, count, target);
    for (size_t i = 0; items && i < count; i++) {
        if (!schema_read(loader, type->item, node_list_item(node, i), items + i * type->item->size))
            return false;
    }
    return items != NULL;
}

static bool read_entry(struct loader *loader, const struct type *type, struct pair pair, char *item)
{
    return schema_read(loader, type->name, pair.key, item + type->name_offset) &&
           read_value(loader, loader_quote(loader, pair.key->text), type->item, pair.value, item);
}

bool read_dictionary(struct loader *loader, const struct type *type, const struct node *node,
                     void *target)
{
    if (!require_mapping(loader, node))
        return false;
    char *items = allocate_items(loader, type, node, node->count, target);
    for (size_t i = 0; items && i < node->count; i++) {
        if (!read_entry(loader, type, node->pairs[i], items + i * type->item->size))
            return false;
    }
    return items != NULL;
}
