/* A request's query, and what grants say about it. Results live in the arena. */
#pragma once

#include "policy/base/code.h"
#include "policy/policy.h"

/* A piece between "&" or ";". Only some servers divide at ";", so both views are kept. */
struct query_item {
    struct slice text;        /* as written */
    struct slice name, value; /* decoded; after "&", the value runs on to the next "&" */
    bool follows_semicolon;
    bool runs_into_semicolon; /* before any "=", so that servers disagree on its name */
    bool has_bad_escape;      /* in its name */
};

struct query {
    const struct query_item *items;
    size_t count;
};

/* `text` is what follows the "?". Empty pieces are left out. */
struct query query_parse(struct slice text, struct arena *arena);

/* Whether some framework would file the decoded `name` under `known`. */
bool query_name_resembles(struct slice name, struct slice known);

/* Removes from `text` each piece that resembles `key`, with one separator. False if none does. */
bool query_remove(struct slice *text, struct slice key, struct arena *arena);

struct refusal query_check(const struct grant *grant, struct query query, struct arena *arena);

/* "?page&state=open": names, and only the values that the grant, which may be NULL, fixes. A ";"
 * stands for all that follows one in a pair. */
struct slice query_summary(const struct grant *grant, struct query query, struct arena *arena);
