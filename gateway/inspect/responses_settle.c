/* In a streamed response a call is told up to five times: when it is added, in deltas, when its
 * arguments are done, when it is done, and in the whole response. Its events are held until it is
 * done. That telling is judged, and where the earlier ones differ they are written anew from it. */
#include <inttypes.h>

#include "gateway/inspect/responses.h"

enum {
    MAX_COMPARED_MEMBERS = 64, /* each is looked up in the other object */
};

/* One held call. */
struct assembly {
    struct event *added, *done;  /* either may be missing */
    struct slice type, id, name; /* as it is done */
    struct slice_list deltas, wholes;
    uint64_t command_index; /* of a shell call's latest delta */
    bool is_unclear, is_restated;
    struct judgement judgement;
};

/* What stands between the commands of a shell call, when they are compared as one text. */
static const struct slice command_gap = SLICE_INIT("\0");

yyjson_val *event_item(struct llm *llm, struct event *event)
{
    return event ? llm_member(llm, event->draft.root, "item") : NULL;
}

/* Whether `early` says nothing but what `whole` does. */
static bool is_beginning_of(yyjson_val *early, yyjson_val *whole)
{
    if (!yyjson_is_ctn(early))
        return yyjson_is_null(early) || yyjson_equals_str(early, "") || yyjson_equals(early, whole);
    if (yyjson_get_len(early) > MAX_COMPARED_MEMBERS)
        return false;
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_arr_iter others = yyjson_arr_iter_with(whole);
    yyjson_arr_foreach (early, index, count, value) {
        if (!is_beginning_of(value, yyjson_arr_iter_next(&others)))
            return false;
    }
    yyjson_obj_foreach (early, index, count, key, value) {
        yyjson_val *other = yyjson_obj_getn(whole, yyjson_get_str(key), yyjson_get_len(key));
        if (!yyjson_equals_str(key, "status") && !is_beginning_of(value, other))
            return false;
    }
    return true;
}

/* The part of the arguments that comes in deltas. */
static struct slice streamed_text(struct llm *llm, struct event *event)
{
    struct model_call call = item_call(llm, &event->draft, event_item(llm, event));
    if (call.form != FORM_VALUE)
        return call.text;
    struct slice_list commands = {0};
    for (struct each each = each_of(yyjson_obj_get(call.value, "commands")); each_next(&each);)
        slice_list_add(&commands, llm_scratch(llm), document_string(each.value));
    return commands.count ? arena_join(llm_scratch(llm), commands, command_gap)
                          : member_text(call.value, "diff");
}

static bool tellings_agree(struct llm *llm, const struct assembly *assembly)
{
    struct arena *scratch = llm_scratch(llm);
    struct slice text = streamed_text(llm, assembly->done);
    struct slice deltas = arena_join(scratch, assembly->deltas, S(""));
    struct slice wholes = arena_join(scratch, assembly->wholes, command_gap);
    if (assembly->is_unclear || (assembly->wholes.count && !slice_equals(wholes, text)))
        return false;
    /* A stream that is resumed may lack the first deltas. */
    if (!assembly->added)
        return slice_ends_with(text, deltas);
    if (deltas.size && (!slice_equals(deltas, text) || streamed_text(llm, assembly->added).size))
        return false;
    return is_beginning_of(event_item(llm, assembly->added), event_item(llm, assembly->done));
}

static bool agrees(struct slice told, struct slice known)
{
    return told.size == 0 || slice_equals(told, known);
}

const char *call_type_told_by(struct slice type)
{
    static const struct {
        const char *start, *call_type;
    } tellers[] = {
        {"response.function_call_arguments.", "function_call"},
        {"response.custom_tool_call_input.", "custom_tool_call"},
        {"response.shell_call_command.", "shell_call"},
        {"response.apply_patch_call_operation_diff.", "apply_patch_call"},
    };
    for (size_t i = 0; i < COUNT_OF(tellers); i++) {
        struct slice start = slice_of(tellers[i].start);
        if (slice_starts_with(type, start) && !slice_has_byte(slice_skip(type, start.size), '.'))
            return tellers[i].call_type;
    }
    return NULL;
}

