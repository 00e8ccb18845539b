/* The named parts of an earlier body, each of which pairs off with one of a later body. Parts of
 * the same name do so in order. The zero value has none. It borrows their names and values. */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/table.h"

struct partner {
    struct slice name;
    void *value;
    bool is_taken;
    struct partner *next;                         /* of all, in order */
    struct partner *namesake, *last, *first_free; /* the last two in the first of a name only */
};

struct partners {
    struct arena arena;
    struct table by_name;
    struct partner *first, *last;
};

void partners_release(struct partners *partners);
void partners_add(struct partners *partners, struct slice name, void *value);
void *partners_take(struct partners *partners, struct slice name); /* NULL if none is left */
