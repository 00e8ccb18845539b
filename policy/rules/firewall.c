#include "policy/rules/firewall.h"

#include "policy/base/text.h"
#include "policy/body/document.h"
#include "policy/rules/destinations.h"
#include "policy/rules/lookup.h"
#include "policy/rules/sanitizer.h"
#include "policy/spend/price.h"

static const struct {
    unsigned strictness;
    struct slice verb, participle;
} verdicts[] = {
    [RULE_ALLOW] = {1, SLICE_INIT("allow"), SLICE_INIT("allowed")},
    [RULE_AUDIT] = {2, SLICE_INIT("audit"), SLICE_INIT("flagged")},
    [RULE_SANITIZE] = {3, SLICE_INIT("sanitize"), SLICE_INIT("sanitized")},
    [RULE_PENDING_APPROVAL] = {4, SLICE_INIT("hold for approval"), SLICE_INIT("held for approval")},
    [RULE_CAP_COST] = {5, SLICE_INIT("deny"), SLICE_INIT("denied")},
    [RULE_DENY] = {5, SLICE_INIT("deny"), SLICE_INIT("denied")},
};

/* The judging of one call. */
struct hearing {
    const struct firewall *firewall;
    const struct call *call;
    struct arena *arena;
    yyjson_val *other_reading;
    struct ruling ruling; /* the strictest so far; until the end, its reason is only a remark */
    unsigned strictness;  /* 0 before the first */
    bool depends_on_address;
};

static const struct sanitizer *sanitizer_union(const struct sanitizer *a, const struct sanitizer *b,
                                               struct arena *arena)
{
    struct sanitizer *both = ARENA_NEW(arena, struct sanitizer, 1);
    both->presets = a->presets | b->presets;
    both->custom_count = a->custom_count + b->custom_count;
    both->custom = ARENA_NEW(arena, const struct pattern *, both->custom_count);
    for (size_t i = 0; i < both->custom_count; i++)
        both->custom[i] = i < a->custom_count ? a->custom[i] : b->custom[i - a->custom_count];
    return both;
}

static void propose(struct hearing *hearing, const struct rule *rule, enum rule_verdict verdict,
                    struct slice remark)
{
    struct ruling *ruling = &hearing->ruling;
    const struct sanitizer *sanitizer = rule && verdict == RULE_SANITIZE ? rule->sanitizer : NULL;
    if (sanitizer && ruling->sanitizer && ruling->rule != rule)
        ruling->sanitizer = sanitizer_union(ruling->sanitizer, sanitizer, hearing->arena);
    if (verdicts[verdict].strictness <= hearing->strictness)
        return;
    hearing->strictness = verdicts[verdict].strictness;
    ruling->verdict = verdict;
    ruling->rule = rule;
    ruling->reason = remark;
    ruling->sanitizer = sanitizer;
    ruling->code = verdict == RULE_DENY || verdict == RULE_CAP_COST ? CODE_RULE_DENIED : CODE_NONE;
}

static void refuse(struct hearing *hearing, const struct rule *rule, enum code code,
                   struct slice remark)
{
    if (hearing->ruling.code)
        return;
    propose(hearing, rule, RULE_DENY, remark);
    hearing->ruling.code = code;
}

static enum fit weigh_clause(const struct hearing *hearing, const struct clause *clause,
                             const struct address *address)
{
    const struct call *call = hearing->call;
    if (call->source)
        return call->source->weigh(call->source, clause, address);
    enum fit first = clause_weigh(clause, 0, call->arguments);
    enum fit second = first >= FIT_YES ? first : clause_weigh(clause, 0, hearing->other_reading);
    return MAX(first, second);
}

/* What cannot be read does no harm if another clause is false anyway. */
static enum fit weigh_rule(struct hearing *hearing, const struct rule *rule,
                           const struct address *address)
{
    const struct call *call = hearing->call;
    hearing->depends_on_address |=
        address && (rule->egress || rule_reads(rule, egress_argument_names[EGRESS_IP]));
    if (rule->egress && !egress_lists_cover(rule->egress, rule->verdict, call->host, address))
        return FIT_NO;
    enum fit whole = FIT_YES;
    for (size_t i = 0; i < rule->clauses.count; i++) {
        enum fit fit = weigh_clause(hearing, rule->clauses.items[i], address);
        if (fit == FIT_NO || fit == FIT_OVER_BUDGET)
            return fit;
        if (fit != FIT_YES && whole != FIT_UNREADABLE)
            whole = fit;
    }
    return whole;
}

static enum rule_verdict verdict_at(const struct rule *rule, enum call_stage stage)
{
    return rule->verdict == RULE_SANITIZE && stage == CALL_INBOUND ? RULE_DENY : rule->verdict;
}

