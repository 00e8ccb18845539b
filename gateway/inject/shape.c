#include "gateway/inject/shape.h"

#include "policy/base/utf8.h"

/* Text can fit one symbol in two ways: %25 fits a %, and so does its first byte. An encoder treats
 * a character alike throughout, so each reading is tried whole, and nothing backtracks. */
enum reading {
    PERCENT_IS_ITSELF = 1,
    BACKSLASH_IS_ITSELF = 2,
    UNICODE_IS_LATIN1 = 4,
};

static const char base64_characters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";

struct progress {
    size_t symbols, bytes;
};

void shapes_make(struct slice secret, struct shape shapes[static SHAPE_COUNT])
{
    shapes[0] = (struct shape){.secret = secret, .symbol_count = secret.size};
    for (size_t i = 0; i < secret.size; i++) {
        uint8_t byte = (uint8_t)secret.data[i];
        shapes[0].readings |= (byte == '%' ? PERCENT_IS_ITSELF : 0) |
                              (byte == '\\' ? BACKSLASH_IS_ITSELF : 0) |
                              (byte > 0x7f ? UNICODE_IS_LATIN1 : 0);
    }
    for (size_t i = 1; i < SHAPE_COUNT; i++) {
        size_t before = 2 * (i - 1), bits = before + 8 * secret.size, count = howmany(bits, 6);
        shapes[i] = (struct shape){secret, count, true, before, 6 * count - bits};
    }
}

/* Negative if it is in neither alphabet. */
static int base64_value(uint32_t c)
{
    if (c >= 'A' && c <= 'Z')
        return (int)c - 'A';
    if (c >= 'a' && c <= 'z')
        return (int)c - 'a' + 26;
    if (c >= '0' && c <= '9')
        return (int)c - '0' + 52;
    if (c == '+' || c == '-')
        return 62;
    return c == '/' || c == '_' ? 63 : -1;
}

static unsigned secret_byte(const struct shape *shape, size_t index)
{
    return index < shape->secret.size ? (uint8_t)shape->secret.data[index] : 0;
}

static bool symbol_is(const struct shape *shape, size_t index, uint32_t character)
{
    if (!shape->is_base64)
        return character == secret_byte(shape, index);
    /* Counted from one byte before the secret, so that the first symbol needs no case of its own.
     */
    size_t bit = 8 + 6 * index - shape->bits_before;
    unsigned window = secret_byte(shape, bit / 8 - 1) << 8 | secret_byte(shape, bit / 8);
    unsigned known = index == 0 ? 63U >> shape->bits_before : 63;
    if (index == shape->symbol_count - 1)
        known &= 63U << shape->bits_after;
    int value = base64_value(character);
    return value >= 0 && (((unsigned)value ^ window >> (10 - bit % 8)) & known) == 0;
}

size_t shape_spell_symbol(const struct shape *shape, size_t index,
                          struct spelling spellings[static SYMBOL_MAX_SPELLINGS])
{
    if (!shape->is_base64)
        return spellings_of(slice_skip(shape->secret, index), spellings);
    size_t count = 0;
    for (const char *c = base64_characters; *c; c++) {
        if (symbol_is(shape, index, (uint8_t)*c))
            count += spellings_of(slice_make(c, 1), spellings + count);
    }
    return count;
}

/* Whether the text ends inside a spelling of this symbol. */
static bool is_cut(const struct shape *shape, size_t index, struct slice text)
{
    if (text.size == 0)
        return true;
    if (text.size >= SPELLING_MAX_SIZE || (text.data[0] != '%' && text.data[0] != '\\'))
        return false;
    struct spelling spellings[SYMBOL_MAX_SPELLINGS];
    size_t count = shape_spell_symbol(shape, index, spellings);
    for (size_t i = 0; i < count; i++) {
        if (spelling_is_cut_to(&spellings[i], text))
            return true;
    }
    return false;
}

static struct progress match_escape(const struct shape *shape, size_t index, struct slice text,
                                    unsigned reading)
{
    struct escape escape = escape_read(text);
    if (!escape.is_unicode || escape.value <= 0x7f || shape->is_base64 ||
        reading & UNICODE_IS_LATIN1)
        return (struct progress){escape.size && symbol_is(shape, index, escape.value), escape.size};
    uint32_t character;
    struct slice rest = slice_skip(shape->secret, index);
    if (!utf8_next(&rest, &character) || character != escape.value)
        return (struct progress){0};
    return (struct progress){shape->secret.size - index - rest.size, escape.size};
}

/* No symbols means no match. */
static struct progress match_symbol(const struct shape *shape, size_t index, struct slice text,
                                    unsigned reading)
{
    uint8_t byte = (uint8_t)text.data[0];
    bool is_itself = symbol_is(shape, index, byte) || (byte == '+' && symbol_is(shape, index, ' '));
    if (byte == '%' || byte == '\\') {
        bool prefers_itself = reading & (byte == '%' ? PERCENT_IS_ITSELF : BACKSLASH_IS_ITSELF);
        struct progress escape = match_escape(shape, index, text, reading);
        if (escape.symbols && !(is_itself && prefers_itself))
            return escape;
    }
    return (struct progress){is_itself, 1};
}

static void match_from(const struct shape *shape, size_t index, struct slice text, unsigned reading,
                       struct occurrence *best)
{
    size_t size = 0;
    while (index < shape->symbol_count) {
        struct slice rest = slice_skip(text, size);
        best->is_pending = best->is_pending || is_cut(shape, index, rest);
        struct progress step =
            rest.size ? match_symbol(shape, index, rest, reading) : (struct progress){0};
        if (step.symbols == 0)
            break;
        index += step.symbols;
        size += step.bytes;
    }
    if (index + (shape->bits_after > 0) >= shape->symbol_count)
        best->size = MAX(best->size, size);
}

struct occurrence shapes_match(const struct shape shapes[static SHAPE_COUNT], struct slice text)
{
    struct occurrence best = {0};
    for (const struct shape *shape = shapes; shape < shapes + SHAPE_COUNT; shape++) {
        for (unsigned reading = 0; reading <= shape->readings; reading++) {
            if ((reading & shape->readings) == reading)
                match_from(shape, 0, text, reading, &best);
        }
        if (shape->bits_before)
            match_from(shape, 1, text, 0, &best);
    }
    return best;
}
