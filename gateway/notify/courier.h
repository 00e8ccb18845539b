/* Drives one outlet along the feed. The feed is the queue and a bookmark the place in it, so a dead
 * receiver costs no memory, and a restart loses nothing. An event may be sent twice if the process
 * or the connection ends at the wrong moment. */
#pragma once

#include "gateway/notify/outlet.h"
#include "gateway/store/bookmarks.h"

/* What the couriers of a process share. */
struct depot {
    struct loop *loop;
    struct slice holder;
    struct store *(*find_store)(const struct depot *depot); /* NULL while there is none */
    uint64_t first_retry_ms;
};

struct courier {
    const struct depot *depot;
    struct outlet *outlet;
    struct timer timer; /* set while it waits */
    bool is_sending, is_holding, has_given_up;
    unsigned failures;
    struct bookmark bookmark; /* as it was last read or stored */
    uint64_t cursor;          /* ahead of it, by events that needed no sending */
    uint64_t saved_at;
    struct batch batch;
};

/* Borrows both. A new destination's bookmark is placed before this returns. */
void courier_start(struct courier *courier, const struct depot *depot, struct outlet *outlet);
void courier_wake(struct courier *courier); /* the feed has new events */
void courier_stop(struct courier *courier);
