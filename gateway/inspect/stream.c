#include <stdlib.h>

#include "gateway/inspect/reader.h"
#include "policy/base/memory.h"

static struct slice keep(char **end, struct slice bytes)
{
    struct slice kept = slice_make(*end, bytes.size);
    if (bytes.size)
        *end = mempcpy(*end, bytes.data, bytes.size);
    return kept;
}

struct parcel *stream_parcel_create(const struct frame *frame)
{
    bool is_all_data = frame->data.data == frame->raw.data;
    size_t size = sizeof(struct parcel) + frame->raw.size + frame->name.size +
                  (is_all_data ? 0 : frame->data.size);
    struct parcel *parcel = memory_resize(NULL, size);
    *parcel = (struct parcel){.memory = size, .is_unfinished = frame->is_unfinished};
    char *end = parcel->bytes;
    parcel->raw = keep(&end, frame->raw);
    parcel->event.name = keep(&end, frame->name);
    parcel->event.draft.text = is_all_data ? parcel->raw : keep(&end, frame->data);
    return parcel;
}

bool parcel_parse(struct parcel *parcel, struct error *error)
{
    struct draft *draft = &parcel->event.draft;
    parcel->document = document_parse(draft->text, error);
    draft->root = yyjson_doc_get_root(parcel->document);
    parcel->memory +=
        draft->text.size + yyjson_doc_get_val_count(parcel->document) * sizeof(yyjson_val);
    return parcel->document;
}

void parcel_destroy(struct parcel *parcel)
{
    if (!parcel)
        return;
    draft_release(&parcel->event.draft);
    document_release(&parcel->document);
    buffer_release(&parcel->filler);
    free(parcel);
}

/* Some clients do not know the byte order mark, and miss the line that follows it. So it is kept
 * only before bytes that pass at once and unchanged. */
static struct buffer *start_writing(struct reader *reader, bool is_as_it_came)
{
    buffer_append(reader->output, is_as_it_came ? reader->mark : S(""));
    reader->mark = S("");
    for (int i = 0; reader->is_in_event && i < 2; i++)
        buffer_append(reader->output, reader->sse.ending.size ? reader->sse.ending : S("\n"));
    reader->is_in_event = false;
    return reader->output;
}

static void write_raw(struct reader *reader, struct slice raw, bool is_unfinished)
{
    if (raw.size == 0 && reader->mark.size == 0)
        return;
    buffer_append(start_writing(reader, true), raw);
    reader->is_in_event = is_unfinished;
}

/* `lead` is what came before the element, which keeps its comma only if it still needs one. */
static void write_element(struct reader *reader, struct slice lead, struct slice json)
{
    if (slice_has_byte(lead, ',') != reader->has_sent_element)
        lead = reader->has_sent_element ? S(",\n") : S("");
    reader->has_sent_element = true;
    buffer_append(reader->output, lead);
    buffer_append(reader->output, json);
}

void stream_emit(struct inspection *inspection, struct slice name, struct slice json)
{
    struct reader *reader = inspection->reader;
    if (reader->framing == FRAMING_ARRAY) {
        write_element(reader, S(""), json);
        return;
    }
    struct slice line = name.size ? ARENA_CONCAT(&reader->scratch, S("event: "), name) : name;
    sse_write(&reader->sse, line, json, start_writing(reader, false));
}

/* One array of the answers and of what `document` holds, which is JSON or empty. */
void stream_send_answers(struct inspection *inspection, struct slice document)
{
    struct reader *reader = inspection->reader;
    if (slice_starts_with(document, S("[")))
        document = slice_make(document.data + 1, document.size - 2);
    struct slice answers = arena_join(&reader->scratch, inspection->answers, S(","));
    buffer_append(start_writing(reader, false),
                  ARENA_CONCAT(&reader->scratch, S("["), document, document.size ? S(",") : S(""),
                               answers, S("]")));
    inspection->answers = (struct slice_list){0};
}

static void write_parcel(struct inspection *inspection, struct parcel *parcel)
{
    struct reader *reader = inspection->reader;
    struct draft *draft = &parcel->event.draft;
    bool is_changed = draft_is_changed(draft) || inspection->answers.count;
    struct slice json = is_changed ? draft_write(draft, draft->root, &draft->arena) : draft->text;

    if (reader->framing == FRAMING_ARRAY)
        write_element(reader, slice_take(parcel->raw, parcel->raw.size - draft->text.size), json);
    else if (!is_changed)
        write_raw(reader, parcel->raw, parcel->is_unfinished);
    else if (reader->framing == FRAMING_EVENTS)
        sse_write(&reader->sse, parcel->raw, json, start_writing(reader, false));
    else if (inspection->answers.count)
        stream_send_answers(inspection, json);
    else
        buffer_append(start_writing(reader, false), json);
}

void stream_hold(struct inspection *inspection, struct event *event)
{
    struct reader *reader = inspection->reader;
    if (!list_is_linked(&event->link))
        reader->held_memory += parcel_of(event)->memory;
    list_append(&inspection->held, &event->link);
    reader->mark = S("");
}

void stream_drop(struct inspection *inspection, struct event *event)
{
    struct reader *reader = inspection->reader;
    struct parcel *parcel = parcel_of(event);
    if (list_is_linked(&event->link))
        reader->held_memory -= parcel->memory;
    list_remove(&event->link);
    reader->mark = S("");
    write_raw(reader, buffer_view(&parcel->filler), parcel->has_unfinished_filler);
    parcel->is_settled = true;
    if (parcel != reader->present)
        parcel_destroy(parcel);
}

void stream_send(struct inspection *inspection, struct event *event)
{
    write_parcel(inspection, parcel_of(event));
    stream_drop(inspection, event);
}

void stream_send_held(struct inspection *inspection)
{
    LIST_FOR_EACH (link, &inspection->held)
        stream_send(inspection, event_of(link));
}

void stream_pass_filler(struct inspection *inspection, const struct frame *frame)
{
    if (list_is_empty(&inspection->held)) {
        write_raw(inspection->reader, frame->raw, frame->is_unfinished);
        return;
    }
    struct parcel *last = parcel_of(event_of(inspection->held.previous));
    buffer_append(&last->filler, frame->raw);
    last->has_unfinished_filler = frame->is_unfinished;
    last->memory += frame->raw.size;
    inspection->reader->held_memory += frame->raw.size;
}

void stream_await(struct inspection *inspection, yyjson_val *value, struct slice json)
{
    struct reader *reader = inspection->reader;
    struct arena *arena = &reader->present->event.draft.arena;
    reader->substitutes = arena_grow(arena, reader->substitutes, reader->substitute_count,
                                     sizeof *reader->substitutes);
    reader->substitutes[reader->substitute_count++] =
        (struct substitute){value, arena_copy(arena, json)};
}
