/* The core's state for one reply. reader.c takes it apart, and stream.c puts it together again. */
#pragma once

#include "gateway/inspect/dialect.h"
#include "gateway/inspect/framing.h"

/* An event or a whole document, with the bytes that it came in. */
struct parcel {
    struct event event;
    yyjson_doc *document;
    struct slice raw;
    struct buffer filler; /* what came behind it while it was held */
    size_t memory;
    bool is_unfinished, has_unfinished_filler;
    bool is_settled; /* sent or dropped */
    char bytes[];
};

struct substitute {
    yyjson_val *value;
    struct slice json;
};

struct reader {
    bool is_whole;       /* nothing is read before the end */
    bool is_discarded;   /* the answers take the body's place */
    bool expects_events; /* by Content-Type, as is the next */
    bool expects_json;
    enum framing framing;
    struct buffer early; /* taken from the input, and not yet given to a framer */
    size_t space_size;   /* of the white space that `early` is known to begin with */
    struct sse sse;
    struct array_stream array;
    struct arena scratch;
    const char *cut;
    bool has_ended;

    struct parcel *present; /* with the dialect, or waiting for a person */
    struct substitute *substitutes;
    size_t substitute_count;
    size_t held_memory;

    struct buffer *output; /* during a read */
    struct slice mark;     /* a byte order mark that is yet to be written */
    bool has_sent_element, is_in_event;
};

void reader_destroy(struct inspection *inspection);
size_t reader_memory(const struct reader *reader);

struct parcel *stream_parcel_create(const struct frame *frame);
void parcel_destroy(struct parcel *parcel); /* accepts NULL */
MUST_USE bool parcel_parse(struct parcel *parcel, struct error *error);

/* Filler keeps its place behind the events that are held. */
void stream_pass_filler(struct inspection *inspection, const struct frame *frame);
void stream_send_answers(struct inspection *inspection, struct slice document);

static inline struct parcel *parcel_of(struct event *event)
{
    return CONTAINER_OF(event, struct parcel, event);
}
