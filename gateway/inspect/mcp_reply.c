/* What an MCP server sends: lists of tools, and their results. */
#include "gateway/inspect/mcp.h"
#include "policy/body/scan.h"

static bool looks_like_result(yyjson_val *result)
{
    return yyjson_obj_get(result, "content") || yyjson_obj_get(result, "structuredContent") ||
           yyjson_obj_get(result, "toolResult");
}

static struct slice write_substitute(struct inspection *inspection, const struct mcp_result *result,
                                     struct slice notice)
{
    if (result->is_error)
        return mcp_write_error_object(MCP_REFUSED, notice, inspection->scratch);
    bool has_result_type = yyjson_obj_get(result->value, "resultType") ||
                           mcp_is_stateless(inspection->setup.headers, NULL);
    return mcp_write_denial(notice, has_result_type, inspection->scratch);
}

static void judge_outcome(struct inspection *inspection, struct draft *draft,
                          const struct purpose *purpose, yyjson_val *value, bool is_error)
{
    if (!value || yyjson_is_null(value))
        return;
    struct mcp_result result = {purpose_name(purpose), purpose->is_any_tool, is_error, value};
    struct slice if_denied = {0};
    struct judgement judgement = judge_mcp_result(inspection, draft, &result, &if_denied);
    if (judgement.code)
        draft_replace(draft, value, write_substitute(inspection, &result, judgement.notice));
    else if (judgement.is_cleaned)
        draft_replace(draft, value, judgement.cleaned);
    else if (if_denied.size)
        stream_await(inspection, value, write_substitute(inspection, &result, if_denied));
}

/* A task that has ended may carry its result or error. */
static void judge_task(struct inspection *inspection, struct draft *draft, yyjson_val *task)
{
    struct slice id = member_text(task, "taskId");
    if (id.size == 0)
        return;
    struct purpose purpose = mcp_purpose_of_task(inspection, PURPOSE_CALL, id);
    judge_outcome(inspection, draft, &purpose, yyjson_obj_get(task, "result"), false);
    judge_outcome(inspection, draft, &purpose, yyjson_obj_get(task, "error"), true);
}

static void judge_response(struct inspection *inspection, struct draft *draft, yyjson_val *message,
                           const struct purpose *purpose)
{
    yyjson_val *result = yyjson_obj_get(message, "result"), *task = yyjson_obj_get(result, "task");
    task = task ? task : result;
    struct slice task_id = member_text(task, "taskId");
    bool is_call = purpose->kind == PURPOSE_CALL;
    if (is_call && task_id.size && !purpose->is_any_tool)
        mcp_note_task(inspection, task_id, purpose_name(purpose));

    if (looks_like_result(result) || (is_call && !task_id.size)) {
        judge_outcome(inspection, draft, purpose, result, false);
    } else {
        judge_task(inspection, draft, task);
        size_t index, count;
        yyjson_val *tasks = yyjson_obj_get(result, "tasks");
        yyjson_arr_foreach (tasks, index, count, task)
            judge_task(inspection, draft, task);
    }
    if (is_call || purpose->kind == PURPOSE_UNKNOWN)
        judge_outcome(inspection, draft, purpose, yyjson_obj_get(message, "error"), true);
}

static void hide_denied_tools(struct inspection *inspection, struct draft *draft, yyjson_val *tools)
{
    const struct mcp *mcp = inspection->state;
    struct slice server = mcp->server.size ? mcp->server
                                           : ARENA_CONCAT(inspection->scratch,
                                                          inspection->setup.duty->server, S("."));
    size_t index, count;
    yyjson_val *tool;
    yyjson_arr_foreach (tools, index, count, tool) {
        struct slice name = ARENA_CONCAT(inspection->scratch, server, member_text(tool, "name"));
        if (firewall_always_denies(inspection->setup.firewall, CALL_MCP, name, inspection->scratch))
            draft_remove(draft, tool);
    }
}

