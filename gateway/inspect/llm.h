/* One exchange with a model, in whichever vendor's format. The path chooses the format of the
 * request, and the reply's own shape that of the reply: many servers speak several, so a grant's
 * `inspect` settles only what the path leaves open. Private to this folder. */
#pragma once

#include "gateway/inspect/dialect.h"
#include "gateway/inspect/llm_route.h"
#include "gateway/inspect/llm_tokens.h"
#include "policy/base/table.h"

enum {
    LLM_MAX_CHOICES = 128, /* answers to one request */
};

/* The state of the dialect; `inspection->state` points to it. */
struct llm {
    struct inspection *inspection;
    struct llm_route route;
    struct tokens tokens;

    /* The first thing met that programs would read in different ways. It refuses the request or
     * cuts the reply, so a format need check it only before it sends events of its own accord. */
    const char *fault;

    /* What the request says of the reply. */
    uint64_t choice_count;
    struct table namespaces; /* those that it offers tools in */
    bool wants_json;         /* its client parses the model's text */
    bool knows_incomplete;   /* its client understands blocks that are taken back */

    const struct format *stream_format; /* NULL until an event has shown it */
    void *stream;                       /* that format's state, zeroed at first */
    struct table judged;                /* calls that the reply may repeat */
};

struct llm_request;

/* One vendor's API. */
struct format {
    uint64_t context_tokens, output_tokens; /* the most that any of its models has */
    void (*judge_request)(struct llm_request *request, yyjson_val *root);

    /* A reply or an event, whose type may be empty. */
    bool (*recognizes)(struct llm *llm, yyjson_val *root, struct slice type);
    void (*read_document)(struct llm *llm, struct draft *draft);
    size_t stream_size;
    void (*read_event)(struct llm *llm, struct event *event);
};

extern const struct format chat_format, responses_format, anthropic_format, gemini_format;

void llm_fail(struct llm *llm, const char *fault);

/* False if the firewall can refuse no call of a model's. Then nothing in a reply is changed. */
bool llm_is_enforcing(const struct llm *llm);

static inline struct arena *llm_scratch(const struct llm *llm)
{
    return llm->inspection->scratch;
}

static inline bool llm_is_holding(const struct llm *llm)
{
    return !list_is_empty(&llm->inspection->held);
}
