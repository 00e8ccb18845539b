/* The loading of the firewall, from the policy file, the store and the presets. */
#pragma once

#include "policy/load/sections.h"

extern const struct type firewall_type; /* struct firewall */
extern const struct type skills_type;   /* struct skill_list */
extern const struct type autonomy_type; /* has no target */

extern const struct type rules_type;     /* struct rule_list; a rule without an id has 0 */
extern const struct type rule_type;      /* const struct rule * */
extern const struct type tool_glob_type; /* struct glob */

/* Inside a rule, whose verdict is read. The target of each is the whole rule. */
extern const struct type egress_type, sanitize_type, sequence_type, follow_up_type;

MUST_USE bool rule_read_integer(struct loader *loader, const struct node *node, int64_t min,
                                int64_t max, int64_t *number);

/* Gives each rule that has no id the first free one above that of the rule before it, or above
 * `last_id` for the first. Fails for an id that is used twice. `list` is what they were read from.
 */
MUST_USE bool rules_number(struct loader *loader, const struct node *list, struct rule_list rules,
                           int64_t last_id);

struct rule_list rules_join(struct rule_list first, struct rule_list second, struct arena *arena);

/* Adds the stored rules and those of the presets, once the file is read. */
MUST_USE bool firewall_complete(struct policy_loader *state);

enum preset_name {
    PRESET_DESTRUCTIVE_SHELL,
    PRESET_SSRF_EGRESS,
    PRESET_SECRETS_IN_ARGS,
    PRESET_PII_IN_TOOL_RESULTS,
    PRESET_COUNT,
};

extern const char *const preset_names[]; /* ends with NULL */

struct preset {
    struct slice description;
    struct rule_list rules;
};

/* Into the policy's arena, but not into its firewall. */
MUST_USE bool preset_load(enum preset_name name, bool is_tight, struct policy *policy,
                          struct preset *preset, struct error *error);
