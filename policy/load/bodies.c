/* A grant's `body` and `response`. */
#include "policy/load/json.h"
#include "policy/load/sections.h"
#include "policy/load/suggest.h"

static const struct key clause_keys[] = {
    {"path", &text_type, offsetof(struct clause_source, path), .is_required = true},
    {"op", &text_type, offsetof(struct clause_source, op), .is_required = true},
    {"value", &json_type, offsetof(struct clause_source, value), .is_required = true},
    {0},
};

static bool read_clause(struct loader *loader, const struct type *type, const struct node *node,
                        void *target)
{
    static const char *const keys[] = {
        [CLAUSE_PATH] = "path", [CLAUSE_OP] = "op", [CLAUSE_VALUE] = "value"};
    struct clause_source source = {0};
    if (!read_mapping(loader, type, node, &source))
        return false;
    source.op = arena_lower(loader->arena, source.op);
    if (!slice_list_has(clause_operators(), source.op))
        return suggest_fail(loader, node_find(node, "op"), "operator", clause_operators());

    const struct clause **clause = target;
    enum clause_part culprit;
    *clause = clause_compile(&source, loader->arena, &policy_loader_of(loader)->policy->patterns,
                             &culprit, loader->error);
    return *clause || loader_locate(loader, node_find(node, keys[culprit])->position);
}

const struct type clause_type = {read_clause, sizeof(struct clause *), .keys = clause_keys};

static bool finish_body_format(struct loader *loader UNUSED, const struct node *node UNUSED,
                               void *target)
{
    *(enum body_kind *)target += BODY_JSON;
    return true;
}

/* Both in the order of enum body_kind. */
static const char *const unchecked_kinds[] = {"forbidden", "any", NULL};
static const char *const checked_kinds[] = {"json", "form", "multipart", NULL};

#define AT(member) offsetof(struct body_rule, member)

static const struct key fields_keys[] = {
    {"allow", LIST(&word_type), AT(allowed_fields), .is_required = true},
    {0},
};

static const struct key body_keys[] = {
    {"type",
     &(const struct type){read_choice, sizeof(enum body_kind), .choices = checked_kinds,
                          .finish = finish_body_format},
     AT(kind), .is_required = true},
    {"max_bytes", SIZE(size_t, 1, 1024 * MIB), AT(max_bytes)},
    {"fields", MAPPING(fields_keys)},
    {"require", LIST(&clause_type), AT(require)},
    {0},
};

static bool read_body(struct loader *loader, const struct type *type, const struct node *node,
                      void *target)
{
    struct body_rule *rule = target;
    for (size_t i = 0; unchecked_kinds[i]; i++) {
        if (slice_equals_caseless(node->text, slice_of(unchecked_kinds[i]))) {
            rule->kind = (enum body_kind)i;
            return true;
        }
    }
    if (node->kind != NODE_MAPPING)
        return schema_fail_shape(loader, node, "forbidden, any, or a mapping such as {type: json}");
    if (!read_mapping(loader, type, node, rule))
        return false;
    rule->limits_fields = node_find(node, "fields") != NULL;
    return body_rule_compile(rule, loader->arena, loader->error) ||
           loader_locate(loader, node->position);
}

const struct type body_type = {read_body, .choices = unchecked_kinds, .keys = body_keys};

static bool finish_media_type(struct loader *loader, const struct node *node, void *target)
{
    struct slice *media_type = target;
    struct slice subtype = *media_type, type = slice_cut(&subtype, '/');
    bool has_stray_star = slice_has_byte(type, '*') ||
                          (slice_has_byte(subtype, '*') && !slice_equals(subtype, S("*")));
    if (!header_is_token(type) || !header_is_token(subtype) || has_stray_star)
        return schema_fail_shape(loader, node,
                                 "media types such as text/html or image/*, or left out for any");
    *media_type = arena_lower(loader->arena, *media_type);
    return true;
}

static const struct type media_type = {read_word, sizeof(struct slice),
                                       .finish = finish_media_type};

static const struct key response_keys[] = {
    {"max_bytes", SIZE(uint64_t, 0, 1ULL << 60), offsetof(struct response_rules, max_bytes)},
    {"types", LIST(&media_type, .min = 1), offsetof(struct response_rules, types)},
    {0},
};

const struct type response_type = {read_mapping, .keys = response_keys};
