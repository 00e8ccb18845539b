/* Which registry this machine's own package manager is set to use. It asks no server. */
#pragma once

#include "policy/base/arena.h"

/* URLs without user, password or query. One whose path may hold a token is left out. */
struct client_setting {
    const char *client;
    struct slice_list origins, downloads;
};

/* Empty if the pack has no client here, or that names no registry. It lives in the arena. */
struct client_setting client_setting_read(const char *pack, struct arena *arena);
