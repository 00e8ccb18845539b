/* Replies of Google's Gemini API. A call is a part of a candidate, and a denied one becomes a part
 * of text. It is whole in one event, unless the request has asked for its arguments in pieces. */
#include "gateway/inspect/gemini_arguments.h"
#include "gateway/inspect/llm_call.h"
#include "gateway/inspect/llm_request.h"

/* A part that has a call, or a piece of one. */
struct fragment {
    struct draft *draft;
    yyjson_val *part, *call;
};

struct candidate {
    bool is_open, is_finished, has_text, has_kept_calls;
    struct slice signature; /* of a denied call, as JSON, while no other has taken it */
};

struct gemini_stream {
    struct candidate candidates[LLM_MAX_CHOICES];
    size_t open_count, finished_count;
};

/* The calls of one candidate, while they are judged. */
struct assembly {
    struct candidate *candidate;
    struct fragment *fragments; /* of the present call */
    size_t count;
    struct fragment signer; /* the denied call whose signature waits, if it is still at hand */
};

static yyjson_val *call_in(struct llm *llm, yyjson_val *part)
{
    return llm_either(llm, part, "functionCall", "function_call");
}

static yyjson_val *signature_in(struct llm *llm, yyjson_val *part)
{
    return llm_either(llm, part, "thoughtSignature", "thought_signature");
}

static yyjson_val *pieces_in(struct llm *llm, yyjson_val *call)
{
    return llm_either(llm, call, "partialArgs", "partial_args");
}

static bool will_continue(struct llm *llm, yyjson_val *call)
{
    yyjson_val *value = llm_either(llm, call, "willContinue", "will_continue");
    if (value && !yyjson_is_bool(value))
        llm_fail(llm, "the JSON has another value where the API has true or false");
    return yyjson_is_true(value);
}

static bool is_spoken(yyjson_val *part)
{
    return member_text(part, "text").size && !yyjson_is_true(yyjson_obj_get(part, "thought"));
}

static bool finishes(struct llm *llm, yyjson_val *candidate)
{
    return llm_either(llm, candidate, "finishReason", "finish_reason") != NULL;
}

static yyjson_val *parts_in(struct llm *llm, yyjson_val *candidate)
{
    return llm_list(llm, llm_member(llm, candidate, "content"), "parts");
}

static size_t candidate_number(struct llm *llm, const struct each *candidate)
{
    uint64_t index = llm_index(llm, candidate->value, "index");
    if (index == NO_INDEX)
        index = candidate->count - 1;
    if (index >= LLM_MAX_CHOICES)
        llm_fail(llm, "the reply has too many candidates");
    return llm->fault ? 0 : index;
}

/* The SDK forgets a whole turn that has an empty part, so a text stays even if it is empty. */
static void turn_into_text(struct llm *llm, const struct fragment *fragment, struct slice text)
{
    struct arena *scratch = llm_scratch(llm);
    text = ARENA_CONCAT(scratch, llm_text(llm, fragment->part, "text"), text);
    draft_remove(fragment->draft, fragment->call);
    draft_remove(fragment->draft, yyjson_obj_get(fragment->part, "thought"));
    draft_set(fragment->draft, fragment->part, "text", draft_quote(text, scratch));
}

/* Of calls made together only the first is signed, and the API wants the signature back on the
 * first call that it is shown. */
static void pass_signature_on(struct llm *llm, struct assembly *assembly, bool is_denied)
{
    const struct fragment *first = &assembly->fragments[0];
    struct candidate *candidate = assembly->candidate;
    yyjson_val *own = signature_in(llm, first->part);
    if (is_denied && own && candidate->signature.size == 0 && !candidate->has_kept_calls) {
        candidate->signature = draft_write(first->draft, own, &llm->inspection->arena);
        assembly->signer = *first;
    }
    if (is_denied)
        return;
    if (!own && candidate->signature.size) {
        bool is_snake = yyjson_obj_get(first->part, "function_call") == first->call;
        draft_set(first->draft, first->part, is_snake ? "thought_signature" : "thoughtSignature",
                  candidate->signature);
        if (assembly->signer.part)
            draft_remove(assembly->signer.draft, signature_in(llm, assembly->signer.part));
    }
    candidate->signature = S("");
    candidate->has_kept_calls = true;
}

