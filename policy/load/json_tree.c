#include "policy/load/json_tree.h"

#include "policy/base/json.h"
#include "policy/base/text.h"
#include "policy/body/document.h"

/* Nodes are numbered in the order of the text, and a key has the number of its value. */
struct numbering {
    struct arena *arena;
    uint32_t next;
};

static const struct node *make_node(struct numbering *numbering, yyjson_val *value);

static void add_items(struct numbering *numbering, struct node *list, yyjson_val *array)
{
    list->kind = NODE_LIST;
    list->items = ARENA_NEW(numbering->arena, const struct node *, yyjson_arr_size(array));
    size_t index, count;
    yyjson_val *item;
    yyjson_arr_foreach (array, index, count, item)
        list->items[list->count++] = make_node(numbering, item);
}

static void add_pairs(struct numbering *numbering, struct node *mapping, yyjson_val *object)
{
    mapping->kind = NODE_MAPPING;
    mapping->pairs = ARENA_NEW(numbering->arena, struct pair, yyjson_obj_size(object));
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (object, index, count, key, value) {
        if (yyjson_is_null(value) && !yyjson_equals_str(key, "value"))
            continue;
        struct pair *pair = &mapping->pairs[mapping->count++];
        pair->key = make_node(numbering, key);
        numbering->next--;
        pair->value = make_node(numbering, value);
    }
}

static const struct node *make_node(struct numbering *numbering, yyjson_val *value)
{
    struct node *node = ARENA_NEW(numbering->arena, struct node, 1);
    node->position.line = numbering->next++;
    node->is_plain = !yyjson_is_ctn(value) && !yyjson_is_str(value);
    if (yyjson_is_arr(value))
        add_items(numbering, node, value);
    else if (yyjson_is_obj(value))
        add_pairs(numbering, node, value);
    else if (node->is_plain)
        node->text = value ? json_write_parsed(value, 0, numbering->arena) : S("null");
    else
        node->text = arena_copy(numbering->arena, document_string(value));
    return node;
}

const struct node *json_tree_make(struct loader *loader, yyjson_val *value)
{
    return make_node(&(struct numbering){&loader->scratch}, value);
}

static const struct node *child_at(const struct node *node, size_t index)
{
    return node->kind == NODE_LIST ? node->items[index] : node->pairs[index].value;
}

static struct slice add_key(struct arena *arena, struct slice field, const char *key)
{
    return ARENA_CONCAT(arena, field, field.size ? S(".") : S(""), slice_of(key));
}

struct slice json_tree_failed_field(struct loader *loader, const struct node *root,
                                    struct slice name)
{
    struct arena *arena = &loader->scratch;
    struct slice field = arena_copy(arena, name);
    for (const struct node *node = root;
         node->count && node->position.line != loader->failed_at.line;) {
        size_t index = node->count - 1;
        while (index && child_at(node, index)->position.line > loader->failed_at.line)
            index--;
        field = node->kind == NODE_LIST
                    ? ARENA_CONCAT(arena, field, S("["), text_decimal(arena, index), S("]"))
                    : add_key(arena, field, text_quote(arena, node->pairs[index].key->text));
        node = child_at(node, index);
    }
    return loader->missing_key ? add_key(arena, field, loader->missing_key) : field;
}
