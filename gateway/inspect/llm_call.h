/* A tool call in a model's reply, in the terms that all formats share. */
#pragma once

#include "gateway/inspect/llm_member.h"

enum call_form {
    FORM_JSON_TEXT,
    FORM_FREE_TEXT, /* the input of a custom tool; rules see {"input": TEXT} */
    FORM_VALUE,
    FORM_BROKEN, /* they will never be whole */
};

struct tool {
    struct slice space, name; /* the namespace may be empty */
};

/* As rules know it: `crm.export`. */
struct slice tool_full_name(struct tool tool, struct arena *arena);

/* Whether it is in a namespace, and some rule that can object picks it out by its name alone. */
bool tool_is_named_alone(const struct llm *llm, enum call_stage stage, struct tool tool);

struct model_call {
    struct tool tool;
    enum call_form form;
    struct slice text;
    struct draft *draft;
    yyjson_val *value; /* with FORM_VALUE; NULL for none */
    /* A client may mend the text if it is not JSON, and find arguments that no rule has seen. */
    bool may_be_mended;
};

/* Sets the arguments from a value, which may be NULL. Servers send both text and objects. */
void call_take_arguments(struct llm *llm, struct model_call *call, struct draft *draft,
                         yyjson_val *arguments);

/* `cleaned` is in the call's form. */
struct judgement call_judge(struct llm *llm, const struct model_call *call);

/* For a call that will never be whole. */
struct judgement call_judge_broken(struct llm *llm, const struct model_call *call);

/* Puts the cleaned arguments, if there are any, in place of the value that the call took. */
void call_clean(const struct model_call *call, const struct judgement *judgement);

static inline bool judgement_changes(const struct judgement *judgement)
{
    return judgement->code || judgement->is_cleaned;
}
