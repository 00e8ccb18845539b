/* Which session each agent is in, and under what restraint. An agent that is not listed is in its
 * standing session, unrestrained. The admin process writes it, and the keeper hands it on. */
#pragma once

#include "gateway/liaison/liaison.h"
#include "policy/base/table.h"

#define ROSTER_MAX_SIZE (16 * MIB)

struct roster_entry {
    struct slice agent;
    struct standing standing;
};

/* The zero value lists nobody. It owns its entries. */
struct roster {
    struct arena arena;
    struct table by_agent;
};

void roster_encode_entry(const struct roster_entry *entry, struct buffer *output);

/* Into an empty roster. Of two entries for one agent, the later holds. Release it after a failure
 * too. */
MUST_USE bool roster_decode(struct roster *roster, struct slice bytes);
void roster_release(struct roster *roster);

struct standing roster_find(const struct roster *roster, struct slice agent, struct arena *arena);

/* Whether it could be the name of an agent or a session: short, and printable without spaces. */
bool roster_accepts_name(struct slice name);
