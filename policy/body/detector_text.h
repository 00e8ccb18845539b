/* What the detectors share: classes of bytes, runs of them, and the look at what surrounds a find.
 * A position outside the text, "before 0" included, reads as NUL. */
#pragma once

#include "policy/body/detector.h"

enum byte_class {
    BYTE_UPPER = 1 << 0,
    BYTE_LOWER = 1 << 1,
    BYTE_DIGIT = 1 << 2,
    BYTE_DASH = 1 << 3,
    BYTE_UNDERSCORE = 1 << 4,
    BYTE_PLUS = 1 << 5,
    BYTE_SLASH = 1 << 6,
    BYTE_DOT = 1 << 7,
    BYTE_SPACE = 1 << 8,
    BYTE_HEX = 1 << 9,
    BYTE_TOKEN_SIGN = 1 << 10, /* ~ = */
    BYTE_APOSTROPHE = 1 << 11,

    BYTE_LETTER = BYTE_UPPER | BYTE_LOWER,
    BYTE_ALPHANUMERIC = BYTE_LETTER | BYTE_DIGIT,
    BYTE_BASE64 = BYTE_ALPHANUMERIC | BYTE_PLUS | BYTE_SLASH,
    BYTE_BASE64_URL = BYTE_ALPHANUMERIC | BYTE_DASH | BYTE_UNDERSCORE,
};

extern const uint16_t byte_classes[256];

static inline char byte_at(struct slice text, size_t at)
{
    return at < text.size ? text.data[at] : '\0';
}

static inline bool byte_is(struct slice text, size_t at, unsigned classes)
{
    return byte_classes[(uint8_t)byte_at(text, at)] & classes;
}

/* The size of the text if there is none. */
static inline size_t byte_find(struct slice text, size_t from, char byte)
{
    const char *found = from < text.size ? memchr(text.data + from, byte, text.size - from) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

/* How many bytes from `at` on are in the classes, counting no further than `limit`. */
static inline size_t run_size(struct slice text, size_t at, unsigned classes, size_t limit)
{
    struct slice rest = slice_take(slice_skip(text, at), limit);
    size_t size = 0;
    while (size < rest.size && byte_classes[(uint8_t)rest.data[size]] & classes)
        size++;
    return size;
}

/* Where the next run of at least `min_size` such bytes begins, or else the size of the text. */
size_t run_find(struct slice text, size_t from, unsigned classes, size_t min_size);

/* How many bytes from `at` on finish an escape that begins just before: \n, \u0022 or %20. Tools
 * often carry text that was encoded once more, and a secret there follows such an escape. */
size_t escape_rest_size(struct slice text, size_t at);

/* Whether no byte of the classes comes just before `at`, but as the end of an escape. */
bool word_begins_at(struct slice text, size_t at, unsigned classes);

/* Whether `word`, in lower case, stands shortly before `at` in any case, or in the key if `at` is
 * near the start. */
bool passage_announces(const struct passage *passage, size_t at, struct slice word);

typedef struct slice finder(const struct passage *passage, size_t from);

finder find_aws_access_key, find_aws_secret_key, find_openai_key, find_anthropic_key,
    find_bearer_token;
finder find_email, find_ssn_us, find_credit_card;
