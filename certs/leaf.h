/* Server certificates: what goes into one, and for how long it serves. */
#pragma once

#include <openssl/ec.h>

#include "certs/certificate.h"
#include "policy/base/error.h"

#define LEAF_CURVE "P-256"
#define LEAF_BACKDATING (14 * DAY_SECONDS) /* for a resumed VM, whose clock is behind */
#define LEAF_LIFETIME (30 * DAY_SECONDS)
#define LEAF_RENEWAL_MARGIN (10 * DAY_SECONDS)

/* What is the same in all leaves of one issuer, prepared once. */
struct leaf_template {
    EC_GROUP *curve;
    X509_EXTENSION *extensions[4];
};

/* Release it after a failure too. */
MUST_USE bool leaf_template_init(struct leaf_template *template, X509 *issuer, struct error *error);
void leaf_template_release(struct leaf_template *template);

/* Unsigned. NULL unless each host is a legal name or address and `public_key` the DER of a key on
 * LEAF_CURVE. */
X509 *leaf_create(const struct leaf_template *template, struct slice_list hosts,
                  struct slice public_key, struct validity validity, struct error *error);
