/* The admin process: it opens the store, gives up its privileges, and runs the office and the API.
 * Like a worker, it has never held the CA's key or the vault's; nor does it get a credential. */
#pragma once

#include "gateway/process/privileges.h"

struct admin_order {
    bool has_listener;
    struct identity identity;
    size_t event_bytes; /* as in store_options */
    const char *state_folder;
    struct slice guest_agent, guest_session; /* for `lockgate run`; otherwise empty */
};

/* Returns when the keeper says so, or is gone. */
MUST_USE bool admin_process_run(const struct admin_order *order, struct error *error);
