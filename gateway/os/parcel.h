/* Bytes for another process that are too many for a message: they travel in a file in memory. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/base/error.h"

int parcel_create(struct slice contents, struct error *error); /* a descriptor, or -1 */

/* Appends the contents, without growing the buffer twice. The sender need not be trusted, and
 * several processes may open one parcel. */
MUST_USE bool parcel_open(int descriptor, size_t max_size, struct buffer *contents,
                          struct error *error);
