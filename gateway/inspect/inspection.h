/* The tool calls in one exchange with a model or an MCP server: found, put before the firewall, and
 * written back as its verdicts demand. Whatever no verdict changes stays byte for byte the same.
 * It does no I/O, and may be used from any thread, by one at a time. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/decision.h"
#include "policy/rules/sequence.h"

/* One judged call. */
struct finding {
    struct sighting call;
    struct ruling ruling;
    struct slice arguments; /* as JSON, only with RULE_PENDING_APPROVAL */
};

struct finding_list {
    struct finding *items;
    size_t count;
};

/* All that it points to must outlive the inspection. */
struct inspection_setup {
    const struct firewall *firewall;
    const struct inspect_duty *duty;
    struct slice agent, origin, method, target;
    struct header_list headers;
    uint64_t spend;    /* the session's, as far as it is known */
    struct memo *memo; /* NULL in a dry run */
};

struct inspection *inspection_create(const struct inspection_setup *setup);
void inspection_destroy(struct inspection *inspection);        /* accepts NULL */
size_t inspection_memory(const struct inspection *inspection); /* to charge against a limit */

/* After a reload, and never while a result is held. Findings so far must have been taken. */
void inspection_use_firewall(struct inspection *inspection, const struct firewall *firewall);

/* What a request to a model may cost. */
struct inference {
    bool is_billed;     /* false for MCP, and for such calls as list models or count tokens */
    struct slice model; /* as the request names it */
    uint64_t max_input_tokens, max_output_tokens;
};

/* It lives in the arena. */
struct request_report {
    struct refusal refusal;
    struct slice error_body; /* with a refusal: it, in the vendor's shape; empty for the usual */
    struct slice answer;     /* else, if not empty: JSON for a 200, and nothing is to be sent */
    bool is_changed;         /* else, whether to send these in place of what came: */
    struct slice body;       /* without a content coding */
    struct header_list headers;

    struct finding_list findings; /* those worth a record; all that are refused or held are */
    const struct rule *cap;       /* the lowest that applies and is not exceeded; or NULL */
    struct inference inference;
};

/* `root` is the parsed `body`, which is decoded; NULL if there is none. A call that needs approval
 * counts as passed. Leaves no trace outside the inspection, so a second one may judge again. */
struct request_report inspection_judge_request(struct inspection *inspection, struct slice body,
                                               yyjson_val *root, struct arena *arena);

/* Call once, when the request is about to leave. */
void inspection_note_sending(struct inspection *inspection);

/* It lives in the arena. */
struct reply_plan {
    struct refusal refusal;
    bool is_read;  /* the decoded body must pass through inspection_read */
    bool is_whole; /* and gives no output until its end */
    /* If not 0, what the agent is told instead: a batch's 202 may have answers to carry. */
    unsigned status;
    struct slice content_type;
};

struct reply_plan inspection_plan_reply(struct inspection *inspection, unsigned status,
                                        struct header_list headers, bool has_body,
                                        struct arena *arena);

/* Takes from `input`, and appends what may reach the agent. Call it again for as long as it does
 * either. Returns why the reply must be cut, or NULL; the text lasts as long as the inspection. */
const char *inspection_read(struct inspection *inspection, struct slice *input, bool is_at_end,
                            struct buffer *output);

/* Those that reading has added since the last call. They last until the next read. */
struct finding_list inspection_take_findings(struct inspection *inspection);

/* The results that wait for a person; usually none. Reading does nothing until they are decided. */
struct finding_list inspection_held(const struct inspection *inspection);
void inspection_decide_held(struct inspection *inspection, bool is_approved);

struct bill {
    struct slice model; /* as the reply names it, if it does; lasts as long as the inspection */
    struct usage usage;
    bool is_estimate; /* the reply was cut, or gave no usage; an estimate is never zero */
};

/* For a billed request that may have been sent, at any time after that. */
struct bill inspection_bill(const struct inspection *inspection);