/* True if the message answers a ping that stood in for a denied call. */
static bool deliver_denial(struct inspection *inspection, struct draft *draft, yyjson_val *message)
{
    struct arena *arena = inspection->scratch;
    struct slice id = member_text(message, "id");
    if (!scan_take(&id, S(MCP_DENIAL_PREFIX)))
        return false;
    struct error error;
    SCOPED(document_release) yyjson_doc *parsed = document_parse(id, &error);
    struct slice known_as = mcp_id(yyjson_doc_get_root(parsed), arena);
    if (known_as.size == 0)
        return false;
    struct slice result = mcp_write_denial(mcp_notice_of(inspection, known_as), false, arena);
    draft_replace(draft, message, mcp_write_response(id, result, arena));
    return true;
}

static void read_response(struct inspection *inspection, struct draft *draft, yyjson_val *message)
{
    const struct mcp *mcp = inspection->state;
    const struct firewall *firewall = inspection->setup.firewall;
    struct slice id = mcp_id(yyjson_obj_get(message, "id"), inspection->scratch);
    struct purpose purpose = id.size ? mcp_take_purpose(inspection, id) : (struct purpose){0};
    /* An error without an id is about the request as a whole. */
    if (purpose.kind == PURPOSE_UNKNOWN)
        purpose = purpose_make(id.size ? PURPOSE_UNKNOWN : PURPOSE_OTHER, mcp->server, true);

    if (purpose.kind != PURPOSE_CALL && firewall_has_say(firewall, CALL_MCP))
        hide_denied_tools(inspection, draft,
                          yyjson_obj_get(yyjson_obj_get(message, "result"), "tools"));
    if (firewall_has_say(firewall, CALL_RESULT))
        judge_response(inspection, draft, message, &purpose);
}

static const char *read_message(struct inspection *inspection, struct draft *draft,
                                yyjson_val *message)
{
    static const char *const members[] = {"id", "result", "error", NULL};
    static const char *const result_members[] = {"content", "structuredContent", "tools", NULL};
    yyjson_val *result = yyjson_obj_get(message, "result");
    bool is_response = result || yyjson_obj_get(message, "error");
    /* An error page in JSON is no message, and may name its members as it likes. */
    bool is_message = inspection->status < 300 || yyjson_obj_get(message, "jsonrpc");
    if (is_message &&
        (member_lookalike(message, members) || member_lookalike(result, result_members)))
        return "a member of the reply differs only in case from one that MCP defines";
    if (is_response && !deliver_denial(inspection, draft, message))
        read_response(inspection, draft, message);
    else if (!is_response && firewall_has_say(inspection->setup.firewall, CALL_RESULT))
        judge_task(inspection, draft, yyjson_obj_get(message, "params"));
    return NULL;
}

static const char *read_document(struct inspection *inspection, struct draft *reply)
{
    if (!yyjson_is_arr(reply->root))
        return read_message(inspection, reply, reply->root);
    size_t index, count;
    yyjson_val *message;
    yyjson_arr_foreach (reply->root, index, count, message) {
        const char *cut = read_message(inspection, reply, message);
        if (cut)
            return cut;
    }
    return NULL;
}

static const char *read_event(struct inspection *inspection, struct event *event)
{
    if (slice_equals(event->name, S("endpoint")))
        mcp_note_endpoint(inspection, event->draft.text);
    return read_document(inspection, &event->draft);
}

/* Besides the endpoint, servers send such things as the time, to keep a stream alive. */
static bool is_plain(const struct event *event)
{
    return event->name.size && !slice_equals(event->name, S("message"));
}

const struct dialect mcp_dialect = {
    .state_size = sizeof(struct mcp),
    .judge_request = mcp_judge_request,
    .note_sending = mcp_note_sending,
    .note_reply = mcp_note_reply,
    .read_document = read_document,
    .read_event = read_event,
    .is_plain = is_plain,
    .note_event_id = mcp_note_event_id,
    .release = mcp_release,
};
