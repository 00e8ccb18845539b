/* The tool results in the history that a request sends to a model. */
#include "gateway/inspect/llm_request.h"

struct strings {
    yyjson_val **values;
    size_t count;
};

size_t request_last_turn(struct llm_request *request, yyjson_val *history,
                         bool (*is_models)(struct llm *llm, yyjson_val *item))
{
    size_t last = 0;
    for (struct each item = each_of(history); request->judges_results && each_next(&item);) {
        if (item.count < yyjson_arr_size(history) && yyjson_is_obj(item.value) &&
            is_models(request->llm, item.value))
            last = item.count;
    }
    return last;
}

void request_note_call(struct llm_request *request, struct slice id, struct tool tool)
{
    if (id.size == 0)
        return;
    struct tool *kept = ARENA_NEW(llm_scratch(request->llm), struct tool, 1);
    *kept = tool;
    table_put(&request->calls, id, kept);
}

struct tool request_find_call(const struct llm_request *request, struct slice id)
{
    const struct tool *tool = table_get(&request->calls, id);
    return tool ? *tool : (struct tool){0};
}

/* Whether a member of a content part is something other than words for the model. */
static bool is_structure(struct slice key, bool is_text_part)
{
    static const char *const keys[] = {"type",      "cache_control", "citations",   "media_type",
                                       "image_url", "file_data",     "file_id",     "detail",
                                       "tool_name", "outcome",       "input_audio", NULL};
    return text_is_among(key, keys) || (text_is(key, "data") && !is_text_part);
}

static void gather(struct strings *strings, yyjson_val *at, bool is_data, struct arena *arena)
{
    if (yyjson_is_str(at)) {
        strings->values = arena_grow(arena, strings->values, strings->count, sizeof(yyjson_val *));
        strings->values[strings->count++] = at;
        return;
    }
    bool is_text_part = text_is(member_text(at, "type"), "text");
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_arr_foreach (at, index, count, value)
        gather(strings, value, is_data, arena);
    yyjson_obj_foreach (at, index, count, key, value) {
        if (is_data || !is_structure(document_string(key), is_text_part))
            gather(strings, value, is_data, arena);
    }
}

struct slice request_judge_result(struct llm_request *request, const struct result *result)
{
    if (request->refusal.code)
        return S("");
    struct inspection *inspection = request->llm->inspection;
    struct strings strings = {0};
    gather(&strings, result->content, result->is_data, inspection->scratch);
    struct slice *texts = ARENA_NEW(inspection->scratch, struct slice, strings.count);
    for (size_t i = 0; i < strings.count; i++)
        texts[i] = document_string(strings.values[i]);

    inspection->is_history = result->is_history;
    yyjson_val *as_given = yyjson_is_ctn(result->content) ? result->content : NULL;
    struct slice tool = tool_full_name(result->tool, inspection->scratch);
    struct judgement judgement =
        judge_result_texts(inspection, tool, texts, strings.count, as_given);
    if (!judgement.code && tool_is_named_alone(request->llm, CALL_RESULT, result->tool))
        judgement =
            judge_result_texts(inspection, result->tool.name, texts, strings.count, as_given);
    inspection->is_history = false;
    if (judgement.code)
        return draft_quote(judgement.notice, inspection->scratch);
    for (size_t i = 0; i < strings.count; i++) {
        struct slice given = document_string(strings.values[i]);
        if (texts[i].data != given.data && !slice_equals(texts[i], given))
            draft_replace_with_string(request->draft, strings.values[i], texts[i]);
    }
    return S("");
}
