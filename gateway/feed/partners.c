#include "gateway/feed/partners.h"

void partners_release(struct partners *partners)
{
    table_release(&partners->by_name);
    arena_release(&partners->arena);
}

void partners_add(struct partners *partners, struct slice name, void *value)
{
    struct partner *partner = ARENA_NEW(&partners->arena, struct partner, 1);
    *partner = (struct partner){name, value, .last = partner, .first_free = partner};
    *(partners->last ? &partners->last->next : &partners->first) = partner;
    partners->last = partner;

    struct partner *first = table_get(&partners->by_name, name);
    if (first) {
        first->last->namesake = partner;
        first->last = partner;
    } else {
        table_put(&partners->by_name, name, partner);
    }
}

void *partners_take(struct partners *partners, struct slice name)
{
    struct partner *first = table_get(&partners->by_name, name);
    struct partner *partner = first ? first->first_free : NULL;
    if (!partner)
        return NULL;
    first->first_free = partner->namesake;
    partner->is_taken = true;
    return partner->value;
}
