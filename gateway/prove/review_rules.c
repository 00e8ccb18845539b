/* Rules behind one that matches every call that they do. Earlier rules are filed by all their
 * conditions but the tool, so each rule meets only those that may cover it. */
#include "gateway/prove/review.h"
#include "policy/base/buffer.h"
#include "policy/base/json.h"
#include "policy/rules/glob_index.h"

struct rule_shadows {
    struct rule_list rules;
    struct table indexes; /* from the other conditions to the places of rules by their tool glob */
    struct arena arena;
};

static void rule_shadows_release(struct rule_shadows *shadows)
{
    size_t position = 0;
    for (struct glob_index *index; (index = table_next(&shadows->indexes, &position));)
        glob_index_release(index);
    table_release(&shadows->indexes);
    arena_release(&shadows->arena);
}

/* Every name that `narrow` matches holds its part, at the end where it is anchored. */
static bool glob_covers(const struct glob *wide, const struct glob *narrow)
{
    if (wide->kind == GLOB_ANY ||
        (wide->kind == narrow->kind && slice_equals(wide->part, narrow->part)))
        return true;
    return (narrow->kind == GLOB_LITERAL || narrow->kind == wide->kind ||
            wide->kind == GLOB_INFIX) &&
           glob_matches(wide, narrow->part);
}

/* The sets of clauses that a covering rule is looked for under: all, none, and each alone. */
static struct slice_list clause_keys_of(const struct rule *rule, struct arena *arena)
{
    struct slice *keys = ARENA_NEW(arena, struct slice, rule->clauses.count + 2);
    for (size_t i = 0; i < rule->clauses.count; i++) {
        struct clause_source source = clause_source_of(rule->clauses.items[i]);
        keys[i + 2] = ARENA_CONCAT(arena, source.path, S("\n"), source.op, S("\n"),
                                   json_write_parsed(source.value, 0, arena));
    }
    keys[0] = arena_join(arena, (struct slice_list){keys + 2, rule->clauses.count}, S("\n"));
    return (struct slice_list){keys, rule->clauses.count > 1 ? rule->clauses.count + 2 : 2};
}

static struct slice index_key(enum call_stage stage, const struct glob *skill, struct slice clauses,
                              struct arena *arena)
{
    return ARENA_CONCAT(arena, slice_of(call_stage_names[stage]), S("\n"),
                        skill->kind == GLOB_ANY ? S("") : skill->text, S("\n"), clauses);
}

static const struct rule *find_in_index(const struct rule_shadows *shadows, struct slice key,
                                        const struct glob *tool, struct arena *arena)
{
    const struct glob_index *index = table_get(&shadows->indexes, key);
    if (!index)
        return NULL;
    struct glob_search search = {arena};
    struct slice sample =
        tool->kind == GLOB_INFIX ? ARENA_CONCAT(arena, S("*"), tool->part, S("*")) : tool->part;
    glob_index_find(index, sample, &search);
    for (uint32_t place; glob_search_next(&search, &place);) {
        if (glob_covers(&shadows->rules.items[place]->tool, tool))
            return shadows->rules.items[place];
    }
    return NULL;
}

static const struct rule *find_cover(const struct rule_shadows *shadows, const struct rule *rule,
                                     enum call_stage stage, struct slice_list clause_keys)
{
    SCOPED(arena_release) struct arena arena = {0};
    const struct glob skills[] = {{.kind = GLOB_ANY}, rule->skill};
    const struct rule *cover = NULL;
    for (size_t i = 0; !cover && i < clause_keys.count; i++) {
        for (size_t n = 0; !cover && n <= (rule->skill.kind != GLOB_ANY); n++)
            cover =
                find_in_index(shadows, index_key(stage, &skills[n], clause_keys.items[i], &arena),
                              &rule->tool, &arena);
    }
    return cover;
}

static void file_rule(struct rule_shadows *shadows, uint32_t place, enum call_stage stage,
                      struct slice clauses)
{
    const struct rule *rule = shadows->rules.items[place];
    struct slice key = index_key(stage, &rule->skill, clauses, &shadows->arena);
    struct glob_index *index = table_get(&shadows->indexes, key);
    if (!index) {
        index = ARENA_NEW(&shadows->arena, struct glob_index, 1);
        table_put(&shadows->indexes, key, index);
    }
    glob_index_add(index, &rule->tool, place, &shadows->arena);
}

/* Such a cap holds for each LLM request, whatever comes before it. */
static bool is_plain_cap(const struct rule *rule)
{
    return rule->verdict == RULE_CAP_COST && rule->tool.kind == GLOB_ANY &&
           rule->skill.kind == GLOB_ANY && rule->clauses.count == 0 &&
           rule_applies_at(rule, CALL_INBOUND);
}

/* Fills in what covers it at each of its stages, and returns whether that leaves it none. */
static bool examine_rule(struct rule_shadows *shadows, uint32_t place, struct slice_list *covers)
{
    const struct rule *rule = shadows->rules.items[place];
    struct slice_list clause_keys = clause_keys_of(rule, &shadows->arena);
    bool has_say = is_plain_cap(rule);
    for (enum call_stage stage = 0; stage < CALL_STAGE_COUNT; stage++) {
        if (!rule_applies_at(rule, stage))
            continue;
        const struct rule *cover = find_cover(shadows, rule, stage, clause_keys);
        has_say |= !cover;
        struct slice title = cover ? slice_of(rule_title(cover, &shadows->arena)) : S("");
        if (cover && !slice_list_has(*covers, title))
            slice_list_add(covers, &shadows->arena, title);
        if (!cover && rule->verdict != RULE_CAP_COST && !rule->egress &&
            rule->source != RULE_FROM_PRESET)
            file_rule(shadows, place, stage, clause_keys.items[0]);
    }
    return !has_say && covers->count;
}

void review_rule_shadows(const struct review *review)
{
    SCOPED(rule_shadows_release) struct rule_shadows shadows = {review->policy->firewall.rules};
    struct slice_list warned_presets = {0};
    for (uint32_t place = 0; place < shadows.rules.count; place++) {
        const struct rule *rule = shadows.rules.items[place];
        struct slice_list covers = {0};
        if (!examine_rule(&shadows, place, &covers) || slice_list_has(warned_presets, rule->preset))
            continue;
        const char *title = rule_title(rule, &shadows.arena);
        if (rule->source == RULE_FROM_PRESET) {
            slice_list_add(&warned_presets, &shadows.arena, rule->preset);
            title =
                arena_format(&shadows.arena, "%s of the preset %s", title, rule->preset.data).data;
        }
        review_warn(review, rule->source == RULE_FROM_FILE ? rule->line : 0, rule->column,
                    "%s is shadowed: each call that it matches is first matched by %s", title,
                    arena_join(&shadows.arena, covers, S(" or ")).data);
    }
}
