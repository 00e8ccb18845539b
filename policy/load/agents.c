/* The `agents` section, and grants' references to it. */
#include "policy/load/interface.h"
#include "policy/load/sections.h"
#include "policy/load/suggest.h"

static bool check_intercepted(struct loader *loader, const struct node *node,
                              struct slice interface, const char *advice)
{
    const struct load_options *options = policy_loader_of(loader)->options;
    if (!options->knows_interfaces || interface_is_listed(options->interfaces, interface))
        return true;
    return loader_fail(loader, node->position,
                       "the interface `%s` is not intercepted; add it to `intercept.interfaces` in "
                       "the settings%s",
                       interface.data, advice);
}

static bool finish_agent(struct loader *loader, const struct node *node, void *target)
{
    struct policy_loader *state = policy_loader_of(loader);
    struct agent *agent = target;
    const struct agent *rival = table_get(&state->tokens, agent->token);
    if (rival)
        return loader_fail(loader, node_find(node, "token")->position,
                           "the agent `%s` has the same token", rival->name.data);
    if (agent->token.size)
        table_put(&state->tokens, agent->token, agent);
    if (agent->from.count && !state->options->trust_source_addresses)
        return loader_fail(loader, node_find(node, "from")->position,
                           "`from` needs `intercept.trust_source_addresses: true` in the settings, "
                           "since an agent can change its address unless the hypervisor stops it");
    table_put(&state->agents, agent->name, agent);
    return !agent->interface.size ||
           check_intercepted(loader, node_find(node, "interface"), agent->interface, "");
}

/* Traffic that an agent says is its own. Two ranges overlap only if one holds the other, so a
 * table of claims finds every overlap without comparing all pairs. */
struct claim {
    char interface[16]; /* empty for every interface */
    struct network network;
};

/* Each claim on an interface is also entered under this name, which no interface has. */
#define SOME_INTERFACE S("*")

static struct claim claim_make(struct slice interface, struct network network)
{
    struct claim claim = {.network = network};
    if (interface.size)
        memcpy(claim.interface, interface.data, MIN(interface.size, sizeof claim.interface));
    return claim;
}

static struct network_list claimed_networks(const struct agent *agent)
{
    static const struct network everywhere[] = {{.base.family = AF_INET},
                                                {.base.family = AF_INET6}};
    return agent->from.count || !agent->interface.size ? agent->from
                                                       : (struct network_list){everywhere, 2};
}

static void claims_add(struct table *claims, struct arena *arena, struct claim claim,
                       struct agent *agent)
{
    table_put(claims, arena_copy(arena, slice_make(&claim, sizeof claim)), agent);
}

/* Another agent that claims all of `network` on an interface where this one claims it. */
static const struct agent *claims_find_rival(const struct table *claims, const struct agent *agent,
                                             struct network network)
{
    struct slice interfaces[] = {S(""), agent->interface.size ? agent->interface : SOME_INTERFACE};
    for (unsigned bits = 0; bits <= network.prefix_bits; bits++) {
        for (size_t i = 0; i < COUNT_OF(interfaces); i++) {
            struct claim claim = claim_make(interfaces[i], network_make(network.base, bits));
            const struct agent *owner = table_get(claims, slice_make(&claim, sizeof claim));
            if (owner && owner != agent)
                return owner;
        }
    }
    return NULL;
}

static void claims_add_agent(struct table *claims, struct arena *arena, struct agent *agent)
{
    struct network_list networks = claimed_networks(agent);
    for (size_t i = 0; i < networks.count; i++) {
        claims_add(claims, arena, claim_make(agent->interface, networks.items[i]), agent);
        if (agent->interface.size)
            claims_add(claims, arena, claim_make(SOME_INTERFACE, networks.items[i]), agent);
    }
}

static bool check_distinct(struct loader *loader, const struct node *node,
                           const struct table *claims, size_t index)
{
    const struct agent *agents = policy_loader_of(loader)->policy->agents;
    struct network_list networks = claimed_networks(&agents[index]);
    for (size_t i = 0; i < networks.count; i++) {
        const struct agent *rival = claims_find_rival(claims, &agents[index], networks.items[i]);
        if (!rival)
            continue;
        size_t other = (size_t)(rival - agents);
        const struct node *first = node->pairs[MIN(index, other)].key;
        const struct node *second = node->pairs[MAX(index, other)].key;
        return loader_fail(loader, second->position,
                           "the agent `%s` cannot be told apart from `%s` on line %u; give them "
                           "different interfaces, or `from` ranges that do not overlap",
                           second->text.data, first->text.data, first->position.line);
    }
    return true;
}

static bool finish_agents(struct loader *loader, const struct node *node, void *target UNUSED)
{
    struct policy *policy = policy_loader_of(loader)->policy;
    /* Also when it is empty: removing the last agent must not admit every interface. */
    policy->names_agents = true;

    SCOPED(table_release) struct table claims = {0};
    for (size_t i = 0; i < policy->agent_count; i++)
        claims_add_agent(&claims, &loader->scratch, &policy->agents[i]);
    for (size_t i = 0; i < policy->agent_count; i++) {
        if (!check_distinct(loader, node, &claims, i))
            return false;
    }
    return true;
}

static const char *const mode_names[] = {
    [MODE_ENFORCE] = "enforce", [MODE_REPORT] = "report", NULL};

static const struct key agent_keys[] = {
    {"interface", &interface_type, offsetof(struct agent, interface),
     .about = "The interface that its traffic arrives on."},
    {"from", LIST(&network_type, .min = 1), offsetof(struct agent, from),
     .about = "Its source addresses or ranges."},
    {"token", &name_type, offsetof(struct agent, token),
     .about = "The vault entry that it presents to the explicit proxy."},
    {"mode", CHOICE(enum agent_mode, mode_names), offsetof(struct agent, mode),
     .about = "With report, what would be refused is only logged."},
    {"networks", LIST(&network_type), offsetof(struct agent, networks),
     .about = "Blocked addresses that report mode may lead to."},
    {0},
};

const struct type agents_type = {
    read_dictionary,
    .item = MAPPING(agent_keys, .size = sizeof(struct agent), .finish = finish_agent),
    .name = &name_type,
    .name_offset = offsetof(struct agent, name),
    .finish = finish_agents,
};

static bool check_reference(struct loader *loader, const struct node *node, void *target)
{
    const struct policy_loader *state = policy_loader_of(loader);
    struct slice *name = target;
    if (!state->policy->names_agents) {
        return slice_equals(*name, S(POLICY_RUN_AGENT)) ||
               (interface_type.finish(loader, node, name) &&
                check_intercepted(loader, node, *name,
                                  ", or define an agent of that name under `agents`"));
    }
    if (table_get(&state->agents, *name))
        return true;
    struct slice_list known = {0};
    for (size_t i = 0; i < state->policy->agent_count; i++)
        slice_list_add(&known, &loader->scratch, state->policy->agents[i].name);
    return suggest_fail(loader, node, "agent", known);
}

const struct type agent_reference_type = {read_word, sizeof(struct slice),
                                          .finish = check_reference};
