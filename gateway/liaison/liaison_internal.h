/* The liaison's state, for the files that share the work on it:
 *
 *   liaison.c  the line, the roster, events and notes
 *   errand.c   questions, and the reservations that come of them
 */
#pragma once

#include "gateway/liaison/line.h"
#include "gateway/liaison/roster.h"
#include "gateway/net/timer.h"

struct liaison {
    struct loop *loop;
    struct liaison_hooks hooks;
    struct line line;
    struct roster roster;
    uint64_t sender, last_number;

    struct buffer events;
    uint64_t dropped_events;
    struct timer events_timer;

    struct buffer notes;   /* those that are not acknowledged, encoded */
    struct buffer returns; /* made while the line was closed; one sent twice could serve twice */
    bool has_lost_notes;

    struct list errands, reservations; /* the oldest first */
    struct table errands_by_number, reservations_by_request;
    struct timer patience_timer;
    uint64_t tick, heard_tick;
    struct list refusals; /* errands that could not be sent */
    struct task refusal_task;
};

/* liaison.c. False if too many are waiting. */
bool liaison_note_sightings(struct liaison *liaison, struct party party,
                            struct sighting_list calls);

/* errand.c */
void errands_resend(struct liaison *liaison);
MUST_USE bool errands_take_answer(struct liaison *liaison, const struct missive *missive);
void errands_release(struct liaison *liaison);

/* Forgets it, and returns its number; or 0 if the request has none. */
uint64_t reservation_end(struct liaison *liaison, const uint8_t *request_id);
void reservation_cancel(struct liaison *liaison, const uint8_t *request_id);