/* Empty if the pieces do not make one value. */
static struct slice join_pieces(struct llm *llm, const struct assembly *assembly)
{
    struct partial_arguments arguments = {0};
    for (size_t i = 0; i < assembly->count; i++) {
        const struct fragment *fragment = &assembly->fragments[i];
        arguments.is_broken |= yyjson_get_len(llm_member(llm, fragment->call, "args")) > 0;
        for (struct each piece = each_of(pieces_in(llm, fragment->call)); each_next(&piece);)
            partial_arguments_add(&arguments, llm, fragment->draft, piece.value);
    }
    return partial_arguments_finish(&arguments, llm_scratch(llm));
}

/* Makes the first fragment the whole call. */
static void restate(struct llm *llm, const struct fragment *first, struct slice arguments)
{
    draft_remove(first->draft, pieces_in(llm, first->call));
    draft_remove(first->draft, llm_either(llm, first->call, "willContinue", "will_continue"));
    draft_set(first->draft, first->call, "args", arguments);
}

static void judge_assembly(struct llm *llm, struct assembly *assembly, bool is_whole)
{
    if (assembly->count == 0)
        return;
    const struct fragment *first = &assembly->fragments[0];
    struct model_call call = {.tool.name = llm_text(llm, first->call, "name")};
    bool is_in_pieces = !is_whole || assembly->count > 1 || pieces_in(llm, first->call);
    if (is_in_pieces) {
        call.text = is_whole ? join_pieces(llm, assembly) : S("");
        call.may_be_mended = true;
    } else {
        call_take_arguments(llm, &call, first->draft, llm_member(llm, first->call, "args"));
    }
    struct judgement judgement = call_judge(llm, &call);
    pass_signature_on(llm, assembly, judgement.code != CODE_NONE);
    if (judgement.code) {
        struct slice gap = assembly->candidate->has_text ? S("\n\n") : S("");
        turn_into_text(llm, first, ARENA_CONCAT(llm_scratch(llm), gap, judgement.notice));
        assembly->candidate->has_text = true;
    } else if (is_in_pieces && judgement.is_cleaned) {
        restate(llm, first, judgement.cleaned);
    } else {
        call_clean(&call, &judgement);
    }
    for (size_t i = 1; i < assembly->count && judgement_changes(&judgement); i++)
        turn_into_text(llm, &assembly->fragments[i], S(""));
    assembly->fragments = NULL;
    assembly->count = 0;
}

static void assemble_part(struct llm *llm, struct assembly *assembly, struct fragment fragment)
{
    if (llm_text(llm, fragment.call, "name").size)
        judge_assembly(llm, assembly, false);
    else if (assembly->count == 0 && yyjson_obj_size(fragment.call) == 0)
        return;
    else if (assembly->count == 0)
        llm_fail(llm, "the reply adds to a tool call that is not open");
    assembly->fragments =
        arena_grow(llm_scratch(llm), assembly->fragments, assembly->count, sizeof fragment);
    assembly->fragments[assembly->count++] = fragment;
    if (!will_continue(llm, fragment.call))
        judge_assembly(llm, assembly, true);
}

static void assemble(struct llm *llm, struct assembly *assemblies, struct draft *draft)
{
    for (struct each each = each_of(llm_list(llm, draft->root, "candidates")); each_next(&each);) {
        struct assembly *assembly = &assemblies[candidate_number(llm, &each)];
        for (struct each part = each_of(parts_in(llm, each.value)); each_next(&part);) {
            struct fragment fragment = {draft, part.value, call_in(llm, part.value)};
            if (fragment.call)
                assemble_part(llm, assembly, fragment);
            else
                assembly->candidate->has_text |= is_spoken(part.value);
        }
    }
}

/* Judges the calls in the held events, and then those in `last`. */
static void judge_calls(struct llm *llm, struct gemini_stream *stream, struct draft *last)
{
    struct assembly *assemblies = ARENA_NEW(llm_scratch(llm), struct assembly, LLM_MAX_CHOICES);
    for (size_t i = 0; i < LLM_MAX_CHOICES; i++)
        assemblies[i].candidate = &stream->candidates[i];
    LIST_FOR_EACH (link, &llm->inspection->held)
        assemble(llm, assemblies, &event_of(link)->draft);
    assemble(llm, assemblies, last);
    for (size_t i = 0; i < LLM_MAX_CHOICES; i++) {
        judge_assembly(llm, &assemblies[i], false);
        stream->candidates[i].is_open = false;
    }
    stream->open_count = 0;
}

