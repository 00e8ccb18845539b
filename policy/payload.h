/* A query or a body, in all the ways that an origin may read it. For this folder alone.
 *
 * As text, a clause holds if it does with or without the escapes. Taken apart, a body is JSON if it
 * parses as that, and a form unless it is declared as JSON or multipart, for many servers pay no
 * heed to Content-Type. */
#pragma once

#include "policy/body/body.h"
#include "policy/body/form.h"

enum payload_type {
    PAYLOAD_QUERY,
    PAYLOAD_FORM,
    PAYLOAD_JSON,
    PAYLOAD_MULTIPART,
    PAYLOAD_OTHER,
};

/* The zero value is not open. It borrows what it is opened on, and its refusals live in `arena`. */
struct payload {
    struct arena *arena;
    enum payload_type type;    /* as declared */
    struct refusal refusal;    /* if nothing can be read */
    struct refusal misshapen;  /* if it cannot be taken apart */
    struct slice text;         /* decompressed */
    struct slice_list decoded; /* the text with its escapes undone, each way that changes it */
    yyjson_doc *document;      /* of JSON or multipart */

    struct buffer plain;
    struct form parts;
    struct arena scratch;
};

void payload_open_query(struct payload *payload, struct slice query, struct arena *arena);
void payload_open_body(struct payload *payload, struct header_list headers, struct slice body,
                       size_t max_bytes, struct arena *arena);
void payload_release(struct payload *payload);

/* For a clause whose first `step` steps lead here. With FIT_UNREADABLE, `*refusal` says why. */
MUST_USE enum fit payload_weigh(struct payload *payload, const struct clause *clause, size_t step,
                                struct refusal *refusal);

MUST_USE enum fit text_weigh(struct slice text, const struct clause *clause, size_t step);

/* The text with the escapes of JSON undone, wherever they stand. */
struct slice text_unescape_json(struct slice text, struct arena *arena);
