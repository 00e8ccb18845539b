/* Email addresses, Social Security numbers and card numbers. */
#include "policy/body/detector_text.h"

enum {
    BYTE_NUMBER = BYTE_DIGIT | BYTE_DASH | BYTE_SPACE,
    SEARCH_WINDOW = 256,
    SSN_DIGITS = 9,
    MIN_CARD_DIGITS = 13,
    MAX_CARD_DIGITS = 19,
    MAX_CARD_GROUP = 6,
};

/* A letter of two bytes: Latin, Greek, Cyrillic and their like. Scripts that are written without
 * spaces take three, and are left out, or a whole sentence would pass for part of an address. */
static bool is_wide_letter(struct slice text, size_t at)
{
    uint8_t first = (uint8_t)byte_at(text, at), second = (uint8_t)byte_at(text, at + 1);
    return first >= 0xc3 && first <= 0xdf && (second & 0xc0) == 0x80;
}

static size_t mailbox_start(struct slice text, size_t from, size_t end)
{
    const unsigned signs = BYTE_DOT | BYTE_DASH | BYTE_PLUS | BYTE_APOSTROPHE;
    size_t start = end;
    while (start > from) {
        if (byte_is(text, start - 1, BYTE_ALPHANUMERIC | BYTE_UNDERSCORE | signs))
            start--;
        else if (start - from >= 2 && is_wide_letter(text, start - 2))
            start -= 2;
        else
            break;
    }
    size_t escape = escape_rest_size(text, start);
    start += start + escape < end ? escape : 0;
    return start + run_size(text, start, signs, end - start);
}

static size_t letters_end(struct slice text, size_t at, unsigned classes)
{
    while (true) {
        at += run_size(text, at, classes, SIZE_MAX);
        if (!is_wide_letter(text, at))
            return at;
        at += 2;
    }
}

/* The end of the last label, not being the first, that begins with two letters; or 0. That leaves
 * out versions, as in react@18.2.0. */
static size_t domain_end(struct slice text, size_t start)
{
    size_t end = 0;
    for (size_t label = start, next;; label = next + 1) {
        next = letters_end(text, label, BYTE_ALPHANUMERIC | BYTE_DASH);
        size_t letters = letters_end(text, label, BYTE_LETTER);
        if (label > start && letters - label >= 2)
            end = slice_starts_with(slice_skip(text, label), S("xn--")) ? next : letters;
        if (next == label || byte_at(text, next) != '.')
            return end;
    }
}

/* git@host.test:path, and images such as icon@2x.png. */
static bool only_resembles_email(struct slice text, size_t start, size_t sign, size_t end)
{
    return (slice_equals(slice_make(text.data + start, sign - start), S("git")) &&
            (byte_at(text, end) == ':' || byte_at(text, end) == '/')) ||
           (byte_is(text, sign + 1, BYTE_DIGIT) &&
            slice_starts_with(slice_skip(text, sign + 2), S("x.")));
}

/* The next @, or %40 as in a URL. In windows, or where one is common and the other absent, each
 * search would run to the end of the text. */
static size_t find_at_sign(struct slice text, size_t from)
{
    for (; from < text.size; from += SEARCH_WINDOW) {
        struct slice window = slice_take(text, from + SEARCH_WINDOW);
        struct slice before = slice_take(text, byte_find(window, from, '@'));
        for (size_t at = from; (at = byte_find(before, at, '%')) < before.size; at++) {
            if (byte_at(text, at + 1) == '4' && byte_at(text, at + 2) == '0')
                return at;
        }
        if (before.size < window.size)
            return before.size;
    }
    return text.size;
}

struct slice find_email(const struct passage *passage, size_t from)
{
    struct slice text = passage->text;
    for (size_t sign = from; (sign = find_at_sign(text, sign)) < text.size; sign++) {
        size_t end = domain_end(text, sign + (text.data[sign] == '@' ? 1 : 3));
        size_t start = end ? mailbox_start(text, from, sign) : sign;
        if (start < sign && !only_resembles_email(text, start, sign, end))
            return slice_make(text.data + start, end - start);
    }
    return S("");
}

