#include "gateway/inspect/chat.h"

#include "gateway/inspect/llm_request.h"
#include "policy/base/text.h"

struct chat_function chat_legacy_function(yyjson_val *function_call)
{
    return (struct chat_function){function_call, "arguments", FORM_JSON_TEXT};
}

struct chat_function chat_function_of(struct llm *llm, yyjson_val *tool_call)
{
    yyjson_val *function = llm_member(llm, tool_call, "function");
    yyjson_val *custom = llm_member(llm, tool_call, "custom");
    if (function && custom)
        llm_fail(llm, "a tool call is both a function's and a custom tool's");
    return custom ? (struct chat_function){custom, "input", FORM_FREE_TEXT}
                  : chat_legacy_function(function);
}

void chat_add_notices(struct llm *llm, struct draft *draft, yyjson_val *message,
                      struct slice_list notices, bool follows_text)
{
    if (notices.count == 0)
        return;
    /* Where the text must fit a schema, the SDKs would fail to parse a notice. */
    const char *key = llm->wants_json ? "refusal" : "content";
    struct arena *scratch = llm_scratch(llm);
    yyjson_val *content = llm_member(llm, message, key);
    struct slice before = document_string(content);
    struct slice gap = before.size || follows_text ? S("\n\n") : S("");
    struct slice text = draft_quote(
        ARENA_CONCAT(scratch, before, gap, arena_join(scratch, notices, S("\n"))), scratch);
    if (yyjson_is_arr(content))
        draft_append(draft, content,
                     ARENA_CONCAT(scratch, S("{\"type\":\"text\",\"text\":"), text, S("}")));
    else
        draft_set(draft, message, key, text);
}

void chat_mend_finish(struct llm *llm, struct draft *draft, yyjson_val *choice)
{
    struct slice reason = llm_text(llm, choice, "finish_reason");
    if (text_is(reason, "tool_calls") || text_is(reason, "function_call"))
        draft_set(draft, choice, "finish_reason", S("\"stop\""));
}

bool chat_is_cut_short(struct slice finish_reason)
{
    static const char *const done[] = {"tool_calls", "function_call", "stop", NULL};
    return !text_is_among(finish_reason, done);
}

struct message_reading {
    struct llm *llm;
    struct draft *draft;
    bool is_cut_short;
    struct slice_list notices;
};

/* Whether the call stays. `whole` is what to remove if it does not. */
static bool judge_function(struct message_reading *reading, struct chat_function function,
                           yyjson_val *whole)
{
    struct llm *llm = reading->llm;
    struct model_call call = {.tool.name = llm_text(llm, function.object, "name"),
                              .form = function.form,
                              .may_be_mended = reading->is_cut_short};
    call_take_arguments(llm, &call, reading->draft,
                        llm_member(llm, function.object, function.arguments_key));
    struct judgement judgement = call_judge(llm, &call);
    call_clean(&call, &judgement);
    if (judgement.code) {
        slice_list_add(&reading->notices, llm_scratch(llm), judgement.notice);
        draft_remove(reading->draft, whole);
    }
    return !judgement.code;
}

static void read_message(struct llm *llm, struct draft *draft, yyjson_val *choice,
                         yyjson_val *message)
{
    struct slice finish_reason = llm_text(llm, choice, "finish_reason");
    struct message_reading reading = {
        llm, draft, .is_cut_short = finish_reason.size && chat_is_cut_short(finish_reason)};
    yyjson_val *calls = llm_list(llm, message, "tool_calls");
    size_t kept = 0;
    for (struct each call = each_of(calls); each_next(&call);) {
        if (!judge_function(&reading, chat_function_of(llm, call.value), call.value))
            continue;
        if (reading.notices.count)
            draft_replace(draft, yyjson_obj_get(call.value, "index"),
                          text_decimal(llm_scratch(llm), kept));
        kept++;
    }
    if (kept == 0 && reading.notices.count)
        draft_remove(draft, calls);
    yyjson_val *legacy = llm_member(llm, message, "function_call");
    kept += legacy && judge_function(&reading, chat_legacy_function(legacy), legacy);

    chat_add_notices(llm, draft, message, reading.notices, false);
    if (kept == 0 && reading.notices.count)
        chat_mend_finish(llm, draft, choice);
}

static void read_document(struct llm *llm, struct draft *draft)
{
    yyjson_val *root = draft->root;
    llm->tokens.is_final |= tokens_read_openai(&llm->tokens, root);
    for (struct each choice = each_of(llm_list(llm, root, "choices")); each_next(&choice);) {
        read_message(llm, draft, choice.value, llm_member(llm, choice.value, "message"));
        read_message(llm, draft, choice.value, llm_member(llm, choice.value, "delta"));
    }
}

static bool recognizes(struct llm *llm, yyjson_val *root, UNUSED struct slice type)
{
    return llm_member(llm, root, "choices") != NULL;
}

const struct format chat_format = {
    .context_tokens = 1050000,
    .output_tokens = 272000,
    .judge_request = openai_judge_request,
    .recognizes = recognizes,
    .read_document = read_document,
    .stream_size = sizeof(struct chat_stream),
    .read_event = chat_read_event,
};