static void add_item(struct llm *llm, struct assembly *assembly, struct event *event)
{
    if (event_adds_item(llm, event)) {
        assembly->added = event;
        return;
    }
    yyjson_val *item = event_item(llm, event);
    assembly->done = event;
    assembly->type = llm_text(llm, item, "type");
    assembly->id = llm_text(llm, item, "id");
    assembly->name = llm_text(llm, item, "name");
}

static void add_telling(struct llm *llm, struct assembly *assembly, yyjson_val *root)
{
    static const char *const whole_keys[] = {"arguments", "input", "diff", "command"};
    struct arena *scratch = llm_scratch(llm);
    struct slice type = llm_text(llm, root, "type");
    if (!agrees(llm_text(llm, root, "item_id"), assembly->id) ||
        !agrees(llm_text(llm, root, "name"), assembly->name))
        assembly->is_unclear = true;

    uint64_t command_index = llm_index(llm, root, "command_index");
    if (command_index != NO_INDEX && command_index != assembly->command_index) {
        assembly->is_unclear |= command_index != ++assembly->command_index;
        slice_list_add(&assembly->deltas, scratch, command_gap);
    }
    bool is_done = slice_ends_with(type, S(".done"));
    for (size_t i = 0; i < COUNT_OF(whole_keys); i++) {
        if (llm_member(llm, root, whole_keys[i]))
            slice_list_add(is_done ? &assembly->wholes : &assembly->deltas, scratch,
                           llm_text(llm, root, whole_keys[i]));
    }
    slice_list_add(&assembly->deltas, scratch, llm_text(llm, root, "delta"));
    /* The SDK takes a delta only from an event of the call's own kind. */
    bool is_delta = slice_ends_with(type, S(".delta"));
    if (is_delta != (llm_member(llm, root, "delta") != NULL) ||
        !text_is(assembly->type, call_type_told_by(type)))
        assembly->is_unclear = true;
}

static void judge_assembly(struct llm *llm, struct assembly *assembly)
{
    if (assembly->done) {
        assembly->is_restated = llm_is_enforcing(llm) && !tellings_agree(llm, assembly);
        assembly->judgement =
            item_judge(llm, &assembly->done->draft, event_item(llm, assembly->done));
    } else if (assembly->added) {
        struct model_call call =
            item_call(llm, &assembly->added->draft, event_item(llm, assembly->added));
        assembly->judgement = call_judge_broken(llm, &call);
    } else {
        assembly->is_restated = llm_is_enforcing(llm);
    }
    assembly->is_restated |= judgement_changes(&assembly->judgement);
}

/* Writes events in the name of a held one. They share its number, so that a client which resumes
 * the stream by number asks the vendor for the right place. */
struct emitter {
    struct llm *llm;
    struct slice place; /* the members that all have */
    bool has_names;
};

static struct emitter emitter_for(struct llm *llm, struct event *event)
{
    yyjson_val *root = event->draft.root;
    struct slice place =
        arena_format(llm_scratch(llm), "\"output_index\":%" PRIu64 ",\"sequence_number\":%" PRIu64,
                     tokens_member(root, "output_index"), tokens_member(root, "sequence_number"));
    return (struct emitter){llm, place, event->name.size > 0};
}

static void emit(const struct emitter *emitter, const char *kind, struct slice members,
                 const char *key, struct slice value)
{
    struct arena *scratch = llm_scratch(emitter->llm);
    struct slice type = ARENA_CONCAT(scratch, S("response."), slice_of(kind));
    stream_emit(emitter->llm->inspection, emitter->has_names ? type : S(""),
                ARENA_CONCAT(scratch, S("{\"type\":\""), type, S("\","), emitter->place, members,
                             S(",\""), slice_of(key), S("\":"), value, S("}")));
}

