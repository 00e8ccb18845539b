#include "policy/rules/lookup.h"

#include <stdlib.h>

/* A rule is filed under its tool glob or, if that says nothing, under its skill glob. */
struct stage_index {
    struct glob_index by_tool, by_skill;
    struct rule_list all;
    struct rule_list plain_caps; /* those that hold whatever the tool */
    bool has_enforcing_rules;
};

struct firewall_index {
    struct stage_index stages[CALL_STAGE_COUNT];
    struct glob_index skills;
};

static void rule_list_add(struct rule_list *list, const struct rule *rule, struct arena *arena)
{
    list->items = arena_grow(arena, list->items, list->count, sizeof rule);
    list->items[list->count++] = rule;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* Authored rules, then the denying rules of presets, then their others. */
static int band_of(const struct rule *rule)
{
    return rule->source != RULE_FROM_PRESET ? 0 : rule->verdict == RULE_DENY ? 1 : 2;
}

static int compare_rules(const void *first, const void *second)
{
    const struct rule *a = *(const struct rule *const *)first;
    const struct rule *b = *(const struct rule *const *)second;
    if (band_of(a) != band_of(b))
        return band_of(a) - band_of(b);
    if (a->source == RULE_FROM_PRESET)
        return compare_numbers(b->id, a->id);
    return a->priority != b->priority ? compare_numbers(a->priority, b->priority)
                                      : compare_numbers(a->id, b->id);
}

static void stage_index_add(struct stage_index *stage, const struct rule *rule, struct arena *arena)
{
    uint32_t place = (uint32_t)stage->all.count;
    rule_list_add(&stage->all, rule, arena);
    stage->has_enforcing_rules |= rule->verdict > RULE_AUDIT;
    if (rule->tool.kind == GLOB_ANY && rule->skill.kind != GLOB_ANY)
        glob_index_add(&stage->by_skill, &rule->skill, place, arena);
    else
        glob_index_add(&stage->by_tool, &rule->tool, place, arena);
    if (rule->verdict == RULE_CAP_COST && rule_suits_every_tool(rule) && rule->clauses.count == 0)
        rule_list_add(&stage->plain_caps, rule, arena);
}

void firewall_prepare(struct firewall *firewall, struct arena *arena)
{
    struct firewall_index *index = ARENA_NEW(arena, struct firewall_index, 1);
    if (firewall->rules.count)
        qsort(firewall->rules.items, firewall->rules.count, sizeof(struct rule *), compare_rules);
    for (size_t i = 0; i < firewall->rules.count; i++) {
        const struct rule *rule = firewall->rules.items[i];
        if (rule->sequence.step_count)
            rule_list_add(&firewall->sequences, rule, arena);
        for (enum call_stage stage = 0; stage < CALL_STAGE_COUNT; stage++) {
            if (!rule_applies_at(rule, stage))
                continue;
            stage_index_add(&index->stages[stage], rule, arena);
            if (rule->verdict == RULE_CAP_COST && !firewall->first_cap)
                firewall->first_cap = rule;
        }
    }
    for (uint32_t place = 0; place < firewall->skills.count; place++) {
        const struct skill *skill = &firewall->skills.items[place];
        for (size_t i = 0; i < skill->tool_count; i++)
            glob_index_add(&index->skills, &skill->tools[i], place, arena);
    }
    firewall->index = index;
}

void firewall_release(struct firewall *firewall)
{
    struct firewall_index *index = (struct firewall_index *)firewall->index;
    if (!index)
        return;
    for (size_t stage = 0; stage < CALL_STAGE_COUNT; stage++) {
        glob_index_release(&index->stages[stage].by_tool);
        glob_index_release(&index->stages[stage].by_skill);
    }
    glob_index_release(&index->skills);
}

struct rule_list lookup_rules_at(const struct firewall *firewall, enum call_stage stage)
{
    return firewall->index ? firewall->index->stages[stage].all : (struct rule_list){0};
}

bool lookup_has_rules(const struct firewall *firewall, enum call_stage stage)
{
    return lookup_rules_at(firewall, stage).count;
}

bool lookup_has_enforcing_rules(const struct firewall *firewall, enum call_stage stage)
{
    return firewall->index && firewall->index->stages[stage].has_enforcing_rules;
}

static struct slice_list find_skills(const struct lookup *lookup, struct slice tool,
                                     struct arena *arena)
{
    if (lookup->call->skill.size)
        return (struct slice_list){&lookup->call->skill, 1};
    struct slice_list names = {0};
    struct glob_search search = {arena};
    if (lookup->firewall->skills.count)
        glob_index_find(&lookup->firewall->index->skills, tool, &search);
    for (uint32_t place; glob_search_next(&search, &place);)
        slice_list_add(&names, arena, lookup->firewall->skills.items[place].name);
    return names;
}

void lookup_open(struct lookup *lookup, const struct firewall *firewall, const struct call *call,
                 struct arena *arena)
{
    *lookup = (struct lookup){firewall, call, .search = {arena}};
    tool_name_read(call->tool, &lookup->name, arena);
    if (!lookup_has_rules(firewall, call->stage) || call->is_inference || call->is_any_tool)
        return;
    const struct stage_index *stage = &firewall->index->stages[call->stage];
    for (size_t i = 0; i < lookup->name.count; i++) {
        glob_index_find(&stage->by_tool, lookup->name.readings[i], &lookup->search);
        lookup->skills[i] = find_skills(lookup, lookup->name.readings[i], arena);
        for (size_t n = 0; n < lookup->skills[i].count; n++)
            glob_index_find(&stage->by_skill, lookup->skills[i].items[n], &lookup->search);
    }
}

static bool matches_any(const struct glob *glob, struct slice_list names)
{
    for (size_t i = 0; i < names.count; i++) {
        if (glob_matches(glob, names.items[i]))
            return true;
    }
    return glob->kind == GLOB_ANY;
}

static unsigned match_readings(const struct lookup *lookup, const struct rule *rule)
{
    if (rule_suits_every_tool(rule))
        return lookup->is_decided ? 0 : ((1U << lookup->name.count) - 1) & ~lookup->settled;
    unsigned matched = 0;
    for (size_t i = 0; i < lookup->name.count; i++) {
        if (glob_matches(&rule->tool, lookup->name.readings[i]) &&
            matches_any(&rule->skill, lookup->skills[i]))
            matched |= 1U << i;
    }
    return matched & ~lookup->settled;
}

static enum fit weigh_server(const struct lookup *lookup, const struct rule *rule)
{
    enum fit owned = rule->skill.kind == GLOB_ANY ? FIT_YES : FIT_NO;
    struct skill_list skills = lookup->firewall->skills;
    for (size_t i = 0; owned != FIT_YES && i < skills.count; i++) {
        const struct skill *skill = &skills.items[i];
        for (size_t n = 0; n < skill->tool_count && glob_matches(&rule->skill, skill->name); n++) {
            enum fit fit = glob_weigh_start(&skill->tools[n], lookup->call->tool);
            owned = MAX(owned, fit);
        }
    }
    enum fit named = glob_weigh_start(&rule->tool, lookup->call->tool);
    return MIN(owned, named);
}

static const struct rule *next_without_name(struct lookup *lookup, struct rule_list rules)
{
    while (!lookup->settled && lookup->place < rules.count) {
        const struct rule *rule = rules.items[lookup->place++];
        enum fit fit = weigh_server(lookup, rule);
        lookup->is_partial = fit == FIT_MAYBE;
        lookup->matched = fit != FIT_NO;
        if (lookup->matched)
            return rule;
    }
    return NULL;
}

/* If all readings had to be decided, `deny *` would undo every `allow` of such a name. If any would
 * do, `allow *.read` would cover a tool called drop__read. So it takes the likeliest, or a rule
 * that names the server. */
void lookup_settle(struct lookup *lookup, const struct rule *rule)
{
    lookup->settled |= lookup->matched;
    lookup->is_decided |=
        (lookup->matched & 1) || rule->tool.kind == GLOB_PREFIX || rule->tool.kind == GLOB_LITERAL;
}

const struct rule *lookup_next(struct lookup *lookup)
{
    const struct call *call = lookup->call;
    if (!lookup_has_rules(lookup->firewall, call->stage) ||
        lookup->settled == (1U << lookup->name.count) - 1)
        return NULL;
    const struct stage_index *stage = &lookup->firewall->index->stages[call->stage];
    if (call->is_inference || call->is_any_tool)
        return next_without_name(lookup, call->is_inference ? stage->plain_caps : stage->all);
    for (uint32_t place; glob_search_next(&lookup->search, &place);) {
        lookup->matched = match_readings(lookup, stage->all.items[place]);
        if (lookup->matched)
            return stage->all.items[place];
    }
    return NULL;
}
