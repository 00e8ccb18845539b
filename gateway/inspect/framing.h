/* How the bytes of a reply divide into documents. Each framer takes input in pieces of any size, in
 * linear time. Its zero value is ready; a `const char *` result says why the reply must be cut. */
#pragma once

#include "policy/base/buffer.h"

enum framing {
    FRAMING_UNDECIDED,
    FRAMING_WHOLE, /* one JSON document, or a page */
    FRAMING_EVENTS,
    FRAMING_ARRAY,
};

/* It lasts until the framer's next call. */
struct frame {
    enum {
        FRAME_NONE,   /* all input is taken, and more is needed */
        FRAME_FILLER, /* bytes that carry no data */
        FRAME_DATA,
        FRAME_LAST, /* filler that ends the stream */
    } kind;
    struct slice raw; /* as it came */
    struct slice data, name, id;
    bool is_unfinished; /* the stream ended before the event's blank line */
};

/* Server-sent events, as the WHATWG's HTML standard has them, less what readers disagree on. */
struct sse {
    struct buffer raw, data, name, id;
    struct slice ending; /* of the last line; empty before the first */
    size_t line_start;
    size_t data_lines;
    bool has_fields, has_name;
    bool is_after_cr; /* which may be half of an ending */
    bool is_given;    /* the buffers hold the last frame */
};

const char *sse_next(struct sse *sse, struct slice *input, bool is_at_end, struct frame *frame);
void sse_release(struct sse *sse);

/* Appends an event that has `json` for data, and the other lines of `original`, if there is one. */
void sse_write(const struct sse *sse, struct slice original, struct slice json,
               struct buffer *output);

/* A JSON array of objects. An element's `raw` begins with the space and comma before it. */
struct array_stream {
    struct buffer raw;
    enum {
        ARRAY_BEFORE,
        ARRAY_OPENED,
        ARRAY_AFTER_COMMA,
        ARRAY_IN_ELEMENT,
        ARRAY_AFTER_ELEMENT,
        ARRAY_CLOSED,
    } place;
    size_t element_start, depth;
    bool is_in_string, is_escaped, is_given;
};

const char *array_stream_next(struct array_stream *array, struct slice *input, bool is_at_end,
                              struct frame *frame);

static inline bool json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Empties a framer's buffer, and gives back the memory of an unusually large frame. */
static inline void framing_reset(struct buffer *buffer)
{
    if (buffer->capacity > 64 * KIB)
        buffer_release(buffer);
    buffer_clear(buffer);
}

/* What a body is, by its first bytes after any byte order mark and white space. */
enum framing framing_of(struct slice start, bool is_all, bool expects_events, bool streams_arrays);

/* Whether no client could find a JSON object in this body, which is not JSON itself. */
bool framing_is_mere_page(struct slice body, bool is_error);

/* Whether a client that obeys this Content-Type's charset finds the JSON that UTF-8 does. */
bool framing_reads_as_utf8(struct slice content_type);
