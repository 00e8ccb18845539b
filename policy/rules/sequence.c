/* Of all the chains that have come equally far, only the one that began last can matter, since it
 * is the last to leave the window. So a step keeps one start time for each call that it needs. A
 * call that fits moves every chain in the step on by one, which makes the times a queue: the chain
 * that has just finished the step before enters at the back, and the front has finished this one.
 */
#include "policy/rules/sequence.h"

#include <stdlib.h>

#include "policy/base/buffer.h"
#include "policy/base/cursor.h"
#include "policy/base/memory.h"
#include "policy/rules/fingerprint.h"

enum {
    FORMAT_VERSION = 1,
    NUMBER_SIZE = 8,
    COUNT_SIZE = 4,
    MAX_ANNOUNCEMENTS = 256,
};

struct progress {
    struct identity {
        int64_t rule_id;
        uint64_t shape; /* a hash of the window and the steps */
    } identity;
    size_t step_count;
    struct buffer starts[]; /* for each step */
};

/* A call that a model has made, and that may yet be seen on its way to an MCP server. */
struct announcement {
    uint64_t call;
    int64_t time_ms;
};

struct tracker {
    struct table progress; /* by identity */
    struct announcement announcements[MAX_ANNOUNCEMENTS];
    size_t announcement_count;
    int64_t latest_ms;
};

static bool step_fits(const struct sequence_step *step, const struct sighting *sighting)
{
    return (!step->is_egress || sighting->stage == CALL_EGRESS) &&
           glob_matches(&step->match, sighting->tool);
}

static bool sequence_fits(const struct sequence *sequence, const struct sighting *sighting)
{
    for (size_t i = 0; i < sequence->step_count; i++) {
        if (step_fits(&sequence->steps[i], sighting))
            return true;
    }
    return false;
}

enum sequence_interest sequence_interest_in(const struct firewall *firewall,
                                            const struct sighting *sighting)
{
    enum sequence_interest interest = SEQUENCE_IGNORES;
    for (size_t i = 0; i < firewall->sequences.count; i++) {
        const struct sequence *sequence = &firewall->sequences.items[i]->sequence;
        if (!sequence_fits(sequence, sighting))
            continue;
        if (sequence->then != RESTRAINT_NONE && !firewall->is_shadow)
            return SEQUENCE_RESTRAINS;
        interest = SEQUENCE_WATCHES;
    }
    return interest;
}

static struct identity identity_of(const struct rule *rule)
{
    uint64_t shape = rule->sequence.window_seconds;
    for (size_t i = 0; i < rule->sequence.step_count; i++) {
        const struct sequence_step *step = &rule->sequence.steps[i];
        shape = fingerprint_add(shape, step->match.text);
        shape ^= (uint64_t)step->min_count << 1 | step->is_egress;
    }
    return (struct identity){rule->id, shape};
}

static struct slice identity_view(const struct identity *identity)
{
    return slice_make(identity, sizeof *identity);
}

static struct progress *progress_create(struct identity identity, size_t step_count)
{
    struct progress *progress =
        memory_new(1, sizeof *progress + step_count * sizeof *progress->starts);
    *progress = (struct progress){identity, step_count};
    return progress;
}

static void progress_reset(struct progress *progress)
{
    for (size_t i = 0; i < progress->step_count; i++)
        buffer_release(&progress->starts[i]);
}

static void progress_table_release(struct table *table)
{
    size_t position = 0;
    for (struct progress *progress; (progress = table_next(table, &position));) {
        progress_reset(progress);
        free(progress);
    }
    table_release(table);
}

/* Keeps the progress of the firewall's rules, begins that of new ones, and drops all other. */
static void tracker_adopt(struct tracker *tracker, struct rule_list rules)
{
    struct table kept = {0};
    for (size_t i = 0; i < rules.count; i++) {
        struct identity identity = identity_of(rules.items[i]);
        size_t step_count = rules.items[i]->sequence.step_count;
        struct progress *progress = table_get(&tracker->progress, identity_view(&identity));
        if (progress && progress->step_count == step_count)
            table_remove(&tracker->progress, identity_view(&identity));
        else
            progress = progress_create(identity, step_count);
        table_put(&kept, identity_view(&progress->identity), progress);
    }
    progress_table_release(&tracker->progress);
    tracker->progress = kept;
}

