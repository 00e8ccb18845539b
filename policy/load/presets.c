/* The presets, whose rules are in policy/rules/presets/. */
#include "policy/load/rules.h"

/* The rules of the first preset are -101, -102..., and those of the second begin at -201. Logs name
 * these ids, so a new preset or rule goes at the end. */
enum {
    IDS_PER_PRESET = 100
};

static const char destructive_shell[] = {
#include "policy/rules/presets/block_destructive_shell.yaml.inc"
};
static const char ssrf_egress[] = {
#include "policy/rules/presets/block_ssrf_egress.yaml.inc"
};
static const char secrets_in_args[] = {
#include "policy/rules/presets/block_secrets_in_args.yaml.inc"
};
static const char pii_in_tool_results[] = {
#include "policy/rules/presets/block_pii_in_tool_results.yaml.inc"
};

const char *const preset_names[] = {"block_destructive_shell", "block_ssrf_egress",
                                    "block_secrets_in_args", "block_pii_in_tool_results", NULL};

static const struct slice texts[PRESET_COUNT] = {
    {destructive_shell, sizeof destructive_shell},
    {ssrf_egress, sizeof ssrf_egress},
    {secrets_in_args, sizeof secrets_in_args},
    {pii_in_tool_results, sizeof pii_in_tool_results},
};

static const struct key preset_keys[] = {
    {"description", &text_type, offsetof(struct preset, description), .is_required = true},
    {"rules", LIST(&rule_type, .max = IDS_PER_PRESET - 1), offsetof(struct preset, rules)},
    {0},
};

bool preset_load(enum preset_name name, bool is_tight, struct policy *policy, struct preset *preset,
                 struct error *error)
{
    struct policy_loader state = {{preset_names[name], error, &policy->arena},
                                  .policy = policy,
                                  .rule_source = RULE_FROM_PRESET};
    if (!schema_load(&state.loader, MAPPING(preset_keys, .ignores_x_keys = true), texts[name],
                     preset))
        return false;
    for (size_t i = 0; i < preset->rules.count; i++) {
        struct rule *rule = (struct rule *)preset->rules.items[i];
        rule->id = -(int64_t)((size_t)(name + 1) * IDS_PER_PRESET + i + 1);
        rule->preset = slice_of(preset_names[name]);
        if (is_tight && name == PRESET_SSRF_EGRESS)
            rule->verdict = RULE_DENY;
    }
    return true;
}
