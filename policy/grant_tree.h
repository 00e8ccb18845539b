/* Grants by origin, then agent, then credential, then path segment, so that a request meets only
 * those that may concern it. A tree borrows its grants, and its nodes live in the policy's arena.
 */
#pragma once

#include "policy/decision.h"

/* The zero value is empty. */
struct grant_tree {
    struct table origins;
    struct table wildcards; /* by what follows the star */
    struct table hosts;     /* for DNS */
    struct grant_node *nodes;
};

/* One agent's grants for one origin: exact or wildcard, its own or every agent's. */
struct scope {
    const struct grant_node *nodes[4];
    size_t count;
};

void grant_tree_add(struct grant_tree *tree, const struct grant *grant, struct arena *arena);
void grant_tree_release(struct grant_tree *tree);

struct scope grant_tree_scope(const struct grant_tree *tree, struct slice agent,
                              const struct origin *origin, struct arena *arena);

/* Of the grants that name `host` exactly, enough to have each one's `networks`: first the agent's
 * own, then those of every agent. */
void grant_tree_find_host(const struct grant_tree *tree, struct slice agent, struct slice host,
                          struct grant_list lists[2]);

/* A NULL credential stands for anonymous access, here and below. */
bool scope_has_credential(const struct scope *scope, const struct credential *credential);

/* Stores up to `capacity` different credentials, and returns how many. */
size_t scope_credentials(const struct scope *scope, const struct credential **credentials,
                         size_t capacity);

/* Whether one of its credentials is injected under that query name. */
bool scope_has_query_key(const struct scope *scope, struct slice name);

/* Enough of its grants to have the `networks` of all. */
struct grant_list scope_grants_with_networks(const struct scope *scope, struct arena *arena);

struct candidates {
    struct grant_list grants; /* all for which path_rule_concerns holds, in the file's order */
    const struct grant
        *nearest; /* one whose path shares the most segments; NULL in an empty scope */
};

struct candidates scope_candidates(const struct scope *scope, const struct credential *credential,
                                   const struct path *path, struct arena *arena);

void grant_list_add(struct grant_list *list, struct arena *arena, const struct grant *grant);
