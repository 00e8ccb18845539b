/* What an agent sends to an MCP server: one message, or a batch. */
#include "gateway/inspect/mcp.h"
#include "policy/base/text.h"

struct batch {
    struct inspection *inspection;
    struct draft *draft;
    yyjson_val *messages[INSPECT_MAX_CALLS];
    size_t count, removed_count;
    struct judgement last_denial;
};

static bool is_call(yyjson_val *message)
{
    return yyjson_equals_str(yyjson_obj_get(message, "method"), "tools/call");
}

static bool is_response(yyjson_val *message)
{
    return yyjson_obj_get(message, "result") || yyjson_obj_get(message, "error");
}

/* Servers round a fraction each in their own way. */
static bool is_valid_id(yyjson_val *id)
{
    if (!yyjson_is_real(id))
        return !id || yyjson_is_null(id) || yyjson_is_int(id) || yyjson_is_raw(id) ||
               (yyjson_is_str(id) && yyjson_get_len(id) <= 1024);
    double number = yyjson_get_real(id);
    return number > 0x1p53 || number < -0x1p53 || (double)(int64_t)number == number;
}

static const char *check_call(yyjson_val *message)
{
    static const char *const members[] = {"name", "arguments", "_meta", NULL};
    yyjson_val *params = yyjson_obj_get(message, "params");
    yyjson_val *arguments = yyjson_obj_get(params, "arguments");
    if (member_lookalike(params, members))
        return "a member of params differs only in case from one that MCP defines";
    if (!member_text(params, "name").size)
        return "a tools/call must name its tool in params.name";
    if (arguments && !yyjson_is_obj(arguments) && !yyjson_is_null(arguments))
        return "the arguments of a tools/call must be an object";
    return NULL;
}

/* Says why a server might read the message otherwise than we do, or returns NULL. */
static const char *check_message(yyjson_val *message)
{
    static const char *const members[] = {"id", "method", "params", "result", "error", NULL};
    static const char *const task_members[] = {"taskId", NULL};
    yyjson_val *method = yyjson_obj_get(message, "method");
    struct slice name = document_string(method);
    if (!yyjson_is_obj(message))
        return "a JSON-RPC message must be an object";
    if (member_lookalike(message, members) ||
        member_lookalike(yyjson_obj_get(message, "params"), task_members))
        return "a member differs only in case from one that MCP defines";
    if (method && (!yyjson_is_str(method) || is_response(message)))
        return "a method must be a string, and have no result or error beside it";
    if (!is_valid_id(yyjson_obj_get(message, "id")))
        return "an id must be an integer, or a string of at most 1024 bytes";
    if (is_call(message))
        return check_call(message);
    bool is_plain = true;
    for (size_t i = 0; i < name.size; i++)
        is_plain &= name.data[i] > ' ' && name.data[i] <= '~';
    if (!is_plain || slice_equals_caseless(name, S("tools/call")))
        return "a method must be spelled exactly, in printable ASCII";
    return NULL;
}

static struct slice id_as_json(struct batch *batch, yyjson_val *message)
{
    yyjson_val *id = yyjson_obj_get(message, "id");
    return draft_write(batch->draft, is_valid_id(id) ? id : NULL, batch->inspection->scratch);
}

static struct refusal refuse(struct batch *batch, int error, struct refusal refusal)
{
    batch->inspection->report.error_body = mcp_write_error(
        id_as_json(batch, batch->draft->root), error, &refusal, batch->inspection->scratch);
    return refusal;
}

static struct refusal refuse_as_ambiguous(struct batch *batch, int error, const char *why)
{
    return refuse(batch, error,
                  refusal_make(batch->inspection->scratch, CODE_REQUEST_AMBIGUOUS, "%s", why));
}

/* Empty for a message that gets no response. */
static struct slice request_id(yyjson_val *message, struct arena *arena)
{
    return is_response(message) ? S("") : mcp_id(yyjson_obj_get(message, "id"), arena);
}

static struct refusal check_batch(struct batch *batch)
{
    struct arena *arena = batch->inspection->scratch;
    struct slice_list ids = {0};
    for (size_t i = 0; i < batch->count; i++) {
        yyjson_val *message = batch->messages[i];
        const char *fault = check_message(message);
        if (fault)
            return refuse_as_ambiguous(batch, MCP_INVALID_REQUEST, fault);
        if ((fault = mcp_check_mirrors(batch->inspection->setup.headers, message, arena)))
            return refuse_as_ambiguous(batch, MCP_HEADER_MISMATCH, fault);
        struct slice id = request_id(message, arena);
        if (id.size && slice_list_has(ids, id))
            return refuse_as_ambiguous(batch, MCP_INVALID_REQUEST, "the batch repeats an id");
        slice_list_add(&ids, arena, id);
    }
    return refusal_none();
}

static void expect_response(struct inspection *inspection, yyjson_val *message,
                            struct purpose purpose, struct slice notice)
{
    struct mcp *mcp = inspection->state;
    struct slice id = request_id(message, &inspection->arena);
    if (id.size) {
        mcp->requests[mcp->request_count++] =
            (struct mcp_request){id, purpose, arena_copy(&inspection->arena, notice)};
    }
}

