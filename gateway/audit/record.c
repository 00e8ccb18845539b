#include "gateway/audit/record.h"

#include "policy/base/code.h"

static const char *const sent_names[] = {
    [SENT_UNKNOWN] = "unknown",
    [SENT_NO] = "no",
    [SENT_YES] = "yes",
};

static const char *const outcome_names[] = {
    [OUTCOME_UNKNOWN] = "unknown",
    [OUTCOME_OK] = "ok",
    [OUTCOME_POLICY_DENIED] = "policy_denied",
    [OUTCOME_HUMAN_DENIED] = "human_denied",
    [OUTCOME_NETWORK_ERROR] = "network_error",
    [OUTCOME_SERVICE_REJECTED] = "service_rejected",
    [OUTCOME_RESPONSE_BLOCKED] = "response_blocked",
    [OUTCOME_ABORTED] = "aborted",
};

/* A later release may have stored a value that this one has no name for. */
struct slice audit_sent_name(enum audit_sent sent)
{
    return slice_of(sent_names[sent < COUNT_OF(sent_names) ? sent : SENT_UNKNOWN]);
}

struct slice audit_outcome_name(enum audit_outcome outcome)
{
    return slice_of(outcome_names[outcome < COUNT_OF(outcome_names) ? outcome : OUTCOME_UNKNOWN]);
}

bool audit_outcome_parse(struct slice name, enum audit_outcome *outcome)
{
    for (size_t i = 0; i < COUNT_OF(outcome_names); i++) {
        if (slice_equals_caseless(name, slice_of(outcome_names[i]))) {
            *outcome = (enum audit_outcome)i;
            return true;
        }
    }
    return false;
}

bool audit_record_was_waived(const struct audit_record *record)
{
    return slice_starts_with(record->detail, S(SHADOW_WOULD_DENY));
}
