#include "gateway/feed/event_summary.h"

#include <sodium.h>

enum {
    REFUSED_SHIFT = 16,
    BITS_A_VALUE = 4,
};

struct bits {
    unsigned at[BITS_A_VALUE];
};

/* The key is no secret: whoever finds collisions only makes a search read more. */
static struct bits bits_of(const struct event_summary *summary, size_t facet, struct slice value)
{
    const unsigned char key[crypto_shorthash_KEYBYTES] = {(unsigned char)facet};
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const unsigned char *)value.data, value.size, key);
    struct bits bits;
    for (size_t i = 0; i < BITS_A_VALUE; i++)
        bits.at[i] = (unsigned)(hash[2 * i] << 8 | hash[2 * i + 1]) % (8 * sizeof summary->sieve);
    return bits;
}

static void sieve_add(struct event_summary *summary, size_t facet, struct slice value,
                      struct slice previous)
{
    if (value.size == 0 || slice_equals(value, previous))
        return;
    struct bits bits = bits_of(summary, facet, value);
    for (size_t i = 0; i < BITS_A_VALUE; i++)
        summary->sieve[bits.at[i] / 8] |= 1U << bits.at[i] % 8;
}

static bool sieve_admits(const struct event_summary *summary, size_t facet, struct slice value)
{
    struct bits bits = bits_of(summary, facet, value);
    for (size_t i = 0; i < BITS_A_VALUE; i++) {
        if (!(summary->sieve[bits.at[i] / 8] >> bits.at[i] % 8 & 1))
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

void event_summary_add(struct event_summary *summary, const struct event *event,
                       const struct event *previous)
{
    widen(summary, 1, event->record.time_ms, event->record.time_ms);
    summary->kinds |= (1U | (unsigned)event_is_refusal(event) << REFUSED_SHIFT) << event->kind;
    for (size_t i = 0; i < EVENT_FACET_COUNT; i++)
        sieve_add(summary, i, event_facet(event, i), previous ? event_facet(previous, i) : S(""));
    sieve_add(summary, FACET_VERDICT, event_outcome(event),
              previous ? event_outcome(previous) : S(""));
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
