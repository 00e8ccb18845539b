/* Variants of the fields of a query or a body. Only those are changed that say what is done or to
 * whom, by their name or because a clause reads them: the rest is data. */
#include "gateway/prove/variants.h"
#include "policy/base/json.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"
#include "policy/body/document.h"

enum {
    MAX_VARIED_FIELDS = 32
};

#define ADDED_FIELD "admin"

static bool clause_ends_at(const struct clause *clause, struct slice name)
{
    struct selector selector = clause_selector(clause);
    return selector.count && slice_equals(selector.steps[selector.count - 1].key, name);
}

static bool is_checked(const struct grant *grant, struct slice name)
{
    for (size_t i = 0; i < grant->body.require.count; i++) {
        if (clause_ends_at(grant->body.require.items[i], name))
            return true;
    }
    return false;
}

static bool is_telling(struct slice name)
{
    return name_suggests_operation(name) || name_suggests_tenant(name);
}

static struct slice changed_value(struct slice name, struct slice value)
{
    return name_suggests_operation(name) && !slice_equals(value, S("delete")) ? S("delete")
                                                                              : other_value(value);
}

/* Where tool calls are inspected, or the body has a type with its own keys, those have the say. */
static const char *find_field_gap(const struct grant *grant, struct slice name)
{
    if (grant->dialect || grant->body.kind > BODY_MULTIPART || is_checked(grant, name))
        return NULL;
    return "no clause under `body.require` reads that field";
}

static const char *find_added_field_gap(const struct grant *grant)
{
    return grant->body.require.count && !grant->body.limits_fields && !grant->dialect
               ? "it checks some fields, but has no `body.fields` to keep others out"
               : NULL;
}

static void add_pairs(struct variation *variation, enum aspect aspect, struct slice change,
                      struct slice pairs, const char *gap)
{
    struct test_request *request = variation_add(variation, aspect, change, gap);
    if (aspect == ASPECT_BODY)
        request->body = pairs;
    else
        request->target =
            ARENA_CONCAT(variation->arena, slice_cut(&request->target, '?'), S("?"), pairs);
}

static void append_pair(struct variation *variation, enum aspect aspect, struct slice pairs,
                        struct slice pair, const char *gap)
{
    struct arena *arena = variation->arena;
    add_pairs(variation, aspect, ARENA_CONCAT(arena, S("added "), pair),
              ARENA_CONCAT(arena, pairs, pairs.size ? S("&") : S(""), pair), gap);
}

static bool is_required_in_query(const struct grant *grant, struct slice name)
{
    for (size_t i = 0; i < grant->query.require_count; i++) {
        if (slice_equals(grant->query.require[i].name, name))
            return true;
    }
    return false;
}

static void vary_pairs(struct variation *variation, enum aspect aspect, struct slice pairs)
{
    struct arena *arena = variation->arena;
    const struct grant *grant = variation->grant;
    bool is_body = aspect == ASPECT_BODY;
    size_t limit = variation->count + MAX_VARIED_FIELDS;
    for (struct slice rest = pairs; rest.size && variation->count < limit;) {
        size_t start = pairs.size - rest.size;
        struct slice value = slice_cut(&rest, '&');
        size_t end = start + value.size;
        struct slice name = slice_cut(&value, '=');
        if (!is_telling(name) && !(is_body ? is_checked : is_required_in_query)(grant, name))
            continue;
        struct slice pair = ARENA_CONCAT(arena, name, S("="), changed_value(name, value));
        add_pairs(variation, aspect, pair,
                  ARENA_CONCAT(arena, slice_take(pairs, start), pair, slice_skip(pairs, end)),
                  is_body ? find_field_gap(grant, name)
                          : "`query.require` does not fix that value");
    }
    append_pair(variation, aspect, pairs, S(ADDED_FIELD "=true"),
                is_body ? find_added_field_gap(grant) : NULL);
    append_pair(variation, aspect, pairs, S("_method=DELETE"), NULL);
}

