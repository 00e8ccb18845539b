#include "policy/own_token.h"

#include <sodium.h>

#include "policy/base/text.h"
#include "policy/header_class.h"
#include "policy/index.h"
#include "policy/query.h"

enum {
    /* Keys are longer than this, and most user names shorter. */
    MAX_USER_SIZE = 19,
    MAX_EMAIL_SIZE = 64,
    /* Of a value under a name that is also used for other things. */
    MIN_UNSURE_SIZE = 16,
};

/* Any other first word could be the start of a passphrase. */
static const char *const schemes[] = {"token",    "Bot",    "Key",  "ApiKey", "Api-Key",
                                      "GenieKey", "Splunk", "SSWS", "Basic",  NULL};
static const char *const signing_schemes[] = {"AWS4-HMAC-SHA256", "AWS",       "Digest",
                                              "Negotiate",        "NTLM",      "Hawk",
                                              "SharedKey",        "Signature", NULL};

/* What stands for the password where the user name is the key. */
static const char *const fillers[] = {"",     "x", "x-oauth-basic", "api_token", "unused",
                                      "none", NULL};

static const char *const key_endings[] = {"api-key",  "apikey", "-token",     "-secret",
                                          "auth-key", "-auth",  "access-key", NULL};
static const char *const other_tokens[] = {"csrf", "xsrf", "page",    "continuation", "next",
                                           "sync", "lock", "session", "client-token", NULL};

static const char *const query_keys[] = {"api_key",    "apikey",        "api-key",  "access_token",
                                         "auth_token", "private_token", "password", NULL};
static const char *const unsure_query_keys[] = {"key", "token", NULL};

static bool is_among(const char *const *words, struct slice text,
                     bool (*matches)(struct slice, struct slice))
{
    while (*words && !matches(text, slice_of(*words)))
        words++;
    return *words != NULL;
}

static bool is_user_name(struct slice user, struct slice password)
{
    for (size_t i = 0; i < user.size; i++) {
        if (user.data[i] <= ' ' || user.data[i] > '~')
            return false;
    }
    return user.size <= (slice_has_byte(user, '@') ? MAX_EMAIL_SIZE : MAX_USER_SIZE) &&
           !is_among(fillers, password, slice_equals_caseless);
}

static bool is_placeholder(const struct policy *policy, struct slice text)
{
    return slice_starts_with(text, S(PLACEHOLDER_PREFIX)) || policy_find_placeholder(policy, text);
}

/* Where the user name may be the secret, the encoded pair stays the token. */
static struct own_token read_basic(const struct policy *policy, struct own_token encoded,
                                   struct arena *arena)
{
    struct slice password;
    if (!text_base64_decode(arena, encoded.value, &password))
        return encoded;
    struct slice user = slice_cut(&password, ':');
    if (is_placeholder(policy, user) || is_placeholder(policy, password))
        return (struct own_token){0};
    return is_user_name(user, password) ? (struct own_token){password, {INJECT_BASIC, user}}
                                        : encoded;
}

static struct own_token read_header(const struct policy *policy, const struct header *header,
                                    struct arena *arena)
{
    struct slice whole = slice_trim(header->value), rest = whole, scheme = slice_cut(&rest, ' ');
    struct own_token token = {whole, {INJECT_HEADER, arena_lower(arena, header->name)}};
    bool is_authorization = slice_equals(token.injection.name, S("authorization"));
    bool is_bearer = slice_equals_caseless(scheme, S("Bearer"));
    if (is_among(signing_schemes, scheme, slice_equals_caseless))
        return (struct own_token){slice_cut(&whole, '/'), token.injection, .is_signature = true};
    if (is_bearer || is_among(schemes, scheme, slice_equals_caseless)) {
        token.value = slice_trim(rest);
        token.injection.prefix = ARENA_CONCAT(arena, scheme, S(" "));
    }
    if (is_authorization && is_bearer)
        token.injection = (struct injection){INJECT_BEARER};
    return is_authorization && slice_equals_caseless(scheme, S("Basic"))
               ? read_basic(policy, token, arena)
               : token;
}

/* How sure it is that the header has a key, from 0 up. */
static unsigned rank_header(const struct policy *policy, struct slice name, struct arena *arena)
{
    enum header_class class = header_classify(name);
    if (class == HEADER_KEY || policy_find_key_header(policy, name, arena))
        return slice_equals_caseless(name, S("authorization")) ? 3 : 2;
    struct slice key = header_name_key(name, arena);
    return class == HEADER_OTHER && is_among(key_endings, key, slice_ends_with) &&
           !is_among(other_tokens, key, slice_contains);
}

static struct own_token find_in_query(const struct policy *policy, struct slice text,
                                      struct arena *arena)
{
    struct query query = query_parse(text, arena);
    for (size_t i = 0; i < query.count; i++) {
        struct slice name = query.items[i].name, value = query.items[i].value;
        bool is_key = is_among(query_keys, name, slice_equals_caseless) ||
                      (is_among(unsure_query_keys, name, slice_equals_caseless) &&
                       value.size >= MIN_UNSURE_SIZE);
        if (is_key && value.size && !is_placeholder(policy, value))
            return (struct own_token){value, {INJECT_QUERY, name}};
    }
    return (struct own_token){0};
}

struct own_token own_token_find(const struct policy *policy, struct header_list headers,
                                struct slice query, struct arena *arena)
{
    struct own_token best = {0};
    unsigned best_rank = 0;
    for (size_t i = 0; i < headers.count; i++) {
        unsigned rank = rank_header(policy, headers.items[i].name, arena);
        if (rank <= best_rank)
            continue;
        struct own_token token = read_header(policy, &headers.items[i], arena);
        if (token.value.size && !is_placeholder(policy, token.value)) {
            best = token;
            best_rank = rank;
        }
    }
    return best_rank ? best : find_in_query(policy, query, arena);
}

struct slice own_token_fingerprint(const struct own_token *token,
                                   const uint8_t key[FINGERPRINT_KEY_SIZE], struct arena *arena)
{
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)token->value.data, token->value.size,
                       key, FINGERPRINT_KEY_SIZE);
    return text_hex(arena, slice_make(hash, FINGERPRINT_DIGITS / 2));
}

static const char *const kind_names[] = {[INJECT_BEARER] = "bearer",
                                         [INJECT_BASIC] = "basic",
                                         [INJECT_HEADER] = "header",
                                         [INJECT_QUERY] = "query"};

struct slice own_token_form(const struct own_token *token, struct arena *arena)
{
    const struct injection *injection = &token->injection;
    if (token->is_signature)
        return S("signature");
    return slice_trim(ARENA_CONCAT(arena, slice_of(kind_names[injection->kind]), S(" "),
                                   injection->name, S(" "), injection->prefix));
}

bool own_token_parse_form(struct slice form, struct arena *arena, struct own_token *token)
{
    struct slice kind = slice_cut(&form, ' ');
    *token = (struct own_token){.is_signature = slice_equals(kind, S("signature"))};
    token->injection.name = slice_cut(&form, ' ');
    token->injection.prefix = form.size ? ARENA_CONCAT(arena, form, S(" ")) : S("");
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        if (slice_equals(kind, slice_of(kind_names[i]))) {
            token->injection.kind = (enum injection_kind)i;
            return true;
        }
    }
    return token->is_signature;
}
