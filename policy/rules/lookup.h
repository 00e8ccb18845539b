/* The rules whose stage, tool and skill suit a call, in the order in which they run. */
#pragma once

#include "policy/rules/firewall.h"
#include "policy/rules/glob_index.h"
#include "policy/rules/tool_name.h"

struct lookup {
    const struct firewall *firewall;
    const struct call *call;
    struct tool_name name;
    struct slice_list skills[TOOL_NAME_MAX_READINGS];
    struct glob_search search;
    uint32_t place; /* of the next rule, for a call that names no tool */

    /* Sets of the name's readings. */
    unsigned matched; /* by the last rule */
    unsigned settled;
    bool is_decided; /* so that rules without globs, and the default verdict, have no more say */
    bool is_partial; /* the last rule suits only some of the tools that the call may be of */
};

/* It borrows the call. */
void lookup_open(struct lookup *lookup, const struct firewall *firewall, const struct call *call,
                 struct arena *arena);

const struct rule *lookup_next(struct lookup *lookup); /* NULL at the end */

/* The last rule decides the readings that it matched. */
void lookup_settle(struct lookup *lookup, const struct rule *rule);

struct rule_list lookup_rules_at(const struct firewall *firewall, enum call_stage stage);
bool lookup_has_enforcing_rules(const struct firewall *firewall, enum call_stage stage);
bool lookup_has_rules(const struct firewall *firewall, enum call_stage stage);
