#include "gateway/notify/signature.h"

#include <sodium.h>

#include "policy/base/text.h"

#define KEY_PREFIX S("whsec_")

enum {
    MIN_KEY_SIZE = 24
};

bool signature_read_key(struct slice secret, struct arena *arena, struct slice *key,
                        struct error *error)
{
    *key = secret;
    if (slice_starts_with(secret, KEY_PREFIX) &&
        !text_base64_decode(arena, slice_skip(secret, KEY_PREFIX.size), key))
        return error_set(error, "what follows `whsec_` must be base64");
    return key->size >= MIN_KEY_SIZE ||
           error_set(error,
                     "a signing key needs at least %d bytes; make one with "
                     "`echo whsec_$(openssl rand -base64 32)`",
                     MIN_KEY_SIZE);
}

void base64_append(struct buffer *output, struct slice bytes)
{
    size_t room = sodium_base64_encoded_len(bytes.size, sodium_base64_VARIANT_ORIGINAL);
    sodium_bin2base64(buffer_reserve(output, room), room, (const unsigned char *)bytes.data,
                      bytes.size, sodium_base64_VARIANT_ORIGINAL);
    buffer_commit(output, room - 1);
}

static struct slice sign(struct slice key, struct slice content, struct arena *arena)
{
    crypto_auth_hmacsha256_state state;
    unsigned char tag[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)key.data, key.size);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)content.data, content.size);
    crypto_auth_hmacsha256_final(&state, tag);
    sodium_memzero(&state, sizeof state);

    SCOPED(buffer_release) struct buffer text = {0};
    base64_append(&text, slice_make(tag, sizeof tag));
    return ARENA_CONCAT(arena, S("v1,"), buffer_view(&text));
}

void signature_add(struct header_list *headers, struct arena *arena, struct slice key,
                   struct slice id, int64_t now_ms, struct slice body)
{
    struct slice timestamp = text_decimal(arena, (uint64_t)now_ms / 1000);
    struct slice content = ARENA_CONCAT(arena, id, S("."), timestamp, S("."), body);
    header_list_add(headers, arena, S("webhook-id"), id);
    header_list_add(headers, arena, S("webhook-timestamp"), timestamp);
    header_list_add(headers, arena, S("webhook-signature"), sign(key, content, arena));
}
