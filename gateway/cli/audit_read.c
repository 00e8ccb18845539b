#include <stdio.h>

#include "gateway/audit/render.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/log_reading.h"

/* An empty list lets everything through. */
struct filter {
    struct slice_list credentials, id_prefixes;
    struct slice_list outcomes;
};

struct printer {
    struct filter filter;
    bool json;
    struct buffer line;
};

static bool list_admits(struct slice_list list, struct slice value)
{
    return list.count == 0 || slice_list_has(list, value);
}

static bool prefixes_admit(struct slice_list prefixes, const uint8_t id[AUDIT_ID_SIZE])
{
    char hex[2 * AUDIT_ID_SIZE + 1];
    for (size_t i = 0; i < prefixes.count; i++) {
        sodium_bin2hex(hex, sizeof hex, id, AUDIT_ID_SIZE);
        if (slice_starts_with_caseless(slice_of(hex), prefixes.items[i]))
            return true;
    }
    return prefixes.count == 0;
}

static bool filter_admits(const struct filter *filter, const struct audit_record *record)
{
    return list_admits(filter->credentials, record->credential) &&
           list_admits(filter->outcomes, audit_outcome_name(record->outcome)) &&
           prefixes_admit(filter->id_prefixes, record->id);
}

static bool parse_outcomes(const struct invocation *invocation, struct slice_list *outcomes,
                           struct error *error)
{
    struct slice_list given = invocation_option_values(invocation, "outcome");
    for (size_t i = 0; i < given.count; i++) {
        enum audit_outcome outcome;
        if (!audit_outcome_parse(given.items[i], &outcome))
            return error_set(error, "there is no outcome `%s`", given.items[i].data);
        slice_list_add(outcomes, invocation->arena, audit_outcome_name(outcome));
    }
    return true;
}

static bool parse_ids(const struct invocation *invocation, struct slice_list *prefixes,
                      struct error *error)
{
    struct slice_list given = invocation_option_values(invocation, "id");
    for (size_t i = 0; i < given.count; i++) {
        /* One that was cut out of a response header still has its carriage return. */
        struct slice rest = given.items[i];
        struct slice id = slice_trim(slice_cut(&rest, '\r'));
        if (id.size == 0 || id.size > 2 * AUDIT_ID_SIZE ||
            strspn(id.data, "0123456789abcdefABCDEF") < id.size)
            return error_set(error, "--id takes up to %d hex digits", 2 * AUDIT_ID_SIZE);
        slice_list_add(prefixes, invocation->arena, id);
    }
    return true;
}

static bool parse_filter(const struct invocation *invocation, struct filter *filter,
                         struct error *error)
{
    filter->credentials = invocation_option_values(invocation, "credential");
    return parse_outcomes(invocation, &filter->outcomes, error) &&
           parse_ids(invocation, &filter->id_prefixes, error);
}

static bool print_record(void *context, const struct audit_record *record)
{
    struct printer *printer = context;
    if (!filter_admits(&printer->filter, record))
        return true;
    if (printer->json) {
        command_print_json(audit_render_json(record));
    } else {
        buffer_clear(&printer->line);
        audit_render_line(record, &printer->line);
        struct slice line = buffer_view(&printer->line);
        fwrite(line.data, 1, line.size, stdout);
    }
    return !ferror(stdout);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct error error;
    struct printer printer = {.json = invocation->json};
    struct log_reading reading = {.visit = print_record, .context = &printer};
    if (!log_reading_parse(&reading, invocation, &error) ||
        !parse_filter(invocation, &printer.filter, &error))
        return command_misuse(invocation, "%s", error.text);
    bool is_read = log_reading_run(&reading, &error);
    buffer_release(&printer.line);
    return is_read ? EXIT_YES : command_fail(&error);
}

const struct command audit_read_command = {
    .name = "audit read",
    .summary = "Print the audit log, a line a request",
    .description =
        "TIME is a date, a date and time (UTC unless it has an offset), or an age such\n"
        "as 90s, 15m, 2h or 7d. The other filters may be repeated. The outcomes are ok,\n"
        "policy_denied, human_denied, network_error, service_rejected,\n"
        "response_blocked, aborted and unknown.",
    .example = "lockgate audit read --agent builder --since 2h --outcome policy_denied",
    .options =
        (const struct command_option[]){
            LOG_READING_OPTIONS,
            {"credential", "NAME", "only requests with this credential"},
            {"outcome", "OUTCOME", "only requests that ended so"},
            {"id", "ID", "only this Lockgate-Request-Id; its start will do"},
            {0},
        },
    .prints_data = true,
    .run = run,
};
