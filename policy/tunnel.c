/* Tunnels: connections that are checked by name and address, and never decrypted. */
#include "policy/index.h"
#include "policy/inquiry.h"
#include "policy/phrase.h"

static struct grant_list find_tunnels(const struct policy *policy, struct slice agent,
                                      const struct origin *origin, struct arena *arena)
{
    /* A tunnel would let the agent round every narrower grant for the origin. */
    if (!policy->has_tunnels || !policy_knows_agent(policy, agent) ||
        grant_tree_scope(&policy->index->grants, agent, origin, arena).count)
        return (struct grant_list){0};
    struct scope scope = grant_tree_scope(&policy->index->tunnels, agent, origin, arena);
    struct path root = path_read(S("/"), arena);
    return scope_candidates(&scope, NULL, &root, arena).grants;
}

bool policy_tunnels(const struct policy *policy, struct slice agent, const struct origin *origin,
                    struct arena *arena)
{
    return find_tunnels(policy, agent, origin, arena).count > 0;
}

const struct grant *policy_find_shadowed_tunnel(const struct policy *policy, struct arena *arena)
{
    for (size_t i = 0; i < policy->grant_count; i++) {
        const struct grant *grant = &policy->grants[i];
        for (size_t a = 0; grant->is_tunnel && a < MAX(grant->agents.count, 1); a++) {
            struct slice agent = grant->agents.count ? grant->agents.items[a] : S("");
            if (grant_tree_scope(&policy->index->grants, agent, &grant->origin, arena).count)
                return grant;
        }
    }
    return NULL;
}

struct decision tunnel_decide(const struct policy *policy, const struct request *request,
                              struct arena *arena)
{
    struct grant_list grants = find_tunnels(policy, request->agent, &request->origin, arena);
    struct slice origin = origin_text(&request->origin, arena);
    struct decision decision = {
        .summary = S("tunnel"),
        .has_action = true,
        .action = {.origin = origin, .method = S("CONNECT")},
    };
    if (grants.count == 0) {
        decision.refusal = refusal_make(arena, CODE_NO_GRANT, "this agent has no tunnel to %s",
                                        text_quote(arena, origin));
        return decision;
    }
    decision.verdict = VERDICT_ALLOW;
    decision.grant = grants.items[0];
    for (size_t i = 0; i < grants.count; i++) {
        if (grants.items[i]->rate.requests)
            grant_list_add(&decision.rated, arena, grants.items[i]);
    }
    return decision;
}
