/* What a webhook says, in no format yet. It lives in the arena. */
#pragma once

#include "gateway/config/settings.h"
#include "gateway/store/approvals.h"
#include "gateway/store/events.h"

struct announcement {
    struct slice id; /* the same whenever this is announced again */
    struct slice type;
    int64_t time_ms;
    struct slice headline;    /* our own words */
    struct slice sentence;    /* may be hostile, and has been through visible.h */
    struct slice url;         /* into the console; empty if there is none */
    struct header_list facts; /* likewise; a name is a C string, and an empty value is unknown */
    struct slice rule;        /* its id in decimal, if there is one */
    size_t count;             /* of a summary; otherwise 0 */
};

/* How they are worded. */
struct wording {
    struct arena *arena;
    struct slice console_url;
    bool shows_values;
};

struct slice announcement_console_url(const struct settings *settings, struct arena *arena);

/* `event` is the one that says it was asked for. */
struct announcement announce_approval(struct wording wording, const struct stored_event *event,
                                      const struct approval *approval,
                                      const struct petition *petition);
struct announcement announce_sequence(struct wording wording, const struct stored_event *event);
struct announcement announce_credential(struct wording wording, const struct stored_event *event);
struct announcement announce_summary(struct wording wording, enum topic topic,
                                     const struct stored_event *events, size_t count);
struct announcement announce_test(struct wording wording, int64_t now_ms);

struct slice announcement_json(const struct announcement *announcement, struct arena *arena);
struct slice announcement_slack(const struct announcement *announcement, struct arena *arena);
