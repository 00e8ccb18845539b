#include "policy/load/json_schema.h"

#include "policy/base/buffer.h"
#include "policy/base/json.h"
#include "policy/base/memory.h"
#include "policy/base/table.h"
#include "policy/load/scalars.h"

struct drafter {
    yyjson_mut_doc *document;
    yyjson_mut_val *definitions;
    struct table names; /* of the definitions, by the address of their type */
    struct arena *arena;
};

static yyjson_mut_val *draft(struct drafter *drafter, const struct type *type, const char *name);

/* From JSON with ' for ", which is how the tables write it. */
static yyjson_mut_val *parse_fragment(const struct drafter *drafter, const char *fragment)
{
    char *text = (char *)arena_copy(drafter->arena, slice_of(fragment)).data;
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    yyjson_doc *parsed = memory_require(yyjson_read(text, strlen(text), 0));
    yyjson_mut_val *value = yyjson_val_mut_copy(drafter->document, yyjson_doc_get_root(parsed));
    yyjson_doc_free(parsed);
    return value;
}

static yyjson_mut_val *object_of(const struct drafter *drafter, const char *key,
                                 yyjson_mut_val *value)
{
    yyjson_mut_val *object = yyjson_mut_obj(drafter->document);
    json_add(drafter->document, object, key, value);
    return object;
}

static yyjson_mut_val *alone(const struct drafter *drafter, yyjson_mut_val *value)
{
    yyjson_mut_val *list = yyjson_mut_arr(drafter->document);
    yyjson_mut_arr_append(list, value);
    return list;
}

/* Either may be NULL. */
static yyjson_mut_val *combine(const struct drafter *drafter, const char *keyword,
                               yyjson_mut_val *a, yyjson_mut_val *b)
{
    if (!a || !b)
        return a ? a : b;
    yyjson_mut_val *both = alone(drafter, a);
    yyjson_mut_arr_append(both, b);
    return object_of(drafter, keyword, both);
}

/* Unlike anyOf, this has an editor show the fault inside the form that was meant. */
static yyjson_mut_val *branch(const struct drafter *drafter, const char *kind, yyjson_mut_val *then,
                              yyjson_mut_val *otherwise)
{
    if (!then || !otherwise)
        return then ? then : otherwise;
    yyjson_mut_val *schema = object_of(
        drafter, "if", object_of(drafter, "type", yyjson_mut_str(drafter->document, kind)));
    json_add(drafter->document, schema, "then", then);
    json_add(drafter->document, schema, "else", otherwise);
    return schema;
}

static void add_number(const struct drafter *drafter, yyjson_mut_val *schema, const char *key,
                       uint64_t number)
{
    json_add(drafter->document, schema, key, yyjson_mut_uint(drafter->document, number));
}

/* The list gives the completions, and the pattern admits them in any case. */
static yyjson_mut_val *draft_words(const struct drafter *drafter, struct slice_list words)
{
    SCOPED(buffer_release) struct buffer pattern = {0};
    yyjson_mut_val *list = yyjson_mut_arr(drafter->document);
    for (size_t i = 0; i < words.count; i++) {
        yyjson_mut_arr_append(list, json_string(drafter->document, words.items[i]));
        buffer_append(&pattern, i ? S("|") : S("^("));
        for (size_t n = 0; n < words.items[i].size; n++) {
            char letter = ascii_lower(words.items[i].data[n]);
            if (letter >= 'a' && letter <= 'z')
                buffer_format(&pattern, "[%c%c]", letter, letter - 'a' + 'A');
            else
                buffer_append(&pattern, slice_make(&letter, 1));
        }
    }
    buffer_append(&pattern, S(")$"));
    yyjson_mut_val *spelled = parse_fragment(drafter, "{'type': 'string'}");
    json_add_text(drafter->document, spelled, "pattern", buffer_view(&pattern));
    return combine(drafter, "anyOf", object_of(drafter, "enum", list), spelled);
}

static struct slice_list words_of(const struct type *type, struct arena *arena)
{
    struct slice_list words = type->words ? type->words() : (struct slice_list){0};
    for (size_t i = 0; type->choices && type->choices[i]; i++)
        slice_list_add(&words, arena, slice_of(type->choices[i]));
    return words;
}

/* NULL if the tables do not say. */
static yyjson_mut_val *draft_scalar(const struct drafter *drafter, const struct type *type)
{
    struct slice_list words = words_of(type, drafter->arena);
    if (words.count)
        return draft_words(drafter, words);
    if (type->read != read_number && type->read != read_size)
        return NULL;
    yyjson_mut_val *schema = parse_fragment(
        drafter, type->read == read_number
                     ? "{'type': ['integer', 'string'], 'pattern': '^ *[0-9]+ *$'}"
                     : "{'type': ['integer', 'string'], 'pattern': '^ *[0-9][0-9.]* *"
                       "([kKmMgGtT][iI]?[bB]|[bB]|[bB][yY][tT][eE][sS])? *$'}");
    add_number(drafter, schema, "minimum", type->min);
    add_number(drafter, schema, "maximum", type->max);
    return schema;
}

static yyjson_mut_val *draft_property(struct drafter *drafter, const struct key *key)
{
    yyjson_mut_val *schema = draft(drafter, key->type, key->name);
    if (!key->about)
        return schema;
    if (yyjson_mut_obj_get(schema, "$ref")) /* beside which all else is ignored */
        schema = object_of(drafter, "allOf", alone(drafter, schema));
    yyjson_mut_obj_insert(schema, yyjson_mut_str(drafter->document, "description"),
                          yyjson_mut_str(drafter->document, key->about), 0);
    return schema;
}