static enum rule_verdict default_verdict_at(const struct firewall *firewall, enum call_stage stage)
{
    return stage == CALL_EGRESS || stage == CALL_RESULT ? RULE_ALLOW : firewall->default_verdict;
}

/* Returns whether the cap is exceeded. */
static bool apply_cap(struct hearing *hearing, const struct rule *rule)
{
    struct ruling *ruling = &hearing->ruling;
    if (hearing->call->spend <= rule->cap) {
        ruling->cap = rule_lower_cap(ruling->cap, rule);
        return false;
    }
    const char *cap = text_count(hearing->arena, rule->cap / NANODOLLARS_PER_CENT, "cent");
    propose(hearing, rule, RULE_CAP_COST,
            arena_format(hearing->arena, "the session has spent more than its cap of %s", cap));
    return true;
}

/* Returns whether the rule decides. One that only may match has its say, and so have the rest. */
static bool apply_rule(struct hearing *hearing, const struct rule *rule, enum fit fit)
{
    const struct call *call = hearing->call;
    if (fit == FIT_OVER_BUDGET)
        refuse(hearing, rule, CODE_RULE_BUDGET, S(FIREWALL_OVER_BUDGET));
    else if (fit == FIT_UNREADABLE)
        refuse(hearing, rule, call->source->refusal.code, call->source->refusal.detail);
    else if (rule->verdict == RULE_CAP_COST)
        return apply_cap(hearing, rule) && fit == FIT_YES;
    else if (fit == FIT_YES)
        propose(hearing, rule, verdict_at(rule, call->stage), S(""));
    else if (rule->verdict != RULE_ALLOW)
        propose(hearing, rule, verdict_at(rule, call->stage),
                call->is_any_tool
                    ? S("the tool is not known, and may be one that the rule names")
                    : S("a lenient server may read the call so that the rule matches"));
    return fit != FIT_MAYBE;
}

static void run_rules(struct hearing *hearing, const struct address *address)
{
    const struct call *call = hearing->call;
    struct lookup lookup;
    lookup_open(&lookup, hearing->firewall, call, hearing->arena);
    hearing->ruling.tool = lookup.name.readings[0];
    for (const struct rule *rule; !hearing->ruling.code && (rule = lookup_next(&lookup));) {
        enum fit fit = weigh_rule(hearing, rule, address);
        if (fit == FIT_YES && lookup.is_partial)
            fit = FIT_MAYBE;
        if (fit != FIT_NO && apply_rule(hearing, rule, fit))
            lookup_settle(&lookup, rule);
    }
    if (!lookup.is_decided)
        propose(hearing, NULL,
                call->is_inference ? RULE_ALLOW
                                   : default_verdict_at(hearing->firewall, call->stage),
                S("no rule matches"));
}

static void sanitize(struct hearing *hearing)
{
    struct ruling *ruling = &hearing->ruling;
    struct slice cleaned;
    enum match match =
        sanitizer_clean_json(ruling->sanitizer, hearing->call->arguments, hearing->arena, &cleaned);
    if (match == MATCH_YES)
        ruling->cleaned = cleaned;
    else if (match == MATCH_OVER_BUDGET)
        refuse(hearing, ruling->rule, CODE_RULE_BUDGET, S(FIREWALL_OVER_BUDGET));
}

static struct ruling conclude(const struct hearing *hearing)
{
    struct ruling ruling = hearing->ruling;
    struct arena *arena = hearing->arena;
    struct slice title = slice_of(rule_title(ruling.rule, arena));
    struct slice remark = ruling.reason, colon = remark.size ? S(": ") : S("");
    if (!hearing->firewall->is_shadow || ruling.verdict <= RULE_AUDIT) {
        ruling.reason = ARENA_CONCAT(arena, verdicts[ruling.verdict].participle, S(" by "), title,
                                     colon, remark);
        return ruling;
    }
    struct slice reason = ARENA_CONCAT(arena, S("[shadow] would "), verdicts[ruling.verdict].verb,
                                       S(", by "), title, colon, remark);
    return (struct ruling){RULE_AUDIT, ruling.rule, ruling.tool, reason, .cap = ruling.cap};
}

/* A server in C would stop at a NUL, and run another tool than the rules have seen. */
static bool is_readable_name(struct slice tool)
{
    return tool.size <= TOOL_NAME_MAX_SIZE && !slice_has_byte(tool, '\0');
}

