/* The head of a request or a reply, in no version of HTTP. It borrows all its text.
 *
 * Framing belongs to the codecs. They report it in `has_body` and `length`, and write it from
 * those, so the headers of a message to be sent hold no framing and no Host. */
#pragma once

#include "policy/base/header.h"

/* A field of three bytes takes thirty times that in memory, so the size of a head is not enough. */
#define MESSAGE_MAX_FIELDS 1000

struct message {
    struct slice method; /* empty in a reply */
    struct slice target;
    struct slice target_suffix; /* sent behind the target; it holds a secret */
    struct slice authority;     /* to send; one that was received is the Host header */

    unsigned status;
    struct slice reason; /* empty for the standard one */

    struct header_list headers;
    bool has_body;
    bool switches_protocol; /* a reply to CONNECT, which must state no framing */
    uint64_t length;        /* as stated, which a reply to HEAD does without having a body */
};

static inline bool message_is_interim(const struct message *message)
{
    return message->status >= 100 && message->status < 200;
}

/* Whether a reply with this status to this method has a body, if only an empty one. */
bool message_reply_has_body(bool answers_head, unsigned status);

/* Removes the fields that speak of one connection or of framing, and those that Connection names.
 */
void message_remove_hop_fields(struct header_list *headers);

/* Whether the body is a series of gRPC's length-prefixed messages. */
bool message_is_grpc(struct header_list headers);

/* Whether the request may hold a secret. */
bool message_has_secret(const struct message *message);
