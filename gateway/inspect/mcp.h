/* MCP over HTTP: Streamable HTTP in every revision, and the HTTP+SSE transport of 2024-11-05, here
 * called the old transport. What the files of this dialect share. */
#pragma once

#include "gateway/inspect/dialect.h"

extern const struct dialect mcp_dialect;

enum {
    MCP_INVALID_REQUEST = -32600,
    MCP_HEADER_MISMATCH = -32020,
    MCP_REFUSED = -32000,
};

/* The old transport's clients read answers only from their stream. So a denied call goes out as a
 * ping whose id is this and then the call's id as JSON, and the answer to that is replaced. */
#define MCP_DENIAL_PREFIX "lockgate-denied:"

/* What a request was for, which says how to judge its response. Workers exchange it as bytes. */
struct purpose {
    uint64_t nonce; /* tells apart requests that share an id */
    enum {
        PURPOSE_UNKNOWN,
        PURPOSE_CALL, /* the response is the tool's result */
        PURPOSE_TASK, /* it may hold that */
        PURPOSE_OTHER,
    } kind;
    uint16_t is_any_tool; /* `name` is only "SERVER." */
    uint16_t size;
    char name[INSPECT_MAX_TOOL_NAME];
};

struct mcp_request {
    struct slice id; /* see mcp_id */
    struct purpose purpose;
    struct slice notice; /* of a denial that travels as a ping */
    bool is_pinned, is_stray;
};

struct mcp {
    struct mcp_request *requests;
    size_t request_count;
    struct buffer channel; /* the session, or the old transport's endpoint; empty for neither */
    bool is_old_post, is_old_stream;
    struct purpose resumed; /* of the request whose stream this GET takes up */
    struct slice server;    /* "SERVER.", by the grant that POSTs use; empty until that is known */
};

/* mcp_request.c */
struct refusal mcp_judge_request(struct inspection *inspection, struct draft *request);

/* mcp_message.c */
struct slice mcp_write_error(struct slice id, int code, const struct refusal *refusal,
                             struct arena *arena);
struct slice mcp_write_error_object(int code, struct slice message, struct arena *arena);
struct slice mcp_write_denial(struct slice notice, bool has_result_type, struct arena *arena);
struct slice mcp_write_response(struct slice id, struct slice result, struct arena *arena);

/* The same for all ids that some reader takes for the same; empty if it is no string or number. */
struct slice mcp_id(yyjson_val *id, struct arena *arena);

/* mcp_mirror.c */

/* Whether the revision is 2026-07-28 or later. */
bool mcp_is_stateless(struct header_list headers, yyjson_val *message);

/* Says how the headers disagree with a message, or returns NULL. */
const char *mcp_check_mirrors(struct header_list headers, yyjson_val *message, struct arena *arena);

/* The headers, with each Mcp-Param as it is in the cleaned arguments. */
struct header_list mcp_clean_mirrors(struct header_list headers, yyjson_val *arguments,
                                     struct slice cleaned, struct arena *arena);

/* mcp_notes.c */
struct purpose purpose_make(unsigned kind, struct slice name, bool is_any_tool);

static inline struct slice purpose_name(const struct purpose *purpose)
{
    return slice_take(slice_make(purpose->name, sizeof purpose->name), purpose->size);
}

void mcp_find_channel(struct inspection *inspection);
void mcp_note_sending(struct inspection *inspection);
void mcp_note_reply(struct inspection *inspection, struct slice media_type);
void mcp_note_event_id(struct inspection *inspection, struct slice id);
void mcp_note_endpoint(struct inspection *inspection, struct slice reference);
void mcp_note_task(struct inspection *inspection, struct slice task, struct slice tool);
void mcp_release(struct inspection *inspection);

/* Of the request that a response with this id answers, which then counts as answered. */
struct purpose mcp_take_purpose(struct inspection *inspection, struct slice id);
struct purpose mcp_purpose_of_task(struct inspection *inspection, unsigned kind, struct slice task);
struct slice mcp_notice_of(struct inspection *inspection, struct slice id);
