/* Names in a rule, where a final `*` matches any ending. */
#pragma once

#include "policy/base/slice.h"

/* Takes the `*` off, if there is one. */
static inline bool wildcard_take_star(struct slice *pattern)
{
    bool has_star = slice_ends_with(*pattern, S("*"));
    pattern->size -= has_star;
    return has_star;
}

/* What of `name` must equal the pattern, whose `*` is taken off. */
static inline struct slice wildcard_subject(struct slice *pattern, struct slice name)
{
    return wildcard_take_star(pattern) ? slice_take(name, pattern->size) : name;
}

static inline bool wildcard_list_has(struct slice_list patterns, struct slice name)
{
    for (size_t i = 0; i < patterns.count; i++) {
        struct slice pattern = patterns.items[i], subject = wildcard_subject(&pattern, name);
        if (slice_equals(pattern, subject))
            return true;
    }
    return false;
}
