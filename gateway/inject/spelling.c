#include "gateway/inject/spelling.h"

#include "policy/base/utf8.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    SURROGATE_MASK = (1 << SURROGATE_BITS) - 1,
    FIRST_PAIRED = 0x10000,
};

static const char escaped_bytes[8] = {'"', '\\', '/', '\b', '\f', '\n', '\r', '\t'};
static const char escape_letters[8] = {'"', '\\', '/', 'b', 'f', 'n', 'r', 't'};

static void put(struct spelling *spelling, uint8_t lower, uint8_t upper)
{
    spelling->lower[spelling->size] = lower;
    spelling->upper[spelling->size++] = upper;
}

static void put_number(struct spelling *spelling, const char *prefix, uint32_t number, int digits)
{
    for (; *prefix; prefix++)
        put(spelling, *prefix, *prefix);
    for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4)
        put(spelling, "0123456789abcdef"[number >> shift & 15],
            "0123456789ABCDEF"[number >> shift & 15]);
}

static void put_unicode(struct spelling *spelling, uint32_t character)
{
    if (character >= FIRST_PAIRED) {
        put_number(spelling, "\\u", HIGH_SURROGATE | (character - FIRST_PAIRED) >> SURROGATE_BITS,
                   4);
        character = LOW_SURROGATE | (character & SURROGATE_MASK);
    }
    put_number(spelling, "\\u", character, 4);
}

size_t spellings_of(struct slice text, struct spelling spellings[static SPELLINGS_MAX_COUNT])
{
    for (size_t i = 0; i < SPELLINGS_MAX_COUNT; i++)
        spellings[i] = (struct spelling){.covers = 1};
    struct spelling *next = spellings;
    uint8_t byte = (uint8_t)text.data[0];
    put(next++, byte, byte == ' ' ? '+' : byte);
    put_number(next++, "%", byte, 2);
    put_unicode(next++, byte); /* above ASCII, from servers that read headers as Latin-1 */

    const char *escaped = memchr(escaped_bytes, byte, sizeof escaped_bytes);
    if (escaped) {
        uint8_t letter = (uint8_t)escape_letters[escaped - escaped_bytes];
        put(next, '\\', '\\');
        put(next++, letter, letter);
    }
    uint32_t character;
    struct slice rest = text;
    if (byte > 0x7f && utf8_next(&rest, &character)) {
        next->covers = (uint8_t)(text.size - rest.size);
        put_unicode(next++, character);
    }
    return (size_t)(next - spellings);
}

bool spelling_is_cut_to(const struct spelling *spelling, struct slice text)
{
    for (size_t i = 0; i < MIN(text.size, spelling->size); i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte != spelling->lower[i] && byte != spelling->upper[i])
            return false;
    }
    return text.size < spelling->size;
}

static bool read_hex(struct slice text, size_t offset, size_t digits, uint32_t *number)
{
    if (text.size < offset + digits)
        return false;
    *number = 0;
    for (size_t i = offset; i < offset + digits; i++) {
        char c = ascii_lower(text.data[i]);
        if (!(c >= '0' && c <= '9') && !(c >= 'a' && c <= 'f'))
            return false;
        *number = *number << 4 | (uint32_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    }
    return true;
}

static bool read_unit(struct slice text, uint32_t *unit)
{
    return read_hex(text, 2, 4, unit) && text.data[0] == '\\' && text.data[1] == 'u';
}

struct escape escape_read(struct slice text)
{
    uint32_t value, low;
    if (text.data[0] == '%')
        return read_hex(text, 1, 2, &value) ? (struct escape){value, 3} : (struct escape){0};
    if (!read_unit(text, &value)) {
        const char *letter =
            text.size > 1 ? memchr(escape_letters, text.data[1], sizeof escape_letters) : NULL;
        return letter ? (struct escape){escaped_bytes[letter - escape_letters], 2}
                      : (struct escape){0};
    }
    if ((value & ~SURROGATE_MASK) != HIGH_SURROGATE)
        return (struct escape){value, 6, true};
    if (!read_unit(slice_skip(text, 6), &low) || (low & ~SURROGATE_MASK) != LOW_SURROGATE)
        return (struct escape){0};
    value = (value & SURROGATE_MASK) << SURROGATE_BITS | (low & SURROGATE_MASK);
    return (struct escape){FIRST_PAIRED + value, 12, true};
}
