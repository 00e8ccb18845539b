#include "policy/body/graphql_rule.h"

#include "policy/base/text.h"
#include "policy/body/graphql_lexer.h"
#include "policy/body/wildcard.h"

/* Empty if the entry is for every operation. */
static struct slice take_operation(struct slice *entry)
{
    return slice_has_byte(*entry, '.') ? slice_cut(entry, '.') : S("");
}

static bool validate_entries(struct slice_list entries, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < entries.count; i++) {
        struct slice name = entries.items[i], type = take_operation(&name);
        bool is_any = wildcard_take_star(&name) && name.size == 0;
        if ((!is_any && !graphql_is_name(name)) ||
            (type.size && graphql_operation_named(type) == GRAPHQL_OPERATION_COUNT))
            return error_set(error,
                             "`%s` is not a root field, such as `viewer`, "
                             "`mutation.addComment` or `query.*`",
                             text_quote(arena, entries.items[i]));
    }
    return true;
}

static bool validate_operation(const struct graphql_rule *rule, enum graphql_operation operation,
                               struct error *error)
{
    const char *name = graphql_operation_names[operation];
    bool has_field = rule->allowed_fields.count == 0;
    for (size_t i = 0; i < rule->allowed_fields.count; i++) {
        struct slice entry = rule->allowed_fields.items[i], type = take_operation(&entry);
        bool is_named = slice_equals(type, slice_of(name));
        if (is_named && !rule->operations[operation])
            return error_set(error, "`fields` allows a %s, which `operations` lacks", name);
        has_field |= is_named || type.size == 0;
    }
    return has_field || !rule->operations[operation] ||
           error_set(error, "`fields` allows no field of a %s; `%s.*` would allow all", name, name);
}

bool graphql_rule_validate(const struct graphql_rule *rule, struct arena *arena,
                           struct error *error)
{
    bool is_valid = validate_entries(rule->allowed_fields, arena, error) &&
                    validate_entries(rule->denied_fields, arena, error);
    for (enum graphql_operation i = GRAPHQL_OPERATION_COUNT; is_valid && i > 0; i--)
        is_valid = validate_operation(rule, i - 1, error);
    return is_valid;
}

static bool is_listed(struct slice_list entries, struct slice field,
                      bool (*equals)(struct slice, struct slice))
{
    struct slice operation = take_operation(&field);
    for (size_t i = 0; i < entries.count; i++) {
        struct slice name = entries.items[i], type = take_operation(&name);
        struct slice subject = wildcard_subject(&name, field);
        if (equals(name, subject) && (type.size == 0 || slice_equals(type, operation)))
            return true;
    }
    return false;
}

static struct refusal check_field(const struct graphql_rule *rule, struct slice field,
                                  struct arena *arena)
{
    if (is_listed(rule->denied_fields, field, slice_equals_caseless))
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED, "the grant denies the GraphQL field %s",
                            text_quote(arena, field));
    /* Clients add __typename unasked, and it tells nothing. */
    if (rule->allowed_fields.count == 0 || slice_ends_with(field, S(".__typename")) ||
        is_listed(rule->allowed_fields, field, slice_equals))
        return refusal_none();
    return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                        "the GraphQL field %s is not allowed; the grant allows %s",
                        text_quote(arena, field), phrase_list(arena, rule->allowed_fields));
}

static struct refusal refuse_operation(const struct graphql_rule *rule, const char *operation,
                                       struct arena *arena)
{
    struct slice_list allowed = {0};
    for (size_t i = 0; i < GRAPHQL_OPERATION_COUNT; i++) {
        if (rule->operations[i])
            slice_list_add(&allowed, arena, slice_of(graphql_operation_names[i]));
    }
    return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                        "a GraphQL %s is not allowed; the grant allows only: %s", operation,
                        phrase_list(arena, allowed));
}

struct refusal graphql_rule_check_operations(const struct graphql_rule *rule,
                                             const struct graphql_roots *roots, struct arena *arena)
{
    for (size_t i = 0; i < GRAPHQL_OPERATION_COUNT; i++) {
        if (roots->operations[i] && !rule->operations[i])
            return refuse_operation(rule, graphql_operation_names[i], arena);
    }
    return refusal_none();
}

struct refusal graphql_rule_check_fields(const struct graphql_rule *rule,
                                         const struct graphql_roots *roots, struct arena *arena)
{
    struct refusal refusal = refusal_none();
    for (size_t i = 0; !refusal.code && i < roots->fields.count; i++)
        refusal = check_field(rule, roots->fields.items[i], arena);
    return refusal;
}
