/* Finds the globs that match a name, in a time that does not grow with those that do not.
 * The zero value is empty. It borrows the globs, and keeps its lists in the arena. */
#pragma once

#include "policy/base/table.h"
#include "policy/rules/rule.h"

/* Where the owners of one glob stand in their list, in ascending order. */
struct places {
    uint32_t *items;
    size_t count;
};

struct glob_index {
    struct places any;
    struct table parts[GLOB_LITERAL + 1]; /* for each other kind, places by the glob's part */
    size_t longest[GLOB_LITERAL + 1];
};

/* The places that one or more look-ups have found. Set the arena and leave the rest zero. */
struct glob_search {
    struct arena *arena;
    struct places *lists;
    size_t count;
};

void glob_index_release(struct glob_index *index);

/* No place may be lower than one that was added before. */
void glob_index_add(struct glob_index *index, const struct glob *glob, uint32_t place,
                    struct arena *arena);

void glob_index_find(const struct glob_index *index, struct slice name, struct glob_search *search);

/* Takes the lowest place that is left; each comes once. */
MUST_USE bool glob_search_next(struct glob_search *search, uint32_t *place);
