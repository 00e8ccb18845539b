#include "gateway/inspect/anthropic.h"

#include "gateway/inspect/llm_request.h"

static void overlay(uint64_t *count, yyjson_val *usage, const char *key)
{
    if (yyjson_is_num(yyjson_obj_get(usage, key)))
        *count = tokens_member(usage, key);
}

/* Later counts replace earlier ones, where they are given. */
static void read_usage(struct usage *usage, uint64_t *fresh, yyjson_val *given)
{
    overlay(fresh, given, "input_tokens");
    overlay(&usage->output_tokens, given, "output_tokens");
    overlay(&usage->cache_read_tokens, given, "cache_read_input_tokens");
    overlay(&usage->cache_write_tokens, given, "cache_creation_input_tokens");
    overlay(&usage->long_cache_write_tokens, yyjson_obj_get(given, "cache_creation"),
            "ephemeral_1h_input_tokens");
    usage->input_tokens = *fresh + usage->cache_read_tokens + usage->cache_write_tokens;
}

/* The totals leave out what was spent on compaction and on an advisor. */
void message_read_usage(struct llm *llm, struct message_state *state, yyjson_val *given)
{
    static const char *const extras[] = {"compaction", "advisor_message", NULL};
    struct usage *usage = &llm->tokens.usage;
    read_usage(usage, &state->fresh_input_tokens, given);
    for (struct each each = each_of(yyjson_obj_get(given, "iterations")); each_next(&each);) {
        if (!text_is_among(member_text(each.value, "type"), extras))
            continue;
        struct usage extra = {0};
        read_usage(&extra, &(uint64_t){0}, each.value);
        usage->input_tokens += extra.input_tokens;
        usage->output_tokens += extra.output_tokens;
    }
}

bool block_is_call(struct llm *llm, yyjson_val *block)
{
    return text_is(llm_text(llm, block, "type"), "tool_use");
}

struct tool block_tool(struct llm *llm, yyjson_val *block)
{
    return (struct tool){llm_text(llm, block, "toolset_name"), llm_text(llm, block, "name")};
}

struct model_call block_call(struct llm *llm, struct draft *draft, yyjson_val *block)
{
    struct model_call call = {block_tool(llm, block)};
    call_take_arguments(llm, &call, draft, llm_member(llm, block, "input"));
    return call;
}

struct slice block_with_text(struct llm *llm, const char *start, struct slice text)
{
    struct arena *scratch = llm_scratch(llm);
    return ARENA_CONCAT(scratch, slice_of(start), draft_quote(text, scratch), S("}"));
}

void message_mend_stop_reason(struct llm *llm, const struct message_state *state,
                              struct draft *draft, yyjson_val *holder)
{
    if (!state->has_lost_calls || state->has_kept_calls ||
        !text_is(llm_text(llm, holder, "stop_reason"), "tool_use"))
        return;
    draft_set(draft, holder, "stop_reason", S("\"end_turn\""));
    draft_replace(draft, yyjson_obj_get(holder, "stop_details"), S("null"));
}

void message_note_verdict(struct message_state *state, const struct judgement *judgement)
{
    *(judgement->code ? &state->has_lost_calls : &state->has_kept_calls) = true;
}

void message_read(struct llm *llm, struct message_state *state, struct draft *draft,
                  yyjson_val *message)
{
    tokens_name_model(&llm->tokens, member_text(message, "model"));
    message_read_usage(llm, state, yyjson_obj_get(message, "usage"));
    for (struct each block = each_of(llm_list(llm, message, "content")); each_next(&block);) {
        state->block_count++;
        if (!block_is_call(llm, block.value))
            continue;
        struct model_call call = block_call(llm, draft, block.value);
        struct judgement judgement = call_judge(llm, &call);
        message_note_verdict(state, &judgement);
        call_clean(&call, &judgement);
        if (judgement.code)
            draft_replace(draft, block.value,
                          block_with_text(llm, "{\"type\":\"text\",\"text\":", judgement.notice));
    }
    message_mend_stop_reason(llm, state, draft, message);
}

static void read_document(struct llm *llm, struct draft *draft)
{
    yyjson_val *root = draft->root;
    message_read(llm, &(struct message_state){0}, draft, root);
    llm->tokens.is_final |= yyjson_is_obj(yyjson_obj_get(root, "usage"));
}

static bool recognizes(struct llm *llm, yyjson_val *root, struct slice type)
{
    return slice_starts_with(type, S("content_block_")) || slice_starts_with(type, S("message_")) ||
           yyjson_is_arr(llm_member(llm, root, "content"));
}

const struct format anthropic_format = {
    .context_tokens = 1000000,
    .output_tokens = 128000,
    .judge_request = anthropic_judge_request,
    .recognizes = recognizes,
    .read_document = read_document,
    .stream_size = sizeof(struct anthropic_stream),
    .read_event = anthropic_read_event,
};
