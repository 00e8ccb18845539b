#include "policy/load/template.h"

#include "policy/base/buffer.h"

static const char *const directives[] = {"if", "unless", "each", "then"};

static struct arena *arena_of(const struct template *template)
{
    return &template->loader->scratch;
}

void template_bind(struct template *template, const char *name, const struct node *values)
{
    struct variable *variable = ARENA_NEW(arena_of(template), struct variable, 1);
    *variable = (struct variable){slice_of(name), values, template->variables};
    template->variables = variable;
}

static const struct node *look_up(struct template *template, struct slice key)
{
    struct arena *arena = arena_of(template);
    struct slice name = slice_cut(&key, '.');
    const struct variable *variable = template->variables;
    while (variable && !slice_equals(variable->name, name))
        variable = variable->outer;
    if (!variable) {
        template->has_failed = true;
        loader_fail(template->loader, template->at, "the pack has no variable `%.*s`",
                    SLICE_FORMAT(name));
    }
    struct node *found = node_create(arena, template->at, NODE_LIST);
    const struct node *values = variable ? variable->values : NULL;
    for (size_t i = 0; values && i < node_list_count(values); i++) {
        const struct node *value = node_list_item(values, i);
        value = key.size ? node_find(value, arena_copy(arena, key).data) : value;
        if (value)
            node_append(arena, found, value);
    }
    return found;
}

static bool is_reference(const struct node *node)
{
    return node->text.size > 1 && node->text.data[0] == '$' && node->text.data[1] >= 'a' &&
           node->text.data[1] <= 'z';
}

static const struct node *fill_text(struct template *template, const struct node *node)
{
    struct arena *arena = arena_of(template);
    if (!slice_contains(node->text, S("${"))) {
        struct node *copy = ARENA_NEW(arena, struct node, 1);
        *copy = *node;
        copy->position = template->at;
        return copy;
    }
    SCOPED(buffer_release) struct buffer text = {0};
    struct slice rest = node->text;
    for (const char *opening; (opening = strstr(rest.data, "${"));) {
        size_t before = (size_t)(opening - rest.data);
        buffer_append(&text, slice_take(rest, before));
        rest = slice_skip(rest, before + strlen("${"));
        const struct node *values = look_up(template, slice_cut(&rest, '}'));
        buffer_append(&text, values->count ? values->items[0]->text : S(""));
        if (rest.size == 0)
            break;
    }
    buffer_append(&text, rest);
    return node_text(arena, template->at, buffer_view(&text));
}

static const struct node *fill_mapping(struct template *template, const struct node *mapping);

/* NULL for one that is left out. */
static const struct node *fill_value(struct template *template, const struct node *node)
{
    if (is_reference(node)) {
        const struct node *values = look_up(template, slice_skip(node->text, 1));
        return values->count > 1 ? values : values->count ? values->items[0] : NULL;
    }
    if (node->kind == NODE_SCALAR)
        return node_is_null(node) ? NULL : fill_text(template, node);
    return node->kind == NODE_LIST ? template_fill(template, node, NULL)
                                   : fill_mapping(template, node);
}

static const struct node *fill_mapping(struct template *template, const struct node *mapping)
{
    struct node *filled = node_create(arena_of(template), template->at, NODE_MAPPING);
    for (size_t i = 0; i < mapping->count; i++) {
        const struct node *value = fill_value(template, mapping->pairs[i].value);
        if (value)
            node_add_pair(arena_of(template), filled,
                          (struct pair){fill_text(template, mapping->pairs[i].key), value});
    }
    return filled;
}

static bool all_are(struct template *template, const struct node *names, bool is_set)
{
    for (size_t i = 0; names && i < node_list_count(names); i++) {
        if ((look_up(template, node_list_item(names, i)->text)->count > 0) != is_set)
            return false;
    }
    return true;
}

static void add_items(struct template *template, struct node *output, const struct node *items,
                      const struct node *defaults);

/* `keys` are the item's ordinary ones, with its defaults. `bound` of its variables have a value. */
static void repeat(struct template *template, struct node *output, const struct node *item,
                   const struct node *keys, size_t bound)
{
    const struct node *each = node_find(item, "each"), *then = node_find(item, "then");
    if (each && bound < each->count) {
        const struct variable *outer = template->variables;
        const struct node *values = template_fill(template, each->pairs[bound].value, NULL);
        for (size_t i = 0; i < values->count; i++) {
            template_bind(template, each->pairs[bound].key->text.data, values->items[i]);
            repeat(template, output, item, keys, bound + 1);
            template->variables = outer;
        }
    } else if (then) {
        add_items(template, output, then, keys);
    } else {
        node_append(arena_of(template), output, fill_mapping(template, keys));
    }
}

static void add_mapping(struct template *template, struct node *output, const struct node *item,
                        const struct node *defaults)
{
    if (!all_are(template, node_find(item, "if"), true) ||
        !all_are(template, node_find(item, "unless"), false))
        return;
    struct node *keys = node_merge(arena_of(template), item, defaults);
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        node_put(arena_of(template), keys, directives[i], NULL);
    repeat(template, output, item, keys, 0);
}

static void add_items(struct template *template, struct node *output, const struct node *items,
                      const struct node *defaults)
{
    for (size_t i = 0; items && i < node_list_count(items); i++) {
        const struct node *item = node_list_item(items, i);
        if (item->kind == NODE_MAPPING)
            add_mapping(template, output, item, defaults);
        else
            node_append_all(arena_of(template), output, fill_value(template, item));
    }
}

struct node *template_fill(struct template *template, const struct node *items,
                           const struct node *defaults)
{
    struct node *output = node_create(arena_of(template), template->at, NODE_LIST);
    add_items(template, output, items, defaults);
    return output;
}
