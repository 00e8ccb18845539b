#include "gateway/notify/courier.h"

#include <inttypes.h>
#include <sodium.h>

#include "gateway/os/clock.h"
#include "gateway/os/report.h"
#include "policy/base/text.h"

enum {
    /* Under the time that an approval waits by default, so that it is still announced. */
    MAX_RETRY_MS = 60 * SECONDS,
    MAX_ASKED_WAIT_MS = 15 * 60 * SECONDS,
    HOLD_MS = 2 * OUTLET_TIMEOUT_MS,
    RECHECK_MS = SECONDS, /* while another process sends, or the store fails */
    SAVE_MS = 10 * SECONDS,
    LOSS_REPORT_MS = 60 * SECONDS,
};

static void on_due(struct timer *timer);

static void wait_for(struct courier *courier, uint64_t delay_ms)
{
    timer_set(&courier->timer, courier->depot->loop, delay_ms, on_due);
}

static void report_losses(struct destination *destination, const char *reason)
{
    if (destination->lost == destination->lost_reported)
        return;
    SCOPED(arena_release) struct arena arena = {0};
    report("%s has missed %s, %" PRIu64 " in all%s%s", destination->name.data,
           text_count(&arena, destination->lost - destination->lost_reported, "event"),
           destination->lost, *reason ? ": " : "", reason);
    destination->lost_reported = destination->lost;
}

/* With a count of 0, it reports what an earlier call had to hold back. */
static void note_losses(struct courier *courier, uint64_t count, const char *reason)
{
    struct destination *destination = courier->outlet->destination;
    uint64_t now = loop_now(courier->depot->loop);
    destination->lost += count;
    if (destination->lost == destination->lost_reported || now < destination->next_report)
        return;
    destination->next_report = now + LOSS_REPORT_MS;
    report_losses(destination, count ? reason : "");
}

static void note_health(struct destination *destination, struct delivery delivery)
{
    bool is_failing = delivery.fate == FATE_FAILED;
    if (delivery.fate == FATE_UNWANTED)
        report("%s is sent nothing more until a restart: %s", destination->name.data,
               delivery.reason);
    else if (is_failing && !destination->is_failing)
        report("%s is failing, and its events wait: %s", destination->name.data, delivery.reason);
    else if (!is_failing && destination->is_failing)
        report("%s answers again", destination->name.data);
    destination->is_failing = is_failing;
}

static struct bookmark_user user_of(const struct courier *courier)
{
    return (struct bookmark_user){courier->outlet->bookmark, courier->depot->holder};
}

static bool read_bookmark(struct courier *courier, struct store *store)
{
    struct bookmark bookmark;
    if (!store || bookmark_read(store, user_of(courier), &bookmark, &(struct error){0}) != STORE_OK)
        return false;
    if (bookmark.cursor != courier->bookmark.cursor)
        courier->cursor = bookmark.cursor;
    courier->bookmark = bookmark;
    return true;
}

/* Stores the courier's cursor. */
static bool save(struct courier *courier, int64_t pace_ms, uint64_t hold_ms)
{
    struct store *store = courier->depot->find_store(courier->depot);
    struct bookmark bookmark = {courier->cursor, pace_ms};
    if (!store || bookmark_move(store, user_of(courier), courier->bookmark.cursor, bookmark,
                                (int64_t)hold_ms, &(struct error){0}) != STORE_OK)
        return false;
    courier->bookmark = bookmark;
    courier->is_holding = hold_ms > 0;
    courier->saved_at = loop_now(courier->depot->loop);
    return true;
}

static void retry_later(struct courier *courier, uint64_t asked_ms)
{
    uint64_t delay_ms = courier->depot->first_retry_ms << MIN(courier->failures, 16);
    delay_ms = MIN(delay_ms, MAX_RETRY_MS);
    delay_ms -= randombytes_uniform((uint32_t)delay_ms / 4);
    delay_ms = MAX(delay_ms, MIN(asked_ms, MAX_ASKED_WAIT_MS));
    courier->failures++;
    /* Held meanwhile, or every other process would try in turn. */
    save(courier, courier->bookmark.pace_ms, delay_ms + HOLD_MS);
    wait_for(courier, delay_ms);
}

static void move_on(struct courier *courier, struct delivery delivery)
{
    const struct batch *batch = &courier->batch;
    uint64_t rejected = delivery.fate == FATE_REJECTED ? batch->count : delivery.rejected;
    note_losses(courier, MIN(rejected, batch->count), delivery.reason);
    note_losses(courier, batch->dropped, "they grew too old while it was failing");
    courier->failures = 0;
    courier->cursor = batch->last;
    save(courier, batch->pace_ms, 0);
    wait_for(courier, 1);
}

