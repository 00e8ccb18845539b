/* The admin process's state, for the files that share the work on it:
 *
 *   office.c     start, stop, and what the keeper says
 *   favours.c    requests to the keeper
 *   bulletin.c   stored rules and the roster, on their way to the keeper
 *   peers.c      the lines to workers, and the tickets that their questions become
 *   notes.c      charges and sightings, until they are stored
 *   sequences.c  sightings through the trackers
 *   accounts.c   cap queries and reservations
 *   petitions.c  petitions, until they are stored
 *   holds.c      requests that wait for a person
 *   chores.c     what time calls for: the feed, pruning, credentials that expire
 */
#pragma once

#include "gateway/admin/briefing.h"
#include "gateway/admin/office_run.h"
#include "gateway/admin/protocol.h"
#include "gateway/liaison/line.h"
#include "gateway/net/timer.h"
#include "gateway/store/approvals.h"
#include "policy/base/digest.h"

struct claim;

struct office {
    struct office_order order;
    struct loop *loop;
    struct channel keeper;
    struct briefing briefing;
    struct office_figures figures;
    bool has_modules, is_stopping, has_failed;
    struct error *error;
    struct timer parting_timer;

    struct store *store;
    bool is_store_failing;
    uint64_t store_failed_at;

    struct list favours;
    uint64_t last_favour;

    uint64_t refresh; /* the last that the keeper asked for; 0 before the first */
    uint64_t bulletin, bulletin_in_force;
    struct digest bulletin_digest;
    bool is_bulletin_due;

    struct list peers;
    uint64_t opened_at;

    struct list notes; /* of all workers, in the order in which they came */
    struct timer settle_timer;
    uint64_t retry_at;               /* 0 unless the notes could not be stored */
    struct list barriers, followers; /* tickets: before their notes are stored, and after */

    struct table accounts; /* by session */
    struct list due_accounts;
    struct list deliveries; /* tickets of petitions that are partly stored */
    struct timer delivery_timer;
    struct table holds; /* by approval */
    bool may_have_stale_approvals;

    struct list subscribers;
    struct timer feed_timer, tidy_timer, sweep_timer;
    uint64_t events_taken, events_lost, events_flushed;
    uint64_t event_cursor;
    int64_t next_notice; /* Unix seconds */
};

struct peer {
    struct office *office;
    struct list sibling;
    struct line line;
    uint64_t number;
    struct table tickets; /* by number */
    size_t notes_size;
    uint64_t stored_note; /* not yet acknowledged, or 0 */
    bool is_awaited;      /* it may have reservations and notes that we have not heard of */
    struct task free_task;
};

enum ticket_end {
    TICKET_CANCELLED,
    TICKET_ORPHANED,  /* its worker has died */
    TICKET_PASSED_ON, /* this process ends, and the worker will ask the next */
};

/* A question, or a reservation. It begins a larger struct, which `on_end` frees. */
struct ticket {
    struct peer *peer; /* NULL once it is closed */
    uint64_t number;
    struct list queued;
    void (*on_end)(struct ticket *ticket, enum ticket_end end);
};

/* office.c */
void office_tell_keeper(struct office *office, enum from_admin type, struct slice body, int parcel);
void office_on_peers_gone(struct office *office);

/* Whether the result is STORE_OK. The keeper hears of the first failure, and of the recovery. */
bool office_check(struct office *office, enum store_result result, const struct error *error);
void office_note_store_works(struct office *office);

/* favours.c */
void favours_take_answer(struct office *office, struct channel_message *message);
void favours_note_secret_change(struct office *office, struct channel_message *message);

/* bulletin.c. Unless it is asked for, it is sent only if it says something new. */
bool bulletin_publish(struct office *office, bool is_asked_for);
void bulletin_restore(struct office *office); /* to a new store, from the keeper's copy */

/* peers.c */
MUST_USE bool peer_open(struct office *office, uint64_t number, int socket);
bool peers_are_awaited(const struct office *office);
void peers_acknowledge(struct office *office);
void peers_close(struct office *office);

void ticket_open(struct ticket *ticket, struct peer *peer, uint64_t number,
                 void (*on_end)(struct ticket *, enum ticket_end));
void ticket_close(struct ticket *ticket); /* takes it out of its peer's table and its queue */
void peer_answer(struct peer *peer, uint64_t number, struct answer answer,
                 const uint8_t *request_id);
void ticket_answer(const struct ticket *ticket, struct answer answer);

/* notes.c. `peer` is NULL for a note of our own; the note takes over any reservation. */
void notes_add(struct office *office, struct peer *peer, const struct missive *missive,
               struct claim *reservation);
void notes_ask(struct peer *peer, const struct missive *missive);
void notes_forget_peer(struct office *office, const struct peer *peer);
void notes_close(struct office *office);

/* Stores the notes at the end of this turn, and answers all that can then be answered. */
void office_settle_soon(struct office *office);

/* sequences.c: one pass over sightings. The zero value has seen none. */
struct pursuit {
    struct arena arena;
    struct table trails; /* by session */
};

MUST_USE bool pursuit_see(struct pursuit *pursuit, struct office *office,
                          const struct missive *missive);
MUST_USE bool pursuit_save(struct pursuit *pursuit, struct office *office);
void pursuit_release(struct pursuit *pursuit);

/* accounts.c */
void accounts_ask(struct peer *peer, const struct missive *missive);
void accounts_reserve(struct peer *peer, const struct missive *missive);
struct claim *accounts_take_reservation(struct peer *peer, uint64_t number); /* or NULL */
void claim_release(struct claim *claim);                                     /* accepts NULL */
void accounts_mark_all_due(struct office *office);
void accounts_review(struct office *office, bool is_spend_known);

/* petitions.c */
MUST_USE bool petitions_take(struct peer *peer, const struct missive *missive);

/* holds.c. The second answers the question, now or when the approval is no longer pending. */
struct slice holds_holder(const struct office *office);
void holds_take(struct peer *peer, uint64_t number, const struct petition *petition,
                const struct approval *approval);
void holds_return(struct office *office, struct slice approval, const uint8_t *request_id);
void holds_review(struct office *office);
void holds_void_stale(struct office *office);
void holds_detach_all(struct office *office);

/* chores.c */
void chores_start(struct office *office);
MUST_USE bool chores_take_events(struct office *office, const struct missive *missive);
void chores_stop(struct office *office);

/* peers.c. Whether the names are sound, and under `lockgate run` those of the command. */
bool office_accepts_party(const struct office *office, struct slice agent, struct slice session);
