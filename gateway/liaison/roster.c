#include "gateway/liaison/roster.h"

#include "gateway/store/sessions.h"
#include "policy/base/cursor.h"

enum {
    MAX_NAME_SIZE = 256
};

bool roster_accepts_name(struct slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] <= ' ' || name.data[i] > '~')
            return false;
    }
    return name.size > 0 && name.size <= MAX_NAME_SIZE;
}

void roster_encode_entry(const struct roster_entry *entry, struct buffer *output)
{
    buffer_put_sized(output, entry->agent);
    buffer_put_sized(output, entry->standing.session);
    buffer_put_number(output, entry->standing.restraint, 1);
    buffer_append(output, slice_make(entry->standing.spared, AUDIT_ID_SIZE));
}

static bool take_entry(struct cursor *cursor, struct roster_entry *entry)
{
    entry->agent = cursor_sized(cursor);
    entry->standing.session = cursor_sized(cursor);
    uint64_t restraint = cursor_number(cursor, 1);
    entry->standing.restraint = (enum restraint)restraint;
    struct slice spared = cursor_bytes(cursor, AUDIT_ID_SIZE);
    memcpy(entry->standing.spared, spared.data, spared.size);
    return !cursor->failed && restraint <= RESTRAINT_QUARANTINE &&
           roster_accepts_name(entry->agent) && roster_accepts_name(entry->standing.session);
}

bool roster_decode(struct roster *roster, struct slice bytes)
{
    struct cursor cursor = {.rest = arena_copy(&roster->arena, bytes)};
    while (cursor.rest.size) {
        struct roster_entry *entry = ARENA_NEW(&roster->arena, struct roster_entry, 1);
        if (!take_entry(&cursor, entry))
            return false;
        table_put(&roster->by_agent, entry->agent, entry);
    }
    return true;
}

void roster_release(struct roster *roster)
{
    table_release(&roster->by_agent);
    arena_release(&roster->arena);
}

struct standing roster_find(const struct roster *roster, struct slice agent, struct arena *arena)
{
    const struct roster_entry *entry = table_get(&roster->by_agent, agent);
    if (!entry)
        return (struct standing){ARENA_CONCAT(arena, S(SESSION_STANDING_PREFIX), agent)};
    struct standing standing = entry->standing;
    standing.session = arena_copy(arena, standing.session);
    return standing;
}
