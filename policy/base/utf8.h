/* Reading UTF-8 one character at a time. */
#pragma once

#include "policy/base/slice.h"

/* Takes one character off `*text`. False, with nothing taken, if a valid one is not there. */
MUST_USE bool utf8_next(struct slice *text, uint32_t *character);

/* Of the longest start that is valid. */
size_t utf8_valid_size(struct slice text);

static inline bool utf8_is_valid(struct slice text)
{
    return utf8_valid_size(text) == text.size;
}
