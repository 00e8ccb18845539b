#include "gateway/liaison/liaison.h"

#include <sodium.h>
#include <stdlib.h>

#include "gateway/liaison/liaison_internal.h"
#include "gateway/os/clock.h"
#include "gateway/os/report.h"
#include "policy/base/cursor.h"
#include "policy/base/memory.h"

#define BATCH_SIZE (48 * KIB)
#define MAX_WAITING_EVENTS_SIZE (4 * MIB)

enum {
    BATCH_DELAY_MS = 100,
    /* Under the time for which a new keeper waits for the workers of a killed one. */
    PARTING_MS = 1500,
};

/* The missive or event at the start of bytes that we encoded ourselves. */
static struct slice first_record(struct slice bytes)
{
    return slice_take(bytes, MISSIVE_LENGTH_SIZE + cursor_number(&(struct cursor){.rest = bytes},
                                                                 MISSIVE_LENGTH_SIZE));
}

static struct slice first_batch(struct slice events)
{
    size_t size = first_record(events).size;
    for (size_t next; size < events.size; size += next) {
        next = first_record(slice_skip(events, size)).size;
        if (size + next > CHANNEL_MAX_BODY_SIZE)
            break;
    }
    return slice_take(events, size);
}

static void on_events_due(struct timer *timer);

static void send_events(struct liaison *liaison)
{
    struct line *line = &liaison->line;
    while (buffer_size(&liaison->events) && line_is_open(line) &&
           buffer_size(&line->output[LANE_EVENTS]) < MAX_WAITING_EVENTS_SIZE) {
        struct slice batch = buffer_view(&liaison->events);
        if (batch.size > CHANNEL_MAX_BODY_SIZE)
            batch = first_batch(batch);
        line_post(line, LANE_EVENTS,
                  &(struct missive){MISSIVE_EVENTS, .dropped_events = liaison->dropped_events,
                                    .payload = batch});
        liaison->dropped_events = 0;
        buffer_consume(&liaison->events, batch.size);
    }
    if (buffer_size(&liaison->events) && line_is_open(line))
        timer_set(&liaison->events_timer, liaison->loop, BATCH_DELAY_MS, on_events_due);
}

static void on_events_due(struct timer *timer)
{
    send_events(CONTAINER_OF(timer, struct liaison, events_timer));
}

void liaison_report(struct liaison *liaison, const struct event *event)
{
    if (buffer_size(&liaison->events) >= MAX_WAITING_EVENTS_SIZE) {
        liaison->dropped_events++;
        return;
    }
    event_encode(event, &liaison->events);
    if (buffer_size(&liaison->events) >= BATCH_SIZE)
        send_events(liaison);
    else if (!timer_is_set(&liaison->events_timer))
        timer_set(&liaison->events_timer, liaison->loop, BATCH_DELAY_MS, on_events_due);
}

static bool send_note(struct liaison *liaison, struct missive note)
{
    size_t start = buffer_size(&liaison->notes);
    /* Sightings, whose size an agent chooses, cannot crowd out charges. */
    size_t limit = MAX_UNACKNOWLEDGED_SIZE / (note.type == MISSIVE_CHARGE ? 1 : 2);
    if (start + note.payload.size > limit) {
        if (!liaison->has_lost_notes)
            report("too many charges or calls wait for the admin process; some are not counted");
        liaison->has_lost_notes = true;
        return false;
    }
    note.number = ++liaison->last_number;
    missive_encode(&note, &liaison->notes);
    line_post_encoded(&liaison->line, LANE_PROMPT, slice_skip(buffer_view(&liaison->notes), start));
    return true;
}

static void forget_notes(struct liaison *liaison, uint64_t last_number)
{
    for (;;) {
        struct slice first = first_record(buffer_view(&liaison->notes));
        struct missive note;
        if (!missive_decode(first, &note) || note.number > last_number)
            return;
        buffer_consume(&liaison->notes, first.size);
    }
}

bool liaison_note_sightings(struct liaison *liaison, struct party party, struct sighting_list calls)
{
    SCOPED(buffer_release) struct buffer payload = {0};
    sightings_encode(calls, &payload);
    return calls.count == 0 ||
           send_note(liaison,
                     (struct missive){MISSIVE_SIGHTINGS, .party = party,
                                      .sighted = {liaison->sender, (uint64_t)clock_wall_ms()},
                                      .payload = buffer_view(&payload)});
}

