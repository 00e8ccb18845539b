/* The resolver, pool, roots and upstream proxy by which notifications leave.
 * It owns its parts, must not move once it is open, and the zero value is closed. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/upstream/pool.h"

struct way_out {
    struct loop *loop;
    struct resolver *resolver;
    struct pool *pool;
    SSL_CTX *syslog_tls; /* NULL unless it is needed */
    struct settings settings;
    struct buffer roots_pem, proxy_authorization;
};

/* Borrows the loop and what the settings point to. Close it after a failure too. */
MUST_USE bool way_out_open(struct way_out *way_out, struct loop *loop,
                           const struct settings *settings, struct slice roots_pem,
                           struct slice proxy_password, struct error *error);
void way_out_close(struct way_out *way_out); /* once nothing is being sent */
