/* One rule, and the ids of a list of them. */
#include "policy/load/rules.h"

#include <inttypes.h>

#include "policy/rules/tool_name.h"

#define MAX_CAP_CENTS UINT64_C(1000000000000) /* as nanodollars, it still fits */

bool rule_read_integer(struct loader *loader, const struct node *node, int64_t min, int64_t max,
                       int64_t *number)
{
    struct slice digits = slice_trim(node->text);
    bool is_negative = slice_starts_with(digits, S("-"));
    uint64_t magnitude;
    if (slice_to_number(slice_skip(digits, is_negative), INT64_MAX, &magnitude)) {
        *number = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
        if (*number >= min && *number <= max)
            return true;
    }
    struct slice wanted =
        arena_format(&loader->scratch, "a whole number from %" PRId64 " to %" PRId64, min, max);
    return schema_fail_shape(loader, node, wanted.data);
}

static int64_t highest_id(const struct policy_loader *state)
{
    return state->rule_source == RULE_FROM_FILE ? RULE_MAX_FILE_ID : RULE_MAX_ID;
}

static bool read_id(struct loader *loader, const struct type *type UNUSED, const struct node *node,
                    void *target)
{
    const struct policy_loader *state = policy_loader_of(loader);
    int64_t lowest = state->rule_source == RULE_FROM_STORE ? RULE_MAX_FILE_ID + 1 : 1;
    return rule_read_integer(loader, node, state->takes_any_id ? -RULE_MAX_ID : lowest,
                             highest_id(state), target);
}

static bool read_priority(struct loader *loader, const struct type *type UNUSED,
                          const struct node *node, void *target)
{
    return rule_read_integer(loader, node, INT32_MIN, INT32_MAX, target);
}

static bool read_notes(struct loader *loader, const struct type *type UNUSED,
                       const struct node *node, void *target)
{
    *(struct slice *)target = arena_copy(loader->arena, node->text);
    return node->kind == NODE_SCALAR || schema_fail_shape(loader, node, "text");
}

static bool is_blank(const struct node *node)
{
    return node_is_null(node) || (node->kind == NODE_SCALAR && node->text.size == 0);
}

static bool read_label(struct loader *loader, const struct type *type, const struct node *node,
                       void *target)
{
    return is_blank(node) || read_text(loader, type, node, target);
}

static bool read_stage(struct loader *loader, const struct type *type, const struct node *node,
                       void *target)
{
    struct rule *rule = target;
    rule->has_stage = !is_blank(node);
    return !rule->has_stage || read_choice(loader, type, node, &rule->stage);
}

static bool read_skill_glob(struct loader *loader, const struct type *type, const struct node *node,
                            void *target)
{
    struct slice text = {0};
    if (!is_blank(node) && !read_word(loader, type, node, &text))
        return false;
    *(struct glob *)target = glob_parse(text);
    return true;
}

static bool finish_tool_glob(struct loader *loader, const struct node *node, void *target)
{
    struct glob *glob = target;
    return tool_glob_parse(glob->text, glob, loader->arena) ||
           loader_fail(loader, node->position,
                       "`%s` matches no tool, as mcp__SERVER__TOOL is read as SERVER.TOOL; write "
                       "SERVER.TOOL, SERVER.* or *.TOOL",
                       loader_quote(loader, glob->text));
}

const struct type tool_glob_type = {read_skill_glob, sizeof(struct glob),
                                    .finish = finish_tool_glob, .also_takes = SCHEMA_TEXT_OR_NULL};

static bool finish_cap(struct loader *loader UNUSED, const struct node *node UNUSED, void *target)
{
    *(uint64_t *)target *= NANODOLLARS_PER_CENT;
    return true;
}

static bool read_nothing(struct loader *loader UNUSED, const struct type *type UNUSED,
                         const struct node *node UNUSED, void *target UNUSED)
{
    return true;
}

#define AT(member) offsetof(struct rule, member)

