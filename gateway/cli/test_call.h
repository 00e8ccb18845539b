/* lockgate test --stage: what the firewall would make of one tool call. */
#pragma once

#include "gateway/cli/command.h"
#include "gateway/config/config.h"

/* Rows for the table of `test`. */
#define TEST_CALL_OPTIONS                                                                          \
    {"stage", "STAGE", "judge a tool call: inbound, response, mcp, result or egress"},             \
        {"tool", "NAME", "with --stage: the tool, such as shell.exec"},                            \
        {"skill", "NAME", "with --stage: its skill, in place of those in `skills`"},               \
        {"args", "JSON", "with --stage: its arguments"},                                           \
    {                                                                                              \
        "spend-cents", "N", "with --stage: what the session has spent"                             \
    }

/* Whether one of those options is given. */
bool test_call_is_asked(const struct invocation *invocation);

enum exit_status test_call_run(const struct invocation *invocation);

/* The state folder's configuration, or that of --policy. For both kinds of test. */
MUST_USE bool test_read_config(const struct invocation *invocation, struct config *config,
                               struct error *error);
MUST_USE bool test_read_config_at(const struct invocation *invocation, const char *path,
                                  struct config *config,
                                  struct error *error); /* `path` may be NULL */