/* The first text of a result that is a JSON object or array. */
static yyjson_doc *read_text_as_json(yyjson_val *result)
{
    size_t index, count;
    yyjson_val *content = yyjson_obj_get(result, "content"), *block;
    yyjson_arr_foreach (content, index, count, block) {
        struct slice text = document_string(yyjson_obj_get(block, "text"));
        char first = text.size ? text.data[strspn(text.data, " \t\r\n")] : '\0';
        struct error error;
        yyjson_doc *document = first == '{' || first == '[' ? document_parse(text, &error) : NULL;
        if (document)
            return document;
    }
    return NULL;
}

struct ruling firewall_judge(const struct firewall *firewall, const struct call *call,
                             struct arena *arena)
{
    SCOPED(document_release)
    yyjson_doc *text = call->stage == CALL_RESULT ? read_text_as_json(call->arguments) : NULL;
    struct hearing hearing = {firewall, call, arena, text ? text->root : call->other_reading};
    if (!is_readable_name(call->tool)) {
        hearing.ruling.tool = slice_take(call->tool, TOOL_NAME_MAX_SIZE);
        refuse(
            &hearing, NULL, CODE_RULE_DENIED,
            arena_format(arena, "the tool's name has a NUL, or over %d bytes", TOOL_NAME_MAX_SIZE));
        return conclude(&hearing);
    }
    run_rules(&hearing, call->addresses.count ? call->addresses.items : NULL);
    for (size_t i = 1; hearing.depends_on_address && i < call->addresses.count; i++)
        run_rules(&hearing, &call->addresses.items[i]);
    if (hearing.ruling.sanitizer && call->arguments && !firewall->is_shadow)
        sanitize(&hearing);
    return conclude(&hearing);
}

bool firewall_has_say(const struct firewall *firewall, enum call_stage stage)
{
    bool is_sighted = stage != CALL_INBOUND && stage != CALL_RESULT;
    return lookup_has_rules(firewall, stage) || default_verdict_at(firewall, stage) == RULE_DENY ||
           (is_sighted && firewall->sequences.count);
}

bool firewall_enforces(const struct firewall *firewall, enum call_stage stage)
{
    return !firewall->is_shadow && (lookup_has_enforcing_rules(firewall, stage) ||
                                    default_verdict_at(firewall, stage) == RULE_DENY);
}

bool firewall_guards_arguments(const struct firewall *firewall, enum call_stage stage,
                               struct slice tool, struct arena *arena)
{
    struct call call = {stage, slice_take(tool, TOOL_NAME_MAX_SIZE)};
    struct lookup lookup;
    lookup_open(&lookup, firewall, &call, arena);
    for (const struct rule *rule; (rule = lookup_next(&lookup));) {
        if (rule->verdict == RULE_SANITIZE || (rule->verdict > RULE_AUDIT && rule->clauses.count))
            return true;
        if (rule->clauses.count == 0 && rule->verdict != RULE_CAP_COST)
            lookup_settle(&lookup, rule);
    }
    return false;
}

bool firewall_singles_out(const struct firewall *firewall, enum call_stage stage, struct slice tool,
                          struct arena *arena)
{
    struct call call = {stage, slice_take(tool, TOOL_NAME_MAX_SIZE)};
    struct lookup lookup;
    lookup_open(&lookup, firewall, &call, arena);
    for (const struct rule *rule; (rule = lookup_next(&lookup));) {
        if (rule->verdict != RULE_ALLOW && !rule_suits_every_tool(rule))
            return true;
    }
    return false;
}

const struct rule *firewall_lowest_cap(const struct firewall *firewall, enum call_stage stage,
                                       uint64_t spend)
{
    const struct rule *lowest = NULL;
    struct rule_list rules = lookup_rules_at(firewall, stage);
    for (size_t i = 0; firewall->first_cap && i < rules.count; i++) {
        const struct rule *rule = rules.items[i];
        if (rule->verdict == RULE_CAP_COST && spend <= rule->cap)
            lowest = rule_lower_cap(lowest, rule);
    }
    return lowest;
}

bool firewall_always_denies(const struct firewall *firewall, enum call_stage stage,
                            struct slice tool, struct arena *arena)
{
    if (firewall->is_shadow || !is_readable_name(tool))
        return !firewall->is_shadow;
    struct call call = {stage, tool};
    struct lookup lookup;
    lookup_open(&lookup, firewall, &call, arena);
    for (const struct rule *rule; (rule = lookup_next(&lookup));) {
        if (rule->verdict == RULE_CAP_COST)
            continue;
        if (verdict_at(rule, stage) != RULE_DENY)
            return false;
        if (rule->clauses.count == 0 && !rule->egress)
            return true;
    }
    return default_verdict_at(firewall, stage) == RULE_DENY;
}