/* Not a piece of a name, of a digest or of a decimal fraction. */
static bool stands_alone(struct slice text, size_t start, size_t end)
{
    return word_begins_at(text, start, BYTE_ALPHANUMERIC) &&
           !byte_is(text, end, BYTE_ALPHANUMERIC) &&
           !(byte_at(text, start - 1) == '.' && byte_is(text, start - 2, BYTE_DIGIT)) &&
           !(byte_at(text, end) == '.' && byte_is(text, end + 1, BYTE_DIGIT));
}

/* How many bytes from `at` on end an escape such as %20 or \u0022, whose digits are no number's. */
static size_t escape_tail_size(struct slice text, size_t at)
{
    size_t start = at;
    while (at - start < 4 &&
           (byte_is(text, start - 1, BYTE_HEX) || byte_at(text, start - 1) == 'u'))
        start--;
    return MAX(start + escape_rest_size(text, start), at) - at;
}

/* Given a group of digits, returns the size of the number that begins with it, or 0. */
typedef size_t number_reader(const struct passage *passage, size_t start, size_t group_size);

static inline struct slice find_number(const struct passage *passage, size_t at, size_t min_size,
                                       number_reader *read)
{
    struct slice text = passage->text;
    while ((at = run_find(text, at, BYTE_NUMBER, min_size)) < text.size) {
        at += escape_tail_size(text, at);
        for (size_t group; byte_is(text, at, BYTE_NUMBER); at += group) {
            at += run_size(text, at, BYTE_DASH | BYTE_SPACE, SIZE_MAX);
            group = run_size(text, at, BYTE_DIGIT, SIZE_MAX);
            size_t size = read(passage, at, group);
            if (size)
                return slice_make(text.data + at, size);
        }
    }
    return S("");
}

/* Numbers that begin with 9 are taxpayer numbers, which serve in place of one and are as private.
 */
static bool ssn_can_be_issued(const char *area, size_t gap)
{
    return memcmp(area, "000", 3) != 0 && memcmp(area, "666", 3) != 0 &&
           memcmp(area + 3 + gap, "00", 2) != 0 && memcmp(area + 5 + 2 * gap, "0000", 4) != 0;
}

static size_t read_ssn(const struct passage *passage, size_t start, size_t group_size)
{
    struct slice text = passage->text;
    if (group_size != 3 && group_size != SSN_DIGITS)
        return 0;
    char separator = byte_at(text, start + 3);
    bool is_grouped = group_size == 3 && byte_at(text, start + 6) == separator &&
                      byte_is(text, start + 3, BYTE_DASH | BYTE_SPACE) &&
                      run_size(text, start + 4, BYTE_DIGIT, 2) == 2 &&
                      run_size(text, start + 7, BYTE_DIGIT, 4) == 4;
    size_t end = start + SSN_DIGITS + (is_grouped ? 2 : 0);
    if ((!is_grouped && group_size != SSN_DIGITS) || !stands_alone(text, start, end) ||
        !ssn_can_be_issued(text.data + start, is_grouped))
        return 0;
    bool is_chained = (byte_at(text, start - 1) == '-' && byte_is(text, start - 2, BYTE_DIGIT)) ||
                      (byte_at(text, end) == '-' && byte_is(text, end + 1, BYTE_DIGIT));
    bool is_ssn = (separator == '-' && !is_chained) ||
                  passage_announces(passage, start, S("ssn")) ||
                  passage_announces(passage, start, S("social"));
    return is_ssn ? end - start : 0;
}

struct slice find_ssn_us(const struct passage *passage, size_t from)
{
    return find_number(passage, from, SSN_DIGITS, read_ssn);
}

/* Bit N is set if a network issues numbers of N digits that begin so. One number in ten passes
 * Luhn's check, so without this, timestamps and ids would be redacted. */
