/* One HTTP request of the gateway's own, for its status and a bounded body. It goes out as agents'
 * requests do, by the pool, and only to addresses that the caller accepts. It follows no redirect
 * and asks for no content coding. */
#pragma once

#include "gateway/upstream/pool.h"

/* It lasts only for the callback. */
struct fetch_result {
    const char *failure; /* NULL if a reply came. Printable; it may name the origin, but no path. */
    unsigned status;
    struct header_list headers;
    struct slice body;
    bool is_cut; /* the body was longer than the limit, and this is its start */
};

/* All that it points to must outlive the fetch. */
struct fetch_order {
    struct pool *pool;
    struct resolver *resolver;
    struct slice purpose; /* only fetches with the same one share a connection */

    const struct origin *origin;
    struct slice method, target; /* the target is treated as a secret */
    struct header_list headers;
    struct slice body;
    bool is_repeatable; /* so it is sent again if a kept connection dies with no reply */

    size_t max_reply_bytes;
    uint64_t timeout_ms; /* for all of it */

    /* NULL to accept the address, or else static text that says why not. All must be accepted. */
    const char *(*check_address)(void *owner, const struct address *address);
    /* Runs once, later, and the fetch is then gone. */
    void (*on_done)(void *owner, const struct fetch_result *result);
    void *owner;
};

struct fetch *fetch_start(struct loop *loop, const struct fetch_order *order);
void fetch_cancel(struct fetch *fetch); /* accepts NULL */
