/* What the formats share in judging a request: offered tools, those that the vendor runs, results,
 * and the bounds on its cost. Once the request is refused, these do nothing more. */
#pragma once

#include "gateway/inspect/llm_call.h"

struct llm_request {
    struct llm *llm;
    struct draft *draft;
    struct refusal refusal;
    size_t offer_count;

    bool judges_results; /* if not, a format need not look for calls and results */
    struct table calls;  /* the names of those in the history so far, by id */

    /* The format sets these. */
    struct slice model;     /* that of the path at first */
    uint64_t output_tokens; /* of one choice; the format's largest at first */
    bool has_unseen_input;  /* stored, fetched, or not text */
    uint64_t added_tokens;  /* what the vendor adds to describe the tools */
};

struct refusal llm_request_judge(struct llm *llm, struct draft *draft);

/* A tool that the client runs. `space` is its namespace, or empty. */
void request_offer(struct llm_request *request, struct slice space, struct slice name);
void request_offer_built_in(struct llm_request *request, struct slice name);
void request_offer_namespace(struct llm_request *request, struct slice space);

/* Something that the vendor runs, by the type or key that the request gives it. */
void request_use_server_tool(struct llm_request *request, struct slice type);
void request_use_url_source(struct llm_request *request); /* which is no offer of a tool */

/* Looks through a message's content, as OpenAI and Anthropic write it, for what is not text. */
void request_check_sources(struct llm_request *request, yyjson_val *content);

/* `web_search_20250305` and `web_search_2025_08_26` give `web_search`. */
struct slice type_without_date(struct slice type);

/* Which item of a history is the model's last turn, counted from 1; 0 for none. The very last item
 * does not count, as that is a reply begun for the model. */
size_t request_last_turn(struct llm_request *request, yyjson_val *history,
                         bool (*is_models)(struct llm *llm, yyjson_val *item));

void request_note_call(struct llm_request *request, struct slice id, struct tool tool);
struct tool request_find_call(const struct llm_request *request, struct slice id); /* or zero */

struct result {
    struct tool tool;    /* zero if its call is unknown */
    yyjson_val *content; /* NULL for none */
    bool is_data;        /* all its strings are text, not only those that content parts show */
    bool is_history;     /* the model has answered it before */
};

/* Cleans the result in place. Returns the text to put in its place as a JSON string, or nothing. */
struct slice request_judge_result(struct llm_request *request, const struct result *result);

void openai_judge_request(struct llm_request *request, yyjson_val *root);
void anthropic_judge_request(struct llm_request *request, yyjson_val *root);
void gemini_judge_request(struct llm_request *request, yyjson_val *root);
