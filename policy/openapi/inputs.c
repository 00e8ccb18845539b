/* What an operation takes: query names, header names and kinds of body. */
#include "policy/base/text.h"
#include "policy/base/utf8.h"
#include "policy/decision.h"
#include "policy/header_class.h"
#include "policy/openapi/importer.h"
#include "policy/query.h"

struct inputs {
    struct importer *importer;
    struct description *description;
    struct offer *offer;

    /* Of version 2.0, whose bodies are parameters. */
    struct slice usual_media_type;
    bool needs_body;
};

static void leave_out(struct inputs *inputs, const char *what, struct slice name, const char *cause)
{
    importer_note(inputs->importer, &inputs->offer->notes, "Left out: the %s `%s`, which %s.", what,
                  text_quote(inputs->importer->arena, name), cause);
}

static bool is_one_line(struct slice text)
{
    return utf8_is_valid(text) && header_is_valid_value(text);
}

static void allow_query_name(struct inputs *inputs, struct slice name, struct slice_list *names)
{
    if (name.size == 0 || !is_one_line(name))
        leave_out(inputs, "query parameter", name, "is no usable name");
    else if (query_name_resembles(name, S("_method")))
        leave_out(inputs, "query parameter", name, "could change the method");
    else if (!security_is_key(inputs->importer, INJECT_QUERY, name))
        slice_list_add(names, inputs->importer->arena, name);
}

/* Whatever style is declared, clients send a list as `a`, `a[]` or `a[0]`, and an object as
 * `a[key]`. Only an exploded form has the keys stand alone. */
static void read_query(struct inputs *inputs, const struct node *parameter, struct slice name)
{
    struct values values = values_of(inputs->description, parameter);
    struct slice style = description_text(inputs->description, parameter, "style");
    bool has_brackets = slice_ends_with(name, S("[]"));
    bool is_nested =
        has_brackets || values.is_list || values.is_object || slice_equals(style, S("deepObject"));
    allow_query_name(inputs, slice_take(name, name.size - (has_brackets ? 2 : 0)),
                     is_nested ? &inputs->offer->nested_names : &inputs->offer->query_names);

    bool is_exploded = (style.size == 0 || slice_equals(style, S("form"))) &&
                       description_flag(inputs->description, parameter, "explode", true);
    for (size_t i = 0; is_exploded && i < values.properties.count; i++)
        allow_query_name(inputs, values.properties.items[i], &inputs->offer->query_names);
    if (is_exploded && values.is_object && values.properties.count == 0)
        leave_out(inputs, "keys of", name, "the description does not name");
}

static void read_header(struct inputs *inputs, const struct node *parameter UNUSED,
                        struct slice name)
{
    enum header_class class = header_classify(name);
    if (security_is_key(inputs->importer, INJECT_HEADER, name))
        return;
    if (!header_is_token(name) || slice_has_byte(name, '*'))
        leave_out(inputs, "header", name, "is no usable name");
    else if (class == HEADER_METHOD_OVERRIDE)
        leave_out(inputs, "header", name, "could change the method");
    else if (class == HEADER_RANGE && inputs->offer->uses_credential)
        leave_out(inputs, "header", name, "could fetch the secret in pieces too small to mask");
    else if (class == HEADER_KEY || class == HEADER_STRIPPED || class == HEADER_COOKIE)
        leave_out(inputs, "header", name, "the gateway removes");
    else if (class == HEADER_OTHER || class == HEADER_CONDITION || class == HEADER_WEBSOCKET)
        slice_list_add(&inputs->offer->header_names, inputs->importer->arena, name);
}

static void read_cookie(struct inputs *inputs, const struct node *parameter UNUSED,
                        struct slice name)
{
    leave_out(inputs, "cookie", name, "the gateway removes");
}

static void read_path(struct inputs *inputs, const struct node *parameter, struct slice name)
{
    table_put(&inputs->importer->path_inputs, name, (void *)parameter);
}

static void read_body(struct inputs *inputs, const struct node *parameter, struct slice name UNUSED)
{
    inputs->usual_media_type = S("application/json");
    inputs->needs_body |= description_flag(inputs->description, parameter, "required", false);
}

static void read_field(struct inputs *inputs, const struct node *parameter,
                       struct slice name UNUSED)
{
    if (slice_equals(description_text(inputs->description, parameter, "type"), S("file")))
        inputs->usual_media_type = S("multipart/form-data");
    else if (inputs->usual_media_type.size == 0)
        inputs->usual_media_type = S("application/x-www-form-urlencoded");
    inputs->needs_body |= description_flag(inputs->description, parameter, "required", false);
}

static const struct {
    struct slice name;
    void (*read)(struct inputs *inputs, const struct node *parameter, struct slice name);
} places[] = {
    {SLICE_INIT("query"), read_query},   {SLICE_INIT("header"), read_header},
    {SLICE_INIT("cookie"), read_cookie}, {SLICE_INIT("path"), read_path},
    {SLICE_INIT("body"), read_body},     {SLICE_INIT("formData"), read_field},
};

