/* What a grant demands of a request body, and the check of a buffered one.
 *
 * Type. One Content-Type: application/json or any application type that ends in +json,
 * application/x-www-form-urlencoded, or multipart/form-data. A charset, if given, is UTF-8.
 *
 * Coding. JSON may come in one of gzip, deflate, br and zstd. A compressed form or multipart body
 * is refused: most servers would look for fields in the compressed bytes, where others can be
 * hidden.
 *
 * Content. JSON is read as document.h says. Forms (form.h) and multipart bodies (multipart.h)
 * become a JSON object first. Then, in this order:
 *   1. `_method`, in any case, is refused at the top level unless `fields.allow` names it.
 *   2. Each field must be allowed, if there is a list (fields.h).
 *   3. No key may differ only in case from one on a clause's path.
 *   4. Each clause must hold (clause.h). One that runs out of budget refuses with rule_budget. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/base/code.h"
#include "policy/base/coding.h"
#include "policy/body/clause.h"
#include "policy/body/git_rule.h"
#include "policy/body/graphql_rule.h"

#define BODY_DEFAULT_MAX_BYTES (32 * MIB)

enum body_kind {
    BODY_FORBIDDEN,
    BODY_ANY,
    /* The checked kinds. */
    BODY_JSON,
    BODY_FORM,
    BODY_MULTIPART,
    /* These are checked by policy/operation.h, and not by body_check. */
    BODY_GIT,
    BODY_GRAPHQL,
};

extern const char *const body_kind_names[]; /* ends with NULL */

struct body_rule {
    enum body_kind kind;
    size_t max_bytes; /* before and after decompression */
    bool limits_fields;
    struct slice_list allowed_fields; /* dotted paths */
    struct clause_list require;
    struct git_rule git;
    bool limits_stream; /* `max_bytes` also holds for a push's pack */
    struct graphql_rule graphql;

    const struct body_plan *plan; /* set by body_rule_compile */
};

/* Checks and prepares a rule of a checked kind whose other fields are set. */
MUST_USE bool body_rule_compile(struct body_rule *rule, struct arena *arena, struct error *error);

/* Frameworks merge query and body, so the query could supply a field that the body may not. */
static inline bool body_rule_limits_query(const struct body_rule *rule)
{
    return rule->limits_fields || rule->require.count || rule->kind == BODY_GRAPHQL;
}

/* Whether Content-Type and Content-Encoding suit the rule, which is known before any body. */
struct refusal body_check_head(const struct body_rule *rule, struct header_list headers,
                               struct arena *arena);

/* The whole check, head included, of a body as it will be sent. `_method` is refused unless
 * `allowed_fields` names it. No refusal quotes a value from the body. */
struct refusal body_check(const struct body_rule *rule, struct header_list headers,
                          struct slice body, struct arena *arena);

/* Steps 3 and 4 alone. */
struct refusal body_check_clauses(struct clause_list clauses, yyjson_val *root,
                                  struct arena *arena);

/* A decoded body that has passed body_check, as its clauses saw it. The caller owns the result,
 * which is NULL unless the rule is of a kind that has clauses. */
yyjson_doc *body_document(const struct body_rule *rule, struct header_list headers,
                          struct slice body);

struct refusal body_refuse_size(size_t max_bytes, const char *when, struct arena *arena);

/* Undoes a coding: `*body` becomes a view of `plain`, which an identity body leaves empty. */
struct refusal body_decode(enum coding coding, struct slice *body, size_t max_bytes,
                           struct buffer *plain, struct arena *arena);

/* Checks the head, decodes and parses a JSON body, and refuses `_method`. The caller owns `plain`
 * and `*document`, which is NULL on a refusal. */
struct refusal body_read_json(struct header_list headers, struct slice body, size_t max_bytes,
                              struct buffer *plain, yyjson_doc **document, struct arena *arena);
