#include "policy/grant_tree.h"

#include <stdlib.h>

#include "policy/phrase.h"
#include "policy/query.h"

enum {
    /* Longer segments share a key, which costs only a closer look at each. */
    SEGMENT_KEY_SIZE = 128,
    /* How many branches the listed values of one path's parameters may become. */
    MAX_BRANCHES = 64,
};

struct grant_node {
    struct table children;
    struct grant_node *other; /* by level: every agent, no credential, or any segment */
    struct grant_list grants; /* those that end here; on an agent's node, those with networks */
    const struct grant *first_below;
    struct slice_list query_keys; /* on an agent's node */
    struct grant_node *next;      /* in the list of all */
};

struct builder {
    struct grant_tree *tree;
    const struct grant *grant;
    struct arena *arena;
};

void grant_list_add(struct grant_list *list, struct arena *arena, const struct grant *grant)
{
    list->items = arena_grow(arena, list->items, list->count, sizeof *list->items);
    list->items[list->count++] = grant;
}

static struct slice segment_key(struct slice segment, char key[SEGMENT_KEY_SIZE])
{
    segment = slice_take(segment, SEGMENT_KEY_SIZE);
    for (size_t i = 0; i < segment.size; i++)
        key[i] = ascii_lower(segment.data[i]);
    return slice_make(key, segment.size);
}

static struct grant_node *node_create(const struct builder *builder)
{
    struct grant_node *node = ARENA_NEW(builder->arena, struct grant_node, 1);
    node->first_below = builder->grant;
    node->next = builder->tree->nodes;
    builder->tree->nodes = node;
    return node;
}

static struct grant_node *enter(const struct builder *builder, struct table *table,
                                struct slice key)
{
    struct grant_node *node = table_get(table, key);
    if (!node) {
        node = node_create(builder);
        table_put(table, arena_copy(builder->arena, key), node);
    }
    return node;
}

static struct grant_node *enter_other(const struct builder *builder, struct grant_node *parent)
{
    if (!parent->other)
        parent->other = node_create(builder);
    return parent->other;
}

static struct grant_node *enter_segment(const struct builder *builder, struct grant_node *parent,
                                        struct slice segment)
{
    char key[SEGMENT_KEY_SIZE];
    return enter(builder, &parent->children, segment_key(segment, key));
}

static void add_path(const struct builder *builder, struct grant_node *node,
                     const struct path_rule *rule, size_t depth, size_t branches)
{
    if (depth == rule->segment_count) {
        grant_list_add(&node->grants, builder->arena, builder->grant);
        return;
    }
    const struct path_segment_rule *segment = &rule->segments[depth];
    struct slice_list values = segment->values;
    if (!segment->name.size) {
        add_path(builder, enter_segment(builder, node, segment->prefix), rule, depth + 1, branches);
    } else if (values.count == 0 || values.count > branches) {
        add_path(builder, enter_other(builder, node), rule, depth + 1, branches);
    } else {
        for (size_t i = 0; i < values.count; i++) {
            struct slice text =
                ARENA_CONCAT(builder->arena, segment->prefix, values.items[i], segment->suffix);
            add_path(builder, enter_segment(builder, node, text), rule, depth + 1,
                     branches / values.count);
        }
    }
}

static bool repeats_networks(const struct grant *grant, struct grant_list earlier)
{
    const struct grant *last = earlier.count ? earlier.items[earlier.count - 1] : NULL;
    return last && !last->expires && last->networks.count == grant->networks.count &&
           memcmp(last->networks.items, grant->networks.items,
                  grant->networks.count * sizeof(struct network)) == 0;
}

static void add_for_agent(const struct builder *builder, struct grant_node *agent)
{
    const struct credential *credential = builder->grant->credential;
    struct grant_node *root = credential ? enter(builder, &agent->children, credential->name)
                                         : enter_other(builder, agent);
    for (const struct path_rule *rule = &builder->grant->path; rule; rule = rule->folded)
        add_path(builder, root, rule, 0, MAX_BRANCHES);
    if (credential && credential->injection.kind == INJECT_QUERY &&
        !slice_list_has(agent->query_keys, credential->injection.name))
        slice_list_add(&agent->query_keys, builder->arena, credential->injection.name);
    if (builder->grant->networks.count && !repeats_networks(builder->grant, agent->grants))
        grant_list_add(&agent->grants, builder->arena, builder->grant);
}

static void add_for_dns(const struct builder *builder, struct grant_node *agent)
{
    if (agent->grants.count == 0 || builder->grant->networks.count)
        grant_list_add(&agent->grants, builder->arena, builder->grant);
}

static void add_for_each_agent(const struct builder *builder, struct grant_node *parent,
                               void (*add)(const struct builder *, struct grant_node *))
{
    struct slice_list agents = builder->grant->agents;
    if (agents.count == 0)
        add(builder, enter_other(builder, parent));
    for (size_t i = 0; i < agents.count; i++)
        add(builder, enter(builder, &parent->children, agents.items[i]));
}

