/* No JSON parser will do for this, as the text need not be one document: it may be lines of JSON,
 * or what only a lenient server takes for it. */
#include <sodium.h>

#include "policy/payload.h"

static bool take_code_unit(struct slice *rest, uint32_t *unit)
{
    unsigned char bytes[2];
    if (rest->size < 6 || !slice_starts_with(*rest, S("\\u")) ||
        sodium_hex2bin(bytes, sizeof bytes, rest->data + 2, 4, NULL, NULL, NULL) != 0)
        return false;
    *unit = (uint32_t)bytes[0] << 8 | bytes[1];
    *rest = slice_skip(*rest, 6);
    return true;
}

static bool take_escape(struct slice *rest, uint32_t *character)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = rest->size > 1 ? memchr(letters, rest->data[1], sizeof letters - 1) : NULL;
    if (letter) {
        *character = (uint32_t)meanings[letter - letters];
        *rest = slice_skip(*rest, 2);
        return true;
    }
    if (!take_code_unit(rest, character))
        return false;
    struct slice ahead = *rest;
    uint32_t low;
    if (*character >> 10 == 0xd800 >> 10 && take_code_unit(&ahead, &low) &&
        low >> 10 == 0xdc00 >> 10) {
        *character = 0x10000 + ((*character & 0x3ff) << 10 | (low & 0x3ff));
        *rest = ahead;
    }
    return true;
}

static char *put_utf8(char *end, uint32_t character)
{
    static const uint8_t marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *end++ = (char)(marks[following] | character >> 6 * following);
    while (following--)
        *end++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return end;
}

struct slice text_unescape_json(struct slice text, struct arena *arena)
{
    if (!slice_has_byte(text, '\\'))
        return text;
    char *start = arena_allocate(arena, text.size), *end = start; /* no escape grows */
    while (text.size) {
        uint32_t character;
        if (text.data[0] == '\\' && take_escape(&text, &character)) {
            end = put_utf8(end, character);
        } else {
            *end++ = text.data[0];
            text = slice_skip(text, 1);
        }
    }
    return slice_make(start, (size_t)(end - start));
}