static yyjson_mut_val *draft_mapping(struct drafter *drafter, const struct type *type)
{
    yyjson_mut_doc *document = drafter->document;
    yyjson_mut_val *properties = yyjson_mut_obj(document), *required = yyjson_mut_arr(document);
    for (const struct key *key = type->keys; key->name; key++) {
        if (key->type)
            json_add(document, properties, key->name, draft_property(drafter, key));
        if (key->is_required && !key->may_come_from_pack)
            yyjson_mut_arr_add_str(document, required, key->name);
    }
    bool is_file = type->ignores_x_keys;
    bool may_be_empty = yyjson_mut_arr_size(required) == 0 && (is_file || !type->demands);
    yyjson_mut_val *schema = parse_fragment(drafter, may_be_empty ? "{'type': ['object', 'null']}"
                                                                  : "{'type': 'object'}");
    json_add(document, schema, "properties", properties);
    if (yyjson_mut_arr_size(required))
        json_add(document, schema, "required", required);
    if (type->ignores_x_keys)
        json_add(document, schema, "patternProperties", parse_fragment(drafter, "{'^x-': {}}"));
    json_add(document, schema, "additionalProperties", yyjson_mut_false(document));
    return schema;
}

static yyjson_mut_val *draft_dictionary(struct drafter *drafter, const struct type *type,
                                        const char *name)
{
    yyjson_mut_val *schema = parse_fragment(drafter, "{'type': ['object', 'null']}");
    json_add(drafter->document, schema, "additionalProperties", draft(drafter, type->item, name));
    return schema;
}

static yyjson_mut_val *draft_list(struct drafter *drafter, const struct type *type,
                                  const char *name)
{
    yyjson_mut_val *list = object_of(drafter, "items", draft(drafter, type->item, name));
    if (type->min)
        add_number(drafter, list, "minItems", type->min);
    if (type->max)
        add_number(drafter, list, "maxItems", type->max);
    yyjson_mut_val *lone = draft(drafter, type->item, name);
    if (type->min == 0)
        lone = branch(drafter, "null", yyjson_mut_true(drafter->document), lone);
    return branch(drafter, "array", list, lone);
}

static yyjson_mut_val *draft_in_place(struct drafter *drafter, const struct type *type,
                                      const char *name)
{
    if (type->name)
        return draft_dictionary(drafter, type, name);
    yyjson_mut_val *mapping = type->keys ? draft_mapping(drafter, type) : NULL;
    yyjson_mut_val *plain =
        type->item ? draft_list(drafter, type, name) : draft_scalar(drafter, type);
    yyjson_mut_val *others = type->also_takes ? parse_fragment(drafter, type->also_takes) : NULL;
    yyjson_mut_val *schema =
        branch(drafter, "object", mapping, combine(drafter, "anyOf", plain, others));
    schema = combine(drafter, "allOf", schema,
                     type->demands ? parse_fragment(drafter, type->demands) : NULL);
    return schema ? schema : parse_fragment(drafter, SCHEMA_TEXT);
}

/* It is called after the first key that has it, and its place is taken before its parts are. */
static const char *define(struct drafter *drafter, const struct type *type, const char *wanted)
{
    uintptr_t address = (uintptr_t)type;
    struct slice key = slice_make(&address, sizeof address);
    const char *name = table_get(&drafter->names, key);
    if (name)
        return name;
    name = wanted;
    for (unsigned number = 2; yyjson_mut_obj_get(drafter->definitions, name); number++)
        name = arena_format(drafter->arena, "%s-%u", wanted, number).data;
    table_put(&drafter->names, arena_copy(drafter->arena, key), (void *)name);
    json_add(drafter->document, drafter->definitions, name, yyjson_mut_null(drafter->document));
    yyjson_mut_obj_replace(drafter->definitions, yyjson_mut_str(drafter->document, name),
                           draft_in_place(drafter, type, wanted));
    return name;
}

static bool is_plain_text(const struct type *type)
{
    return !type->keys && !type->item && !type->choices && !type->words && !type->also_takes &&
           !type->demands && type->read != read_number && type->read != read_size;
}

static yyjson_mut_val *draft(struct drafter *drafter, const struct type *type, const char *name)
{
    if (type == &boolean_type)
        name = "boolean";
    else if (is_plain_text(type)) {
        type = &text_type;
        name = "text";
    } else if (!type->keys && !type->choices && !type->words)
        return draft_in_place(drafter, type, name);
    struct slice target =
        arena_format(drafter->arena, "#/definitions/%s", define(drafter, type, name));
    return object_of(drafter, "$ref", json_string(drafter->document, target));
}

struct slice json_schema_write(const struct type *type, const char *title, struct arena *arena)
{
    yyjson_mut_doc *document = json_create();
    struct drafter drafter = {document, yyjson_mut_obj(document), .arena = arena};
    yyjson_mut_val *root = draft_mapping(&drafter, type);
    yyjson_mut_obj_insert(root, yyjson_mut_str(document, "title"), yyjson_mut_str(document, title),
                          0);
    yyjson_mut_obj_insert(root, yyjson_mut_str(document, "$schema"),
                          yyjson_mut_str(document, "http://json-schema.org/draft-07/schema#"), 0);
    if (type->demands)
        json_add(document, root, "allOf", alone(&drafter, parse_fragment(&drafter, type->demands)));
    json_add(document, root, "definitions", drafter.definitions);
    yyjson_mut_doc_set_root(document, root);
    table_release(&drafter.names);
    return json_finish(document, YYJSON_WRITE_PRETTY_TWO_SPACES, arena);
}
