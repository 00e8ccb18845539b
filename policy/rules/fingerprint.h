/* Short hashes that are the same in every process and after a restart. They tell things apart, and
 * keep no secret. */
#pragma once

#include "policy/base/slice.h"

uint64_t fingerprint_add(uint64_t so_far, struct slice bytes);
