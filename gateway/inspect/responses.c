#include "gateway/inspect/responses.h"

#include "gateway/inspect/llm_request.h"
#include "policy/base/digest.h"
#include "policy/base/json.h"
#include "policy/base/text.h"

enum {
    MAX_REMEMBERED_CALLS = 4096, /* others are judged, and reported, each time that they come */
    NOTICE_ID_BYTES = 24,
};

static const struct call_kind {
    const char *type;
    const char *tool;          /* NULL where the item has a `name` */
    const char *space_key;     /* NULL for none */
    const char *arguments_key; /* NULL for the whole item */
    enum call_form form;
} call_kinds[] = {
    {"function_call", NULL, "namespace", "arguments", FORM_JSON_TEXT},
    {"custom_tool_call", NULL, "namespace", "input", FORM_FREE_TEXT},
    {"mcp_approval_request", NULL, "server_label", "arguments", FORM_JSON_TEXT},
    {"local_shell_call", "local_shell", NULL, "action", FORM_JSON_TEXT},
    {"shell_call", "shell", NULL, "action", FORM_JSON_TEXT},
    {"apply_patch_call", "apply_patch", NULL, "operation", FORM_JSON_TEXT},
    {"tool_search_call", "tool_search", NULL, "arguments", FORM_JSON_TEXT},
    {"computer_call", "computer", NULL, NULL, FORM_JSON_TEXT},
};

