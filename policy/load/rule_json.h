/* Rules as JSON, for the API. The fields are those of the policy file, and the same tables read
 * them. A null stands for a field that is left out. */
#pragma once

#include "policy/policy.h"

struct rule_fault {
    struct slice field;   /* `args_match.clauses[0].op`; empty for the rule as a whole */
    struct slice message; /* printable; both live in the arena */
};

/* Whether the rule would load. Its `id` may be absent or any integer: the store gives the real one.
 * `rule` comes from document_parse. */
MUST_USE bool rule_json_check(yyjson_val *rule, struct arena *arena, struct rule_fault *fault);

/* For a dry run: a policy that has only a firewall, which is that of `base` with the unsaved
 * `rules` (an array) added. One that has the id of an existing rule takes its place. Destroy it
 * before `base`. NULL on failure; the field then begins `rules[N]`. */
struct policy *rule_json_load_draft(const struct policy *base, yyjson_val *rules,
                                    struct arena *arena, struct rule_fault *fault);

/* An object with each field that the rule states, `source` (file, store or preset) and, for the
 * last, `preset`. Reading ignores those two, so what is written loads again. */
yyjson_mut_val *rule_json_write(const struct rule *rule, yyjson_mut_doc *document);

/* An array of all presets: {name, description, enabled, rules}, `enabled` as in this firewall. */
yyjson_mut_val *rule_json_write_presets(const struct firewall *firewall, yyjson_mut_doc *document);
