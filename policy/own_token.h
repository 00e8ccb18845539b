/* A token that an agent brought itself, in place of a placeholder. For report mode. */
#pragma once

#include "policy/policy.h"

enum {
    FINGERPRINT_KEY_SIZE = 32,
    FINGERPRINT_DIGITS = 12,
};

/* The zero value is no token. It points into the request and the arena. */
struct own_token {
    struct slice value;         /* never to be logged */
    struct injection injection; /* that would send it in the same way; it holds nothing secret */
    bool is_signature;          /* the request is signed, and no injection can do that */
};

/* Of several, that in Authorization, then in a known key header, then in another that is named like
 * one, then in the query. */
struct own_token own_token_find(const struct policy *policy, struct header_list headers,
                                struct slice query, struct arena *arena);

/* In hex. Without the key, not even a weak password can be guessed from it. */
struct slice own_token_fingerprint(const struct own_token *token,
                                   const uint8_t key[FINGERPRINT_KEY_SIZE], struct arena *arena);

/* For the log: `bearer`, `basic USER`, `header NAME`, `header NAME SCHEME`, `query NAME` or
 * `signature`. */
struct slice own_token_form(const struct own_token *token, struct arena *arena);
MUST_USE bool own_token_parse_form(struct slice form, struct arena *arena, struct own_token *token);
