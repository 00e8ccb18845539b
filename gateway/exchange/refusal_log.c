#include "gateway/exchange/refusal_log.h"

#include <stdlib.h>

#include "gateway/net/timer.h"
#include "gateway/os/clock.h"
#include "policy/base/arena.h"
#include "policy/base/buffer.h"
#include "policy/base/memory.h"
#include "policy/base/table.h"

enum {
    WINDOW_MS = 5 * SECONDS,
    EQUAL_RECORDS_PER_WINDOW = 10,
    RECORDS_PER_AGENT_AND_HOUR = 5000,
    MAX_FIELD_SIZE = 512,
};

struct tally {
    size_t recorded;
    struct audit_record *counted; /* NULL until one is */
    struct tally *next_counted;
};

/* Everything is forgotten at the end of a window. */
struct refusal_log {
    struct loop *loop;
    struct journal *journal;
    struct ledger *ledger;
    struct liaison *liaison;
    struct timer window;
    struct arena arena;
    struct table tallies;
    struct tally *first_counted;
    struct buffer key;
};

struct refusal_log *refusal_log_create(struct loop *loop, struct journal *journal,
                                       struct ledger *ledger, struct liaison *liaison)
{
    struct refusal_log *log = NEW(struct refusal_log);
    log->loop = loop;
    log->journal = journal;
    log->ledger = ledger;
    log->liaison = liaison;
    return log;
}

static void publish(struct refusal_log *log, const struct audit_record *record)
{
    journal_add(log->journal, record);
    liaison_report(log->liaison, &(struct event){EVENT_REQUEST, *record});
}

static void close_window(struct refusal_log *log)
{
    for (struct tally *tally = log->first_counted; tally; tally = tally->next_counted)
        publish(log, tally->counted);
    log->first_counted = NULL;
    table_release(&log->tallies);
    arena_release(&log->arena);
}

static void on_window_end(struct timer *timer)
{
    struct refusal_log *log = CONTAINER_OF(timer, struct refusal_log, window);
    if (journal_is_working(log->journal))
        close_window(log);
    else
        timer_set(timer, log->loop, WINDOW_MS, on_window_end);
}

void refusal_log_destroy(struct refusal_log *log)
{
    close_window(log);
    timer_release(&log->window);
    buffer_release(&log->key);
    free(log);
}

/* The text that a counted record keeps. */
static const size_t text_fields[] = {
    offsetof(struct audit_record, agent),          offsetof(struct audit_record, code),
    offsetof(struct audit_record, detail),         offsetof(struct audit_record, credential),
    offsetof(struct audit_record, origin),         offsetof(struct audit_record, address),
    offsetof(struct audit_record, method),         offsetof(struct audit_record, path),
    offsetof(struct audit_record, summary),        offsetof(struct audit_record, grant),
    offsetof(struct audit_record, policy_version), offsetof(struct audit_record, stripped),
    offsetof(struct audit_record, session),        offsetof(struct audit_record, rule),
    offsetof(struct audit_record, verdict),        offsetof(struct audit_record, calls),
    offsetof(struct audit_record, approver),       offsetof(struct audit_record, headers),
    offsetof(struct audit_record, body_type),      offsetof(struct audit_record, operation),
    offsetof(struct audit_record, token),          offsetof(struct audit_record, token_form),
    offsetof(struct audit_record, body_shape),
};

/* How many of those fields two refusals share to be counted together. */
enum likeness {
    SAME_AGENT_AND_CODE = 2,
    EQUAL = COUNT_OF(text_fields),
};

static struct slice *text_field(struct audit_record *record, size_t index)
{
    return (struct slice *)((char *)record + text_fields[index]);
}

/* Also leaves the key in `log->key`. */
static struct tally *find_tally(struct refusal_log *log, struct audit_record *record,
                                enum likeness likeness)
{
    buffer_clear(&log->key);
    for (size_t i = 0; i < likeness; i++)
        buffer_put_sized(&log->key, *text_field(record, i));
    return table_get(&log->tallies, buffer_view(&log->key));
}

static struct tally *add_tally(struct refusal_log *log)
{
    struct tally *tally = ARENA_NEW(&log->arena, struct tally, 1);
    table_put(&log->tallies, arena_copy(&log->arena, buffer_view(&log->key)), tally);
    return tally;
}

static void count(struct refusal_log *log, struct audit_record *record, enum likeness likeness)
{
    struct tally *tally = find_tally(log, record, likeness);
    if (!tally)
        tally = add_tally(log);
    if (!tally->counted) {
        struct audit_record *counted = ARENA_NEW(&log->arena, struct audit_record, 1);
        *counted = (struct audit_record){.kind = record->kind,
                                         .time_ms = record->time_ms,
                                         .status = record->status,
                                         .sent = record->sent,
                                         .outcome = record->outcome,
                                         .detail = S("refusals that were counted, not listed")};
        memcpy(counted->id, record->id, sizeof record->id);
        for (size_t i = 0; i < likeness; i++)
            *text_field(counted, i) = arena_copy(&log->arena, *text_field(record, i));
        tally->counted = counted;
        tally->next_counted = log->first_counted;
        log->first_counted = tally;
    }
    tally->counted->count++;
    memcpy(record->id, tally->counted->id, sizeof record->id);
}

static bool has_room_for_record(struct refusal_log *log, struct slice agent)
{
    struct rate_limit limit = {agent, S(" refusal records"), RECORDS_PER_AGENT_AND_HOUR, 60 * 60};
    uint32_t retry_seconds;
    return journal_is_working(log->journal) &&
           !ledger_take(log->ledger, &limit, 1, clock_steady_ms(), &retry_seconds);
}

bool refusal_log_add(struct refusal_log *log, struct audit_record *record)
{
    if (!timer_is_set(&log->window))
        timer_set(&log->window, log->loop, WINDOW_MS, on_window_end);
    for (size_t i = 0; i < EQUAL; i++)
        *text_field(record, i) = slice_take(*text_field(record, i), MAX_FIELD_SIZE);

    struct tally *equals = find_tally(log, record, EQUAL);
    if (equals && equals->recorded >= EQUAL_RECORDS_PER_WINDOW) {
        count(log, record, EQUAL);
    } else if (!has_room_for_record(log, record->agent)) {
        count(log, record, SAME_AGENT_AND_CODE);
    } else {
        (equals ? equals : add_tally(log))->recorded++;
        publish(log, record);
        return true;
    }
    return false;
}
