/* Host names that a reader could take for others. */
#pragma once

#include "policy/base/arena.h"

/* Takes text off `*text` up to the next such name, and gives a sentence about it; or all of the
 * text, and an empty result. The text has been through visible.h. */
struct slice lookalike_next(struct slice *text, struct arena *arena);