static uint32_t card_lengths(const char *digits)
{
    enum {
        SIXTEEN_UP = 0xf << 16
    };
    static const uint32_t by_prefix[100] = {
        [22 ... 27] = 1 << 16,                     /* Mir, Mastercard */
        [30] = 1 << 14 | SIXTEEN_UP,               /* Diners Club */
        [34] = 1 << 15,                            /* American Express */
        [35] = SIXTEEN_UP,                         /* JCB */
        [36] = 1 << 14 | SIXTEEN_UP,               /* Diners Club */
        [37] = 1 << 15,                            /* American Express */
        [38 ... 39] = 1 << 14 | SIXTEEN_UP,        /* Diners Club */
        [40 ... 49] = 1 << 13 | 1 << 16 | 1 << 19, /* Visa */
        [50] = SIXTEEN_UP,                         /* Maestro */
        [51 ... 55] = 1 << 16,                     /* Mastercard */
        [56 ... 69] = SIXTEEN_UP,                  /* Maestro, Discover, UnionPay, RuPay */
        [81 ... 82] = 1 << 16,                     /* UnionPay, RuPay */
    };
    return by_prefix[(digits[0] - '0') * 10 + digits[1] - '0'];
}

/* Luhn's check doubles every second digit from the right, so both sums are kept as digits come. */
struct luhn {
    unsigned count, sum, shifted_sum;
};

static void luhn_add(struct luhn *luhn, struct slice digits)
{
    static const uint8_t doubled[] = {0, 2, 4, 6, 8, 1, 3, 5, 7, 9};
    for (size_t i = 0; i < digits.size; i++) {
        unsigned digit = (unsigned)(digits.data[i] - '0');
        *luhn =
            (struct luhn){luhn->count + 1, luhn->shifted_sum + digit, luhn->sum + doubled[digit]};
    }
}

/* In one piece, or in groups of which the first has four digits. An expiry date may follow, so the
 * number may end after any group. */
static size_t read_card(const struct passage *passage, size_t start, size_t group_size)
{
    struct slice text = passage->text;
    if (group_size != 4 && (group_size < MIN_CARD_DIGITS || group_size > MAX_CARD_DIGITS))
        return 0;
    if (byte_at(text, start - 1) == '-' && byte_is(text, start - 2, BYTE_DIGIT) &&
        group_size == 4 && byte_at(text, start + 4) == ' ')
        return 0; /* the end of a date or of a Social Security number */
    uint32_t lengths = card_lengths(text.data + start);
    struct luhn luhn = {0};
    size_t size = 0;
    for (size_t at = start; lengths && luhn.count + group_size <= MAX_CARD_DIGITS; at++) {
        luhn_add(&luhn, slice_make(text.data + at, group_size));
        at += group_size;
        if (lengths >> luhn.count & 1 && luhn.sum % 10 == 0 && stands_alone(text, start, at))
            size = at - start;
        if (group_size < 3 || group_size > MAX_CARD_GROUP ||
            !byte_is(text, at, BYTE_DASH | BYTE_SPACE))
            break;
        group_size = run_size(text, at + 1, BYTE_DIGIT, MAX_CARD_GROUP + 1);
        if (group_size == 0 || group_size > MAX_CARD_GROUP)
            break;
    }
    return size;
}

/* A number before a card may pass the check by chance, together with the card's first groups. So
 * the find goes on to the end of every card that begins inside it. */
struct slice find_credit_card(const struct passage *passage, size_t from)
{
    struct slice text = passage->text;
    struct slice found = find_number(passage, from, MIN_CARD_DIGITS, read_card);
    size_t start = found.size ? (size_t)(found.data - text.data) : 0, end = start + found.size;
    for (size_t at = start, group; at < end; at += group + 1) {
        group = run_size(text, at, BYTE_DIGIT, SIZE_MAX);
        size_t size = at > start ? read_card(passage, at, group) : 0;
        end = MAX(end, at + size);
    }
    return slice_make(found.data, end - start);
}
