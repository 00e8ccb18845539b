#include "policy/load/tree_build.h"

#include <yaml.h>

#include "policy/base/buffer.h"
#include "policy/base/memory.h"

struct node *node_create(struct arena *arena, struct position at, enum node_kind kind)
{
    struct node *node = ARENA_NEW(arena, struct node, 1);
    *node = (struct node){.kind = kind, .position = at};
    return node;
}

const struct node *node_text(struct arena *arena, struct position at, struct slice text)
{
    struct node *node = node_create(arena, at, NODE_SCALAR);
    node->text = arena_copy(arena, text);
    return node;
}

const struct node *node_word(struct arena *arena, struct position at, const char *word)
{
    struct node *node = node_create(arena, at, NODE_SCALAR);
    node->text = slice_of(word);
    node->is_plain = true;
    return node;
}

void node_append(struct arena *arena, struct node *list, const struct node *item)
{
    list->items = arena_grow(arena, list->items, list->count, sizeof item);
    list->items[list->count++] = item;
}

void node_append_all(struct arena *arena, struct node *list, const struct node *items)
{
    for (size_t i = 0; items && i < node_list_count(items); i++)
        node_append(arena, list, node_list_item(items, i));
}

void node_add_pair(struct arena *arena, struct node *mapping, struct pair pair)
{
    mapping->pairs = arena_grow(arena, mapping->pairs, mapping->count, sizeof pair);
    mapping->pairs[mapping->count++] = pair;
}

void node_put(struct arena *arena, struct node *mapping, const char *key, const struct node *value)
{
    for (size_t i = 0; i < mapping->count; i++) {
        struct pair *pair = &mapping->pairs[i];
        if (!slice_equals(pair->key->text, slice_of(key)))
            continue;
        pair->value = value;
        if (!value)
            memmove(pair, pair + 1, (--mapping->count - i) * sizeof *pair);
        return;
    }
    if (value)
        node_add_pair(arena, mapping, (struct pair){node_word(arena, value->position, key), value});
}

static size_t pair_count(const struct node *node)
{
    return node && node->kind == NODE_MAPPING ? node->count : 0;
}

struct node *node_merge(struct arena *arena, const struct node *own, const struct node *defaults)
{
    struct node *merged =
        node_create(arena, own ? own->position : (struct position){1, 1}, NODE_MAPPING);
    for (size_t i = 0; i < pair_count(own); i++)
        node_add_pair(arena, merged, own->pairs[i]);
    for (size_t i = 0; i < pair_count(defaults); i++) {
        if (!node_find(merged, defaults->pairs[i].key->text.data))
            node_add_pair(arena, merged, defaults->pairs[i]);
    }
    return merged;
}

static bool mappings_equal(const struct node *a, const struct node *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        struct pair pair = a->pairs[i];
        const struct node *other = slice_equals(pair.key->text, b->pairs[i].key->text)
                                       ? b->pairs[i].value
                                       : node_find(b, pair.key->text.data);
        if (!other || !node_equals(pair.value, other))
            return false;
    }
    return a->count == b->count;
}

bool node_equals(const struct node *a, const struct node *b)
{
    if (a->kind != NODE_LIST && b->kind != NODE_LIST)
        return a->kind == b->kind && slice_equals(a->text, b->text) && mappings_equal(a, b);
    size_t count = node_list_count(a);
    if (count != node_list_count(b))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!node_equals(node_list_item(a, i), node_list_item(b, i)))
            return false;
    }
    return true;
}

/* A tree holds only UTF-8, so libyaml can fail for no reason but memory. */
static void emit(yaml_emitter_t *emitter, int is_made, yaml_event_t *event)
{
    if (!is_made || !yaml_emitter_emit(emitter, event))
        memory_exhausted();
}

static void emit_scalar(yaml_emitter_t *emitter, const struct node *node)
{
    yaml_event_t event;
    struct slice text = node_is_null(node) ? S("null") : node->text;
    yaml_scalar_style_t style =
        node->is_plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    emit(emitter,
         yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text.data, (int)text.size,
                                      true, true, style),
         &event);
}

static void emit_node(yaml_emitter_t *emitter, const struct node *node, size_t block_depth)
{
    yaml_event_t event;
    size_t below = block_depth - (block_depth > 0);
    if (node->kind == NODE_SCALAR) {
        emit_scalar(emitter, node);
    } else if (node->kind == NODE_LIST) {
        yaml_sequence_style_t style =
            block_depth ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE;
        emit(emitter, yaml_sequence_start_event_initialize(&event, NULL, NULL, true, style),
             &event);
        for (size_t i = 0; i < node->count; i++)
            emit_node(emitter, node->items[i], below);
        emit(emitter, yaml_sequence_end_event_initialize(&event), &event);
    } else {
        yaml_mapping_style_t style =
            block_depth ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE;
        emit(emitter, yaml_mapping_start_event_initialize(&event, NULL, NULL, true, style), &event);
        for (size_t i = 0; i < node->count; i++) {
            emit_scalar(emitter, node->pairs[i].key);
            emit_node(emitter, node->pairs[i].value, below);
        }
        emit(emitter, yaml_mapping_end_event_initialize(&event), &event);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): libyaml gives the signature
static int collect(void *output, unsigned char *bytes, size_t size)
{
    buffer_append(output, slice_make(bytes, size));
    return true;
}

/* libyaml escapes all that is not printable ASCII, so the text cannot steer a terminal. */
struct slice tree_write(const struct node *root, size_t block_depth, struct arena *arena)
{
    SCOPED(buffer_release) struct buffer output = {0};
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter))
        memory_exhausted();
    yaml_emitter_set_output(&emitter, collect, &output);
    yaml_emitter_set_width(&emitter, -1);
    emit(&emitter, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event);
    emit(&emitter, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true), &event);
    emit_node(&emitter, root, block_depth);
    emit(&emitter, yaml_document_end_event_initialize(&event, true), &event);
    emit(&emitter, yaml_stream_end_event_initialize(&event), &event);
    yaml_emitter_delete(&emitter);
    return arena_copy(arena, buffer_view(&output));
}
