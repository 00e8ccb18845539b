/* The sections `firewall`, `skills` and `autonomy`, and the rules that come from elsewhere. */
#include "policy/body/document.h"
#include "policy/load/json_tree.h"
#include "policy/load/rules.h"

static const char *const default_verdicts[] = {"allow", "audit", "deny", NULL}; /* as in the enum */
static const char *const autonomy_levels[] = {"tight", NULL};

static bool read_autonomy(struct loader *loader, const struct type *type, const struct node *node,
                          void *target UNUSED)
{
    struct firewall *firewall = &policy_loader_of(loader)->policy->firewall;
    firewall->is_tight = true;
    firewall->presets = (1U << PRESET_COUNT) - 1;
    return read_choice(loader, type, node, &(uint32_t){0});
}

const struct type autonomy_type = {read_autonomy, sizeof(uint32_t), .choices = autonomy_levels};

static bool read_presets(struct loader *loader, const struct type *type, const struct node *node,
                         void *target)
{
    for (size_t i = 0; i < node_list_count(node); i++) {
        uint32_t preset;
        if (!read_choice(loader, type->item, node_list_item(node, i), &preset))
            return false;
        *(uint32_t *)target |= 1U << preset;
    }
    return true;
}

#define AT(member) offsetof(struct firewall, member)

static const struct key firewall_keys[] = {
    {"default_verdict", CHOICE(enum rule_verdict, default_verdicts), AT(default_verdict),
     .about = "For a call that no rule decides."},
    {"shadow", &boolean_type, AT(is_shadow),
     .about = "Logs what rules would do, and enforces none."},
    {"presets", &(const struct type){read_presets, .item = CHOICE(uint32_t, preset_names)},
     AT(presets), .about = "Ready-made rules."},
    {"autonomy", &autonomy_type},
    {"rules", &rules_type, AT(rules), .about = "By priority, then id. The first match decides."},
    {"skills", .refusal = "belongs beside `firewall`, not inside it"},
    {0},
};

static bool finish_firewall(struct loader *loader, const struct node *node, void *target)
{
    return rules_number(loader, node_find(node, "rules"), ((struct firewall *)target)->rules, 0);
}

const struct type firewall_type = {read_mapping, .keys = firewall_keys, .finish = finish_firewall};

static bool read_skill(struct loader *loader, const struct type *type, const struct node *node,
                       void *target)
{
    return read_list(loader, type, node, &((struct skill *)target)->tools);
}

const struct type skills_type = {
    read_dictionary,
    .item =
        &(const struct type){read_skill, sizeof(struct skill), .min = 1, .item = &tool_glob_type},
    .name = &text_type,
    .name_offset = offsetof(struct skill, name),
};

static bool read_stored_rules(struct policy *policy, struct slice text, struct rule_list *rules,
                              struct error *error)
{
    SCOPED(document_release) yyjson_doc *document = document_parse(text, error);
    if (!document)
        return false;
    struct policy_loader state = {{NULL, error, &policy->arena, .key = "rules"},
                                  .policy = policy,
                                  .rule_source = RULE_FROM_STORE};
    const struct node *list = json_tree_make(&state.loader, yyjson_doc_get_root(document));
    bool is_read = schema_read(&state.loader, &rules_type, list, rules) &&
                   rules_number(&state.loader, list, *rules, RULE_MAX_FILE_ID);
    if (!is_read)
        error_add_context(error, "%s",
                          json_tree_failed_field(&state.loader, list, S("rules")).data);
    arena_release(&state.loader.scratch);
    return is_read;
}

bool firewall_complete(struct policy_loader *state)
{
    struct policy *policy = state->policy;
    struct firewall *firewall = &policy->firewall;
    struct error *error = state->loader.error;
    struct slice text = state->options->stored_rules;
    struct rule_list stored = {0};
    if (text.size && !read_stored_rules(policy, text, &stored, error))
        return error_add_context(error, "the stored rules");
    firewall->rules = rules_join(firewall->rules, stored, &policy->arena);

    for (enum preset_name name = 0; name < PRESET_COUNT; name++) {
        struct preset preset = {0};
        if (firewall->presets & 1U << name &&
            !preset_load(name, firewall->is_tight, policy, &preset, error))
            return false;
        firewall->rules = rules_join(firewall->rules, preset.rules, &policy->arena);
    }
    return true;
}
