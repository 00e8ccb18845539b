/* Keys and tokens. A candidate is judged by a bounded number of bytes, and only one that is
 * accepted is read to its end, so that no byte is read many times. */
#include "policy/body/detector_text.h"

enum {
    AWS_ACCESS_KEY_SIZE = 20,
    AWS_SECRET_KEY_SIZE = 40,
    MIN_WRAPPED_LINE_SIZE = 60,
    MIN_KEY_SIZE = 16, /* behind a vendor's prefix */
    MIN_BARE_KEY_SIZE = 20,
    SAMPLE_SIZE = 40,
    MIN_TOKEN_SIZE = 8,
    LONGER_THAN_A_WORD = 20,
};

static bool is_aws_prefix(const char *bytes)
{
    return !memcmp(bytes, "AKIA", 4) || !memcmp(bytes, "ASIA", 4) || !memcmp(bytes, "ABIA", 4) ||
           !memcmp(bytes, "ACCA", 4);
}

struct slice find_aws_access_key(const struct passage *passage, size_t from)
{
    const unsigned alphabet = BYTE_UPPER | BYTE_DIGIT;
    struct slice text = passage->text;
    for (size_t at = from; (at = byte_find(text, at, 'A')) + AWS_ACCESS_KEY_SIZE <= text.size;
         at++) {
        if (is_aws_prefix(text.data + at) && word_begins_at(text, at, alphabet) &&
            run_size(text, at, alphabet, AWS_ACCESS_KEY_SIZE + 1) == AWS_ACCESS_KEY_SIZE)
            return slice_make(text.data + at, AWS_ACCESS_KEY_SIZE);
    }
    return S("");
}

/* Tells 40 characters of random base64 from a digest in hex, a path and a name in camel case. */
static bool looks_random(struct slice sample)
{
    unsigned upper = 0, lower = 0, digits = 0, slashes = 0, lower_pairs = 0;
    for (size_t i = 0; i < sample.size; i++) {
        upper += byte_is(sample, i, BYTE_UPPER);
        lower += byte_is(sample, i, BYTE_LOWER);
        digits += byte_is(sample, i, BYTE_DIGIT);
        slashes += byte_is(sample, i, BYTE_SLASH);
        lower_pairs += byte_is(sample, i, BYTE_LOWER) && byte_is(sample, i + 1, BYTE_LOWER);
    }
    bool has_words = lower_pairs > 16 && (upper < 7 || digits < 3);
    return upper >= 5 && lower >= 5 && slashes <= 5 && !has_words &&
           run_size(sample, 0, BYTE_HEX, SIZE_MAX) < sample.size;
}

static bool follows_base64_line(struct slice text, size_t at)
{
    struct slice before = slice_take(text, at);
    static const struct slice breaks[] = {SLICE_INIT("\r\n"), SLICE_INIT("\n"),
                                          SLICE_INIT("\\r\\n"), SLICE_INIT("\\n")};
    for (size_t i = 0; i < COUNT_OF(breaks); i++) {
        size_t reach = breaks[i].size + MIN_WRAPPED_LINE_SIZE;
        if (at >= reach && slice_ends_with(before, breaks[i]))
            return run_size(text, at - reach, BYTE_BASE64, reach) == MIN_WRAPPED_LINE_SIZE;
    }
    return false;
}

/* As a piece of base64url, of a dotted token, or of base64 in lines is. */
static bool is_part_of_more(struct slice text, size_t start, size_t end)
{
    const unsigned joints = BYTE_DASH | BYTE_UNDERSCORE | BYTE_DOT;
    return (byte_is(text, start - 1, joints) && byte_is(text, start - 2, BYTE_BASE64_URL)) ||
           (byte_is(text, end, joints) && byte_is(text, end + 1, BYTE_BASE64_URL)) ||
           follows_base64_line(text, start);
}

static bool is_aws_secret_key(const struct passage *passage, size_t start, size_t end)
{
    if (end - start != AWS_SECRET_KEY_SIZE)
        return false;
    if (looks_random(slice_make(passage->text.data + start, end - start)) &&
        !is_part_of_more(passage->text, start, end))
        return true;
    return passage_announces(passage, start, S("secret")) &&
           (passage_announces(passage, start, S("aws")) ||
            passage_announces(passage, start, S("access")));
}

struct slice find_aws_secret_key(const struct passage *passage, size_t from)
{
    struct slice text = passage->text;
    while ((from = run_find(text, from, BYTE_BASE64, AWS_SECRET_KEY_SIZE)) < text.size) {
        size_t end = from + run_size(text, from, BYTE_BASE64, SIZE_MAX);
        if (end - from > AWS_SECRET_KEY_SIZE)
            from += escape_rest_size(text, from);
        if (is_aws_secret_key(passage, from, end))
            return slice_make(text.data + from, end - from);
        from = end;
    }
    return S("");
}

