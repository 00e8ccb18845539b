/* The names that LLM APIs, which allow no dots, give to MCP tools: `mcp__SERVER__TOOL`. Either part
 * may hold `__` itself, so such a name can have several readings. Results live in the arena. */
#pragma once

#include "policy/rules/rule.h"

enum {
    TOOL_NAME_MAX_SIZE = 1024,
    TOOL_NAME_MAX_READINGS = 8,
};

struct tool_name {
    struct slice readings[TOOL_NAME_MAX_READINGS]; /* the likeliest first; at least one */
    size_t count;
};

/* `mcp__a__b__c` is a.b__c, a__b.c or a.b.c. Any other name is itself. */
void tool_name_read(struct slice text, struct tool_name *name, struct arena *arena);

/* A glob over tools, which may be spelled as such a name: `mcp__crm__*` is `crm.*`. False if it
 * begins like one but lacks a part, and so could match no MCP tool. */
MUST_USE bool tool_glob_parse(struct slice text, struct glob *glob, struct arena *arena);
