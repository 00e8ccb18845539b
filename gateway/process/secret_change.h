/* An operator's change to the vault, by command or through the API. As with requests, the record
 * comes first: no record, no change. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/slice.h"

struct secret_change {
    struct slice user; /* of the API; empty for a command */
    struct slice name;
    const struct slice *value; /* NULL to remove it */
    struct slice policy_version;
};

MUST_USE bool secret_change_make(const char *folder, struct secret_change change,
                                 struct error *error);
