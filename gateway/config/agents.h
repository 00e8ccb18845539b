/* The agents that a configuration makes known. */
#pragma once

#include "gateway/config/config.h"

/* The policy's or, if it names none, the intercepted interfaces that are given in full. */
struct slice_list config_agent_names(const struct config *config, struct arena *arena);

/* Empty unless intercepted traffic can be of just one. */
struct slice config_only_agent(const struct config *config);
