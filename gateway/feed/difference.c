#include "gateway/feed/difference.h"

#include "gateway/feed/visible.h"

enum {
    BRIEF_ROOM = 40,
    WHOLE_ROOM = 10000,
    BRIEF_VALUE_SIZE = 300,
    CONTEXT_SIZE = 40,
};

void difference_release(struct difference *difference)
{
    arena_release(&difference->arena);
}

static void drop_deepest(struct difference *difference, struct difference_group *group)
{
    size_t last = group->count - 1;
    while (group->items[last].depth != group->greatest_depth)
        last--;
    difference->omitted[group->items[last].kind]++;
    group->count--;
    memmove(&group->items[last], &group->items[last + 1],
            (group->count - last) * sizeof *group->items);
    group->greatest_depth = 0;
    for (size_t i = 0; i < group->count; i++)
        group->greatest_depth = MAX(group->greatest_depth, group->items[i].depth);
}

struct difference_entry *difference_admit(struct difference *difference, enum difference_kind kind,
                                          bool is_checked, size_t depth)
{
    bool is_brief = difference->extent == VIEW_BRIEF;
    struct difference_group *group = &difference->groups[is_checked ? 0 : 1 + kind];
    if (is_checked && is_brief && group->count == BRIEF_ROOM)
        group = &difference->groups[1 + kind];
    if (group->count == (is_brief ? BRIEF_ROOM : WHOLE_ROOM)) {
        difference->is_shortened |= is_brief;
        if (!is_brief || depth >= group->greatest_depth) {
            difference->omitted[kind]++;
            return NULL;
        }
        drop_deepest(difference, group);
    }
    group->items = arena_grow(&difference->arena, group->items, group->count, sizeof *group->items);
    group->items[group->count] = (struct difference_entry){kind, is_checked, depth};
    group->greatest_depth = MAX(group->greatest_depth, depth);
    return &group->items[group->count++];
}

/* How much of the start that two long values share may go, so that the change is in sight. */
static size_t shared_start(struct slice a, struct slice b)
{
    size_t size = 0;
    while (size < MIN(a.size, b.size) && a.data[size] == b.data[size])
        size++;
    if (size < BRIEF_VALUE_SIZE / 2)
        return 0;
    size -= CONTEXT_SIZE;
    while (size && (a.data[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static struct slice show(struct difference *difference, struct slice value, size_t skipped)
{
    SCOPED(buffer_release) struct buffer shown = {0};
    size_t used = MIN(difference->arena.total_size, DIFFERENCE_MAX_SHOWN_SIZE);
    size_t room = difference->extent == VIEW_BRIEF ? 0 : DIFFERENCE_MAX_SHOWN_SIZE - used;
    size_t max_size = MAX(room, BRIEF_VALUE_SIZE);
    visible_append_gap(&shown, skipped, "byte");
    if (visible_append(&shown, slice_skip(value, skipped), max_size) || skipped)
        difference->is_shortened = true;
    return arena_copy(&difference->arena, buffer_view(&shown));
}

void difference_fill(struct difference *difference, struct difference_entry *entry,
                     const struct slice *value, const struct slice *previous)
{
    bool is_change = entry->kind == DIFFERENCE_CHANGED && value && previous;
    size_t skipped = is_change && difference->extent == VIEW_BRIEF &&
                             MAX(value->size, previous->size) > BRIEF_VALUE_SIZE
                         ? shared_start(*value, *previous)
                         : 0;
    if (value)
        entry->value = show(difference, *value, skipped);
    if (previous && entry->kind != DIFFERENCE_SAME)
        entry->previous = show(difference, *previous, skipped);
}
