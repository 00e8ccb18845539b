#include "policy/openapi/description.h"

#include "policy/openapi/source.h"
#include "policy/phrase.h"

enum {
    MAX_KEYS_SCANNED = 32,
    MAX_CHAIN = 100,
    BYTES_PER_STEP = 16,
    MAX_STEPS = 20 * 1000 * 1000,
};

bool description_fail(struct description *description, const struct node *at, const char *format,
                      ...)
{
    if (description->has_failed)
        return false;
    description->has_failed = true;
    va_list arguments;
    va_start(arguments, format);
    struct slice cause = arena_format_list(&description->loader.scratch, format, arguments);
    va_end(arguments);
    return loader_fail(&description->loader, at->position, "%s", cause.data);
}

const char *description_defer_failure(struct description *description)
{
    if (!description->has_failed || description->steps > MAX_STEPS)
        return NULL;
    description->has_failed = false;
    return arena_copy(&description->loader.scratch, slice_of(description->loader.error->text)).data;
}

bool description_charge(struct description *description, const struct node *at, size_t steps)
{
    description->steps += description->has_failed ? 0 : steps;
    if (description->steps > MAX_STEPS)
        description_fail(description, at,
                         "with its references written out, the description takes more than the "
                         "limit of %d steps to read",
                         MAX_STEPS);
    return !description->has_failed;
}

bool description_charge_for(struct description *description, const struct node *node)
{
    size_t size = node->text.size;
    for (size_t i = 0; !description->has_failed && node->kind == NODE_MAPPING && i < node->count;
         i++)
        size += node->pairs[i].key->text.size;
    return description_charge(description, node, 1 + node->count + size / BYTES_PER_STEP);
}

static const struct table *index_of(struct description *description, const struct node *mapping)
{
    struct slice address = slice_make(&mapping->pairs, sizeof mapping->pairs);
    struct table *index = table_get(&description->indexes, address);
    if (index)
        return index;
    index = ARENA_NEW(&description->loader.scratch, struct table, 1);
    for (size_t i = 0; i < mapping->count; i++)
        table_put(index, mapping->pairs[i].key->text, (void *)mapping->pairs[i].value);
    table_put(&description->indexes, address, index);
    return index;
}

/* `name` is followed by a NUL. */
static const struct node *find_child(struct description *description, const struct node *node,
                                     struct slice name)
{
    uint64_t index;
    if (node->kind == NODE_LIST)
        return node->count && slice_to_number(name, node->count - 1, &index) ? node->items[index]
                                                                             : NULL;
    return node->count > MAX_KEYS_SCANNED ? table_get(index_of(description, node), name)
                                          : node_find(node, name.data);
}

/* RFC 6901: "~1" is a slash and "~0" a tilde. */
static struct slice unescape_token(struct slice token, struct arena *arena)
{
    char *name = ARENA_NEW(arena, char, token.size + 1);
    size_t size = 0;
    for (size_t i = 0; i < token.size; i++) {
        struct slice rest = slice_skip(token, i);
        bool is_slash = slice_starts_with(rest, S("~1"));
        name[size++] = is_slash ? '/' : token.data[i];
        i += is_slash || slice_starts_with(rest, S("~0"));
    }
    return slice_make(name, size);
}

static const struct node *find_pointer(struct description *description, struct slice fragment)
{
    struct arena *arena = &description->loader.scratch;
    struct slice pointer = decode_leniently(arena, fragment, false);
    const struct node *node = slice_cut(&pointer, '/').size ? NULL : description->root;
    while (node && pointer.size)
        node = find_child(description, node, unescape_token(slice_cut(&pointer, '/'), arena));
    return node;
}

static const struct node *find_target(struct description *description, const struct node *reference)
{
    struct slice text = reference->text;
    const struct node *target = table_get(&description->targets, text);
    bool is_local = slice_starts_with(text, S("#"));
    if (!target && is_local)
        target = find_pointer(description, slice_skip(text, 1));
    if (target)
        table_put(&description->targets, text, (void *)target);
    else
        description_fail(description, reference, "the reference `%s` %s",
                         text_printable(&description->loader.scratch, text, 200).data,
                         is_local ? "leads nowhere"
                                  : "leads to another file, which is not read; bundle the "
                                    "description into one file first");
    return target;
}

