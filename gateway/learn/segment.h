/* What one segment of a path seems to be, by its spelling alone. */
#pragma once

#include "policy/base/slice.h"

enum segment_kind {
    SEGMENT_FIXED, /* no template may stand for it */
    SEGMENT_WORD,  /* which may name an operation */
    SEGMENT_DATUM, /* a date, a version, a file's name */
    SEGMENT_ID,
};

/* A template keeps both ends, as in `cus_{id}`, `{id}.json` and `{id}:cancel`. */
struct segment {
    enum segment_kind kind;
    struct slice prefix, suffix;
};

struct segment segment_read(struct slice text);

/* What a segment says of those that follow it. */
bool segment_precedes_tenant(struct slice text);
bool segment_precedes_operation(struct slice text);
bool segment_is_preamble(struct slice text); /* "api", "v2" */
