/* How commands reach a running gateway: a socket in the state folder, one request a connection. */
#pragma once

#include "gateway/net/timer.h"
#include "policy/base/arena.h"
#include "policy/base/buffer.h"
#include "policy/base/error.h"

enum control_request {
    CONTROL_STATUS,
    CONTROL_RELOAD,
    CONTROL_RELOAD_SECRETS, /* the vault only, whatever state the policy file is in */
    CONTROL_RELOAD_CA,      /* likewise, the CA's files */
    /* After a commit to the store: stored rules, sessions, restraints and decisions are read again.
     * The policy's text stays the running one, whatever state its file is in. */
    CONTROL_RELOAD_STORE,
};

enum control_result {
    CONTROL_DONE, /* a reload is by then in force in every worker */
    CONTROL_NOT_RUNNING,
    CONTROL_FAILED,
};

/* A reload goes to `lockgate serve` and to every `lockgate run`, and fails if one of them does.
 * On CONTROL_DONE, `status_json` holds the status of the first; otherwise `error` is set. */
enum control_result control_call(const char *folder, enum control_request request,
                                 struct buffer *status_json, struct error *error);

/* The same on a loop that is running, to all keepers at once. The caller sets `on_done`, leaves the
 * rest zero, and releases it then or earlier. */
struct control_round {
    void (*on_done)(struct control_round *round);
    enum control_result result;
    struct buffer status_json;
    struct error error;

    struct loop *loop;
    const char *folder; /* borrowed */
    struct arena arena;
    struct control_leg *legs;
    size_t leg_count, open_count;
    struct timer timer;
};

void control_round_start(struct control_round *round, struct loop *loop, const char *folder,
                         enum control_request request);
void control_round_release(struct control_round *round); /* harmless if it was never started */
