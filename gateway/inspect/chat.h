/* Replies of OpenAI's chat completions: what whole ones and streamed ones share. */
#pragma once

#include "gateway/inspect/llm_call.h"

/* The part of a call that has its name and arguments. */
struct chat_function {
    yyjson_val *object;
    const char *arguments_key;
    enum call_form form;
};

struct chat_function chat_function_of(struct llm *llm, yyjson_val *tool_call);
struct chat_function chat_legacy_function(yyjson_val *function_call);

/* Adds notices to a message or delta. `follows_text`: earlier deltas have had some. */
void chat_add_notices(struct llm *llm, struct draft *draft, yyjson_val *message,
                      struct slice_list notices, bool follows_text);

/* For a choice that has lost all its calls. */
void chat_mend_finish(struct llm *llm, struct draft *draft, yyjson_val *choice);

/* Whether the model was stopped, rather than done. */
bool chat_is_cut_short(struct slice finish_reason);

/* One of the answers in a stream. */
struct chat_choice {
    bool is_open; /* it has calls among the held events */
    bool is_finished, has_text, has_kept_calls, has_lost_calls, has_legacy_call;
    size_t seen_count, sent_count; /* of its calls that are settled */
};

struct chat_stream {
    struct chat_choice choices[LLM_MAX_CHOICES];
    size_t open_count, finished_count;
};

void chat_read_event(struct llm *llm, struct event *event);
