/* What is valid in a policy, and yet is probably not what its author wants. Whatever is said to be
 * shadowed is; but to stay near linear time, not every shadow is found. */
#pragma once

#include "policy/policy.h"

struct review {
    const struct policy *policy;
    const char *file_name;
    struct arena *arena;
    struct slice_list *warnings; /* each is added as "FILE:line:column: ..." */
};

void review_policy(const struct review *review);

/* Its parts. A line of 0 gives no position. */
void review_rule_shadows(const struct review *review);
void review_grant_shadows(const struct review *review);
PRINTF_LIKE(4)
void review_warn(const struct review *review, unsigned line, unsigned column, const char *format,
                 ...);

/* Wider than any one private range. */
bool network_is_vast(const struct network *network);

static inline bool path_rule_covers_all(const struct path_rule *rule)
{
    return rule->is_prefix && rule->segment_count == 0;
}
