/* Replies of OpenAI's Responses API. A call is an item of the output, and a denied one becomes a
 * message in the same place, so no index changes. */
#pragma once

#include "gateway/inspect/llm_call.h"

/* Whether the item asks the client to act. */
bool item_is_call(struct llm *llm, yyjson_val *item);

/* These take only items that are calls. */
struct tool item_tool(struct llm *llm, yyjson_val *item);
struct model_call item_call(struct llm *llm, struct draft *draft, yyjson_val *item);

/* Judges the item, and changes it to suit. In a stream, one that comes again is judged once. */
struct judgement item_judge(struct llm *llm, struct draft *draft, yyjson_val *item);

/* The JSON of the message that takes the place of a call. */
struct notice_item {
    struct slice id, text; /* strings */
    struct slice empty_part, part, empty_item, item;
};

struct notice_item item_notice(struct llm *llm, yyjson_val *item, struct slice notice);

/* Judges the output of a response, and reads its usage. */
void response_read(struct llm *llm, struct draft *draft, yyjson_val *response);

/* What stands around a JSON string to make it the output of a shell call that failed. */
#define SHELL_OUTPUT_START "[{\"stdout\":\"\",\"stderr\":"
#define SHELL_OUTPUT_END ",\"outcome\":{\"type\":\"exit\",\"exit_code\":1}}]"

/* The denied calls of a response are noted, so that a request which goes on from it by
 * `previous_response_id` can be given their outputs. Paying is a request's last change. */
void debt_add(struct llm *llm, struct buffer *note, yyjson_val *item);
void debt_record(struct llm *llm, struct slice response_id, struct slice note);
void debt_pay(struct llm *llm, struct draft *request);

struct held_item {
    uint64_t index;
    bool is_open;
};

struct responses_stream {
    struct held_item held[INSPECT_MAX_CALLS]; /* an event's tag is its item's place, from 1 */
    size_t held_count, open_count;
    uint64_t item_count;
    bool knows_count; /* not at first, in a stream that is resumed */
};

yyjson_val *event_item(struct llm *llm, struct event *event); /* accepts NULL */
bool event_adds_item(struct llm *llm, struct event *event);

/* The type of the call whose arguments such an event tells; NULL for other events. */
const char *call_type_told_by(struct slice type);

/* Judges the held calls, whole or not, and sends all that is held. */
void responses_settle(struct llm *llm);

void responses_read_event(struct llm *llm, struct event *event);
