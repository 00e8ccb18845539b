/* A credential's secret, ready to be added to requests and to be masked in replies. It stays in
 * locked memory, which injector_destroy wipes.
 *
 * A secret has 1 byte to 64 KiB, and one under 8 bytes needs `mask: false`. As a bearer token or in
 * a header it may have no control byte (tab included) and no space at either end; in Basic, no
 * control byte. In a query it may be anything, as all but A-Z a-z 0-9 - . _ ~ is percent-encoded.
 */
#pragma once

#include "gateway/inject/mask.h"
#include "policy/policy.h"

/* NULL if the secret does not suit the credential: too short to mask, or not fit for a header.
 * The credential must outlive the injector. */
struct injector *injector_create(const struct credential *credential, struct slice secret,
                                 struct error *error);
void injector_destroy(struct injector *injector); /* accepts NULL */

/* The form of the secret that a grant of its credential asks for. It belongs to `injector`. */
const struct injector *injector_for_grant(const struct injector *injector,
                                          const struct grant *grant);

/* Adds the secret without copying it: as a header that points into the injector, or as
 * `*target_suffix`, which is to be sent right behind `target`. */
void injector_apply(const struct injector *injector, struct slice target, struct arena *arena,
                    struct header_list *headers, struct slice *target_suffix);

const struct mask *injector_mask(const struct injector *injector); /* NULL for `mask: false` */
