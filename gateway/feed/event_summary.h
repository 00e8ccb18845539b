/* What a block of events holds, in little space, so that a search can pass the block by. */
#pragma once

#include "gateway/feed/event_filter.h"

/* The zero value has no events. Its fields are stored. */
struct event_summary {
    uint64_t count;
    int64_t earliest_ms, latest_ms;
    uint32_t kinds;     /* a bit for each that occurs, and the same 16 higher for refusals */
    uint8_t sieve[512]; /* a Bloom filter of the facets */
};

void event_summary_add(struct event_summary *summary, const struct event *event);
void event_summary_merge(struct event_summary *summary, const struct event_summary *other);

/* False only if none of the events matches. */
bool event_summary_admits(const struct event_summary *summary, const struct event_filter *filter);
