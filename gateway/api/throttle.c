#include "gateway/api/throttle.h"

static struct throttled_source *find_place(struct throttle *throttle, const struct address *address)
{
    struct throttled_source *oldest = throttle->sources;
    for (size_t i = 0; i < THROTTLE_SOURCES; i++) {
        struct throttled_source *source = &throttle->sources[i];
        if (address_equals(&source->address, address))
            return source;
        if (source->window_end < oldest->window_end)
            oldest = source;
    }
    *oldest = (struct throttled_source){*address};
    return oldest;
}

struct throttle_reading throttle_add_failure(struct throttle *throttle, struct address source,
                                             uint64_t now_ms)
{
    if (source.family == AF_INET6)
        source = network_make(source, 64).base;
    struct throttled_source *place = find_place(throttle, &source);
    if (now_ms >= place->window_end)
        *place = (struct throttled_source){source, .window_end = now_ms + THROTTLE_WINDOW_MS};
    throttle->total++;
    return (struct throttle_reading){++place->failures, (place->window_end - now_ms + 999) / 1000};
}
