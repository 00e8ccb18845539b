/* Streamed messages. Events are held from the start of a call's block to its stop. */
#include <inttypes.h>

#include "gateway/inspect/anthropic.h"

/* One held call. */
struct assembly {
    struct event *start;
    struct slice_list texts;
    bool is_stopped, is_incomplete;
    struct slice delta; /* what replaces all its deltas, if anything does */
};

static void judge_assembly(struct llm *llm, struct assembly *assembly)
{
    struct draft *draft = &assembly->start->draft;
    yyjson_val *block = llm_member(llm, draft->root, "content_block");
    struct model_call call = block_call(llm, draft, block);
    /* Given arguments at the start and in deltas too, each SDK has its own idea of the sum. */
    bool is_unclear = assembly->texts.count && yyjson_get_len(call.value) && llm_is_enforcing(llm);
    struct slice text = arena_join(llm_scratch(llm), assembly->texts, S(""));
    if (text.size || !assembly->is_stopped || assembly->is_incomplete)
        call = (struct model_call){call.tool, .text = text, .may_be_mended = true};

    struct judgement judgement = call_judge(llm, &call);
    message_note_verdict(&((struct anthropic_stream *)llm->stream)->message, &judgement);
    if (judgement.code) {
        draft_replace(draft, block, S("{\"type\":\"text\",\"text\":\"\"}"));
        assembly->delta =
            block_with_text(llm, "{\"type\":\"text_delta\",\"text\":", judgement.notice);
    } else if (judgement.is_cleaned || is_unclear) {
        text = judgement.is_cleaned      ? judgement.cleaned
               : call.form == FORM_VALUE ? draft_write(draft, call.value, llm_scratch(llm))
                                         : call.text;
        draft_set(draft, block, "input", S("{}"));
        assembly->delta =
            block_with_text(llm, "{\"type\":\"input_json_delta\",\"partial_json\":", text);
    }
}

static void emit(struct llm *llm, const char *type, uint64_t index, struct slice delta)
{
    const struct anthropic_stream *stream = llm->stream;
    stream_emit(llm->inspection, slice_of(stream->has_names ? type : ""),
                arena_format(llm_scratch(llm), "{\"type\":\"%s\",\"index\":%" PRIu64 "%s%.*s}",
                             type, index, delta.size ? ",\"delta\":" : "", SLICE_FORMAT(delta)));
}

static void send_event(struct llm *llm, struct event *event, const struct assembly *assembly)
{
    bool is_restated = assembly && assembly->delta.size;
    if (is_restated && event == assembly->start) {
        uint64_t index = llm_index(llm, event->draft.root, "index");
        stream_send(llm->inspection, event);
        emit(llm, "content_block_delta", index, assembly->delta);
        if (!assembly->is_stopped)
            emit(llm, "content_block_stop", index, S(""));
    } else if (is_restated &&
               text_is(member_text(event->draft.root, "type"), "content_block_delta")) {
        stream_drop(llm->inspection, event);
    } else {
        stream_send(llm->inspection, event);
    }
}

static void assemble(struct llm *llm, struct assembly *assembly, struct event *event)
{
    yyjson_val *root = event->draft.root, *delta = llm_member(llm, root, "delta");
    struct slice type = llm_text(llm, root, "type");
    if (text_is(type, "content_block_start")) {
        assembly->start = event;
    } else if (text_is(type, "content_block_stop")) {
        assembly->is_stopped = true;
        assembly->is_incomplete = yyjson_is_true(yyjson_obj_get(root, "incomplete"));
    } else if (text_is(llm_text(llm, delta, "type"), "input_json_delta") &&
               llm_member(llm, delta, "partial_json")) {
        slice_list_add(&assembly->texts, llm_scratch(llm), llm_text(llm, delta, "partial_json"));
    } else {
        llm_fail(llm, "a tool call has a delta that is not of its arguments");
    }
}

static void settle(struct llm *llm)
{
    struct anthropic_stream *stream = llm->stream;
    struct assembly *assemblies =
        ARENA_NEW(llm_scratch(llm), struct assembly, stream->held_call_count);
    LIST_FOR_EACH (link, &llm->inspection->held) {
        struct event *event = event_of(link);
        if (event->tag)
            assemble(llm, &assemblies[event->tag - 1], event);
    }
    for (size_t i = 0; i < stream->held_call_count && !llm->fault; i++)
        judge_assembly(llm, &assemblies[i]);
    if (llm->fault)
        return;
    LIST_FOR_EACH (link, &llm->inspection->held) {
        struct event *event = event_of(link);
        send_event(llm, event, event->tag ? &assemblies[event->tag - 1] : NULL);
    }
    stream->held_call_count = 0;
}

