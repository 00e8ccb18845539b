/* Replies of Anthropic's Messages API. A call is a block, and a denied one becomes a block of text
 * in the same place, so no index changes. */
#pragma once

#include "gateway/inspect/llm_call.h"

/* What has been seen of a message so far. */
struct message_state {
    uint64_t block_count;
    uint64_t fresh_input_tokens; /* neither read from the cache nor written to it */
    bool has_kept_calls, has_lost_calls;
};

/* Judges the calls in a whole message, or in the one that begins a stream. */
void message_read(struct llm *llm, struct message_state *state, struct draft *draft,
                  yyjson_val *message);
void message_read_usage(struct llm *llm, struct message_state *state, yyjson_val *given);
void message_note_verdict(struct message_state *state, const struct judgement *judgement);
void message_mend_stop_reason(struct llm *llm, const struct message_state *state,
                              struct draft *draft, yyjson_val *holder);

bool block_is_call(struct llm *llm, yyjson_val *block);
struct tool block_tool(struct llm *llm, yyjson_val *block);
struct model_call block_call(struct llm *llm, struct draft *draft, yyjson_val *block);

/* Ends the JSON object that `start` begins, with `text` as its last value. */
struct slice block_with_text(struct llm *llm, const char *start, struct slice text);

struct open_block {
    uint64_t index;
    size_t tag; /* of its events if it is a call, counted from 1; else 0 */
};

struct anthropic_stream {
    struct message_state message;
    struct open_block open[INSPECT_MAX_CALLS];
    size_t open_count, open_call_count, held_call_count;
    bool has_begun, has_names;
};

void anthropic_read_event(struct llm *llm, struct event *event);
