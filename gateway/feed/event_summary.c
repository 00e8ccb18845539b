#include "gateway/feed/event_summary.h"

#include <endian.h>

#include "policy/base/cursor.h"

enum {
    REFUSED_SHIFT = 16,
    BITS_A_VALUE = 4,
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Stored, so it never changes. It need only be quick: a collision makes a search read more. */
static uint64_t hash_of(size_t facet, struct slice value)
{
    uint64_t hash = mix(facet << 32, value.size), word;
    for (; value.size >= sizeof word; value = slice_skip(value, sizeof word)) {
        memcpy(&word, value.data, sizeof word);
        hash = mix(hash, le64toh(word));
    }
    return mix(mix(hash, cursor_number(&(struct cursor){value}, value.size)), 0);
}

static void sieve_add(struct event_summary *summary, size_t facet, struct slice value)
{
    if (value.size == 0)
        return;
    uint64_t hash = hash_of(facet, value);
    for (size_t i = 0; i < BITS_A_VALUE; i++, hash >>= 16)
        summary->sieve[hash / 8 % sizeof summary->sieve] |= 1U << hash % 8;
}

static bool sieve_admits(const struct event_summary *summary, size_t facet, struct slice value)
{
    uint64_t hash = hash_of(facet, value);
    for (size_t i = 0; i < BITS_A_VALUE; i++, hash >>= 16) {
        if (!(summary->sieve[hash / 8 % sizeof summary->sieve] >> hash % 8 & 1))
            return false;
    }
    return true;
}

static void widen(struct event_summary *summary, uint64_t count, int64_t from_ms, int64_t to_ms)
{
    summary->earliest_ms = summary->count ? MIN(summary->earliest_ms, from_ms) : from_ms;
    summary->latest_ms = summary->count ? MAX(summary->latest_ms, to_ms) : to_ms;
    summary->count += count;
}

void event_summary_add(struct event_summary *summary, const struct event *event)
{
    widen(summary, 1, event->record.time_ms, event->record.time_ms);
    summary->kinds |= (1U | (unsigned)event_is_refusal(event) << REFUSED_SHIFT) << event->kind;
    for (size_t i = 0; i < EVENT_FACET_COUNT; i++)
        sieve_add(summary, i, event_facet(event, i));
    sieve_add(summary, FACET_VERDICT, event_outcome(event));
}

void event_summary_merge(struct event_summary *summary, const struct event_summary *other)
{
    widen(summary, other->count, other->earliest_ms, other->latest_ms);
    summary->kinds |= other->kinds;
    for (size_t i = 0; i < sizeof summary->sieve; i++)
        summary->sieve[i] |= other->sieve[i];
}

bool event_summary_admits(const struct event_summary *summary, const struct event_filter *filter)
{
    unsigned kinds = filter->only_refused ? summary->kinds >> REFUSED_SHIFT : summary->kinds;
    if (!(filter->kinds ? kinds & filter->kinds : kinds) ||
        (filter->since_ms && summary->latest_ms < filter->since_ms) ||
        (filter->until_ms && summary->earliest_ms >= filter->until_ms))
        return false;
    for (size_t i = 0; i < EVENT_FACET_COUNT; i++) {
        struct slice wanted = event_filter_facet(filter, i);
        if (wanted.size && !sieve_admits(summary, i, wanted))
            return false;
    }
    return true;
}
