#include "policy/load/outline.h"

#include <yaml.h>

#include "policy/base/memory.h"
#include "policy/base/utf8.h"

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct slice key;
    struct outline outline;
};

static bool advance_until(struct reader *reader, yaml_event_type_t end)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) && reader->event.type != end &&
           reader->event.type != YAML_NO_EVENT;
}

static bool is_at_key(const struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    return event->type == YAML_SCALAR_EVENT &&
           slice_equals(slice_make(event->data.scalar.value, event->data.scalar.length),
                        reader->key);
}

static struct span span_open(const yaml_event_t *event)
{
    struct span span = {.is_empty = true,
                        .start = event->start_mark.index,
                        .end = event->end_mark.index,
                        .content = event->end_mark.index};
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        span.kind = NODE_LIST;
        span.is_flow = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        span.kind = NODE_MAPPING;
        span.is_flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    }
    return span;
}

/* From a node's first event to its last. Places are in characters, as libyaml counts. */
static struct span read_span(struct reader *reader, bool is_root)
{
    struct span span = span_open(&reader->event);
    if (span.kind == NODE_SCALAR)
        return span;
    yaml_event_type_t end =
        span.kind == NODE_LIST ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT;
    while (advance_until(reader, end)) {
        bool is_wanted = is_root && is_at_key(reader);
        struct span child = read_span(reader, false);
        span.last_start = child.start;
        if (span.kind == NODE_MAPPING && advance_until(reader, end))
            child = read_span(reader, false);
        if (is_wanted) {
            reader->outline.value = child;
            reader->outline.has_value = true;
        }
        span.is_empty = false;
        span.end = span.last_end = child.end;
    }
    /* A block has no mark of its own at the end, only that of whatever follows. */
    if (span.is_flow && reader->event.end_mark.index > reader->event.start_mark.index)
        span.end = reader->event.end_mark.index;
    return span;
}

static void count_in_bytes(struct slice text, size_t *place)
{
    struct slice rest = text;
    uint32_t character;
    for (size_t count = *place; count && utf8_next(&rest, &character);)
        count--;
    *place = text.size - rest.size;
}

static void span_count_in_bytes(struct slice text, struct span *span)
{
    size_t *places[] = {&span->start, &span->end, &span->content, &span->last_start,
                        &span->last_end};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        count_in_bytes(text, places[i]);
}

/* Of several documents, all but one are empty. */
static void read_documents(struct reader *reader)
{
    while (advance_until(reader, YAML_STREAM_END_EVENT)) {
        if (reader->event.type != YAML_DOCUMENT_START_EVENT ||
            !advance_until(reader, YAML_STREAM_END_EVENT))
            continue;
        reader->outline.root = read_span(reader, true);
        advance_until(reader, YAML_DOCUMENT_END_EVENT);
        reader->outline.end = reader->event.start_mark.index;
        if (reader->outline.root.kind != NODE_SCALAR)
            return;
    }
}

struct outline outline_read(struct slice text, struct slice key)
{
    struct reader reader = {.key = key, .outline.end = text.size};
    if (!yaml_parser_initialize(&reader.parser))
        memory_exhausted();
    yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)(text.size ? text.data : ""),
                                 text.size);
    read_documents(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    span_count_in_bytes(text, &reader.outline.root);
    span_count_in_bytes(text, &reader.outline.value);
    count_in_bytes(text, &reader.outline.end);
    return reader.outline;
}
