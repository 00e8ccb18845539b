/* What a parameter's schema says, as far as a grant can use it. */
#include "policy/openapi/importer.h"

enum {
    MAX_DEPTH = 32
};

/* The schemas that lead to the one being read, so that one which holds itself ends. */
struct trail {
    const struct node *schema;
    const struct trail *before;
    size_t depth;
};

static struct values read_schema(struct description *description, const struct node *schema,
                                 const struct trail *before);

static void add_kinds(struct description *description, struct values *values, struct values more)
{
    if (!description_charge(description, description->root,
                            more.properties.count + more.choices.count))
        return;
    values->is_list |= more.is_list;
    values->is_object |= more.is_object;
    texts_append(&values->properties, &description->loader.scratch, more.properties);
}

/* Where several lists of choices must all hold, the shortest is kept: the origin checks the rest.
 */
static void narrow(struct description *description, struct values *values, struct values more)
{
    add_kinds(description, values, more);
    if (more.is_closed && (!values->is_closed || more.choices.count < values->choices.count)) {
        values->is_closed = true;
        values->choices = more.choices;
    }
}

static struct values read_alternatives(struct description *description, const struct node *list,
                                       const struct trail *trail)
{
    struct values values = {.is_closed = list->count > 0};
    for (size_t i = 0; i < list->count; i++) {
        struct values one = read_schema(description, list->items[i], trail);
        add_kinds(description, &values, one);
        values.is_closed &= one.is_closed;
        texts_append(&values.choices, &description->loader.scratch, one.choices);
    }
    return values;
}

static struct values read_keywords(struct description *description, const struct node *schema)
{
    struct slice_list types =
        description_texts(description, description_get(description, schema, "type"));
    const struct node *choices = description_get(description, schema, "const");
    choices = choices ? choices : description_get(description, schema, "enum");
    const struct node *properties = description_mapping(description, schema, "properties");
    struct values values = {
        .is_list =
            slice_list_has(types, S("array")) || description_get(description, schema, "items"),
        .is_object = slice_list_has(types, S("object")) || properties->count,
        .is_closed = choices || (types.count == 1 && slice_equals(types.items[0], S("null"))),
        .choices = description_texts(description, choices),
    };
    for (size_t i = 0; i < properties->count; i++)
        slice_list_add(&values.properties, &description->loader.scratch,
                       properties->pairs[i].key->text);
    return values;
}

static struct values read_schema(struct description *description, const struct node *schema,
                                 const struct trail *before)
{
    struct trail trail = {description_resolve(description, schema), before,
                          before ? before->depth + 1 : 0};
    if (!trail.schema || trail.schema->kind != NODE_MAPPING) /* `true` is a schema too */
        return (struct values){0};
    for (const struct trail *step = before; step; step = step->before) {
        if (step->schema == trail.schema)
            return (struct values){0};
    }
    if (trail.depth > MAX_DEPTH)
        description_fail(description, schema, "a parameter's schemas nest over %d deep", MAX_DEPTH);

    struct values values = read_keywords(description, schema);
    const struct node *all = description_list(description, schema, "allOf");
    for (size_t i = 0; i < all->count; i++)
        narrow(description, &values, read_schema(description, all->items[i], &trail));
    static const char *const keys[] = {"anyOf", "oneOf"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct node *list = description_list(description, schema, keys[i]);
        narrow(description, &values, read_alternatives(description, list, &trail));
    }
    return values;
}

struct values values_of(struct description *description, const struct node *parameter)
{
    return read_schema(description,
                       description->is_swagger ? parameter
                                               : description_get(description, parameter, "schema"),
                       NULL);
}