void grant_tree_add(struct grant_tree *tree, const struct grant *grant, struct arena *arena)
{
    struct builder builder = {tree, grant, arena};
    if (origin_is_wildcard(&grant->origin)) {
        struct origin parent = origin_parent(&grant->origin);
        add_for_each_agent(&builder, enter(&builder, &tree->wildcards, origin_text(&parent, arena)),
                           add_for_agent);
        return;
    }
    add_for_each_agent(&builder,
                       enter(&builder, &tree->origins, origin_text(&grant->origin, arena)),
                       add_for_agent);
    add_for_each_agent(&builder, enter(&builder, &tree->hosts, grant->origin.host), add_for_dns);
}

void grant_tree_release(struct grant_tree *tree)
{
    for (struct grant_node *node = tree->nodes; node; node = node->next)
        table_release(&node->children);
    table_release(&tree->origins);
    table_release(&tree->wildcards);
    table_release(&tree->hosts);
    tree->nodes = NULL;
}

static void scope_widen(struct scope *scope, const struct grant_node *parent, struct slice agent)
{
    if (!parent)
        return;
    const struct grant_node *own = table_get(&parent->children, agent);
    if (own)
        scope->nodes[scope->count++] = own;
    if (parent->other)
        scope->nodes[scope->count++] = parent->other;
}

struct scope grant_tree_scope(const struct grant_tree *tree, struct slice agent,
                              const struct origin *origin, struct arena *arena)
{
    struct scope scope = {0};
    scope_widen(&scope, table_get(&tree->origins, origin_text(origin, arena)), agent);
    if (tree->wildcards.count) {
        struct origin parent = origin_parent(origin);
        scope_widen(&scope, table_get(&tree->wildcards, origin_text(&parent, arena)), agent);
    }
    return scope;
}

void grant_tree_find_host(const struct grant_tree *tree, struct slice agent, struct slice host,
                          struct grant_list lists[2])
{
    struct scope scope = {0};
    scope_widen(&scope, table_get(&tree->hosts, host), agent);
    for (size_t i = 0; i < 2; i++)
        lists[i] = i < scope.count ? scope.nodes[i]->grants : (struct grant_list){0};
}

struct grant_list scope_grants_with_networks(const struct scope *scope, struct arena *arena)
{
    struct grant_list list = {0};
    for (size_t n = 0; n < scope->count; n++) {
        for (size_t i = 0; i < scope->nodes[n]->grants.count; i++)
            grant_list_add(&list, arena, scope->nodes[n]->grants.items[i]);
    }
    return list;
}

static const struct grant_node *find_root(const struct grant_node *agent,
                                          const struct credential *credential)
{
    return credential ? table_get(&agent->children, credential->name) : agent->other;
}

bool scope_has_credential(const struct scope *scope, const struct credential *credential)
{
    for (size_t i = 0; i < scope->count; i++) {
        if (find_root(scope->nodes[i], credential))
            return true;
    }
    return false;
}

size_t scope_credentials(const struct scope *scope, const struct credential **credentials,
                         size_t capacity)
{
    size_t count = 0;
    for (size_t i = 0; i < scope->count; i++) {
        struct scope earlier = *scope;
        earlier.count = i;
        size_t position = 0;
        const struct grant_node *root;
        while (count < capacity && (root = table_next(&scope->nodes[i]->children, &position))) {
            if (!scope_has_credential(&earlier, root->first_below->credential))
                credentials[count++] = root->first_below->credential;
        }
    }
    return count;
}

bool scope_has_query_key(const struct scope *scope, struct slice name)
{
    for (size_t i = 0; i < scope->count; i++) {
        struct slice_list keys = scope->nodes[i]->query_keys;
        for (size_t k = 0; k < keys.count; k++) {
            if (query_name_resembles(name, keys.items[k]))
                return true;
        }
    }
    return false;
}

struct search {
    const struct path *path;
    struct arena *arena;
    struct candidates found;
    size_t nearest_depth;
};

/* The recursion is no deeper than PATH_RULE_MAX_SEGMENTS, and meets each node once. */
static void search_below(struct search *search, const struct grant_node *node,
                         struct slice_list reading, size_t depth)
{
    if (!node)
        return;
    if (!search->found.nearest || depth > search->nearest_depth) {
        search->found.nearest = node->first_below;
        search->nearest_depth = depth;
    }
    for (size_t i = 0; i < node->grants.count; i++) {
        if (path_rule_concerns(&node->grants.items[i]->path, search->path))
            grant_list_add(&search->found.grants, search->arena, node->grants.items[i]);
    }
    if (depth == reading.count)
        return;
    char key[SEGMENT_KEY_SIZE];
    search_below(search, table_get(&node->children, segment_key(reading.items[depth], key)),
                 reading, depth + 1);
    search_below(search, node->other, reading, depth + 1);
}

static int compare_grants(const void *a, const void *b)
{
    size_t first = (*(const struct grant *const *)a)->index;
    size_t second = (*(const struct grant *const *)b)->index;
    return (first > second) - (first < second);
}

static void sort_without_repeats(struct grant_list *list)
{
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_grants);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

struct candidates scope_candidates(const struct scope *scope, const struct credential *credential,
                                   const struct path *path, struct arena *arena)
{
    struct search search = {path, arena};
    for (size_t i = 0; i < scope->count; i++) {
        const struct grant_node *root = find_root(scope->nodes[i], credential);
        for (size_t r = 0; r < path->reading_count; r++)
            search_below(&search, root, path->readings[r], 0);
    }
    sort_without_repeats(&search.found.grants);
    return search.found;
}
