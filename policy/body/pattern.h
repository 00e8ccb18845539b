/* Regular expressions in RE2's syntax, run by PCRE2 with work bounded by the input's size.
 *
 * A pattern is searched for anywhere in the text; anchor it with ^ and $. Without (?m), $ is the
 * very end, not the place before a final newline. Text is UTF-8, and each byte that is not reads as
 * U+FFFD. \d, \s, \w and \b are ASCII. The flags are i, m, s and U; a count is at most 1,000.
 * Load errors: a repeated anchor (`^*`), back-references, look-around, atomic groups, possessive
 * quantifiers, recursion, conditions, verbs, callouts, comments, \C, and every other escape that
 * RE2 lacks.
 *
 * A search may take a million steps, and for each byte of text 64 more, or up to 512 for a pattern
 * with many repeats. Repeats such as `.*` and `\w+` stay linear, unless they are inside a group
 * that itself repeats, as in `(a+)+$`: those are what can run out. Backtracking may hold 64 bytes
 * of memory for each byte of text, up to 128 MiB, which a group that repeats millions of times uses
 * up.
 *
 * Any number of threads may search with one pattern at once. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/table.h"

/* Owns compiled patterns. The zero value is empty. */
struct pattern_set {
    struct table by_source;
};

enum match {
    MATCH_NO,
    MATCH_YES,
    MATCH_OVER_BUDGET, /* unknown; refuse with rule_budget, or padding would defeat a deny rule */
};

/* The work allowed to one search, or to several that share it. The zero value is fresh. */
struct pattern_budget {
    uint64_t earned, spent;
    uint64_t bytes_earned, bytes_spent; /* for a caller that puts text in place of matches */
};

void pattern_set_release(struct pattern_set *set);

/* NULL for bad syntax, and for what RE2 lacks, such as back-references and look-around. A source
 * that the set has seen gives the same pattern again. */
const struct pattern *pattern_compile(struct pattern_set *set, struct slice source,
                                      struct error *error);

MUST_USE enum match pattern_match(const struct pattern *pattern, struct slice text,
                                  struct pattern_budget *budget);

/* Goes through the matches in a text from left to right, as RE2 would, but for the empty ones. */
struct pattern_scan {
    const struct pattern *pattern;
    struct slice text; /* valid UTF-8 */
    struct pattern_budget *budget;
    size_t offset; /* where the next search begins */
};

/* `*found` is a part of the text. The text earns its budget once, however many matches it has. */
MUST_USE enum match pattern_scan_next(struct pattern_scan *scan, struct slice *found);
