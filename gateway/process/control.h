/* How commands reach a running gateway: a socket in the state folder, one request a connection. */
#pragma once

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