static struct open_block *find_block(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    uint64_t index = llm_index(llm, event->draft.root, "index");
    for (size_t i = 0; i < stream->open_count; i++) {
        if (stream->open[i].index == index) {
            event->tag = stream->open[i].tag;
            return &stream->open[i];
        }
    }
    return NULL;
}

/* The SDKs put a block at the end whatever its index, but find it by its index. */
static void start_block(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    yyjson_val *block = llm_member(llm, event->draft.root, "content_block");
    tokens_see(&llm->tokens, block);
    if (llm_index(llm, event->draft.root, "index") != stream->message.block_count)
        llm_fail(llm, "the blocks of the stream are not numbered in order");
    if (MAX(stream->open_count, stream->held_call_count) == INSPECT_MAX_CALLS)
        llm_fail(llm, "the stream has too many blocks open at once");
    if (llm->fault)
        return;
    if (block_is_call(llm, block)) {
        event->tag = ++stream->held_call_count;
        stream->open_call_count++;
    }
    stream->open[stream->open_count++] =
        (struct open_block){stream->message.block_count++, event->tag};
}

static void add_to_block(struct llm *llm, struct event *event)
{
    yyjson_val *delta = llm_member(llm, event->draft.root, "delta");
    tokens_see(&llm->tokens, delta);
    if (!find_block(llm, event) && (llm_member(llm, delta, "partial_json") ||
                                    text_is(llm_text(llm, delta, "type"), "input_json_delta")))
        llm_fail(llm, "the stream adds to a tool call that is not open");
}

static void stop_block(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    struct open_block *block = find_block(llm, event);
    yyjson_val *incomplete = llm_member(llm, event->draft.root, "incomplete");
    /* Such a block gives up its index, but only in a client that has asked for that. */
    if (incomplete && !yyjson_is_false(incomplete)) {
        if (!block || !llm->knows_incomplete || !yyjson_is_true(incomplete) ||
            block->index != --stream->message.block_count)
            llm_fail(llm, "the stream takes back a block out of turn");
    }
    if (!block)
        return;
    stream->open_call_count -= block->tag != 0;
    *block = stream->open[--stream->open_count];
}

static void start_message(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    if (stream->has_begun)
        llm_fail(llm, "the stream begins its message twice");
    message_read(llm, &stream->message, &event->draft,
                 llm_member(llm, event->draft.root, "message"));
}

static void end_blocks(struct llm *llm, UNUSED struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    stream->open_count = stream->open_call_count = 0;
    if (llm_is_holding(llm))
        settle(llm);
}

static void update_message(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    end_blocks(llm, event);
    yyjson_val *usage = yyjson_obj_get(event->draft.root, "usage");
    yyjson_val *delta = llm_member(llm, event->draft.root, "delta");
    message_read_usage(llm, &stream->message, usage);
    llm->tokens.is_final |= yyjson_is_obj(usage);
    if (llm_member(llm, delta, "content"))
        llm_fail(llm, "the stream has content outside its blocks");
    message_mend_stop_reason(llm, &stream->message, &event->draft, delta);
}

static const struct {
    const char *type;
    void (*read)(struct llm *llm, struct event *event);
} event_kinds[] = {
    {"content_block_delta", add_to_block},
    {"content_block_start", start_block},
    {"content_block_stop", stop_block},
    {"message_start", start_message},
    {"message_delta", update_message},
    {"message_stop", end_blocks},
    {"error", end_blocks},
};

/* The SDKs skip some events by their name, and take the others by their type. */
static struct slice type_of(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    yyjson_val *root = event->draft.root;
    struct slice type = llm_text(llm, root, "type");
    if (!root)
        return S("message_stop");
    if (type.size == 0 && (text_is(event->name, "ping") || text_is(event->name, "error")))
        return event->name;
    if (!stream->has_begun)
        stream->has_names = event->name.size > 0;
    if (!slice_equals(event->name, stream->has_names ? type : S("")))
        llm_fail(llm, "the name of an event contradicts its type");
    if (llm_member(llm, root, "content"))
        llm_fail(llm, "the stream has content outside its blocks");
    return type;
}

void anthropic_read_event(struct llm *llm, struct event *event)
{
    struct anthropic_stream *stream = llm->stream;
    struct slice type = type_of(llm, event);
    for (size_t i = 0; i < COUNT_OF(event_kinds) && !llm->fault; i++) {
        if (text_is(type, event_kinds[i].type))
            event_kinds[i].read(llm, event);
    }
    stream->has_begun = true;
    if (llm->fault || (!event->tag && !llm_is_holding(llm)))
        return;
    stream_hold(llm->inspection, event);
    if (stream->open_call_count == 0)
        settle(llm);
}
