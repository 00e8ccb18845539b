/* The symmetric signatures of the Standard Webhooks specification. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/base/error.h"
#include "policy/base/header.h"

/* A secret is `whsec_` and the key in base64, or else the key itself. */
MUST_USE bool signature_read_key(struct slice secret, struct arena *arena, struct slice *key,
                                 struct error *error);

/* Adds webhook-id, webhook-timestamp and webhook-signature. The id holds no full stop. */
void signature_add(struct header_list *headers, struct arena *arena, struct slice key,
                   struct slice id, int64_t now_ms, struct slice body);

void base64_append(struct buffer *output, struct slice bytes); /* with padding */
