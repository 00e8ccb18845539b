/* A grant's `inspect`, `approval` and `exception`: what each implies, and cannot go with. */
#include "policy/load/sections.h"

/* Clients send these unasked. None changes whose data is touched. */
static const char *const implied_headers[] = {
    [DIALECT_OPENAI] = "openai-beta version originator session-id thread-id conversation-id "
                       "x-codex-* x-openai-internal-* x-openai-subagent",
    [DIALECT_ANTHROPIC] = "anthropic-version anthropic-beta x-app x-claude-code-* "
                          "anthropic-dangerous-direct-browser-access",
    [DIALECT_GEMINI] = "x-gemini-api-privileged-user-id",
    [DIALECT_MCP] = "mcp-* last-event-id",
};

/* The first value of both enums, for none, has no word. */
static bool skip_none(struct loader *loader UNUSED, const struct node *node UNUSED, void *target)
{
    ++*(unsigned *)target;
    return true;
}

const struct type inspect_type = {read_choice, sizeof(enum dialect_name),
                                  .choices = dialect_names + 1, .finish = skip_none};
const struct type approval_type = {read_choice, sizeof(enum approval_mode),
                                   .choices = approval_names + 1, .finish = skip_none};

static bool fail_at(struct loader *loader, const struct node *node, const char *key,
                    const char *cause)
{
    return loader_fail(loader, node_find(node, key)->position, "%s", cause);
}

static void allow_implied_headers(struct grant *grant, struct arena *arena)
{
    struct slice_list allowed = {0};
    for (size_t i = 0; i < grant->headers.allow.count; i++)
        slice_list_add(&allowed, arena, grant->headers.allow.items[i]);
    for (struct slice names = slice_of(implied_headers[grant->dialect]); names.size;)
        slice_list_add(&allowed, arena, slice_cut(&names, ' '));
    grant->headers.allow = allowed;
    grant->headers.has_allow = true;
}

static bool finish_inspection(struct loader *loader, const struct node *node, struct grant *grant)
{
    if (node_find(node, "server_tools") && (!grant->dialect || grant->dialect == DIALECT_MCP))
        return fail_at(loader, node, "server_tools",
                       "`server_tools` needs `inspect` with openai, anthropic or gemini");
    if (!grant->dialect)
        return true;
    if (grant->allows_websocket)
        return fail_at(loader, node, "upgrade",
                       "`upgrade` cannot go with `inspect`: a WebSocket would pass uninspected");
    if (grant->body.kind > BODY_JSON)
        return fail_at(loader, node, "body", "`inspect` needs a JSON body");
    allow_implied_headers(grant, loader->arena);
    if (grant->body.kind == BODY_JSON ||
        (grant->body.kind == BODY_FORBIDDEN && node_find(node, "body")))
        return true;
    grant->body.kind = BODY_JSON;
    return body_rule_compile(&grant->body, loader->arena, loader->error);
}

static bool finish_approval(struct loader *loader, const struct node *node, struct grant *grant)
{
    if (grant->is_exception && !grant->expires)
        return fail_at(loader, node, "exception", "an exception needs a date in `expires`");
    if (grant->is_exception && grant->approval == APPROVAL_SESSION)
        return fail_at(loader, node, "approval", "an exception asks for each call, not once");
    if (grant->is_exception)
        grant->approval = APPROVAL_PER_CALL;
    if (grant->approval != APPROVAL_SESSION)
        return true;
    if (slice_list_has(grant->methods, S("DELETE")))
        return fail_at(loader, node, "approval",
                       "`approval: session` cannot cover DELETE; use per_call");
    if (!grant->credential || grant->credential->account.size == 0)
        return fail_at(loader, node, "approval",
                       "`approval: session` needs a credential with an `account`, so that the "
                       "approver knows whose data the session may touch");
    return true;
}

bool duties_finish(struct loader *loader, const struct node *node, struct grant *grant)
{
    return finish_inspection(loader, node, grant) && finish_approval(loader, node, grant);
}
