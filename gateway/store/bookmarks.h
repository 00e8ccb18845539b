/* How far a destination has got in the feed. One process at a time holds a bookmark, while it sends
 * what follows, so each event leaves once however many processes share the store. */
#pragma once

#include "gateway/store/store.h"

#define BOOKMARK_MAX_HOLD_MS (INT64_C(60) * 60 * 1000)

struct bookmark {
    uint64_t cursor; /* of the last event that has been dealt with */
    int64_t pace_ms; /* the caller's, for a limit on the rate that all holders share */
};

/* A holder goes by a name that its successor has too, which then need not wait. */
struct bookmark_user {
    struct slice name, holder;
};

/* A new one is put at the newest event. STORE_CONFLICT while another holds it. */
MUST_USE enum store_result bookmark_read(struct store *store, struct bookmark_user user,
                                         struct bookmark *bookmark, struct error *error);

/* Then holds it for `hold_ms`, or lets go if that is 0. STORE_CONFLICT while another holds it, or
 * if it is no longer at `from`. */
MUST_USE enum store_result bookmark_move(struct store *store, struct bookmark_user user,
                                         uint64_t from, struct bookmark to, int64_t hold_ms,
                                         struct error *error);

/* How many of the events that followed the cursor the feed no longer has. */
MUST_USE enum store_result events_count_forgotten(struct store *store, uint64_t cursor,
                                                  uint64_t *count, struct error *error);