static void on_done(void *owner, struct delivery delivery)
{
    struct courier *courier = owner;
    courier->is_sending = false;
    note_health(courier->outlet->destination, delivery);
    courier->has_given_up = delivery.fate == FATE_UNWANTED;
    if (delivery.fate == FATE_FAILED)
        retry_later(courier, delivery.wait_ms);
    else
        move_on(courier, delivery);
    arena_release(&courier->batch.arena);
}

/* What the feed has dropped is counted by whoever moves the bookmark past it. */
static bool skip_forgotten(struct courier *courier, struct store *store)
{
    uint64_t count;
    if (events_count_forgotten(store, courier->cursor, &count, &(struct error){0}) != STORE_OK)
        return false;
    courier->cursor += count;
    if (count && !save(courier, courier->bookmark.pace_ms, 0)) {
        courier->cursor -= count;
        return false;
    }
    note_losses(courier, count,
                "they left the feed before it was read; not all may have been for it");
    return true;
}

static bool compose(struct courier *courier, struct store *store)
{
    struct batch *batch = &courier->batch;
    struct event_query query = courier->outlet->query;
    query.cursor = courier->cursor;
    if (events_read(store, &query, &batch->arena, &batch->page, &(struct error){0}) != STORE_OK)
        return false;
    batch->now_ms = clock_wall_ms();
    batch->failures = courier->failures;
    batch->pace_ms = courier->bookmark.pace_ms;
    batch->last = batch->page.next;
    return batch->page.count == 0 ||
           courier->outlet->methods->compose(courier->outlet, store, batch);
}

/* Busy traffic that is not for this outlet must not cost a write each time. */
static void pass_by(struct courier *courier)
{
    const struct batch *batch = &courier->batch;
    bool is_stale = batch->last > courier->bookmark.cursor &&
                    loop_now(courier->depot->loop) - courier->saved_at > SAVE_MS;
    bool is_feed_new = batch->last < courier->bookmark.cursor; /* as after a restore */
    courier->cursor = batch->last;
    courier->failures = 0;
    if ((is_stale || is_feed_new || courier->is_holding || batch->dropped) &&
        save(courier, courier->bookmark.pace_ms, 0))
        note_losses(courier, batch->dropped, "they grew too old before they could be sent");
    if (batch->page.has_more)
        wait_for(courier, 1);
}

/* False if it is to be tried again. */
static bool step(struct courier *courier)
{
    struct store *store = courier->depot->find_store(courier->depot);
    const struct batch *batch = &courier->batch;
    if (!read_bookmark(courier, store) || !skip_forgotten(courier, store) ||
        !compose(courier, store))
        return false;
    if (batch->wait_ms) {
        wait_for(courier, batch->wait_ms);
    } else if (batch->count == 0) {
        pass_by(courier);
    } else {
        courier->is_sending = save(courier, courier->bookmark.pace_ms, HOLD_MS);
        if (courier->is_sending)
            courier->outlet->methods->send(courier->outlet, batch);
        return courier->is_sending;
    }
    return true;
}

static void on_due(struct timer *timer)
{
    struct courier *courier = CONTAINER_OF(timer, struct courier, timer);
    if (courier->has_given_up)
        return;
    courier->batch = (struct batch){0};
    if (!step(courier))
        wait_for(courier, RECHECK_MS);
    if (!courier->is_sending)
        arena_release(&courier->batch.arena);
}

void courier_wake(struct courier *courier)
{
    if (!courier->has_given_up && !courier->is_sending && !timer_is_set(&courier->timer))
        wait_for(courier, 0);
}

void courier_start(struct courier *courier, const struct depot *depot, struct outlet *outlet)
{
    *courier = (struct courier){depot, outlet, .has_given_up = outlet->destination->fault.size > 0};
    outlet->on_done = on_done;
    outlet->owner = courier;
    read_bookmark(courier, depot->find_store(depot));
    courier_wake(courier);
}

void courier_stop(struct courier *courier)
{
    courier->outlet->methods->stop(courier->outlet);
    if (courier->is_holding || courier->cursor != courier->bookmark.cursor)
        save(courier, courier->bookmark.pace_ms, 0);
    report_losses(courier->outlet->destination, "");
    timer_release(&courier->timer);
    arena_release(&courier->batch.arena);
}