static struct progress *tracker_progress(struct tracker *tracker, struct rule_list rules,
                                         const struct rule *rule)
{
    struct identity identity = identity_of(rule);
    struct progress *progress = table_get(&tracker->progress, identity_view(&identity));
    if (progress && progress->step_count == rule->sequence.step_count)
        return progress;
    tracker_adopt(tracker, rules);
    return table_get(&tracker->progress, identity_view(&identity));
}

/* When the latest chain began that has finished the step. False if none has. */
static bool step_finished(const struct sequence_step *step, const struct buffer *starts,
                          int64_t *start_ms)
{
    if (buffer_size(starts) < (size_t)step->min_count * NUMBER_SIZE)
        return false;
    *start_ms = (int64_t)cursor_number(&(struct cursor){buffer_view(starts)}, NUMBER_SIZE);
    return true;
}

static bool is_in_window(const struct sequence *sequence, int64_t start_ms, int64_t now_ms)
{
    return sequence->window_seconds == 0 ||
           (uint64_t)now_ms - (uint64_t)start_ms <= sequence->window_seconds * UINT64_C(1000);
}

/* True if the call completes a chain. The last step goes first, so that no call serves two. */
static bool progress_advance(struct progress *progress, const struct sequence *sequence,
                             const struct sighting *sighting, int64_t now_ms)
{
    const struct sequence_step *steps = sequence->steps;
    int64_t start_ms;
    for (size_t i = sequence->step_count; i-- > 0;) {
        start_ms = now_ms;
        if (!step_fits(&steps[i], sighting) ||
            (i > 0 && !step_finished(&steps[i - 1], &progress->starts[i - 1], &start_ms)))
            continue;
        buffer_put_number(&progress->starts[i], (uint64_t)start_ms, NUMBER_SIZE);
        if (buffer_size(&progress->starts[i]) > (size_t)steps[i].min_count * NUMBER_SIZE)
            buffer_consume(&progress->starts[i], NUMBER_SIZE);
    }
    size_t last = sequence->step_count - 1;
    return step_finished(&steps[last], &progress->starts[last], &start_ms) &&
           is_in_window(sequence, start_ms, now_ms);
}

static void tracker_forget(struct tracker *tracker, size_t index)
{
    struct announcement *gap = &tracker->announcements[index];
    memmove(gap, gap + 1, (--tracker->announcement_count - index) * sizeof *gap);
}

/* True if the call has been seen before, at `*first_ms`. */
static bool tracker_pair(struct tracker *tracker, const struct sighting *sighting,
                         int64_t *first_ms)
{
    if (sighting->fingerprint == 0)
        return false;
    uint64_t call = fingerprint_add(sighting->fingerprint, sighting->tool);
    if (sighting->stage == CALL_RESPONSE) {
        if (tracker->announcement_count == MAX_ANNOUNCEMENTS)
            tracker_forget(tracker, 0);
        tracker->announcements[tracker->announcement_count++] =
            (struct announcement){call, tracker->latest_ms};
    }
    for (size_t i = tracker->announcement_count; sighting->stage == CALL_MCP && i-- > 0;) {
        if (tracker->announcements[i].call == call) {
            *first_ms = tracker->announcements[i].time_ms;
            tracker_forget(tracker, i);
            return true;
        }
    }
    return false;
}

struct tracker *tracker_create(void)
{
    return NEW(struct tracker);
}

void tracker_destroy(struct tracker *tracker)
{
    if (tracker)
        progress_table_release(&tracker->progress);
    free(tracker);
}

