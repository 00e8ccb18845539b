/* Requests to Anthropic's Messages API. */
#include "gateway/inspect/anthropic.h"
#include "gateway/inspect/llm_request.h"

static void judge_tool(struct llm_request *request, yyjson_val *tool)
{
    static const char *const built_in[] = {"bash",   "text_editor", "computer",
                                           "memory", "wait",        NULL};
    static const char *const toolsets[] = {"computer_toolset", "browser_toolset", NULL};
    struct slice type = llm_text(request->llm, tool, "type"), kind = type_without_date(type);
    struct slice name = llm_text(request->llm, tool, "name");
    if (type.size == 0 || text_is(type, "custom")) {
        request_offer(request, S(""), name);
    } else if (text_is_among(kind, built_in)) {
        request_offer_built_in(request, name.size ? name : kind);
    } else if (text_is_among(kind, toolsets)) {
        name = slice_cut(&kind, '_');
        request_offer_namespace(request, name);
        request_offer_built_in(request, name);
    } else {
        request_use_server_tool(request, type);
    }
}

/* A reference needs no judging: it names a tool that the request defines elsewhere. */
static void judge_tool_change(struct llm_request *request, yyjson_val *block)
{
    yyjson_val *definition =
        llm_member(request->llm, llm_member(request->llm, block, "tool"), "definition");
    if (definition)
        judge_tool(request, definition);
}

static void judge_result(struct llm_request *request, yyjson_val *block, bool is_history)
{
    struct result result = {
        .tool = request_find_call(request, llm_text(request->llm, block, "tool_use_id")),
        .content = llm_member(request->llm, block, "content"),
        .is_history = is_history,
    };
    struct slice notice = request_judge_result(request, &result);
    if (notice.size == 0)
        return;
    draft_set(request->draft, block, "content", notice);
    draft_set(request->draft, block, "is_error", S("true"));
    draft_remove(request->draft, yyjson_obj_get(block, "status"));
}

static void judge_block(struct llm_request *request, yyjson_val *block, bool is_history)
{
    struct llm *llm = request->llm;
    struct slice type = llm_text(llm, block, "type");
    if (text_is(type, "tool_addition")) {
        judge_tool_change(request, block);
    } else if (text_is(type, "compaction")) {
        for (struct each each = each_of(llm_list(llm, block, "tool_changes")); each_next(&each);)
            judge_tool_change(request, each.value);
    } else if (request->judges_results && text_is(type, "tool_use")) {
        request_note_call(request, llm_text(llm, block, "id"), block_tool(llm, block));
    } else if (request->judges_results && text_is(type, "tool_result")) {
        judge_result(request, block, is_history);
    }
}

static void judge_content(struct llm_request *request, yyjson_val *content, bool is_history)
{
    request_check_sources(request, content);
    for (struct each block = each_of(content); each_next(&block);)
        judge_block(request, block.value, is_history);
}

static bool is_assistant(struct llm *llm, yyjson_val *message)
{
    return text_is(llm_text(llm, message, "role"), "assistant");
}

static void read_options(struct llm_request *request, yyjson_val *root)
{
    struct llm *llm = request->llm;
    struct slice model = llm_text(llm, root, "model");
    if (model.size)
        request->model = model;
    uint64_t largest = request->output_tokens;
    request->output_tokens = llm_limit(llm_member(llm, root, "max_tokens"), largest, largest);

    /* A model that takes over reads all again, and may have a limit of its own. */
    yyjson_val *fallbacks = llm_member(llm, root, "fallbacks");
    if (fallbacks)
        request->output_tokens +=
            largest * MIN(MAX(yyjson_arr_size(fallbacks), 1), LLM_MAX_CHOICES);
    llm->knows_incomplete = fallbacks || llm_member(llm, root, "resumption");
    request->has_unseen_input = llm->knows_incomplete || llm_member(llm, root, "thread");

    if (yyjson_arr_size(llm_list(llm, root, "mcp_servers")))
        request_use_server_tool(request, S("mcp_servers"));
    if (llm_member(llm, root, "container"))
        request_use_server_tool(request, S("container"));
}

void anthropic_judge_request(struct llm_request *request, yyjson_val *root)
{
    struct llm *llm = request->llm;
    read_options(request, root);
    for (struct each tool = each_of(llm_list(llm, root, "tools")); each_next(&tool);)
        judge_tool(request, tool.value);
    judge_content(request, llm_member(llm, root, "system"), false);

    yyjson_val *messages = llm_list(llm, root, "messages");
    size_t last_turn = request_last_turn(request, messages, is_assistant);
    for (struct each message = each_of(messages); each_next(&message);)
        judge_content(request, llm_member(llm, message.value, "content"),
                      message.count < last_turn);
}