void liaison_show(struct liaison *liaison, struct party party, struct sighting_list calls)
{
    liaison_note_sightings(liaison, party, calls);
}

void liaison_charge(struct liaison *liaison, struct party party, uint64_t cost)
{
    if (cost == 0)
        reservation_cancel(liaison, party.request_id);
    else
        send_note(liaison,
                  (struct missive){MISSIVE_CHARGE, .party = party,
                                   .charge = {cost, reservation_end(liaison, party.request_id)}});
}

static void send_returns(struct liaison *liaison)
{
    if (!line_is_open(&liaison->line))
        return;
    line_post_encoded(&liaison->line, LANE_PROMPT, buffer_view(&liaison->returns));
    buffer_release(&liaison->returns);
}

void liaison_return_approval(struct liaison *liaison, struct slice approval,
                             const uint8_t *request_id)
{
    missive_encode(
        &(struct missive){MISSIVE_RETURN, .party.request_id = request_id, .payload = approval},
        &liaison->returns);
    send_returns(liaison);
}

static bool on_missive(struct line *line, const struct missive *missive)
{
    struct liaison *liaison = CONTAINER_OF(line, struct liaison, line);
    liaison->heard_tick = liaison->tick;
    if (missive->type == MISSIVE_ANSWER)
        return errands_take_answer(liaison, missive);
    if (missive->type == MISSIVE_ACKNOWLEDGE)
        forget_notes(liaison, missive->number);
    return missive->type == MISSIVE_ACKNOWLEDGE || missive->type == MISSIVE_PONG;
}

static void on_line_closed(UNUSED struct line *line, UNUSED bool was_nonsense)
{
    /* The keeper brings a line to the next admin process. */
}

bool liaison_connect(struct liaison *liaison, int socket)
{
    line_close(&liaison->line);
    if (!line_open(&liaison->line, liaison->loop, socket))
        return false;
    line_post_encoded(&liaison->line, LANE_PROMPT, buffer_view(&liaison->notes));
    send_returns(liaison);
    errands_resend(liaison);
    send_events(liaison);
    return true;
}

bool liaison_set_roster(struct liaison *liaison, struct slice bytes)
{
    SCOPED(roster_release) struct roster other = {0};
    if (!roster_decode(&other, bytes))
        return false;
    struct roster roster = other;
    other = liaison->roster;
    liaison->roster = roster;
    liaison->hooks.on_standings_changed(liaison->hooks.owner);
    return true;
}

struct standing liaison_standing(const struct liaison *liaison, struct slice agent,
                                 struct arena *arena)
{
    return roster_find(&liaison->roster, agent, arena);
}

struct liaison *liaison_create(struct loop *loop, struct liaison_hooks hooks)
{
    struct liaison *liaison = NEW(struct liaison);
    liaison->loop = loop;
    liaison->hooks = hooks;
    liaison->line = (struct line){on_missive, on_line_closed};
    randombytes_buf(&liaison->sender, sizeof liaison->sender);
    list_init(&liaison->errands);
    list_init(&liaison->reservations);
    list_init(&liaison->refusals);
    return liaison;
}

/* Only notes are worth waiting for an admin process that is not there. */
static bool has_more_to_say(const struct liaison *liaison)
{
    if (!line_is_open(&liaison->line))
        return buffer_size(&liaison->notes) > 0;
    return buffer_size(&liaison->events) || line_backlog(&liaison->line);
}

static void on_parting_tick(UNUSED struct timer *timer)
{
    /* It only ends the turn, in which the last bytes may have left just before the wait. */
}

static void hand_over(struct liaison *liaison)
{
    struct timer timer = {0};
    uv_update_time(&liaison->loop->uv);
    uint64_t deadline = loop_now(liaison->loop) + PARTING_MS;
    send_events(liaison);
    while (has_more_to_say(liaison) && loop_now(liaison->loop) < deadline) {
        timer_set(&timer, liaison->loop, 1, on_parting_tick);
        uv_run(&liaison->loop->uv, UV_RUN_ONCE);
    }
    timer_release(&timer);
}

void liaison_destroy(struct liaison *liaison)
{
    hand_over(liaison);
    errands_release(liaison);
    line_close(&liaison->line);
    timer_release(&liaison->events_timer);
    roster_release(&liaison->roster);
    buffer_release(&liaison->events);
    buffer_release(&liaison->notes);
    buffer_release(&liaison->returns);
    free(liaison);
}
