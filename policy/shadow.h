/* Report mode: what the policy would refuse goes on as it came, with the agent's own headers and
 * never a secret. That is done by a decision like any other, which allows, has no credential, and
 * has a grant made for the occasion. All of it lives in the arena, the policy and the request. */
#pragma once

#include "policy/decision.h"
#include "policy/own_token.h"

/* Each decision on a reporting agent's request has one. */
struct shadow {
    struct own_token token;
    struct slice body_shape; /* see body_shape.h */

    /* For the log. The reason is empty if report mode changes nothing. */
    struct slice reason;
    enum code code;
    const struct rule *rule;

    bool is_waived;
    struct slice target; /* then: as it came, whereas the action's lacks the token */
    const struct credential *credential; /* and the one that the policy chose, which is not used */

    struct header_list own_headers; /* to add to those that an anonymous grant lets through */
};

/* The agent, if it is in report mode and its session does not need approval for everything. */
const struct agent *shadow_find_agent(const struct policy *policy, const struct request *request);

/* policy_decide, as report mode changes it. It may ask for a body only to describe it. */
struct decision shadow_decide(const struct policy *policy, const struct request *request,
                              struct arena *arena);

/* For an objection that comes after the grants have allowed a request. False, with nothing
 * changed, if the objection stands. The addresses must be checked against the new grant. */
MUST_USE bool shadow_waive(const struct policy *policy, const struct request *request,
                           struct refusal objection, struct decision *decision,
                           struct arena *arena);

/* Notes an objection that changes nothing in how the request is sent. */
void shadow_note(struct shadow *shadow, struct refusal objection, struct arena *arena);

/* Of a waived request's trailers, those that may be sent. */
struct header_list shadow_filter_trailers(struct header_list trailers, struct arena *arena);

/* Whether the agent's own keys or cookies may leave with it. */
static inline bool decision_uses_own_access(const struct decision *decision)
{
    return decision->shadow && (decision->shadow->is_waived || decision->shadow->own_headers.count);
}

static inline bool decision_is_waived(const struct decision *decision)
{
    return decision->shadow && decision->shadow->is_waived;
}

/* What to say wherever an operator looks. Empty if no agent reports, or `only` does not. */
struct slice shadow_warning(const struct policy *policy, struct slice only, struct arena *arena);
