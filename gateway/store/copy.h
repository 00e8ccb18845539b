/* The store's files as they stand at one moment, for a backup. It may be in use meanwhile. */
#pragma once

#include "policy/base/error.h"

extern const char *const store_file_names[]; /* within the state folder; ends with NULL */

/* A descriptor for reading a private copy that has no name, or -1. The copy needs room in the
 * store's folder. The caller holds state_lock. */
int store_copy_file(const char *folder, const char *name, struct error *error);
