/* Counts failed logins for each source, in a fixed amount of memory. The zero value has seen none.
 */
#pragma once

#include "policy/base/address.h"

enum {
    THROTTLE_MAX_FAILURES = 10,
    THROTTLE_WINDOW_MS = 60 * 1000,
    THROTTLE_SOURCES = 1024, /* past that, the one whose window ends first is forgotten */
};

struct throttle {
    struct throttled_source {
        struct address address; /* of IPv6, the /64, since one host has all of it */
        uint64_t failures, window_end;
    } sources[THROTTLE_SOURCES];
    uint64_t total;
};

struct throttle_reading {
    uint64_t failures; /* in this window, with the present one */
    uint64_t seconds_left;
};

struct throttle_reading throttle_add_failure(struct throttle *throttle, struct address source,
                                             uint64_t now_ms);
