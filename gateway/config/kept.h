/* The keeper's copies of what workers need of the store, which hold while that is down. Each file
 * begins with a line that has the SHA-256 of the rest. Having nothing to keep, it is absent. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/base/error.h"

#define KEPT_MAX_SIZE (16 * MIB)

/* `name` is within the state folder. Appends to `contents`. */
MUST_USE bool kept_read(const char *folder, const char *name, struct buffer *contents,
                        struct error *error);
MUST_USE bool kept_write(const char *folder, const char *name, struct slice contents,
                         struct error *error);