static const struct call_kind *kind_of(struct llm *llm, yyjson_val *item)
{
    struct slice type = llm_text(llm, item, "type");
    if (text_is(type, "tool_search_call") && text_is(llm_text(llm, item, "execution"), "server"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(call_kinds); i++) {
        if (text_is(type, call_kinds[i].type))
            return &call_kinds[i];
    }
    return NULL;
}

bool item_is_call(struct llm *llm, yyjson_val *item)
{
    return kind_of(llm, item) != NULL;
}

struct tool item_tool(struct llm *llm, yyjson_val *item)
{
    const struct call_kind *kind = kind_of(llm, item);
    struct tool tool = {kind->space_key ? llm_text(llm, item, kind->space_key) : S(""),
                        kind->tool ? slice_of(kind->tool) : llm_text(llm, item, "name")};
    /* The vendor runs an approved call on the server that it names, and nowhere else. */
    if (text_is(slice_of(kind->type), "mcp_approval_request"))
        return (struct tool){.name = ARENA_CONCAT(llm_scratch(llm), tool.space, S("."), tool.name)};
    return tool;
}

struct model_call item_call(struct llm *llm, struct draft *draft, yyjson_val *item)
{
    const struct call_kind *kind = kind_of(llm, item);
    struct model_call call = {item_tool(llm, item), kind->form};
    call_take_arguments(llm, &call, draft,
                        kind->arguments_key ? llm_member(llm, item, kind->arguments_key) : item);
    struct slice status = llm_text(llm, item, "status");
    call.may_be_mended = status.size && !text_is(status, "completed");
    return call;
}

/* Of all that the verdict depends on, and of what tells equal calls apart. */
static struct digest identify(struct llm *llm, const struct model_call *call, yyjson_val *item)
{
    struct slice arguments = call->text;
    if (call->form == FORM_VALUE)
        arguments = json_write_parsed(draft_exact(call->draft, call->value), 0, llm_scratch(llm));
    SCOPED(buffer_release) struct buffer key = {0};
    buffer_put_number(&key, call->form, 1);
    buffer_put_number(&key, call->may_be_mended, 1);
    buffer_put_sized(&key, llm_text(llm, item, "call_id"));
    buffer_put_sized(&key, call->tool.space);
    buffer_put_sized(&key, call->tool.name);
    buffer_put_sized(&key, arguments);
    return digest_of(buffer_view(&key));
}

static struct judgement judge_once(struct llm *llm, const struct model_call *call, yyjson_val *item)
{
    struct digest digest = identify(llm, call, item);
    struct judgement *known = table_get(&llm->judged, digest_view(&digest));
    if (known)
        return *known;
    struct judgement judgement = call_judge(llm, call);
    struct arena *arena = &llm->inspection->arena;
    if (llm->judged.count < MAX_REMEMBERED_CALLS &&
        arena->total_size + judgement.cleaned.size < INSPECT_MAX_SIZE) {
        known = ARENA_NEW(arena, struct judgement, 1);
        *known = (struct judgement){judgement.code, arena_copy(arena, judgement.notice),
                                    judgement.is_cleaned, arena_copy(arena, judgement.cleaned)};
        table_put(&llm->judged, arena_copy(arena, digest_view(&digest)), known);
    }
    return judgement;
}

struct notice_item item_notice(struct llm *llm, yyjson_val *item, struct slice notice)
{
    struct arena *arena = llm_scratch(llm);
    struct digest digest =
        digest_of(ARENA_CONCAT(arena, member_text(item, "id"), member_text(item, "call_id")));
    struct slice hex = text_hex(arena, slice_take(digest_view(&digest), NOTICE_ID_BYTES));
    struct notice_item made = {.id = ARENA_CONCAT(arena, S("\"msg_"), hex, S("\"")),
                               .text = draft_quote(notice, arena)};
    /* Where the text must fit a schema, the SDKs would fail to parse a notice. */
    struct slice part = llm->wants_json
                            ? S("{\"type\":\"refusal\",\"refusal\":")
                            : S("{\"type\":\"output_text\",\"annotations\":[],\"text\":");
    made.empty_part = ARENA_CONCAT(arena, part, S("\"\"}"));
    made.part = ARENA_CONCAT(arena, part, made.text, S("}"));
    struct slice start = ARENA_CONCAT(arena, S("{\"id\":"), made.id,
                                      S(",\"type\":\"message\",\"role\":\"assistant\""));
    made.empty_item = ARENA_CONCAT(arena, start, S(",\"status\":\"in_progress\",\"content\":[]}"));
    made.item = ARENA_CONCAT(arena, start, S(",\"status\":\"completed\",\"content\":["), made.part,
                             S("]}"));
    return made;
}

struct judgement item_judge(struct llm *llm, struct draft *draft, yyjson_val *item)
{
    struct model_call call = item_call(llm, draft, item);
    struct judgement judgement =
        llm->stream ? judge_once(llm, &call, item) : call_judge(llm, &call);
    call_clean(&call, &judgement);
    if (judgement.code)
        draft_replace(draft, item, item_notice(llm, item, judgement.notice).item);
    return judgement;
}

static void judge_items(struct llm *llm, struct draft *draft, yyjson_val *items,
                        struct slice response_id)
{
    SCOPED(buffer_release) struct buffer debts = {0};
    for (struct each item = each_of(items); each_next(&item);) {
        if (yyjson_is_obj(item.value) && item_is_call(llm, item.value) &&
            item_judge(llm, draft, item.value).code)
            debt_add(llm, &debts, item.value);
    }
    debt_record(llm, response_id, buffer_view(&debts));
}

void response_read(struct llm *llm, struct draft *draft, yyjson_val *response)
{
    struct slice status = member_text(response, "status");
    bool is_running = text_is(status, "queued") || text_is(status, "in_progress");
    llm->tokens.is_background |= yyjson_is_true(yyjson_obj_get(response, "background"));
    llm->tokens.is_final |= tokens_read_openai(&llm->tokens, response) && !is_running;
    judge_items(llm, draft, llm_list(llm, response, "output"), member_text(response, "id"));
}

/* Stored items come back in a list, or alone. */
static void read_document(struct llm *llm, struct draft *draft)
{
    yyjson_val *root = draft->root;
    response_read(llm, draft, root);
    judge_items(llm, draft, llm_member(llm, root, "data"), S(""));
    judge_items(llm, draft, root, S(""));
}

static bool recognizes(struct llm *llm, yyjson_val *root, struct slice type)
{
    return slice_starts_with(type, S("response.")) ||
           yyjson_is_arr(llm_member(llm, root, "output"));
}

const struct format responses_format = {
    .context_tokens = 1050000,
    .output_tokens = 272000,
    .judge_request = openai_judge_request,
    .recognizes = recognizes,
    .read_document = read_document,
    .stream_size = sizeof(struct responses_stream),
    .read_event = responses_read_event,
};
