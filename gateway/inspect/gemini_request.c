/* Requests to Google's Gemini API, and to the same models on Vertex AI. */
#include "gateway/inspect/llm_request.h"

static struct slice snake_case(struct slice key, struct arena *arena)
{
    key = slice_take(key, INSPECT_MAX_TOOL_NAME);
    char *text = arena_allocate(arena, 2 * key.size + 1);
    size_t size = 0;
    for (size_t i = 0; i < key.size; i++) {
        if (ascii_lower(key.data[i]) != key.data[i])
            text[size++] = '_';
        text[size++] = ascii_lower(key.data[i]);
    }
    return slice_make(text, size);
}

/* Each member of a tool is a kind of tool. */
static void judge_tool(struct llm_request *request, yyjson_val *tool)
{
    struct llm *llm = request->llm;
    yyjson_val *functions = llm_either(llm, tool, "functionDeclarations", "function_declarations");
    for (struct each function = each_of(functions); each_next(&function);)
        request_offer(request, S(""), llm_text(llm, function.value, "name"));

    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (tool, index, count, key, value) {
        if (value == functions || yyjson_is_null(value))
            continue;
        struct slice kind = snake_case(document_string(key), llm_scratch(llm));
        if (text_is(kind, "computer_use"))
            request_offer_built_in(request, kind);
        else
            request_use_server_tool(request, kind);
    }
}

/* What was uploaded to the vendor is named by a URL on its own host, which it does not fetch. */
static bool is_uploaded(struct slice uri)
{
    static const char *const starts[] = {"files/",
                                         "https://generativelanguage.googleapis.com/v1beta/files/",
                                         "https://generativelanguage.googleapis.com/v1/files/",
                                         "https://generativelanguage.googleapis.com/files/"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct slice start = slice_of(starts[i]);
        if (slice_starts_with(uri, start))
            return !slice_has_byte(slice_skip(uri, start.size), '/');
    }
    return false;
}

static void check_media(struct llm_request *request, yyjson_val *part)
{
    struct llm *llm = request->llm;
    yyjson_val *file = llm_either(llm, part, "fileData", "file_data");
    if (file || llm_either(llm, part, "inlineData", "inline_data"))
        request->has_unseen_input = true;
    if (file && !is_uploaded(document_string(llm_either(llm, file, "fileUri", "file_uri"))))
        request_use_url_source(request);
}

static void note_call(struct llm_request *request, yyjson_val *call)
{
    struct tool tool = {.name = llm_text(request->llm, call, "name")};
    request_note_call(request, tool.name, tool);
    request_note_call(request, llm_text(request->llm, call, "id"), tool);
}

static void judge_result(struct llm_request *request, yyjson_val *answer, bool is_history)
{
    struct llm *llm = request->llm;
    struct result result = {
        .tool = request_find_call(request, llm_text(llm, answer, "id")),
        .content = llm_member(llm, answer, "response"),
        .is_data = true,
        .is_history = is_history,
    };
    if (result.tool.name.size == 0)
        result.tool = request_find_call(request, llm_text(llm, answer, "name"));
    struct slice notice = request_judge_result(request, &result);
    if (notice.size == 0)
        return;
    draft_set(request->draft, answer, "response",
              ARENA_CONCAT(llm_scratch(llm), S("{\"error\":"), notice, S("}")));
    draft_remove(request->draft, yyjson_obj_get(answer, "parts"));
}

static void judge_content(struct llm_request *request, yyjson_val *content, bool is_history)
{
    struct llm *llm = request->llm;
    for (struct each part = each_of(llm_member(llm, content, "parts")); each_next(&part);) {
        check_media(request, part.value);
        yyjson_val *answer = llm_either(llm, part.value, "functionResponse", "function_response");
        for (struct each inner = each_of(llm_member(llm, answer, "parts")); each_next(&inner);)
            check_media(request, inner.value);
        if (!request->judges_results)
            continue;
        note_call(request, llm_either(llm, part.value, "functionCall", "function_call"));
        if (yyjson_is_obj(answer))
            judge_result(request, answer, is_history);
    }
}

static bool is_model(struct llm *llm, yyjson_val *content)
{
    return text_is(llm_text(llm, content, "role"), "model");
}

static void judge_prompt(struct llm_request *request, yyjson_val *prompt)
{
    struct llm *llm = request->llm;
    for (struct each tool = each_of(llm_member(llm, prompt, "tools")); each_next(&tool);)
        judge_tool(request, tool.value);
    if (llm_either(llm, prompt, "cachedContent", "cached_content") ||
        llm_either(llm, prompt, "continuationToken", "continuation_token"))
        request->has_unseen_input = true;
    judge_content(request, llm_either(llm, prompt, "systemInstruction", "system_instruction"),
                  false);
    judge_content(request, llm_member(llm, prompt, "content"), false); /* to be embedded */

    yyjson_val *contents = llm_member(llm, prompt, "contents");
    size_t last_turn = request_last_turn(request, contents, is_model);
    for (struct each content = each_of(contents); each_next(&content);)
        judge_content(request, content.value, content.count < last_turn);
}

void gemini_judge_request(struct llm_request *request, yyjson_val *root)
{
    struct llm *llm = request->llm;
    if (request->model.size == 0) {
        struct slice path = llm_text(llm, root, "model"); /* models/NAME */
        while (path.size)
            request->model = slice_cut(&path, '/');
    }
    yyjson_val *config = llm_either(llm, root, "generationConfig", "generation_config");
    uint64_t largest = request->output_tokens;
    request->output_tokens = llm_limit(
        llm_either(llm, config, "maxOutputTokens", "max_output_tokens"), largest, largest);
    llm->choice_count =
        llm_limit(llm_either(llm, config, "candidateCount", "candidate_count"), 1, LLM_MAX_CHOICES);

    judge_prompt(request, root);
    /* Counting tokens and embedding wrap their prompts. */
    judge_prompt(request,
                 llm_either(llm, root, "generateContentRequest", "generate_content_request"));
    for (struct each inner = each_of(llm_member(llm, root, "requests")); each_next(&inner);)
        judge_prompt(request, inner.value);
}
