/* One rule of the tool-call firewall, as loaded. The policy's arena owns it. */
#pragma once

#include "policy/base/address.h"
#include "policy/body/clause.h"

/* Each source has its own ids, so none collide. Those of presets are negative. */
#define RULE_MAX_FILE_ID 999999
#define RULE_FIRST_STORED_ID (RULE_MAX_FILE_ID + 2)
#define RULE_MAX_ID ((INT64_C(1) << 53) - 1) /* what JavaScript holds exactly */

enum call_stage {
    CALL_INBOUND,
    CALL_RESPONSE,
    CALL_MCP,
    CALL_RESULT,
    CALL_EGRESS,
    CALL_STAGE_COUNT,
};

enum rule_verdict {
    RULE_ALLOW,
    RULE_AUDIT,
    RULE_DENY,
    RULE_SANITIZE,
    RULE_PENDING_APPROVAL,
    RULE_CAP_COST,
};

enum rule_source {
    RULE_FROM_FILE,
    RULE_FROM_STORE,
    RULE_FROM_PRESET,
};

enum glob_kind {
    GLOB_ANY,
    GLOB_PREFIX,
    GLOB_SUFFIX,
    GLOB_INFIX,
    GLOB_LITERAL,
};

/* The zero value matches everything. */
struct glob {
    struct slice text; /* as written */
    enum glob_kind kind;
    struct slice part; /* without the stars, with the dots */
};

/* What a session's requests need beyond the policy, until it ends. The values are stored. */
enum restraint {
    RESTRAINT_NONE, /* as a follow-up: `notify` */
    RESTRAINT_APPROVAL,
    RESTRAINT_QUARANTINE,
};

struct sequence_step {
    struct glob match;
    uint32_t min_count;
    bool is_egress;
};

struct sequence {
    uint32_t window_seconds; /* 0 for no limit */
    const struct sequence_step *steps;
    size_t step_count; /* 0 in a rule that has no sequence */
    enum restraint then;
};

struct rule {
    int64_t id, priority;
    enum rule_source source;
    struct slice preset; /* its name, if that is the source */
    struct slice label, notes;
    bool has_stage;
    enum call_stage stage;
    struct glob tool, skill;
    struct clause_list clauses;
    const struct egress_lists *egress; /* NULL for none */
    enum rule_verdict verdict;
    const struct sanitizer *sanitizer; /* with RULE_SANITIZE */
    struct slice_list custom_patterns; /* the sanitizer's own, as written */
    uint64_t cap;                      /* with RULE_CAP_COST, in nanodollars */
    struct sequence sequence;
    unsigned line, column; /* in its file */
};

struct rule_list {
    const struct rule **items;
    size_t count;
};

struct skill {
    struct slice name;
    const struct glob *tools;
    size_t tool_count;
};

struct skill_list {
    const struct skill *items;
    size_t count;
};

struct glob glob_parse(struct slice text);
bool glob_matches(const struct glob *glob, struct slice name);

/* For the names that go on from `start`: whether the glob matches all, some or none of them. */
enum fit glob_weigh_start(const struct glob *glob, struct slice start);

/* The public words. Each list is in the order of its enum, and ends with NULL. */
extern const char *const call_stage_names[], *const rule_verdict_names[];
extern const char *const rule_source_names[], *const rule_follow_up_names[]; /* enum restraint */

MUST_USE bool call_stage_parse(struct slice name, enum call_stage *stage);

/* Whether the rule can decide a call at that stage. */
bool rule_applies_at(const struct rule *rule, enum call_stage stage);

/* Whether a clause of the rule reads this argument. */
bool rule_reads(const struct rule *rule, struct slice argument);

static inline bool rule_suits_every_tool(const struct rule *rule)
{
    return rule->tool.kind == GLOB_ANY && rule->skill.kind == GLOB_ANY;
}

/* Either may be NULL. */
static inline const struct rule *rule_lower_cap(const struct rule *a, const struct rule *b)
{
    return !a || (b && b->cap < a->cap) ? b : a;
}

/* Why a valid rule may not do what its author meant, or NULL. */
const char *rule_find_oddity(const struct rule *rule);

/* `rule 7 (No recursive delete)`, printable; "the default verdict" for NULL. */
const char *rule_title(const struct rule *rule, struct arena *arena);