static void read_parameter(struct inputs *inputs, const struct node *parameter, struct table *seen)
{
    struct slice place = description_text(inputs->description, parameter, "in");
    struct slice name = description_text(inputs->description, parameter, "name");
    struct slice key = ARENA_CONCAT(inputs->importer->arena, place, S(" "), name);
    if (table_get(seen, key))
        return;
    table_put(seen, key, inputs);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (slice_equals_caseless(place, places[i].name)) {
            places[i].read(inputs, parameter, name);
            return;
        }
    }
    description_fail(inputs->description, parameter,
                     "a parameter needs `in`, with query, header, path or cookie, or in 2.0 with "
                     "body or formData");
}

/* The operation's own go before those of its path. */
static void read_parameters(struct inputs *inputs)
{
    SCOPED(table_release) struct table seen = {0};
    const struct node *levels[] = {inputs->offer->node, inputs->offer->item};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        const struct node *list = description_list(inputs->description, levels[i], "parameters");
        for (size_t j = 0; j < list->count; j++)
            read_parameter(inputs, list->items[j], &seen);
    }
}

/* "/responses?beta=true" is no legal path, but tells two operations apart in real descriptions. */
static void read_query_in_path(struct inputs *inputs)
{
    struct offer *offer = inputs->offer;
    struct arena *arena = inputs->importer->arena;
    struct slice text = offer->path->text;
    if (slice_has_byte(slice_cut(&text, '?'), '#'))
        return;
    SCOPED(table_release) struct table seen = {0};
    struct query query = query_parse(text, arena);
    for (size_t i = 0; i < query.count; i++) {
        const struct query_item *item = &query.items[i];
        if (!item->name.size || !is_one_line(item->name) || !is_one_line(item->value) ||
            item->follows_semicolon || table_get(&seen, item->name) ||
            slice_has_byte(item->name, '{') || query_name_resembles(item->name, S("_method")))
            offer_skip(inputs->importer, offer, "no rule can say the query in its path");
        else if (slice_has_byte(item->value, '{'))
            allow_query_name(inputs, item->name, &offer->query_names);
        else if (!security_is_key(inputs->importer, INJECT_QUERY, item->name))
            header_list_add(&offer->fixed_query, arena, item->name, item->value);
        table_put(&seen, item->name, inputs);
    }
}

static enum body_kind kind_of(struct slice media_type, struct arena *arena)
{
    static const enum body_kind checked[] = {BODY_JSON, BODY_FORM, BODY_MULTIPART};
    struct header_list headers = {0};
    struct slice bare = slice_trim(slice_cut(&media_type, ';'));
    header_list_add(&headers, arena, S("content-type"),
                    ARENA_CONCAT(arena, bare, S("; boundary=b")));
    for (size_t i = 0; i < COUNT_OF(checked); i++) {
        if (!body_check_head(&(struct body_rule){checked[i]}, headers, arena).code)
            return checked[i];
    }
    return BODY_ANY;
}

static struct slice_list find_media_types(struct inputs *inputs)
{
    struct description *description = inputs->description;
    const struct node *node = inputs->offer->node;
    struct slice_list types = {0};
    if (inputs->usual_media_type.size) {
        const struct node *own = description_get(description, node, "consumes");
        types = description_texts(
            description, own ? own : description_get(description, description->root, "consumes"));
        return types.count ? types : (struct slice_list){&inputs->usual_media_type, 1};
    }
    const struct node *body = description_get(description, node, "requestBody");
    const struct node *content = description_mapping(description, body, "content");
    inputs->needs_body = description_flag(description, body, "required", false);
    for (size_t i = 0; i < content->count; i++)
        slice_list_add(&types, inputs->importer->arena, content->pairs[i].key->text);
    return types;
}

static void read_bodies(struct inputs *inputs)
{
    bool *takes = inputs->offer->takes_body;
    struct slice_list types = find_media_types(inputs);
    /* A form on a GET would carry the names that the query may not. */
    if (method_is_safe(inputs->offer->method) && !inputs->needs_body)
        types.count = 0;
    takes[BODY_FORBIDDEN] = !inputs->needs_body || types.count == 0;
    for (size_t i = 0; i < types.count; i++)
        takes[kind_of(types.items[i], inputs->importer->arena)] = true;
    bool takes_any = takes[BODY_ANY];
    for (size_t kind = 0; takes_any && kind < COUNT_OF(inputs->offer->takes_body); kind++)
        takes[kind] = kind == BODY_ANY;
}

void inputs_read(struct importer *importer, struct offer *offer)
{
    struct inputs inputs = {importer, &importer->description, offer};
    table_release(&importer->path_inputs);
    read_parameters(&inputs);
    read_query_in_path(&inputs);
    read_bodies(&inputs);
}
