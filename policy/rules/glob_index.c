#include "policy/rules/glob_index.h"

void glob_index_release(struct glob_index *index)
{
    for (size_t kind = 0; kind < COUNT_OF(index->parts); kind++)
        table_release(&index->parts[kind]);
}

static struct places *places_of(struct glob_index *index, const struct glob *glob,
                                struct arena *arena)
{
    if (glob->kind == GLOB_ANY)
        return &index->any;
    struct places *places = table_get(&index->parts[glob->kind], glob->part);
    if (!places) {
        places = ARENA_NEW(arena, struct places, 1);
        table_put(&index->parts[glob->kind], glob->part, places);
        index->longest[glob->kind] = MAX(index->longest[glob->kind], glob->part.size);
    }
    return places;
}

void glob_index_add(struct glob_index *index, const struct glob *glob, uint32_t place,
                    struct arena *arena)
{
    struct places *places = places_of(index, glob, arena);
    if (places->count && places->items[places->count - 1] == place)
        return;
    places->items = arena_grow(arena, places->items, places->count, sizeof place);
    places->items[places->count++] = place;
}

static void search_add(struct glob_search *search, const struct places *places)
{
    if (!places || places->count == 0)
        return;
    for (size_t i = 0; i < search->count; i++) {
        if (search->lists[i].items == places->items)
            return;
    }
    search->lists = arena_grow(search->arena, search->lists, search->count, sizeof *places);
    search->lists[search->count++] = *places;
}

static void find_part(const struct glob_index *index, enum glob_kind kind, struct slice part,
                      struct glob_search *search)
{
    if (part.size <= index->longest[kind])
        search_add(search, table_get(&index->parts[kind], part));
}

/* `rest` begins at a dot, and is not the whole name. */
static void find_infixes(const struct glob_index *index, struct slice rest,
                         struct glob_search *search)
{
    for (size_t end = 2; end + 1 < rest.size && end < index->longest[GLOB_INFIX]; end++) {
        if (rest.data[end] == '.')
            find_part(index, GLOB_INFIX, slice_take(rest, end + 1), search);
    }
}

/* Each part begins or ends at a dot, so a name has few that could be in the tables. */
void glob_index_find(const struct glob_index *index, struct slice name, struct glob_search *search)
{
    search_add(search, &index->any);
    find_part(index, GLOB_LITERAL, name, search);
    for (size_t at = 0; at < name.size; at++) {
        if (name.data[at] != '.')
            continue;
        find_part(index, GLOB_PREFIX, slice_take(name, at + 1), search);
        find_part(index, GLOB_SUFFIX, slice_skip(name, at), search);
        if (at > 0)
            find_infixes(index, slice_skip(name, at), search);
    }
}

bool glob_search_next(struct glob_search *search, uint32_t *place)
{
    *place = UINT32_MAX;
    for (size_t i = 0; i < search->count; i++) {
        if (search->lists[i].count)
            *place = MIN(*place, search->lists[i].items[0]);
    }
    for (size_t i = 0; i < search->count; i++) {
        struct places *list = &search->lists[i];
        if (list->count && list->items[0] == *place)
            *list = (struct places){list->items + 1, list->count - 1};
    }
    return *place != UINT32_MAX;
}