/* Follows references until a node has the key, which may be NULL, or is no reference. */
static const struct node *follow(struct description *description, const struct node *node,
                                 const char *key)
{
    for (size_t hops = 0; node && description_charge(description, node, 1); hops++) {
        if (node->kind != NODE_MAPPING || (key && find_child(description, node, slice_of(key))))
            return node;
        const struct node *reference = find_child(description, node, S("$ref"));
        if (!reference || reference->kind != NODE_SCALAR) /* a property may have that name */
            return node;
        if (hops == MAX_CHAIN)
            description_fail(description, reference,
                             "the reference `%s` leads in a circle, or through over %d others",
                             loader_quote(&description->loader, reference->text), MAX_CHAIN);
        else if (node_is_null(reference))
            description_fail(description, reference,
                             "`$ref` is empty; put a value that begins with # in quotes");
        node = description_charge_for(description, reference) ? find_target(description, reference)
                                                              : NULL;
    }
    return NULL;
}

const struct node *description_resolve(struct description *description, const struct node *node)
{
    return follow(description, node, NULL);
}

const struct node *description_get(struct description *description, const struct node *node,
                                   const char *key)
{
    node = follow(description, node, key);
    if (!node || node_is_null(node))
        return NULL;
    if (node->kind != NODE_MAPPING) {
        description_fail(description, node, "a mapping is expected here");
        return NULL;
    }
    const struct node *value = find_child(description, node, slice_of(key));
    return value && !node_is_null(value) ? value : NULL;
}

struct slice description_text(struct description *description, const struct node *node,
                              const char *key)
{
    const struct node *value = description_get(description, node, key);
    bool is_text =
        value && value->kind == NODE_SCALAR && description_charge_for(description, value);
    return is_text ? value->text : S("");
}

bool description_flag(struct description *description, const struct node *node, const char *key,
                      bool otherwise)
{
    struct slice text = description_text(description, node, key);
    if (text.size == 0)
        return otherwise;
    return slice_equals_caseless(text, S("true")) || slice_equals_caseless(text, S("yes"));
}

static const struct node *get_collection(struct description *description, const struct node *node,
                                         const char *key, enum node_kind kind)
{
    static const struct node empty[] = {[NODE_LIST] = {NODE_LIST}, [NODE_MAPPING] = {NODE_MAPPING}};
    const struct node *value = follow(description, description_get(description, node, key), NULL);
    if (value && value->kind != kind)
        description_fail(description, value, "`%s` must be a %s", key,
                         kind == NODE_LIST ? "list" : "mapping");
    return value && description_charge_for(description, value) ? value : &empty[kind];
}

const struct node *description_list(struct description *description, const struct node *node,
                                    const char *key)
{
    return get_collection(description, node, key, NODE_LIST);
}

const struct node *description_mapping(struct description *description, const struct node *node,
                                       const char *key)
{
    return get_collection(description, node, key, NODE_MAPPING);
}

struct slice_list description_texts(struct description *description, const struct node *node)
{
    struct slice_list texts = {0};
    for (size_t i = 0; node && i < node_list_count(node); i++) {
        const struct node *item = node_list_item(node, i);
        if (!description_charge_for(description, item))
            break;
        if (item->kind == NODE_SCALAR && !node_is_null(item))
            slice_list_add(&texts, &description->loader.scratch, item->text);
    }
    return texts;
}

static bool version_is(struct slice version, const char *major, const char *minor)
{
    return slice_equals(slice_cut(&version, '.'), slice_of(major)) &&
           slice_equals(version.size ? slice_cut(&version, '.') : S("0"), slice_of(minor));
}

bool description_open(struct description *description, struct slice bytes)
{
    const struct node *root = description->root = source_parse(&description->loader, bytes);
    if (!root)
        return false;
    const struct node *version = node_find(root, "openapi");
    description->is_swagger = !version;
    version = version ? version : node_find(root, "swagger");
    if (!version)
        return description_fail(description, root,
                                "this is no OpenAPI description: it has neither `openapi` nor "
                                "`swagger` at the top");
    struct slice text = version->text;
    bool is_known = description->is_swagger
                        ? version_is(text, "2", "0")
                        : version_is(text, "3", "0") || version_is(text, "3", "1");
    return is_known || description_fail(description, version,
                                        "the version `%s` is not supported; `swagger: 2.0` and "
                                        "`openapi: 3.0` or `3.1` are",
                                        loader_quote(&description->loader, text));
}

void description_release(struct description *description)
{
    size_t position = 0;
    for (struct table *index; (index = table_next(&description->indexes, &position));)
        table_release(index);
    table_release(&description->indexes);
    table_release(&description->targets);
    arena_release(&description->loader.scratch);
}