static uint64_t count_of(struct llm *llm, yyjson_val *usage, const char *camel, const char *snake)
{
    return tokens_count(llm_either(llm, usage, camel, snake));
}

static bool read_usage(struct llm *llm, yyjson_val *root)
{
    tokens_name_model(&llm->tokens,
                      document_string(llm_either(llm, root, "modelVersion", "model_version")));
    yyjson_val *usage = llm_either(llm, root, "usageMetadata", "usage_metadata");
    uint64_t input = count_of(llm, usage, "promptTokenCount", "prompt_token_count") +
                     count_of(llm, usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count");
    uint64_t output = count_of(llm, usage, "candidatesTokenCount", "candidates_token_count") +
                      count_of(llm, usage, "thoughtsTokenCount", "thoughts_token_count");
    if (input + output == 0)
        return false;
    llm->tokens.usage = (struct usage){
        .input_tokens = input,
        .cache_read_tokens =
            count_of(llm, usage, "cachedContentTokenCount", "cached_content_token_count"),
        .output_tokens = output,
    };
    return true;
}

static void read_document(struct llm *llm, struct draft *draft)
{
    yyjson_val *root = draft->root;
    llm->tokens.is_final |= read_usage(llm, root);
    judge_calls(llm, ARENA_NEW(llm_scratch(llm), struct gemini_stream, 1), draft);
}

/* Whether the candidate has a call, or a piece of one, in this event. */
static bool follow_candidate(struct llm *llm, const struct each *each)
{
    struct gemini_stream *stream = llm->stream;
    size_t number = candidate_number(llm, each);
    struct candidate *candidate = &stream->candidates[number];
    bool has_call = false;
    stream->open_count -= candidate->is_open;
    for (struct each part = each_of(parts_in(llm, each->value)); each_next(&part);) {
        yyjson_val *call = call_in(llm, part.value);
        tokens_see(&llm->tokens, call ? call : yyjson_obj_get(part.value, "text"));
        if (call)
            candidate->is_open = will_continue(llm, call);
        has_call |= call != NULL;
        candidate->has_text |= !has_call && !llm_is_holding(llm) && is_spoken(part.value);
        /* A client that asked for one candidate takes whatever comes for a part of it. */
        if (candidate->is_open && number >= llm->choice_count)
            llm_fail(llm, "the stream has more candidates than were asked for");
    }
    if (finishes(llm, each->value)) {
        stream->finished_count += !candidate->is_finished;
        candidate->is_finished = true;
        candidate->is_open = false;
    }
    stream->open_count += candidate->is_open;
    return has_call;
}

static void read_event(struct llm *llm, struct event *event)
{
    struct gemini_stream *stream = llm->stream;
    yyjson_val *root = event->draft.root;
    bool has_call = false;
    for (struct each each = each_of(llm_list(llm, root, "candidates")); each_next(&each);)
        has_call |= follow_candidate(llm, &each);
    /* The SDK skips an event that has a name. */
    if (has_call && event->name.size && (stream->open_count || llm_is_holding(llm)))
        llm_fail(llm, "a piece of a tool call comes in a named event");
    if (read_usage(llm, root) && stream->finished_count >= llm->choice_count)
        llm->tokens.is_final = true;

    if (stream->open_count && root && !llm_member(llm, root, "error")) {
        stream_hold(llm->inspection, event);
    } else if (has_call || llm_is_holding(llm)) {
        judge_calls(llm, stream, &event->draft);
        if (!llm->fault)
            stream_send_held(llm->inspection);
    }
}

static bool recognizes(struct llm *llm, yyjson_val *root, UNUSED struct slice type)
{
    return llm_member(llm, root, "candidates") || yyjson_obj_get(root, "promptFeedback");
}

const struct format gemini_format = {
    .context_tokens = 2097152,
    .output_tokens = 65536,
    .judge_request = gemini_judge_request,
    .recognizes = recognizes,
    .read_document = read_document,
    .stream_size = sizeof(struct gemini_stream),
    .read_event = read_event,
};
