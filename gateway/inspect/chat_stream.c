/* Streamed chat completions. The deltas of several calls may take turns, and nothing but the end
 * of their choice says that they are whole. So events are held from a choice's first call to its
 * finish; then the calls are put together, judged, and written back into their first deltas. */
#include "gateway/inspect/chat.h"
#include "policy/base/text.h"

#define LEGACY_INDEX (NO_INDEX - 1)

/* One entry of a delta's `tool_calls`, or its `function_call`. */
struct piece {
    struct draft *draft;
    yyjson_val *delta, *list, *entry; /* no list for a `function_call` */
    struct chat_function function;
    struct streamed_call *call;
};

struct streamed_call {
    uint64_t index;
    struct slice id;
    struct slice_list names, texts;
    size_t first_piece;
    yyjson_val *last_delta;
    struct model_call whole;
    bool is_denied;
};

/* The held calls of one choice. */
struct assembly {
    struct piece *pieces;
    size_t piece_count;
    struct streamed_call **calls;
    size_t call_count, listed_count; /* the second leaves out a `function_call` */
    struct slice finish_reason;
    bool is_unclear; /* clients would put these deltas together in different ways */
};

static bool has_calls(struct llm *llm, yyjson_val *delta)
{
    return yyjson_arr_size(llm_list(llm, delta, "tool_calls")) ||
           llm_member(llm, delta, "function_call");
}

/* A client that asked for one choice takes whatever comes for a part of it. */
static size_t choice_number(struct llm *llm, yyjson_val *choice)
{
    uint64_t index = llm_index(llm, choice, "index");
    if (index != NO_INDEX && index >= MIN(llm->choice_count, LLM_MAX_CHOICES))
        llm_fail(llm, "the stream has more choices than were asked for");
    return llm->fault || index == NO_INDEX ? 0 : index;
}

static struct streamed_call *find_call(const struct assembly *assembly, uint64_t index)
{
    for (size_t i = assembly->call_count; i-- > 0;) {
        uint64_t known = assembly->calls[i]->index;
        if (known == index || (index == NO_INDEX && known != LEGACY_INDEX))
            return assembly->calls[i];
    }
    return NULL;
}

static struct streamed_call *add_call(struct llm *llm, struct assembly *assembly,
                                      const struct chat_choice *choice, uint64_t index)
{
    bool is_legacy = index == LEGACY_INDEX;
    if (assembly->call_count == INSPECT_MAX_CALLS)
        llm_fail(llm, "the stream has too many tool calls at once");
    if (is_legacy && choice->has_legacy_call)
        llm_fail(llm, "the stream adds to a tool call that was whole");
    if (!is_legacy && index != choice->seen_count + assembly->listed_count++)
        assembly->is_unclear = true;
    struct streamed_call *call = ARENA_NEW(llm_scratch(llm), struct streamed_call, 1);
    *call = (struct streamed_call){.index = index, .first_piece = assembly->piece_count};
    assembly->calls = arena_grow(llm_scratch(llm), assembly->calls, assembly->call_count,
                                 sizeof(struct streamed_call *));
    return assembly->calls[assembly->call_count++] = call;
}

/* Some servers give every call the same index, or none. A new id with a name tells them apart. */
static struct streamed_call *call_for(struct llm *llm, struct assembly *assembly,
                                      const struct chat_choice *choice, const struct piece *piece)
{
    uint64_t index = piece->list ? llm_index(llm, piece->entry, "index") : LEGACY_INDEX;
    struct slice id = piece->list ? llm_text(llm, piece->entry, "id") : S("");
    bool is_named = llm_text(llm, piece->function.object, "name").size > 0;
    struct streamed_call *call = find_call(assembly, index);
    bool has_other_id = call && id.size && call->id.size && !slice_equals(id, call->id);
    assembly->is_unclear |= index == NO_INDEX || has_other_id;
    if (!call && !is_named && choice->seen_count)
        llm_fail(llm, "the stream adds to a tool call that was whole");
    if (!call || (has_other_id && is_named))
        call = add_call(llm, assembly, choice, index);
    if (call->id.size == 0)
        call->id = id;
    return call;
}

