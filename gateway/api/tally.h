/* Counts of events, for Prometheus. Each label has a bounded set of values, whatever an agent or a
 * worker sends. The zero value has counted nothing. */
#pragma once

#include "gateway/feed/event.h"
#include "policy/base/code.h"
#include "policy/base/table.h"
#include "policy/rules/rule.h"

enum {
    TALLY_MAX_AGENTS = 256 /* later ones count together, as "(other)" */
};

struct tally {
    struct arena arena;
    struct table by_name;
    struct agent_tally *agents[TALLY_MAX_AGENTS + 1];
    size_t agent_count;
};

void tally_add(struct tally *tally, const struct event *event);
void tally_write(const struct tally *tally, struct buffer *text);
void tally_release(struct tally *tally);

/* The exposition format. A name is given without its `lockgate_`, and one that ends in `_total` is
 * a counter. A sample has up to two labels: those with a name. */
struct metric_labels {
    struct metric_label {
        const char *name;
        struct slice value;
    } first, second;
};

void metric_describe(struct buffer *text, const char *name, const char *help);
void metric_sample(struct buffer *text, const char *name, struct metric_labels labels,
                   double value);
