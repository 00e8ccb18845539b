/* Which part of a request a refusal was about. It is read from the record alone, so a later change
 * of the policy does not change the answer. */
#pragma once

#include "gateway/audit/record.h"

enum coordinate {
    COORDINATE_NONE, /* not refused, or for a fault of the gateway's own */
    COORDINATE_AGENT,
    COORDINATE_CREDENTIAL,
    COORDINATE_DESTINATION,
    COORDINATE_METHOD,
    COORDINATE_PATH,
    COORDINATE_HEADERS,
    COORDINATE_QUERY,
    COORDINATE_BODY,
    COORDINATE_RULE,
    COORDINATE_APPROVAL,
    COORDINATE_LIMIT,
};

struct diagnosis {
    enum coordinate coordinate;
    const char *remedy; /* what the operator can do instead, if no new grant would help; or NULL */
    bool needs_websocket;
};

struct diagnosis refusal_diagnose(const struct audit_record *record);

struct slice coordinate_name(enum coordinate coordinate); /* empty for COORDINATE_NONE */
