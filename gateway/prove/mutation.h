/* Tries the variants of each request that the tests expect to pass, and sorts those that pass too.
 * Results live in the prober's arena and its policy. */
#pragma once

#include "gateway/prove/variants.h"

enum survival {
    SURVIVAL_MEANT,       /* by the test's own grant or pack, which plainly means to allow it */
    SURVIVAL_TESTED,      /* another test expects as much of the grant that allows it */
    SURVIVAL_OPEN,        /* by the test's own grant, which leaves that open */
    SURVIVAL_OTHER_GRANT, /* the test's own grant does not allow it, but another does */
};

extern const char *const survival_names[];

struct survivor {
    enum aspect aspect;
    struct slice change;
    enum survival survival;
    const struct grant *grant;
    const char *gap; /* with SURVIVAL_OPEN */
};

struct mutated_test {
    const struct test_case *test;
    const struct grant *grant;
    struct survivor *survivors;
    size_t survivor_count;
};

struct mutation {
    struct mutated_test *tests;
    size_t test_count;
    size_t variant_count, survivor_count, unexpected_count;
};

/* The policy's tests must all hold. */
struct mutation mutation_run(struct prober *prober);

static inline bool survivor_is_expected(const struct survivor *survivor)
{
    return survivor->survival <= SURVIVAL_TESTED;
}