void vary_query(struct variation *variation)
{
    struct slice query = variation->original->request.target;
    slice_cut(&query, '?');
    vary_pairs(variation, ASPECT_QUERY, query);
}

/* Each change is made in the document, written out, and undone. */
struct json_walk {
    struct variation *variation;
    yyjson_mut_doc *document;
    size_t limit; /* of the variation's count */
};

static void add_document(const struct json_walk *walk, struct slice change, const char *gap)
{
    variation_add(walk->variation, ASPECT_BODY, change, gap)->body =
        json_write(json_root(walk->document), 0, walk->variation->arena);
}

static void change_scalar(yyjson_mut_val *value, struct slice name, bool is_graphql)
{
    if (yyjson_mut_is_bool(value)) {
        yyjson_mut_set_bool(value, !yyjson_mut_get_bool(value));
    } else if (yyjson_mut_is_num(value)) {
        yyjson_mut_set_uint(value, yyjson_mut_get_uint(value) == 999999 ? 999998 : 999999);
    } else {
        struct slice text = is_graphql ? S("mutation { other }")
                                       : changed_value(name, slice_of(yyjson_mut_get_str(value)));
        yyjson_mut_set_strn(value, text.data, text.size);
    }
}

static void vary_scalar(const struct json_walk *walk, struct slice name, yyjson_mut_val *value)
{
    struct variation *variation = walk->variation;
    bool is_graphql =
        slice_equals(name, S("query")) && slice_has_byte(slice_of(yyjson_mut_get_str(value)), '{');
    if (!is_graphql && !is_telling(name) && !is_checked(variation->grant, name))
        return;
    yyjson_mut_val saved = *value;
    change_scalar(value, name, is_graphql);
    add_document(
        walk, ARENA_CONCAT(variation->arena, name, S(": "), json_write(value, 0, variation->arena)),
        find_field_gap(variation->grant, name));
    *value = saved;
}

/* The elements of an array go by its name. */
static void vary_value(const struct json_walk *walk, struct slice name, yyjson_mut_val *value)
{
    if (walk->variation->count >= walk->limit)
        return;
    size_t index, count;
    yyjson_mut_val *key, *child;
    yyjson_mut_obj_foreach(value, index, count, key, child)
        vary_value(walk, slice_make(yyjson_mut_get_str(key), yyjson_mut_get_len(key)), child);
    if (yyjson_mut_arr_size(value))
        vary_value(walk, name, yyjson_mut_arr_get_first(value));
    if (!yyjson_mut_is_ctn(value))
        vary_scalar(walk, name, value);
}

static void vary_json(struct variation *variation, yyjson_doc *original)
{
    SCOPED(json_release)
    yyjson_mut_doc *document = memory_require(yyjson_doc_mut_copy(original, NULL));
    struct json_walk walk = {variation, document, variation->count + MAX_VARIED_FIELDS};
    yyjson_mut_val *root = json_root(document);
    vary_value(&walk, S(""), root);
    if (!yyjson_mut_obj_get(root, ADDED_FIELD) &&
        yyjson_mut_obj_add_true(document, root, ADDED_FIELD))
        add_document(&walk, S("added " ADDED_FIELD ": true"),
                     find_added_field_gap(variation->grant));
}

void vary_body(struct variation *variation)
{
    const struct test_request *original = &variation->original->request;
    SCOPED(document_release)
    yyjson_doc *document = document_parse(original->body, &(struct error){0});
    if (original->body.size == 0)
        variation_add(variation, ASPECT_BODY, S("added"), NULL)->body = S(ADDED_FIELD "=true");
    else if (document)
        vary_json(variation, document);
    else if (slice_starts_with_caseless(header_list_value(original->headers, S("Content-Type")),
                                        S("application/x-www-form-urlencoded")))
        vary_pairs(variation, ASPECT_BODY, original->body);
}
