#include "policy/rules/rule.h"

struct glob glob_parse(struct slice text)
{
    static const enum glob_kind kinds[2][2] = {{GLOB_LITERAL, GLOB_PREFIX},
                                               {GLOB_SUFFIX, GLOB_INFIX}};
    if (text.size == 0 || slice_equals(text, S("*")))
        return (struct glob){text, GLOB_ANY};
    bool opens = slice_starts_with(text, S("*.")), closes = slice_ends_with(text, S(".*"));
    struct slice part = slice_skip(slice_take(text, text.size - closes), opens);
    if (slice_has_byte(part, '*') || (opens && closes && part.size < 3))
        return (struct glob){text, GLOB_LITERAL, text};
    return (struct glob){text, kinds[opens][closes], part};
}

bool glob_matches(const struct glob *glob, struct slice name)
{
    switch (glob->kind) {
    case GLOB_ANY:
        return true;
    case GLOB_PREFIX:
        return slice_starts_with(name, glob->part);
    case GLOB_SUFFIX:
        return slice_ends_with(name, glob->part);
    case GLOB_INFIX:
        return name.size > 2 &&
               slice_contains(slice_make(name.data + 1, name.size - 2), glob->part);
    case GLOB_LITERAL:
        break;
    }
    return slice_equals(name, glob->part);
}

enum fit glob_weigh_start(const struct glob *glob, struct slice start)
{
    if (glob->kind == GLOB_ANY || (glob->kind == GLOB_PREFIX && glob_matches(glob, start)) ||
        (glob->kind == GLOB_INFIX && slice_contains(slice_skip(start, 1), glob->part)))
        return FIT_YES;
    bool is_anchored = glob->kind == GLOB_PREFIX || glob->kind == GLOB_LITERAL;
    return !is_anchored || slice_starts_with(glob->part, start) ? FIT_MAYBE : FIT_NO;
}
