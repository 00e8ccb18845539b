#include "gateway/inspect/llm_request.h"

enum {
    MAX_OFFERS = 20000
};

/* Generous allowances for the text that vendors add to a request. */
enum {
    FRAMING_TOKENS = 256,
    TOOL_PROMPT_TOKENS = 2048,
    BUILT_IN_TOOL_TOKENS = 16384,
};

static void state_inference(const struct llm_request *request)
{
    const struct llm *llm = request->llm;
    uint64_t input = request->draft->text.size + FRAMING_TOKENS + request->added_tokens;
    if (request->has_unseen_input)
        input = MAX(input, llm->route.format->context_tokens);
    bool generates = llm->route.work == WORK_GENERATES;
    llm->inspection->report.inference = (struct inference){
        .is_billed = llm->route.work != WORK_FREE,
        .model = request->model,
        .max_input_tokens = input,
        .max_output_tokens = generates ? request->output_tokens * llm->choice_count : 0,
    };
}

struct refusal llm_request_judge(struct llm *llm, struct draft *draft)
{
    struct llm_request request = {
        .llm = llm,
        .draft = draft,
        .judges_results = firewall_has_say(llm->inspection->setup.firewall, CALL_RESULT),
        .model = llm->route.model,
        .output_tokens = llm->route.format->output_tokens,
    };
    llm->choice_count = 1;
    if (!yyjson_is_obj(draft->root))
        llm_fail(llm, "the JSON is not an object");
    llm->route.format->judge_request(&request, draft->root);
    table_release(&request.calls);
    state_inference(&request);
    if (llm->fault && !request.refusal.code)
        return refusal_make(llm_scratch(llm), CODE_REQUEST_AMBIGUOUS, "%s", llm->fault);
    return request.refusal;
}

void request_offer(struct llm_request *request, struct slice space, struct slice name)
{
    if (++request->offer_count > MAX_OFFERS)
        llm_fail(request->llm, "the request offers over 20,000 tools");
    if (request->refusal.code || request->llm->fault)
        return;
    request->added_tokens = MAX(request->added_tokens, TOOL_PROMPT_TOKENS);
    struct llm *llm = request->llm;
    struct tool tool = {space, name};
    request->refusal = judge_offer(llm->inspection, tool_full_name(tool, llm_scratch(llm)));
    if (!request->refusal.code && tool_is_named_alone(llm, CALL_INBOUND, tool))
        request->refusal = judge_offer(llm->inspection, name);
}

void request_offer_built_in(struct llm_request *request, struct slice name)
{
    request_offer(request, S(""), name);
    request->added_tokens += BUILT_IN_TOOL_TOKENS;
}

void request_offer_namespace(struct llm_request *request, struct slice space)
{
    struct llm *llm = request->llm;
    if (space.size <= INSPECT_MAX_TOOL_NAME && llm->namespaces.count < INSPECT_MAX_CALLS &&
        !table_get(&llm->namespaces, space))
        table_put(&llm->namespaces, arena_copy(&llm->inspection->arena, space), llm);
}
