#include "policy/load/rule_json.h"

#include "policy/base/text.h"
#include "policy/load/json_tree.h"
#include "policy/load/rules.h"

/* The reading of rules that are not saved, into a policy of their own. */
struct draft {
    struct policy_loader state;
    struct error error;
    const struct node *root;
};

static void draft_open(struct draft *draft, const char *name, yyjson_val *value)
{
    struct policy *policy = policy_create();
    draft->state = (struct policy_loader){{NULL, &draft->error, &policy->arena, .key = name},
                                          .policy = policy,
                                          .rule_source = RULE_FROM_STORE,
                                          .takes_any_id = true};
    draft->root = json_tree_make(&draft->state.loader, value);
}

static void draft_release(struct draft *draft)
{
    arena_release(&draft->state.loader.scratch);
    policy_destroy(draft->state.policy);
}

static void draft_explain(struct draft *draft, struct slice name, struct arena *arena,
                          struct rule_fault *fault)
{
    fault->field =
        arena_copy(arena, json_tree_failed_field(&draft->state.loader, draft->root, name));
    fault->message = text_printable(arena, slice_of(draft->error.text), SIZE_MAX);
}

bool rule_json_check(yyjson_val *rule, struct arena *arena, struct rule_fault *fault)
{
    SCOPED(draft_release) struct draft draft;
    draft_open(&draft, "rule", rule);
    const struct rule *loaded;
    if (schema_read(&draft.state.loader, &rule_type, draft.root, &loaded))
        return true;
    draft_explain(&draft, S(""), arena, fault);
    return false;
}

/* So that an unsaved rule runs where it will once it is saved. */
static int64_t last_stored_id(struct rule_list rules)
{
    int64_t last = RULE_MAX_FILE_ID;
    for (size_t i = 0; i < rules.count; i++)
        last = MAX(last, rules.items[i]->id);
    return last;
}

static struct rule_list overlay(struct rule_list saved, struct rule_list unsaved,
                                struct arena *arena)
{
    SCOPED(table_release) struct table ids = {0};
    for (size_t i = 0; i < unsaved.count; i++)
        table_put(&ids, slice_make(&unsaved.items[i]->id, sizeof(int64_t)), &ids);
    struct rule_list all = rules_join(unsaved, saved, arena);
    all.count = unsaved.count;
    for (size_t i = 0; i < saved.count; i++) {
        if (!table_get(&ids, slice_make(&saved.items[i]->id, sizeof(int64_t))))
            all.items[all.count++] = saved.items[i];
    }
    return all;
}

struct policy *rule_json_load_draft(const struct policy *base, yyjson_val *rules,
                                    struct arena *arena, struct rule_fault *fault)
{
    SCOPED(draft_release) struct draft draft;
    draft_open(&draft, "rules", rules);
    const struct firewall *saved = &base->firewall;
    struct rule_list unsaved;
    if (!schema_read(&draft.state.loader, &rules_type, draft.root, &unsaved) ||
        !rules_number(&draft.state.loader, draft.root, unsaved, last_stored_id(saved->rules))) {
        draft_explain(&draft, S("rules"), arena, fault);
        return NULL;
    }
    struct policy *policy = draft.state.policy;
    draft.state.policy = NULL;
    policy->firewall = (struct firewall){.rules = overlay(saved->rules, unsaved, &policy->arena),
                                         .default_verdict = saved->default_verdict,
                                         .is_shadow = saved->is_shadow,
                                         .skills = saved->skills,
                                         .presets = saved->presets};
    policy_build_index(policy);
    return policy;
}