static const struct key match_keys[] = {{"clauses", LIST(&clause_type), AT(clauses)}, {0}};

static const struct key rule_keys[] = {
    {"id", &(const struct type){read_id, .also_takes = SCHEMA_INTEGER_OR_NULL}, AT(id)},
    {"priority", &(const struct type){read_priority, .also_takes = SCHEMA_INTEGER_OR_NULL},
     AT(priority), .about = "The lowest runs first."},
    {"label", &(const struct type){read_label, .also_takes = SCHEMA_TEXT_OR_NULL}, AT(label)},
    {"stage",
     &(const struct type){read_stage, sizeof(enum call_stage), .choices = call_stage_names,
                          .also_takes = "{'enum': [null, '']}"},
     .about = "Where it applies. The default is all but `result`."},
    {"tool_name_glob", &tool_glob_type, AT(tool), .about = "A name, foo.*, *.exec or *.shell.*"},
    {"skill_name_glob", &(const struct type){read_skill_glob, .also_takes = SCHEMA_TEXT_OR_NULL},
     AT(skill)},
    {"args_match", MAPPING(match_keys),
     .about = "Clauses on the arguments, all of which must hold."},
    {"verdict", CHOICE(enum rule_verdict, rule_verdict_names), AT(verdict)},
    {"egress", &egress_type, .about = "Hosts and ranges that the rule covers, and exceptions."},
    {"sanitize", &sanitize_type},
    {"cap_cost_cents",
     &(const struct type){read_number, sizeof(uint64_t), 0, MAX_CAP_CENTS, .finish = finish_cap},
     AT(cap)},
    {"sequence", &sequence_type, .about = "A chain of calls in one session."},
    {"then", &follow_up_type},
    {"notes", &(const struct type){read_notes, .also_takes = SCHEMA_TEXT_OR_NULL}, AT(notes)},
    /* The API writes these two, and what it writes can be pasted. */
    {"source", &(const struct type){read_nothing, .also_takes = SCHEMA_ANYTHING}},
    {"preset", &(const struct type){read_nothing, .also_takes = SCHEMA_ANYTHING}},
    {0},
};

static bool fail_key(struct loader *loader, const struct node *rule, const char *key,
                     const char *why)
{
    return loader_fail(loader, node_find(rule, key)->position, "`%s` %s", key, why);
}

/* The key is there if, and only if, the rule has that verdict. */
static bool check_companion(struct loader *loader, const struct node *node, const struct rule *rule,
                            enum rule_verdict verdict, const char *key)
{
    if (rule->verdict == verdict)
        return node_find(node, key) || schema_fail_missing(loader, node, key);
    struct slice why =
        arena_format(&loader->scratch, "needs `verdict: %s`", rule_verdict_names[verdict]);
    return !node_find(node, key) || fail_key(loader, node, key, why.data);
}

static bool check_sequence_rule(struct loader *loader, const struct node *node,
                                const struct rule *rule)
{
    const struct {
        const char *key;
        bool is_given;
    } conditions[] = {
        {"stage", rule->has_stage},
        {"tool_name_glob", rule->tool.kind != GLOB_ANY},
        {"skill_name_glob", rule->skill.kind != GLOB_ANY},
        {"args_match", rule->clauses.count > 0},
        {"egress", rule->egress != NULL},
    };
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        if (conditions[i].is_given)
            return fail_key(loader, node, conditions[i].key,
                            "does not go with a sequence, whose steps say what matches");
    }
    if (rule->verdict > RULE_DENY)
        return fail_key(loader, node, "verdict", "does not go with a sequence; use `then`");
    return !node_find(node, "then") || !node_find(node_find(node, "sequence"), "then") ||
           fail_key(loader, node, "then", "is also given inside `sequence`; keep one");
}

