#include "gateway/cli/log_reading.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/audit/timestamp.h"
#include "gateway/os/clock.h"
#include "gateway/os/file.h"
#include "gateway/os/report.h"
#include "gateway/os/state.h"

#define ERASE_LINE "\r\033[K"

enum {
    RECORDS_PER_PROGRESS = 20000
};

static bool parse_time(const struct invocation *invocation, const char *name, int64_t *time_ms,
                       struct error *error)
{
    const char *text = invocation_option(invocation, name);
    return !text || timestamp_parse(text, clock_wall_ms(), time_ms) ||
           error_set(error, "--%s takes a time like 2027-01-31T09:00:00Z, 2027-01-31, 15m or 7d",
                     name);
}

bool log_reading_parse(struct log_reading *reading, const struct invocation *invocation,
                       struct error *error)
{
    reading->invocation = invocation;
    reading->agents = invocation_option_values(invocation, "agent");
    reading->since_ms = INT64_MIN;
    reading->until_ms = INT64_MAX;
    return parse_time(invocation, "since", &reading->since_ms, error) &&
           parse_time(invocation, "until", &reading->until_ms, error);
}

static bool shows_progress(const struct log_reading *reading)
{
    return reading->activity && reading->count >= RECORDS_PER_PROGRESS && isatty(STDERR_FILENO);
}

static bool visit_if_chosen(void *context, const struct audit_record *record)
{
    struct log_reading *reading = context;
    if (++reading->count % RECORDS_PER_PROGRESS == 0 && shows_progress(reading))
        fprintf(stderr, ERASE_LINE "%s: %" PRIu64 " records, up to %.16s", reading->activity,
                reading->count, timestamp_format(record->time_ms).text);
    bool is_chosen = record->time_ms >= reading->since_ms && record->time_ms < reading->until_ms &&
                     (!reading->agents.count || slice_list_has(reading->agents, record->agent));
    return !is_chosen || reading->visit(reading->context, record);
}

static void end_progress(const struct log_reading *reading)
{
    if (shows_progress(reading))
        fputs(ERASE_LINE, stderr);
}

static void print_finding(void *context, const struct finding *finding)
{
    end_progress(context);
    report("%s%s", finding->kind == FINDING_TORN ? "note: " : "", finding->message);
}

static bool load_key(const struct invocation *invocation, struct audit_reader_key *key,
                     struct error *error)
{
    const char *given = invocation_option(invocation, "key");
    const char *usual = state_path(invocation->arena, invocation->folder, STATE_AUDIT_READER_KEY);
    if (!given && !file_exists(usual) && errno == ENOENT)
        return error_set(error, "there is no reader key at %s: if it was moved, pass --key FILE",
                         usual);
    return audit_reader_key_load(given ? given : usual, key, error);
}

bool log_reading_run(struct log_reading *reading, struct error *error)
{
    const struct invocation *invocation = reading->invocation;
    SCOPED(audit_reader_key_wipe) struct audit_reader_key key = {0};
    if (!load_key(invocation, &key, error))
        return false;
    struct audit_reading log = {
        .log = state_path(invocation->arena, invocation->folder, STATE_AUDIT),
        .key = &key,
        .window_size = reading->window_size,
        .visit = visit_if_chosen,
        .context = reading,
        .findings = {print_finding, reading},
    };
    /* A copy of the log may have come without it. */
    struct audit_public_keys public_keys;
    if (audit_public_keys_load(
            state_path(invocation->arena, invocation->folder, STATE_AUDIT_PUBLIC_KEY), &public_keys,
            error))
        log.public_keys = &public_keys;

    reading->count = 0;
    bool is_read = audit_read(&log, error);
    end_progress(reading);
    return is_read && (log.findings.problem_count == 0 ||
                       error_set(error, "the audit log is damaged, and this may not be all of it; "
                                        "see `lockgate audit verify`"));
}