static void add_piece(struct llm *llm, struct assembly *assembly, const struct chat_choice *choice,
                      struct piece piece)
{
    struct arena *scratch = llm_scratch(llm);
    struct streamed_call *call = piece.call = call_for(llm, assembly, choice, &piece);
    struct slice name = llm_text(llm, piece.function.object, "name");
    bool is_first = call->first_piece == assembly->piece_count;
    if (is_first)
        call->whole.form = piece.function.form;
    if (piece.function.object && piece.function.form != call->whole.form)
        llm_fail(llm, "a tool call is both a function's and a custom tool's");
    /* Of a name in pieces, one SDK keeps the last and another joins them all. */
    assembly->is_unclear |= (name.size && call->names.count) || call->last_delta == piece.delta;
    if (name.size && !(call->names.count == 1 && slice_equals(name, call->names.items[0])))
        slice_list_add(&call->names, scratch, name);
    slice_list_add(&call->texts, scratch,
                   llm_text(llm, piece.function.object, piece.function.arguments_key));
    call->last_delta = piece.delta;
    assembly->pieces = arena_grow(scratch, assembly->pieces, assembly->piece_count, sizeof piece);
    assembly->pieces[assembly->piece_count++] = piece;
}

static void assemble_choice(struct llm *llm, struct assembly *assemblies, struct event *event,
                            yyjson_val *choice)
{
    size_t number = choice_number(llm, choice);
    struct assembly *assembly = &assemblies[number];
    const struct chat_choice *state = &((struct chat_stream *)llm->stream)->choices[number];
    struct piece piece = {&event->draft, .delta = llm_member(llm, choice, "delta")};
    piece.list = llm_list(llm, piece.delta, "tool_calls");
    for (struct each entry = each_of(piece.list); !llm->fault && each_next(&entry);) {
        piece.entry = entry.value;
        piece.function = chat_function_of(llm, entry.value);
        add_piece(llm, assembly, state, piece);
    }
    piece.list = NULL;
    piece.entry = llm_member(llm, piece.delta, "function_call");
    piece.function = chat_legacy_function(piece.entry);
    if (piece.entry && !llm->fault)
        add_piece(llm, assembly, state, piece);

    /* Each of these makes some client skip the delta, or start afresh. */
    bool is_odd = event->name.size || llm_member(llm, choice, "message") ||
                  llm_index(llm, choice, "index") == NO_INDEX || assembly->finish_reason.size;
    assembly->is_unclear |= is_odd && has_calls(llm, piece.delta);
    assembly->is_unclear |= llm_member(llm, choice, "message") && assembly->call_count;
    struct slice finish_reason = llm_text(llm, choice, "finish_reason");
    if (finish_reason.size)
        assembly->finish_reason = finish_reason;
}

/* Makes the first delta of a call say all of it. */
static void restate(struct llm *llm, const struct piece *piece, size_t index)
{
    const struct model_call *call = &piece->call->whole;
    struct arena *scratch = llm_scratch(llm);
    bool is_custom = call->form == FORM_FREE_TEXT;
    struct slice function =
        ARENA_CONCAT(scratch, S("{\"name\":"), draft_quote(call->tool.name, scratch),
                     is_custom ? S(",\"input\":") : S(",\"arguments\":"),
                     draft_quote(call->text, scratch), S("}"));
    if (!piece->list) {
        draft_replace(piece->draft, piece->entry, function);
        return;
    }
    draft_set(piece->draft, piece->entry, "index", text_decimal(scratch, index));
    draft_set(piece->draft, piece->entry, "type", is_custom ? S("\"custom\"") : S("\"function\""));
    draft_set(piece->draft, piece->entry, is_custom ? "custom" : "function", function);
    if (piece->call->id.size)
        draft_set(piece->draft, piece->entry, "id", draft_quote(piece->call->id, scratch));
}

/* Leaves only the first deltas of the calls that stay, and no empty `tool_calls`. */
static void remove_spent_pieces(const struct assembly *assembly)
{
    bool list_stays = false;
    for (size_t i = 0; i < assembly->piece_count; i++) {
        const struct piece *piece = &assembly->pieces[i];
        if (piece->call->is_denied || piece->call->first_piece != i)
            draft_remove(piece->draft, piece->entry);
        else
            list_stays |= piece->list != NULL;
        if (i + 1 < assembly->piece_count && piece[1].list == piece->list)
            continue;
        if (!list_stays)
            draft_remove(piece->draft, piece->list);
        list_stays = false;
    }
}

/* Whether a verdict changes it. */
static bool judge_streamed(struct llm *llm, const struct assembly *assembly,
                           struct streamed_call *call, struct slice_list *notices)
{
    struct arena *scratch = llm_scratch(llm);
    call->whole.tool.name = arena_join(scratch, call->names, S(""));
    call->whole.text = arena_join(scratch, call->texts, S(""));
    call->whole.may_be_mended = chat_is_cut_short(assembly->finish_reason);
    struct judgement judgement = call_judge(llm, &call->whole);
    call->is_denied = judgement.code != CODE_NONE;
    if (call->is_denied)
        slice_list_add(notices, scratch, judgement.notice);
    else if (judgement.is_cleaned)
        call->whole.text = judgement.cleaned;
    return judgement_changes(&judgement);
}

