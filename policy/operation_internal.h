/* The two kinds of operation, for operation.c alone. */
#pragma once

#include "policy/operation.h"

struct operation_request {
    const struct request *request;
    struct slice path, query; /* as written */
    bool is_whole;
    struct arena *arena;
};

bool operation_seems_git(const struct request *request);

struct operation operation_check_git(const struct body_rule *rule,
                                     const struct operation_request *asked);
struct operation operation_check_graphql(const struct body_rule *rule,
                                         const struct operation_request *asked);
