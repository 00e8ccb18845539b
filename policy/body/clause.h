/* Clauses: {path, op, value} tests on a JSON document.
 *
 * A path is `$`, `$.a.b` or `$.a[1].k`; `\.` is a dot inside a key. A clause whose path is absent,
 * or leads to the wrong type, is false.
 *
 *   op          value                 true when what is at the path
 *   eq          a scalar, or null     has the same type and value
 *   in          a list of those       equals one of them; the list is not empty
 *   gt, lt      a number              is a greater or a lesser number; a string is not converted
 *   contains    a string              is a string that holds it
 *   regex       a pattern             is a string that matches
 *   any_regex   a pattern             is or holds, at any depth, a string that matches
 *   cidr_match  a range or address    is a string with an address in it
 *   detects     sanitizer presets     is or holds a string or a key in which one finds something
 *
 * any_regex tries no keys, and tries the strings of an array also joined by spaces. For cidr_match,
 * ::ffff:10.0.0.1 also counts as 10.0.0.1.
 *
 * Numbers compare by value: integers exactly up to 64 bits, all others as the nearest double. */
#pragma once

#include <yyjson.h>

#include "policy/base/arena.h"
#include "policy/body/pattern.h"
#include "policy/body/selector.h"

struct clause_source {
    struct slice path, op;
    yyjson_val *value; /* must live as long as the clause */
};

struct clause_list {
    const struct clause **items;
    size_t count;
};

enum clause_part {
    CLAUSE_PATH,
    CLAUSE_OP,
    CLAUSE_VALUE,
};

struct slice_list clause_operators(void);

/* NULL on failure; `*culprit` then says which part the error is about. */
const struct clause *clause_compile(const struct clause_source *source, struct arena *arena,
                                    struct pattern_set *patterns, enum clause_part *culprit,
                                    struct error *error);

/* `root` nests no deeper than document_parse allows. NULL, for no document, makes a clause false.
 */
MUST_USE enum match clause_evaluate(const struct clause *clause, yyjson_val *root);

/* MATCH_YES if all hold, as they do in an empty list. Otherwise the result of the first that does
 * not, which is left in `*decisive`. */
MUST_USE enum match clause_list_evaluate(struct clause_list list, yyjson_val *root,
                                         const struct clause **decisive);

/* A key beside the clause's path that a lenient parser would take for the one on it: it differs in
 * case, by Unicode's folding or Turkish i, or in what follows a NUL. NULL if there is none. */
yyjson_val *clause_find_lookalike(const struct clause *clause, yyjson_val *root);

/* How a clause fares where servers differ in what they read. */
enum fit {
    FIT_NO,
    FIT_MAYBE, /* it holds for some servers */
    FIT_YES,
    FIT_UNREADABLE, /* unknown, as is the next */
    FIT_OVER_BUDGET,
};

/* Of two readings of which a server takes one. */
static inline enum fit fit_of_rivals(enum fit a, enum fit b)
{
    return a == b || MAX(a, b) > FIT_YES ? MAX(a, b) : FIT_MAYBE;
}

/* Evaluates for strict and lenient parsers alike. `value` is what the path's first `step` steps
 * lead to, so with 0 it is the root. */
MUST_USE enum fit clause_weigh(const struct clause *clause, size_t step, yyjson_val *value);

bool clause_searches_below(const struct clause *clause);          /* any_regex and detects do */
bool clause_reads(const struct clause *clause, struct slice key); /* a key of the root */

struct clause_source clause_source_of(const struct clause *clause);
struct selector clause_selector(const struct clause *clause);
struct slice clause_text(const struct clause *clause); /* printable: `$.a in ["x"]` */
