/* The fields of a form, gathered into the JSON object that web frameworks would make of them.
 *
 *   a=1                      {"a": "1"}            values are always strings
 *   a=1&a=2   a[]=1&a[]=2    {"a": ["1", "2"]}
 *   a[b]=1                   {"a": {"b": "1"}}
 *   a[0][b]=1&a[1][b]=2      {"a": [{"b": "1"}, {"b": "2"}]}   indexes count up from 0, or are keys
 *   a.b=1                    {"a.b": "1"}
 *
 * Refused: a bad percent escape; a name that is empty, is not UTF-8, has a control byte, or has
 * brackets in any other shape; a `_charset_` other than UTF-8; and what is over the limits below.
 *
 * Frameworks disagree on which of two spellings wins, so a name on a clause's path may occur once,
 * in one shape (not both a=1 and a[]=2), and without a neighbour that some framework merges with it
 * (`a.x` beside `a`; `a.b` or `a b` beside `a_b`). Some servers split at a raw `;` too, so a form
 * that has one must pass in both readings. */
#pragma once

#include "policy/base/table.h"
#include "policy/body/clause.h"

enum {
    FORM_MAX_FIELDS = 100 * 1000, /* names in brackets count too */
    FORM_MAX_DEPTH = 32,
    FORM_MAX_NAME_SIZE = 1024,
};

/* The zero value is empty. It borrows the names and values that it is given. */
struct form {
    struct arena arena;
    struct table nodes; /* by the text that names them: "a", "a[b]" */
    struct form_node *root;
    yyjson_mut_doc *values;
    size_t field_count;
};

void form_release(struct form *form);

/* Where to make the values for form_add. */
yyjson_mut_doc *form_values(struct form *form);
yyjson_mut_val *form_string(struct form *form, struct slice text);

MUST_USE bool form_add(struct form *form, struct slice name, yyjson_mut_val *value,
                       struct error *error);

/* False if a name on the path is ambiguous. */
MUST_USE bool form_check_path(struct form *form, struct selector path, struct error *error);

/* The caller owns the result. NULL if a name that `checked` reads is ambiguous. */
yyjson_doc *form_finish(struct form *form, struct clause_list checked, struct error *error);

/* Whether some framework takes these two names for one. */
bool form_names_merge(struct slice a, struct slice b);
