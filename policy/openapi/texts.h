/* Lists of texts. Their bytes are not copied. */
#pragma once

#include "policy/base/arena.h"

/* `list` must be empty or built by slice_list_add. */
void texts_append(struct slice_list *list, struct arena *arena, struct slice_list more);

/* Without repeats, in the order of first occurrence. */
struct slice_list texts_distinct(struct slice_list texts, struct arena *arena);
