/* What the commands that read the audit log share: its key, the choice of agents and times, and
 * what is said of damage. */
#pragma once

#include "gateway/audit/reader.h"
#include "gateway/cli/command.h"

#define LOG_READING_OPTIONS                                                                        \
    {"key", "FILE", "the reader key, if it has left the state folder"},                            \
        {"agent", "NAME", "only this agent's requests"}, {"since", "TIME", "nothing earlier"},     \
    {                                                                                              \
        "until", "TIME", "only what is earlier"                                                    \
    }

struct log_reading {
    const struct invocation *invocation;
    struct slice_list agents; /* none for all */
    int64_t since_ms, until_ms;

    /* As in audit_reading, for the records that were chosen. */
    bool (*visit)(void *context, const struct audit_record *record);
    void *context;
    size_t window_size;
    const char *activity; /* optional: shown with a count, if standard error is a terminal */
    uint64_t count;
};

/* Fills in the first group of fields. A failure is misuse. */
MUST_USE bool log_reading_parse(struct log_reading *reading, const struct invocation *invocation,
                                struct error *error);

/* False also for a damaged log, of which all that can be read has been visited. */
MUST_USE bool log_reading_run(struct log_reading *reading, struct error *error);
