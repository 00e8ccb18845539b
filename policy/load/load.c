#include "policy/load/load.h"

#include "policy/base/digest.h"
#include "policy/base/text.h"
#include "policy/load/sections.h"

enum {
    VERSION_BYTES = 8
};

/* Grants come last, as they refer to the others. */
static const struct key policy_keys[] = {
    {"agents", &agents_type, offsetof(struct policy, agents)},
    {"credentials", &credentials_type, offsetof(struct policy, credentials)},
    {"prices", &prices_type, offsetof(struct policy, prices)},
    {"grants", &grants_type, offsetof(struct policy, grants)},
    {"firewall", NOT_SUPPORTED},
    {"skills", NOT_SUPPORTED},
    {"autonomy", NOT_SUPPORTED},
    {"use", NOT_SUPPORTED},
    {"tests", NOT_SUPPORTED},
    {"intercept", .refusal = "belongs in the settings, not in the policy"},
    {0},
};

static const struct type policy_type = {read_mapping, .keys = policy_keys, .ignores_x_keys = true};

static void policy_loader_release(struct policy_loader *state)
{
    table_release(&state->agents);
    table_release(&state->tokens);
    table_release(&state->credentials);
    table_release(&state->placeholders);
    table_release(&state->key_headers);
    table_release(&state->grant_names);
    table_release(&state->grant_digests);
}

struct policy *policy_load(const char *file_name, struct slice text,
                           const struct load_options *options, struct error *error)
{
    struct policy *policy = policy_create();
    SCOPED(policy_loader_release)
    struct policy_loader state = {{file_name, error, &policy->arena}, options, policy};
    if (!schema_load(&state.loader, &policy_type, text, policy)) {
        policy_destroy(policy);
        return NULL;
    }
    struct digest digest = digest_of(text);
    policy->version = text_hex(&policy->arena, slice_take(digest_view(&digest), VERSION_BYTES));
    policy_build_index(policy);

    SCOPED(arena_release) struct arena arena = {0};
    const struct grant *shadowed = policy_find_shadowed_tunnel(policy, &arena);
    if (!shadowed)
        return policy;
    error_set(error,
              "%s:%u:%u: this tunnel would bypass another grant for the same origin and agent; "
              "keep one of them",
              file_name, shadowed->line, shadowed->column);
    policy_destroy(policy);
    return NULL;
}