struct rule_list tracker_see(struct tracker *tracker, const struct firewall *firewall,
                             const struct sighting *sighting, int64_t now_ms, struct arena *arena)
{
    now_ms = tracker->latest_ms = MAX(tracker->latest_ms, now_ms); /* a clock may be set back */
    int64_t first_ms = 0;
    bool is_repeat = tracker_pair(tracker, sighting, &first_ms);
    if (tracker->progress.count > firewall->sequences.count)
        tracker_adopt(tracker, firewall->sequences);

    struct rule_list completed = {0};
    for (size_t i = 0; i < firewall->sequences.count; i++) {
        const struct rule *rule = firewall->sequences.items[i];
        /* A first sighting that has left the window no longer stands for the call, or an agent
         * could hide a call by waiting before it makes it. */
        if (!sequence_fits(&rule->sequence, sighting) ||
            (is_repeat && is_in_window(&rule->sequence, first_ms, now_ms)))
            continue;
        struct progress *progress = tracker_progress(tracker, firewall->sequences, rule);
        if (!progress_advance(progress, &rule->sequence, sighting, now_ms))
            continue;
        progress_reset(progress);
        completed.items =
            arena_grow(arena, completed.items, completed.count, sizeof *completed.items);
        completed.items[completed.count++] = rule;
    }
    return completed;
}

struct slice tracker_save(const struct tracker *tracker, struct arena *arena)
{
    SCOPED(buffer_release) struct buffer saved = {0};
    buffer_put_number(&saved, FORMAT_VERSION, 1);
    buffer_put_number(&saved, (uint64_t)tracker->latest_ms, NUMBER_SIZE);
    buffer_put_number(&saved, tracker->announcement_count, COUNT_SIZE);
    for (size_t i = 0; i < tracker->announcement_count; i++) {
        buffer_put_number(&saved, tracker->announcements[i].call, NUMBER_SIZE);
        buffer_put_number(&saved, (uint64_t)tracker->announcements[i].time_ms, NUMBER_SIZE);
    }
    size_t position = 0;
    for (const struct progress *progress; (progress = table_next(&tracker->progress, &position));) {
        buffer_put_number(&saved, (uint64_t)progress->identity.rule_id, NUMBER_SIZE);
        buffer_put_number(&saved, progress->identity.shape, NUMBER_SIZE);
        buffer_put_number(&saved, progress->step_count, COUNT_SIZE);
        for (size_t i = 0; i < progress->step_count; i++)
            buffer_put_sized(&saved, buffer_view(&progress->starts[i]));
    }
    return arena_copy(arena, buffer_view(&saved));
}

static bool restore_progress(struct tracker *tracker, struct cursor *cursor)
{
    struct identity identity;
    identity.rule_id = (int64_t)cursor_number(cursor, NUMBER_SIZE);
    identity.shape = cursor_number(cursor, NUMBER_SIZE);
    size_t step_count = cursor_number(cursor, COUNT_SIZE);
    if (step_count > cursor->rest.size / COUNT_SIZE ||
        table_get(&tracker->progress, identity_view(&identity)))
        return false;
    struct progress *progress = progress_create(identity, step_count);
    table_put(&tracker->progress, identity_view(&progress->identity), progress);
    for (size_t i = 0; i < step_count; i++) {
        buffer_append(&progress->starts[i], cursor_sized(cursor));
        if (buffer_size(&progress->starts[i]) % NUMBER_SIZE)
            return false;
    }
    return true;
}

static bool restore(struct tracker *tracker, struct cursor *cursor)
{
    if (cursor_number(cursor, 1) != FORMAT_VERSION)
        return false;
    tracker->latest_ms = (int64_t)cursor_number(cursor, NUMBER_SIZE);
    tracker->announcement_count = cursor_number(cursor, COUNT_SIZE);
    if (tracker->announcement_count > MAX_ANNOUNCEMENTS)
        return false;
    for (size_t i = 0; i < tracker->announcement_count; i++) {
        tracker->announcements[i].call = cursor_number(cursor, NUMBER_SIZE);
        tracker->announcements[i].time_ms = (int64_t)cursor_number(cursor, NUMBER_SIZE);
    }
    while (cursor->rest.size) {
        if (!restore_progress(tracker, cursor))
            return false;
    }
    return cursor_finished(cursor);
}

struct tracker *tracker_restore(struct slice saved)
{
    struct tracker *tracker = tracker_create();
    if (restore(tracker, &(struct cursor){saved}))
        return tracker;
    tracker_destroy(tracker);
    return tracker_create();
}
