#include "gateway/inspect/llm_call.h"

/* OpenAI gives a deferred function a namespace of its own name. */
static bool has_space(struct tool tool)
{
    return tool.space.size && !slice_equals(tool.space, tool.name);
}

struct slice tool_full_name(struct tool tool, struct arena *arena)
{
    if (!has_space(tool))
        return tool.name;
    struct slice joint = !slice_starts_with(tool.space, S("mcp__")) ? S(".")
                         : slice_ends_with(tool.space, S("__"))     ? S("")
                                                                    : S("__");
    return ARENA_CONCAT(arena, tool.space, joint, tool.name);
}

bool tool_is_named_alone(const struct llm *llm, enum call_stage stage, struct tool tool)
{
    return has_space(tool) && firewall_singles_out(llm->inspection->setup.firewall, stage,
                                                   tool.name, llm_scratch(llm));
}

void call_take_arguments(struct llm *llm, struct model_call *call, struct draft *draft,
                         yyjson_val *arguments)
{
    call->draft = draft;
    call->value = arguments;
    call->text = document_string(arguments);
    if (!arguments || yyjson_is_str(arguments))
        return;
    if (call->form == FORM_FREE_TEXT || !yyjson_is_obj(arguments))
        llm_fail(llm, "the arguments of a tool call are neither text nor an object");
    call->form = FORM_VALUE;
}

static yyjson_doc *parse(struct slice text)
{
    struct error error;
    return document_parse(text, &error);
}

static struct judgement judge_free_text(struct llm *llm, struct slice tool, struct slice text)
{
    struct arena *scratch = llm_scratch(llm);
    struct slice wrapped =
        ARENA_CONCAT(scratch, S("{\"input\":"), draft_quote(text, scratch), S("}"));
    struct judgement judgement = judge_call_text(llm->inspection, tool, wrapped);
    if (judgement.is_cleaned) {
        SCOPED(document_release) yyjson_doc *cleaned = parse(judgement.cleaned);
        judgement.cleaned = arena_copy(scratch, member_text(yyjson_doc_get_root(cleaned), "input"));
    }
    return judgement;
}

static struct judgement judge_as(struct llm *llm, const struct model_call *call, struct slice tool)
{
    if (call->form == FORM_BROKEN)
        return judge_broken_call(llm->inspection, tool, "its arguments are cut short or malformed");
    if (call->form == FORM_VALUE)
        return judge_call(llm->inspection, CALL_RESPONSE, tool, call->draft, call->value);
    if (call->form == FORM_FREE_TEXT)
        return judge_free_text(llm, tool, call->text);
    return judge_call_text(llm->inspection, tool, call->text);
}

static bool is_json(struct slice text)
{
    SCOPED(document_release) yyjson_doc *document = parse(text);
    return document != NULL;
}

static struct judgement judge_by_each_name(struct llm *llm, const struct model_call *call)
{
    struct slice tool = tool_full_name(call->tool, llm_scratch(llm));
    struct judgement judgement = judge_as(llm, call, tool);
    /* A client that did not offer the namespace may go by the name alone. */
    bool is_foreign = has_space(call->tool) && !table_get(&llm->namespaces, call->tool.space);
    if (judgement.code || !(is_foreign || tool_is_named_alone(llm, CALL_RESPONSE, call->tool)))
        return judgement;

    struct model_call bare = *call;
    if (judgement.is_cleaned) {
        bare.text = judgement.cleaned;
        bare.form = call->form == FORM_VALUE ? FORM_JSON_TEXT : call->form;
    }
    struct judgement second = judge_as(llm, &bare, call->tool.name);
    return judgement_changes(&second) ? second : judgement;
}

struct judgement call_judge_broken(struct llm *llm, const struct model_call *call)
{
    return judge_by_each_name(llm, &(struct model_call){call->tool, FORM_BROKEN});
}

struct judgement call_judge(struct llm *llm, const struct model_call *call)
{
    if (llm->fault)
        return (struct judgement){0};
    if (call->may_be_mended && call->form == FORM_JSON_TEXT && !is_json(call->text))
        return call_judge_broken(llm, call);
    return judge_by_each_name(llm, call);
}

void call_clean(const struct model_call *call, const struct judgement *judgement)
{
    if (judgement->is_cleaned && call->form == FORM_VALUE)
        draft_replace(call->draft, call->value, judgement->cleaned);
    else if (judgement->is_cleaned)
        draft_replace_with_string(call->draft, call->value, judgement->cleaned);
}