static bool check_call_rule(struct loader *loader, const struct node *node, const struct rule *rule)
{
    if (node_find(node, "then"))
        return fail_key(loader, node, "then", "needs a `sequence`");
    if (!node_find(node, "verdict"))
        return schema_fail_missing(loader, node, "verdict");
    if (rule->egress && rule->has_stage && rule->stage != CALL_EGRESS)
        return fail_key(loader, node, "egress", "needs `stage: egress`, or no stage");
    if (rule->egress && rule->verdict == RULE_CAP_COST)
        return fail_key(loader, node, "egress", "does not go with cap_cost, which is inert there");
    bool cannot_hold =
        rule->egress ||
        (rule->has_stage && (rule->stage == CALL_RESPONSE || rule->stage == CALL_EGRESS));
    return rule->verdict != RULE_PENDING_APPROVAL || !cannot_hold ||
           fail_key(loader, node, "verdict",
                    "cannot be pending_approval at the stages response and egress; hold the call "
                    "at `mcp`, or give its grant an `approval`");
}

static bool read_rule(struct loader *loader, const struct type *type, const struct node *node,
                      void *target)
{
    struct rule *rule = ARENA_NEW(loader->arena, struct rule, 1);
    rule->source = policy_loader_of(loader)->rule_source;
    rule->verdict = RULE_AUDIT;
    rule->line = node->position.line;
    rule->column = node->position.column;
    *(const struct rule **)target = rule;
    return read_mapping(loader, type, node, rule) &&
           (rule->sequence.step_count ? check_sequence_rule : check_call_rule)(loader, node,
                                                                               rule) &&
           check_companion(loader, node, rule, RULE_SANITIZE, "sanitize") &&
           check_companion(loader, node, rule, RULE_CAP_COST, "cap_cost_cents");
}

const struct type rule_type = {
    read_rule, sizeof(struct rule *), .keys = rule_keys,
    .demands = "{'anyOf': [{'required': ['verdict']}, {'required': ['sequence']}]}"};
const struct type rules_type = {read_list, .item = &rule_type};

static struct slice id_key(const int64_t *id)
{
    return slice_make(id, sizeof *id);
}

/* Each id that is taken points to a higher one that may be free. Halving the way at each step keeps
 * rules that all start their search at a long run of taken ids from being quadratic. */
static int64_t find_free_id(const struct table *taken, int64_t id)
{
    for (int64_t *next; (next = table_get(taken, id_key(&id))); id = *next) {
        const int64_t *after = table_get(taken, id_key(next));
        *next = after ? *after : *next;
    }
    return id;
}

static void take_id(struct table *taken, const struct rule *rule, struct arena *arena)
{
    int64_t *next = ARENA_NEW(arena, int64_t, 1);
    *next = rule->id + 1;
    table_put(taken, id_key(&rule->id), next);
}

bool rules_number(struct loader *loader, const struct node *list, struct rule_list rules,
                  int64_t last_id)
{
    SCOPED(table_release) struct table taken = {0};
    for (size_t i = 0; i < rules.count; i++) {
        if (table_get(&taken, id_key(&rules.items[i]->id)))
            return fail_key(loader, node_list_item(list, i), "id",
                            "is also that of an earlier rule");
        if (rules.items[i]->id)
            take_id(&taken, rules.items[i], &loader->scratch);
    }
    int64_t floor = last_id;
    for (size_t i = 0; i < rules.count; i++) {
        struct rule *rule = (struct rule *)rules.items[i];
        if (!rule->id) {
            rule->id = find_free_id(&taken, MAX(last_id, floor) + 1);
            take_id(&taken, rule, &loader->scratch);
        }
        if (rule->id > highest_id(policy_loader_of(loader)))
            return schema_fail_missing(loader, node_list_item(list, i), "id");
        last_id = rule->id;
    }
    return true;
}

struct rule_list rules_join(struct rule_list first, struct rule_list second, struct arena *arena)
{
    struct rule_list both = {.count = first.count + second.count};
    both.items = ARENA_NEW(arena, const struct rule *, both.count);
    for (size_t i = 0; i < both.count; i++)
        both.items[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    return both;
}
