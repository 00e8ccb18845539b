/* Small pieces of text, made in an arena. */
#pragma once

#include "policy/base/text.h"

/* For where bad escapes have been refused already, or stand for themselves. */
static inline struct slice decode_leniently(struct arena *arena, struct slice text,
                                            bool plus_is_space)
{
    struct slice decoded;
    UNUSED bool is_valid = text_percent_decode(arena, text, plus_is_space, &decoded);
    return decoded;
}
