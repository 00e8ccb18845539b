#include "policy/body/detector_text.h"

enum {
    ANNOUNCEMENT_REACH = 32
};

const uint16_t byte_classes[256] = {
    ['A' ... 'F'] = BYTE_UPPER | BYTE_HEX,
    ['G' ... 'Z'] = BYTE_UPPER,
    ['a' ... 'f'] = BYTE_LOWER | BYTE_HEX,
    ['g' ... 'z'] = BYTE_LOWER,
    ['0' ... '9'] = BYTE_DIGIT | BYTE_HEX,
    ['-'] = BYTE_DASH,
    ['_'] = BYTE_UNDERSCORE,
    ['+'] = BYTE_PLUS,
    ['/'] = BYTE_SLASH,
    ['.'] = BYTE_DOT,
    [' '] = BYTE_SPACE,
    ['~'] = BYTE_TOKEN_SIGN,
    ['='] = BYTE_TOKEN_SIGN,
    ['\''] = BYTE_APOSTROPHE,
};

/* Reads each window from its end, so that most of ordinary text is never looked at. */
size_t run_find(struct slice text, size_t from, unsigned classes, size_t min_size)
{
    size_t known = from; /* the bytes from `from` up to here are in the classes */
    while (from + min_size <= text.size) {
        size_t at = from + min_size;
        while (at > known && byte_classes[(uint8_t)text.data[at - 1]] & classes)
            at--;
        if (at == known)
            return from;
        known = from + min_size;
        from = at;
    }
    return text.size;
}

size_t escape_rest_size(struct slice text, size_t at)
{
    char before = byte_at(text, at - 1), first = byte_at(text, at);
    if (before == '%')
        return run_size(text, at, BYTE_HEX, 2) == 2 ? 2 : 0;
    if (before != '\\')
        return 0;
    if (first == 'u')
        return run_size(text, at + 1, BYTE_HEX, 4) == 4 ? 5 : 0;
    return first == 'n' || first == 'r' || first == 't';
}

bool word_begins_at(struct slice text, size_t at, unsigned classes)
{
    return !byte_is(text, at - 1, classes) || escape_rest_size(text, at - 1) == 1 ||
           escape_rest_size(text, at - 2) == 2 || escape_rest_size(text, at - 5) == 5;
}

static bool ends_near(struct slice text, struct slice word)
{
    size_t reach = MIN(text.size, ANNOUNCEMENT_REACH);
    for (size_t at = text.size - reach; at + word.size <= text.size; at++) {
        if (slice_equals_caseless(slice_make(text.data + at, word.size), word))
            return true;
    }
    return false;
}

bool passage_announces(const struct passage *passage, size_t at, struct slice word)
{
    return ends_near(slice_take(passage->text, at), word) ||
           (at < ANNOUNCEMENT_REACH && ends_near(passage->key, word));
}
