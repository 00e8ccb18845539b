/* The tool-call firewall: which rule decides a call, and what follows from that. It reads no clock
 * and keeps no state, and any thread may ask it. */
#pragma once

#include "policy/base/code.h"
#include "policy/rules/rule.h"

/* Why a call is refused with rule_budget. */
#define FIREWALL_OVER_BUDGET "a pattern takes too much work on these arguments"

struct firewall {
    struct rule_list rules;     /* in the order in which they run */
    struct rule_list sequences; /* those among them that have one; they decide no call */
    enum rule_verdict default_verdict;
    bool is_shadow;
    bool is_tight;                /* `autonomy: tight` */
    const struct rule *first_cap; /* NULL if spend decides nothing */
    struct skill_list skills;
    uint32_t presets; /* a bit for each that is on, in the loader's order */
    const struct firewall_index *index;
};

/* Puts the rules in order and indexes them, once. `rules` must be the firewall's own array. */
void firewall_prepare(struct firewall *firewall, struct arena *arena);
void firewall_release(struct firewall *firewall); /* what is not in the arena */

/* Arguments that are made only when a clause asks for them. */
struct argument_source {
    /* `address` is one of the call's, or NULL if it has none. */
    enum fit (*weigh)(struct argument_source *source, const struct clause *clause,
                      const struct address *address);
    struct refusal refusal; /* the cause of the last FIT_UNREADABLE; it becomes the ruling's */
};

struct call {
    enum call_stage stage;
    struct slice tool;     /* `mcp__crm__export` is read as `crm.export` */
    struct slice skill;    /* only a dry run gives one; otherwise `skills` says */
    yyjson_val *arguments; /* NULL for none; on CALL_RESULT, the result */
    /* Optional: another reading of the same arguments, such as a query taken apart, or a result's
     * text read as JSON. A clause holds if it does in either. It is never sanitized. */
    yyjson_val *other_reading;
    struct argument_source *source; /* optional: in place of both */

    /* An LLM request as a whole, which only caps judge; nothing else is set but stage and spend. */
    bool is_inference;
    /* A result whose call is unknown: `tool` is only "SERVER.", and the strictest ruling that any
     * tool of that server could get is given. */
    bool is_any_tool;

    struct slice host; /* on CALL_EGRESS, for egress lists */
    struct address_list addresses;
    uint64_t spend; /* the session's, in nanodollars */
};

/* Its text lives in the arena or the policy. */
struct ruling {
    /* What is to happen. A sanitize that finds nothing stays RULE_SANITIZE, with no `cleaned`. */
    enum rule_verdict verdict;
    const struct rule *rule; /* NULL for the default verdict */
    struct slice tool;       /* as the rules read it */
    struct slice reason;     /* printable; names the rule, and quotes no argument */
    enum code code;          /* rule_denied or rule_budget if the call is refused, by any verdict */
    struct slice cleaned;    /* the arguments as JSON, if something was redacted */
    /* Of the caps that applied to the call and were not exceeded, the lowest; or NULL. */
    const struct rule *cap;
    const struct sanitizer *sanitizer; /* with RULE_SANITIZE */
};

/* A call that servers may read in several ways gets the strictest ruling of them all. Among those
 * ways is each of its addresses. */
struct ruling firewall_judge(const struct firewall *firewall, const struct call *call,
                             struct arena *arena);

/* False if every call at that stage passes with no rule matching, so that none need be built. */
bool firewall_has_say(const struct firewall *firewall, enum call_stage stage);

/* Whether any call at that stage can be refused or changed. */
bool firewall_enforces(const struct firewall *firewall, enum call_stage stage);

/* Whether a rule may refuse or change a call of this tool for what its arguments hold. */
bool firewall_guards_arguments(const struct firewall *firewall, enum call_stage stage,
                               struct slice tool, struct arena *arena);

/* Whether a rule that can object picks this tool out, by its name or its skill. */
bool firewall_singles_out(const struct firewall *firewall, enum call_stage stage, struct slice tool,
                          struct arena *arena);

/* Of all the caps at that stage, the lowest that `spend` is within; or NULL. */
const struct rule *firewall_lowest_cap(const struct firewall *firewall, enum call_stage stage,
                                       uint64_t spend);

/* Whether a call of this tool is denied whatever its arguments are. */
bool firewall_always_denies(const struct firewall *firewall, enum call_stage stage,
                            struct slice tool, struct arena *arena);
