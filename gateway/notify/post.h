/* The part of an outlet that sends JSON by POST. */
#pragma once

#include "gateway/notify/outlet.h"
#include "gateway/upstream/fetch.h"

/* It begins the outlet's own struct. It may be copied until its first send. */
struct post {
    struct outlet outlet;
    const struct way_out *way_out;
    const struct receiver *receiver;
    struct origin origin;
    struct slice target;
    /* Refines what the status says: 2xx is delivered, and any other has failed. */
    void (*judge)(const struct fetch_result *reply, struct delivery *delivery);

    struct arena arena; /* of one send */
    struct fetch *fetch;
};

/* Reads the URL, and makes the destination and the start of the bookmark's name. `kind` is what the
 * operator calls it. */
struct post post_make(struct outlets *outlets, const struct receiver *receiver, struct slice kind);

/* `headers` are in the post's arena. */
void post_send(struct post *post, struct header_list headers, struct slice body);
void post_stop(struct outlet *outlet);