/* Words such as "task-" end in "sk-" too, so behind a letter the rest must look random. */
static bool is_key_with_prefix(struct slice text, size_t at, struct slice prefix)
{
    if (byte_at(text, at + 3) != prefix.data[3] || !slice_starts_with(slice_skip(text, at), prefix))
        return false;
    size_t size = run_size(text, at + prefix.size, BYTE_BASE64_URL, SAMPLE_SIZE);
    return size >= MIN_KEY_SIZE && (word_begins_at(text, at, BYTE_ALPHANUMERIC) ||
                                    looks_random(slice_make(text.data + at + prefix.size, size)));
}

static bool is_openai_key(struct slice text, size_t at)
{
    static const struct slice prefixes[] = {SLICE_INIT("sk-proj-"), SLICE_INIT("sk-svcacct-"),
                                            SLICE_INIT("sk-admin-"), SLICE_INIT("sk-None-"),
                                            SLICE_INIT("sk-or-v1-")};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_key_with_prefix(text, at, prefixes[i]))
            return true;
    }
    size_t size = run_size(text, at + 3, BYTE_ALPHANUMERIC, SAMPLE_SIZE);
    return size >= MIN_BARE_KEY_SIZE &&
           (word_begins_at(text, at, BYTE_ALPHANUMERIC) ||
            slice_contains(slice_make(text.data + at + 3, size), S("T3BlbkFJ"))); /* "OpenAI" */
}

static bool is_anthropic_key(struct slice text, size_t at)
{
    return is_key_with_prefix(text, at, S("sk-ant-"));
}

static struct slice find_sk_key(struct slice text, size_t from,
                                bool (*is_key)(struct slice text, size_t at))
{
    for (size_t k = from + 1; (k = byte_find(text, k, 'k')) < text.size; k++) {
        if (byte_at(text, k + 1) == '-' && text.data[k - 1] == 's' && is_key(text, k - 1))
            return slice_make(text.data + k - 1, run_size(text, k - 1, BYTE_BASE64_URL, SIZE_MAX));
    }
    return S("");
}

struct slice find_openai_key(const struct passage *passage, size_t from)
{
    return find_sk_key(passage->text, from, is_openai_key);
}

struct slice find_anthropic_key(const struct passage *passage, size_t from)
{
    return find_sk_key(passage->text, from, is_anthropic_key);
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Zero in each of the eight bytes that is the letter, in either case. */
static uint64_t letter_differences(const char *bytes, char letter)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (word | 0x20 * EACH_BYTE) ^ letter * EACH_BYTE;
}

/* Whether "b?ar" begins at any of eight places. */
static bool may_begin_bearer(const char *bytes)
{
    uint64_t differences = letter_differences(bytes, 'b') | letter_differences(bytes + 2, 'a') |
                           letter_differences(bytes + 3, 'r');
    return (differences - EACH_BYTE) & ~differences & 0x80 * EACH_BYTE;
}

/* Where the next "bearer" ends, in any case; or 0. */
static size_t find_bearer(struct slice text, size_t from)
{
    const struct slice word = S("bearer");
    for (size_t block = from; block < text.size; block += 8) {
        if (block + 8 + word.size <= text.size && !may_begin_bearer(text.data + block))
            continue;
        for (size_t at = block; at < block + 8; at++) {
            if (slice_equals_caseless(slice_take(slice_skip(text, at), word.size), word))
                return at + word.size;
        }
    }
    return 0;
}

static size_t skip_blanks(struct slice text, size_t at)
{
    if (slice_starts_with(slice_skip(text, at), S("%20")))
        return at + 3;
    while (byte_at(text, at) == ' ' || byte_at(text, at) == '\t')
        at++;
    return at;
}

/* What follows "bearer" in prose is a word: short, and in letters of one case but for the first. */
static bool looks_like_token(struct slice token)
{
    size_t word = 1 + run_size(token, 1, BYTE_LOWER | BYTE_DASH | BYTE_DOT | BYTE_SLASH, SIZE_MAX);
    return token.size >= LONGER_THAN_A_WORD || (token.size >= MIN_TOKEN_SIZE && word < token.size);
}

struct slice find_bearer_token(const struct passage *passage, size_t from)
{
    const unsigned alphabet = BYTE_BASE64 | BYTE_BASE64_URL | BYTE_DOT | BYTE_TOKEN_SIGN;
    struct slice text = passage->text;
    while ((from = find_bearer(text, from))) {
        size_t start = skip_blanks(text, from);
        if (start == from)
            continue;
        struct slice token = {text.data + start, run_size(text, start, alphabet, SIZE_MAX)};
        token.size -= slice_ends_with(token, S(".")); /* of the sentence */
        if (token.size &&
            (looks_like_token(token) || passage_announces(passage, from, S("authorization"))))
            return token;
    }
    return S("");
}