static void emit_notice(struct llm *llm, const struct assembly *assembly)
{
    struct emitter emitter = emitter_for(llm, assembly->added);
    struct event *last = assembly->done ? assembly->done : assembly->added;
    struct notice_item notice = item_notice(llm, event_item(llm, last), assembly->judgement.notice);
    struct slice part =
        ARENA_CONCAT(llm_scratch(llm), S(",\"item_id\":"), notice.id, S(",\"content_index\":0"));
    struct slice text = ARENA_CONCAT(llm_scratch(llm), part, S(",\"logprobs\":[]"));
    emit(&emitter, "output_item.added", S(""), "item", notice.empty_item);
    emit(&emitter, "content_part.added", part, "part", notice.empty_part);
    if (llm->wants_json) {
        emit(&emitter, "refusal.delta", part, "delta", notice.text);
        emit(&emitter, "refusal.done", part, "refusal", notice.text);
    } else {
        emit(&emitter, "output_text.delta", text, "delta", notice.text);
        emit(&emitter, "output_text.done", text, "text", notice.text);
    }
    emit(&emitter, "content_part.done", part, "part", notice.part);
    if (!assembly->done)
        emit(&emitter, "output_item.done", S(""), "item", notice.item);
}

static void emit_call(struct llm *llm, const struct assembly *assembly)
{
    struct arena *scratch = llm_scratch(llm);
    struct emitter emitter = emitter_for(llm, assembly->added);
    struct draft *draft = &assembly->done->draft;
    yyjson_val *item = event_item(llm, assembly->done);
    struct model_call call = item_call(llm, draft, item);
    struct slice type = llm_text(llm, item, "type");
    bool is_function = text_is(type, "function_call");
    if (!yyjson_is_str(call.value) || !(is_function || text_is(type, "custom_tool_call"))) {
        emit(&emitter, "output_item.added", S(""), "item", draft_write(draft, item, scratch));
        return;
    }
    struct slice text = draft_write(draft, call.value, scratch);
    draft_replace(draft, call.value, S("\"\""));
    emit(&emitter, "output_item.added", S(""), "item", draft_write(draft, item, scratch));
    draft_replace(draft, call.value, text);

    struct slice id =
        ARENA_CONCAT(scratch, S(",\"item_id\":"), draft_quote(member_text(item, "id"), scratch));
    if (is_function) {
        emit(&emitter, "function_call_arguments.delta", id, "delta", text);
        emit(&emitter, "function_call_arguments.done",
             ARENA_CONCAT(scratch, id, S(",\"name\":"), draft_quote(call.tool.name, scratch)),
             "arguments", text);
    } else {
        emit(&emitter, "custom_tool_call_input.delta", id, "delta", text);
        emit(&emitter, "custom_tool_call_input.done", id, "input", text);
    }
}

static void send_event(struct llm *llm, struct event *event, const struct assembly *assembly)
{
    if (!assembly || !assembly->is_restated || event == assembly->done) {
        stream_send(llm->inspection, event);
        return;
    }
    if (event == assembly->added)
        (assembly->judgement.code ? emit_notice : emit_call)(llm, assembly);
    stream_drop(llm->inspection, event);
}

bool event_adds_item(struct llm *llm, struct event *event)
{
    return text_is(llm_text(llm, event->draft.root, "type"), "response.output_item.added");
}

void responses_settle(struct llm *llm)
{
    struct responses_stream *stream = llm->stream;
    struct list *held = &llm->inspection->held;
    struct assembly *assemblies = ARENA_NEW(llm_scratch(llm), struct assembly, stream->held_count);
    LIST_FOR_EACH (link, held) {
        struct event *event = event_of(link);
        if (event->tag && event_item(llm, event))
            add_item(llm, &assemblies[event->tag - 1], event);
    }
    LIST_FOR_EACH (link, held) {
        struct event *event = event_of(link);
        if (event->tag && !event_item(llm, event))
            add_telling(llm, &assemblies[event->tag - 1], event->draft.root);
    }
    for (size_t i = 0; i < stream->held_count && !llm->fault; i++)
        judge_assembly(llm, &assemblies[i]);
    if (llm->fault)
        return;
    LIST_FOR_EACH (link, held) {
        struct event *event = event_of(link);
        send_event(llm, event, event->tag ? &assemblies[event->tag - 1] : NULL);
    }
    stream->held_count = stream->open_count = 0;
}
