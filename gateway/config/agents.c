#include "gateway/config/agents.h"

struct slice_list config_agent_names(const struct config *config, struct arena *arena)
{
    struct slice_list names = {0}, interfaces = config->settings->intercept.interfaces;
    for (size_t i = 0; i < config->policy->agent_count; i++)
        slice_list_add(&names, arena, config->policy->agents[i].name);
    for (size_t i = 0; !config->policy->names_agents && i < interfaces.count; i++) {
        if (!slice_ends_with(interfaces.items[i], S("+")))
            slice_list_add(&names, arena, interfaces.items[i]);
    }
    return names;
}

struct slice config_only_agent(const struct config *config)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct slice_list names = config_agent_names(config, &arena);
    bool is_all = config->policy->names_agents || config->settings->intercept.interfaces.count == 1;
    return names.count == 1 && is_all ? names.items[0] : S("");
}
