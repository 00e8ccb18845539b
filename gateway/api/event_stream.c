/* Events as server-sent events. A follower is a cursor into the store, and is given more only when
 * its socket has room, so a slow reader holds one full buffer and loses nothing. */
#include <inttypes.h>

#include "gateway/api/handlers.h"

enum {
    MAX_FOLLOWERS = 128,
    MAX_FOLLOWERS_PER_USER = 16,
    EVENTS_PER_TURN = 100,
    GATHERING_MS = 20, /* so that busy traffic costs a follower few reads */
    BEAT_MS = 10 * SECONDS,
    MAX_STALLED_BEATS = 6,
};

struct follower {
    struct order *order;
    struct event_query query;
    struct timer beat;
    unsigned stalled_beats;
};

static void end_stream(struct order *order)
{
    leg_retire_link(order->leg);
    leg_send_end(order->leg, (struct header_list){0});
    order_finish(order);
}

static void send_event(struct order *order, const struct stored_event *stored, struct arena *arena)
{
    yyjson_mut_doc *document = json_create();
    yyjson_mut_doc_set_root(document, stored_event_json(document, stored));
    struct slice json = json_finish(document, YYJSON_WRITE_ESCAPE_UNICODE, arena);
    leg_send_data(order->leg,
                  arena_format(arena, "id: %" PRIu64 "\ndata: %s\n\n", stored->cursor, json.data));
}

static void wake(struct order *order);

static bool send_page(struct follower *follower, struct store *store, struct arena *arena)
{
    struct order *order = follower->order;
    struct event_page page;
    if (events_read(store, &follower->query, arena, &page, &(struct error){0}) != STORE_OK)
        return false;
    for (size_t i = 0; i < page.count; i++) {
        send_event(order, &page.items[i], arena);
        follower->query.cursor = page.items[i].cursor;
        if (leg_is_congested(order->leg))
            return true;
    }
    follower->query.cursor = page.next;
    if (page.has_more)
        wake(order);
    return true;
}

/* If the store fails, the user cannot be vouched for either. The client resumes by its cursor. */
static void on_woken(struct timer *timer)
{
    struct order *order = CONTAINER_OF(timer, struct order, timer);
    SCOPED(arena_release) struct arena arena = {0};
    struct error error;
    struct store *store = office_store(order->api->office, &error);
    if (!store ||
        user_by_serial(store, order->user.serial, &arena, &(struct user){0}, &error) != STORE_OK ||
        (!leg_is_congested(order->leg) && !send_page(order->work, store, &arena)))
        end_stream(order);
}

static void wake(struct order *order)
{
    if (!timer_is_set(&order->timer))
        timer_set(&order->timer, order->api->loop, GATHERING_MS, on_woken);
}

void followers_wake(struct api *api)
{
    LIST_FOR_EACH (node, &api->followers)
        wake(CONTAINER_OF(node, struct order, queued));
}

static void on_beat(struct timer *timer)
{
    struct follower *follower = CONTAINER_OF(timer, struct follower, beat);
    struct order *order = follower->order;
    timer_set(&follower->beat, order->api->loop, BEAT_MS, on_beat);
    wake(order);
    if (!leg_is_congested(order->leg))
        leg_send_data(order->leg, S(":\n\n"));
    else if (++follower->stalled_beats > MAX_STALLED_BEATS)
        order_finish(order);
}

static void on_drained(struct order *order)
{
    ((struct follower *)order->work)->stalled_beats = 0;
    wake(order);
}

static void on_finished(struct order *order)
{
    timer_release(&((struct follower *)order->work)->beat);
}

static bool check_room(struct order *order)
{
    size_t all = 0, own = 0;
    LIST_FOR_EACH (node, &order->api->followers) {
        all++;
        own += CONTAINER_OF(node, struct order, queued)->user.serial == order->user.serial;
    }
    return (all < MAX_FOLLOWERS && own < MAX_FOLLOWERS_PER_USER) ||
           order_fail(order, PROBLEM_TOO_MANY, "at most %d streams may be open, and %d for a user",
                      MAX_FOLLOWERS, MAX_FOLLOWERS_PER_USER);
}

static bool read_cursor(struct order *order, uint64_t *cursor)
{
    *cursor = INT64_MAX;
    struct slice last = header_list_value(order->head.headers, S("Last-Event-ID"));
    if (!input_number(order, "after", 0, INT64_MAX, cursor))
        return false;
    if (last.size && !slice_to_number(last, INT64_MAX, cursor))
        return order_reject(order, S("Last-Event-ID"), "must be the cursor of an event");
    struct store *store = order_store(order);
    uint64_t newest;
    struct error error;
    if (!store || !order_check(order, events_newest(store, &newest, &error), &error))
        return false;
    *cursor = MIN(*cursor, newest); /* one from another store would wait for ever */
    return true;
}

void serve_event_stream(struct order *order)
{
    struct follower *follower = ARENA_NEW(&order->arena, struct follower, 1);
    *follower = (struct follower){order, {.is_forward = true, .limit = EVENTS_PER_TURN}};
    if (!input_filter(order, &follower->query.filter) ||
        !read_cursor(order, &follower->query.cursor) || !check_room(order))
        return;
    order_send_head(order, 200, S("text/event-stream"), LENGTH_UNKNOWN);
    if (slice_equals(order->head.method, S("HEAD"))) {
        end_stream(order);
        return;
    }
    order->work = follower;
    order->on_drained = on_drained;
    order->on_finished = on_finished;
    list_append(&order->api->followers, &order->queued);
    on_beat(&follower->beat);
}
