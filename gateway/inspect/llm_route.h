/* What a request to a model's API asks for, as its method and path tell, or else its body. */
#pragma once

#include "gateway/inspect/inspection.h"

enum work {
    WORK_FREE,
    WORK_READS, /* billed for its input alone */
    WORK_GENERATES,
};

struct llm_route {
    const struct format *format;
    enum work work;
    bool is_guessed;    /* from the body's shape, so the reply must have a known shape too */
    struct slice model; /* if the path names one; in the arena */
};

/* `root` is NULL without a body. Refuses whatever would run a model, or fetch its tool calls, out
 * of sight. */
struct refusal llm_route_find(const struct inspection_setup *setup, yyjson_val *root,
                              struct arena *arena, struct llm_route *route);
