/* Streamed responses: which events belong to a call, and when it is whole. */
#include "gateway/inspect/responses.h"

static size_t find_tag(const struct responses_stream *stream, uint64_t index)
{
    for (size_t i = 0; i < stream->held_count; i++) {
        if (stream->held[i].is_open && stream->held[i].index == index)
            return i + 1;
    }
    return 0;
}

static size_t open_call(struct llm *llm, uint64_t index)
{
    struct responses_stream *stream = llm->stream;
    if (stream->held_count == INSPECT_MAX_CALLS) {
        llm_fail(llm, "the stream has too many tool calls at once");
        return 0;
    }
    stream->open_count++;
    stream->held[stream->held_count] = (struct held_item){index, true};
    return ++stream->held_count;
}

/* The SDK puts an item at the end whatever its index, but finds it by its index. */
static void follow_added(struct llm *llm, struct event *event, uint64_t index, bool is_call)
{
    struct responses_stream *stream = llm->stream;
    if (!stream->knows_count && index != NO_INDEX)
        stream->item_count = index;
    stream->knows_count = true;
    if (event->tag || (is_call && index != stream->item_count))
        llm_fail(llm, "the items of the stream are not numbered in order");
    stream->item_count++;
    if (is_call)
        event->tag = open_call(llm, index);
}

static void follow_done(struct llm *llm, struct event *event, uint64_t index, bool is_call)
{
    struct responses_stream *stream = llm->stream;
    if (event->tag && !is_call)
        llm_fail(llm, "a tool call ends as another kind of item");
    if (is_call && !event->tag)
        event->tag = open_call(llm, index);
    if (event->tag) {
        stream->held[event->tag - 1].is_open = false;
        stream->open_count--;
    }
}

static void follow_item(struct llm *llm, struct event *event, struct slice type)
{
    struct responses_stream *stream = llm->stream;
    yyjson_val *item = event_item(llm, event);
    uint64_t index = llm_index(llm, event->draft.root, "output_index");
    event->tag = find_tag(stream, index);
    tokens_see(&llm->tokens, yyjson_obj_get(event->draft.root, "delta"));
    if (item)
        (event_adds_item(llm, event) ? follow_added : follow_done)(llm, event, index,
                                                                   item_is_call(llm, item));
    else if (!event->tag && call_type_told_by(type) && stream->knows_count)
        llm_fail(llm, "the stream adds to a tool call that is not open");
    else if (!event->tag && call_type_told_by(type))
        event->tag = open_call(llm, index); /* it was resumed in the middle of this one */
}

/* The SDK replaces all that it has by such an event, so no call can go on after it. */
static void follow_response(struct llm *llm, struct event *event, yyjson_val *response)
{
    struct responses_stream *stream = llm->stream;
    if (llm_is_holding(llm))
        responses_settle(llm);
    if (event_item(llm, event))
        llm_fail(llm, "an event has both an item and a whole response");
    if (!response)
        return;
    response_read(llm, &event->draft, response);
    stream->item_count = yyjson_arr_size(yyjson_obj_get(response, "output"));
    stream->knows_count = true;
}

void responses_read_event(struct llm *llm, struct event *event)
{
    struct responses_stream *stream = llm->stream;
    yyjson_val *root = event->draft.root, *response = llm_member(llm, root, "response");
    struct slice type = llm_text(llm, root, "type");
    bool is_error = text_is(type, "error") || (type.size == 0 && llm_member(llm, root, "error"));
    if (type.size && event->name.size && !text_is(event->name, "message") &&
        !slice_equals(event->name, type))
        llm_fail(llm, "the name of an event contradicts its type");
    if (!slice_starts_with(type, S("response.")) && llm_member(llm, root, "output"))
        llm_fail(llm, "the stream has output outside its items");

    if (!root || response || is_error) {
        follow_response(llm, event, response);
        return;
    }
    follow_item(llm, event, type);
    if (llm->fault || (!event->tag && !llm_is_holding(llm)))
        return;
    stream_hold(llm->inspection, event);
    if (stream->open_count == 0)
        responses_settle(llm);
}