static void settle_choice(struct llm *llm, struct assembly *assembly, struct chat_choice *choice)
{
    struct slice_list notices = {0};
    bool is_changed =
        choice->sent_count != choice->seen_count || (assembly->is_unclear && llm_is_enforcing(llm));
    for (size_t i = 0; i < assembly->call_count; i++)
        is_changed |= judge_streamed(llm, assembly, assembly->calls[i], &notices);
    for (size_t i = 0; i < assembly->call_count; i++) {
        const struct streamed_call *call = assembly->calls[i];
        if (is_changed && !call->is_denied)
            restate(llm, &assembly->pieces[call->first_piece], choice->sent_count);
        choice->sent_count += !call->is_denied && call->index != LEGACY_INDEX;
        choice->has_legacy_call |= call->index == LEGACY_INDEX;
        choice->has_kept_calls |= !call->is_denied;
    }
    choice->seen_count += assembly->listed_count;
    choice->has_lost_calls |= notices.count > 0;
    if (is_changed)
        remove_spent_pieces(assembly);
    chat_add_notices(llm, assembly->pieces[0].draft, assembly->pieces[0].delta, notices,
                     choice->has_text);
}

static yyjson_val *choices_of(struct llm *llm, struct event *event)
{
    return llm_list(llm, event->draft.root, "choices");
}

static void mend_finishes(struct llm *llm, struct event *event)
{
    const struct chat_stream *stream = llm->stream;
    for (struct each each = each_of(choices_of(llm, event)); each_next(&each);) {
        const struct chat_choice *choice = &stream->choices[choice_number(llm, each.value)];
        if (choice->has_lost_calls && !choice->has_kept_calls)
            chat_mend_finish(llm, &event->draft, each.value);
    }
}

static void settle(struct llm *llm)
{
    struct chat_stream *stream = llm->stream;
    struct assembly *assemblies = ARENA_NEW(llm_scratch(llm), struct assembly, LLM_MAX_CHOICES);
    LIST_FOR_EACH (link, &llm->inspection->held) {
        for (struct each each = each_of(choices_of(llm, event_of(link))); each_next(&each);)
            assemble_choice(llm, assemblies, event_of(link), each.value);
    }
    for (size_t i = 0; i < LLM_MAX_CHOICES && !llm->fault; i++) {
        if (assemblies[i].call_count)
            settle_choice(llm, &assemblies[i], &stream->choices[i]);
        stream->choices[i].is_open = false;
    }
    stream->open_count = 0;
    LIST_FOR_EACH (link, &llm->inspection->held)
        mend_finishes(llm, event_of(link));
    if (!llm->fault)
        stream_send_held(llm->inspection);
}

/* Whether the choice has a piece of a call in this event. */
static bool follow_choice(struct llm *llm, yyjson_val *value)
{
    struct chat_stream *stream = llm->stream;
    struct chat_choice *choice = &stream->choices[choice_number(llm, value)];
    yyjson_val *delta = llm_member(llm, value, "delta");
    tokens_see(&llm->tokens, delta ? delta : yyjson_obj_get(value, "text"));
    if (has_calls(llm, llm_member(llm, value, "message")))
        llm_fail(llm, "the stream has a tool call outside its deltas");
    if (!choice->is_open)
        choice->has_text |= member_text(delta, "content").size > 0;

    bool is_call = has_calls(llm, delta), finishes = llm_text(llm, value, "finish_reason").size;
    stream->open_count -= choice->is_open;
    choice->is_open = (choice->is_open || is_call) && !finishes;
    stream->open_count += choice->is_open;
    stream->finished_count += finishes && !choice->is_finished;
    choice->is_finished |= finishes;
    return is_call;
}

void chat_read_event(struct llm *llm, struct event *event)
{
    struct chat_stream *stream = llm->stream;
    yyjson_val *root = event->draft.root;
    bool is_last = !root || llm_member(llm, root, "error"), is_call = false;
    for (struct each each = each_of(choices_of(llm, event)); each_next(&each);)
        is_call |= follow_choice(llm, each.value);
    /* Some servers send a running count with each event. */
    if (tokens_read_openai(&llm->tokens, root) ? stream->finished_count >= llm->choice_count
                                               : !root)
        llm->tokens.is_final = true;

    if (!is_call && !llm_is_holding(llm)) {
        mend_finishes(llm, event);
        return;
    }
    stream_hold(llm->inspection, event);
    if (!llm->fault && (stream->open_count == 0 || is_last))
        settle(llm);
}
