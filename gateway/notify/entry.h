/* An event as an entry of somebody else's log. */
#pragma once

#include "gateway/notify/outlet.h"

/* With a syslog header it stays under 8,096 bytes, at which rsyslog cuts a message by default. */
#define ENTRY_MAX_SIZE ((size_t)7600)

enum severity {
    SEVERITY_INFO,
    SEVERITY_NOTICE,
    SEVERITY_WARNING,
};

enum severity entry_severity(const struct event *event);

/* event_json, in ASCII. If that is too long, the longest values lose their middle or their last
 * items, so that padding pushes no field out, and `shortened` is true. */
struct slice entry_json(const struct stored_event *event, struct arena *arena);

/* Takes from the page as many events as make one batch, each as `format` writes it. */
struct slice_list entries_take(const struct outlet *outlet, struct batch *batch,
                               struct slice (*format)(const struct outlet *outlet,
                                                      const struct stored_event *event,
                                                      struct arena *arena));

/* An outlet's compose_test: it sends a made-up change. */
void entries_compose_test(const struct outlet *outlet, struct batch *batch);

struct slice entry_host_name(struct arena *arena); /* printable, without spaces; or "-" */