static void deny(struct batch *batch, yyjson_val *message, struct judgement judgement)
{
    struct inspection *inspection = batch->inspection;
    const struct mcp *mcp = inspection->state;
    struct arena *arena = &inspection->arena;
    bool has_id = request_id(message, inspection->scratch).size;
    struct slice id = id_as_json(batch, message);
    if (has_id && mcp->is_old_post) {
        id = draft_quote(ARENA_CONCAT(arena, S(MCP_DENIAL_PREFIX), id), arena);
        draft_replace(
            batch->draft, message,
            ARENA_CONCAT(arena, S("{\"jsonrpc\":\"2.0\",\"id\":"), id, S(",\"method\":\"ping\"}")));
        expect_response(inspection, message, (struct purpose){0}, judgement.notice);
        return;
    }
    draft_remove(batch->draft, message);
    batch->removed_count++;
    batch->last_denial = judgement;
    if (has_id) {
        struct slice result = mcp_write_denial(
            judgement.notice, mcp_is_stateless(inspection->setup.headers, message), arena);
        slice_list_add(&inspection->answers, arena, mcp_write_response(id, result, arena));
    }
}

static void judge_tool_call(struct batch *batch, yyjson_val *message)
{
    struct inspection *inspection = batch->inspection;
    const struct mcp *mcp = inspection->state;
    yyjson_val *params = yyjson_obj_get(message, "params");
    yyjson_val *arguments = yyjson_obj_get(params, "arguments");
    struct slice tool = ARENA_CONCAT(inspection->scratch, mcp->server, member_text(params, "name"));
    struct judgement judgement = judge_call(inspection, CALL_MCP, tool, batch->draft,
                                            yyjson_is_obj(arguments) ? arguments : NULL);
    if (judgement.code) {
        deny(batch, message, judgement);
        return;
    }
    if (judgement.is_cleaned) {
        draft_replace(batch->draft, arguments, judgement.cleaned);
        inspection->report.headers = mcp_clean_mirrors(inspection->report.headers, arguments,
                                                       judgement.cleaned, inspection->scratch);
    }
    expect_response(inspection, message, purpose_make(PURPOSE_CALL, tool, false), S(""));
}

static struct purpose purpose_of(struct inspection *inspection, yyjson_val *message)
{
    const struct mcp *mcp = inspection->state;
    struct slice method = member_text(message, "method");
    if (!slice_starts_with(method, S("tasks/")))
        return purpose_make(PURPOSE_OTHER, mcp->server, true);
    return mcp_purpose_of_task(
        inspection, slice_equals(method, S("tasks/result")) ? PURPOSE_CALL : PURPOSE_TASK,
        member_text(yyjson_obj_get(message, "params"), "taskId"));
}

/* With nothing left to send, the gateway answers. */
static struct refusal answer(struct batch *batch)
{
    struct inspection *inspection = batch->inspection;
    struct judgement denial = batch->last_denial;
    if (inspection->answers.count == 0)
        return refuse(batch, MCP_REFUSED, (struct refusal){denial.code, 403, denial.notice});
    struct slice answers = arena_join(inspection->scratch, inspection->answers, S(","));
    inspection->report.answer = yyjson_is_arr(batch->draft->root)
                                    ? ARENA_CONCAT(inspection->scratch, S("["), answers, S("]"))
                                    : answers;
    return refusal_none();
}

static bool list_messages(struct batch *batch, yyjson_val *root)
{
    if (yyjson_arr_size(root) > COUNT_OF(batch->messages))
        return false;
    size_t index, count;
    yyjson_val *message;
    yyjson_arr_foreach (root, index, count, message)
        batch->messages[batch->count++] = message;
    if (root && !yyjson_is_arr(root))
        batch->messages[batch->count++] = root;
    return true;
}

struct refusal mcp_judge_request(struct inspection *inspection, struct draft *request)
{
    struct mcp *mcp = inspection->state;
    struct batch batch = {inspection, request};
    if (!list_messages(&batch, request->root))
        return refuse_as_ambiguous(&batch, MCP_INVALID_REQUEST, "the batch has over 256 messages");
    if (header_list_count(inspection->setup.headers, S("Mcp-Session-Id")) > 1 ||
        header_list_count(inspection->setup.headers, S("Last-Event-ID")) > 1)
        return refuse_as_ambiguous(&batch, MCP_INVALID_REQUEST,
                                   "Mcp-Session-Id or Last-Event-ID is repeated");
    struct refusal refusal = check_batch(&batch);
    if (refusal.code)
        return refusal;

    mcp->server = ARENA_CONCAT(&inspection->arena, inspection->setup.duty->server, S("."));
    mcp->requests = ARENA_NEW(&inspection->arena, struct mcp_request, batch.count);
    mcp_find_channel(inspection);
    for (size_t i = 0; i < batch.count; i++) {
        yyjson_val *message = batch.messages[i];
        if (is_call(message))
            judge_tool_call(&batch, message);
        else
            expect_response(inspection, message, purpose_of(inspection, message), S(""));
    }
    return batch.count && batch.removed_count == batch.count ? answer(&batch) : refusal_none();
}
