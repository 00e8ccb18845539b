/* What a request would have the vendor run or fetch, past the gateway. */
#include <fnmatch.h>

#include "gateway/inspect/llm_request.h"
#include "policy/base/text.h"

/* One name in `server_tools` for what each vendor spells in its own way. */
static const struct {
    const char *type, *name;
} server_tool_names[] = {
    {"web_search_preview", "web_search"},
    {"web_search_options", "web_search"},
    {"search_parameters", "web_search"},
    {"google_search", "web_search"},
    {"google_search_retrieval", "web_search"},
    {"enterprise_web_search", "web_search"},
    {"code_interpreter", "code_execution"},
    {"hosted_shell", "code_execution"},
    {"container", "code_execution"},
    {"programmatic_tool_calling", "code_execution"},
    {"mcp_toolset", "mcp"},
    {"mcp_servers", "mcp"},
    {"tool_search_tool_bm25", "tool_search"},
    {"tool_search_tool_regex", "tool_search"},
    {"prompt", "stored_prompt"},
};

struct slice type_without_date(struct slice type)
{
    size_t size = type.size;
    while (size && slice_has_byte(S("0123456789_"), type.data[size - 1]))
        size--;
    /* Digits that end a word, as in `bm25`, stay. */
    while (size < type.size && type.data[size] != '_')
        size++;
    return type.size - size > strlen("YYYYMMDD") ? slice_take(type, size) : type;
}

static struct slice server_tool_name(struct slice type)
{
    type = type_without_date(type);
    for (size_t i = 0; i < COUNT_OF(server_tool_names); i++) {
        if (text_is(type, server_tool_names[i].type))
            return slice_of(server_tool_names[i].name);
    }
    return type;
}

static bool lists(const struct grant *grant, struct slice name, struct arena *arena)
{
    const char *text = arena_copy(arena, name).data;
    for (size_t i = 0; i < grant->server_tools.count; i++) {
        if (fnmatch(arena_copy(arena, grant->server_tools.items[i]).data, text, 0) == 0)
            return true;
    }
    return false;
}

static void require_listing(struct llm_request *request, struct slice type)
{
    if (type.size > INSPECT_MAX_TOOL_NAME || slice_has_byte(type, '\0'))
        llm_fail(request->llm, "the type of a tool is too long, or holds a NUL");
    request->has_unseen_input = true;
    if (request->refusal.code || request->llm->fault)
        return;
    SCOPED(arena_release) struct arena arena = {0};
    struct slice name = server_tool_name(type);
    struct grant_list grants = request->llm->inspection->setup.duty->grants;
    for (size_t i = 0; i < grants.count && !request->refusal.code; i++) {
        const struct grant *grant = grants.items[i];
        if (lists(grant, name, &arena) || lists(grant, type, &arena) ||
            lists(grant, type_without_date(type), &arena))
            continue;
        request->refusal = refusal_make(
            llm_scratch(request->llm), CODE_BODY_NOT_ALLOWED,
            "the vendor would run \"%s\" where the gateway cannot see; to permit that, add %s to "
            "server_tools of grant %s",
            text_quote(&arena, type), text_quote(&arena, name), text_quote(&arena, grant->name));
        request->refusal.status = 400; /* as for an offer that a rule denies */
    }
}

/* Rules know it by its name in `server_tools`, and may also pick out the vendor's own. */
void request_use_server_tool(struct llm_request *request, struct slice type)
{
    require_listing(request, type);
    struct llm *llm = request->llm;
    struct slice name = server_tool_name(type), own = type_without_date(type);
    request_offer(request, S(""), name);
    if (!slice_equals(name, own) &&
        firewall_singles_out(llm->inspection->setup.firewall, CALL_INBOUND, own, llm_scratch(llm)))
        request_offer(request, S(""), own);
}

void request_use_url_source(struct llm_request *request)
{
    require_listing(request, S("url_source"));
}

static void check_url(struct llm_request *request, yyjson_val *url)
{
    if (yyjson_is_obj(url))
        url = llm_member(request->llm, url, "url");
    if (url && !slice_starts_with(document_string(url), S("data:")))
        request_use_url_source(request);
}

/* Compatible servers take a URL where OpenAI takes a file's id or its bytes. */
static void check_file(struct llm_request *request, yyjson_val *file)
{
    static const char *const keys[] = {"file_id", "file_data"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        yyjson_val *value = llm_member(request->llm, file, keys[i]);
        if (slice_has_byte(document_string(value), ':'))
            check_url(request, value);
    }
}

static void check_medium(struct llm_request *request, yyjson_val *part)
{
    static const char *const url_keys[] = {"image_url", "file_url", "audio_url", "video_url",
                                           "document_url"};
    struct llm *llm = request->llm;
    for (size_t i = 0; i < COUNT_OF(url_keys); i++)
        check_url(request, llm_member(llm, part, url_keys[i]));
    check_file(request, part);
    check_file(request, llm_member(llm, part, "file"));
    yyjson_val *source = llm_member(llm, part, "source");
    check_url(request, llm_member(llm, source, "url"));
    request_check_sources(request, llm_member(llm, source, "content"));
}

/* Some servers go by a part's keys, whatever its type says. */
static bool has_other_keys(yyjson_val *part)
{
    static const char *const keys[] = {"type",  "text",        "id",      "name",
                                       "input", "tool_use_id", "content", NULL};
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (part, index, count, key, value) {
        if (!text_is_among(document_string(key), keys))
            return true;
    }
    return false;
}

void request_check_sources(struct llm_request *request, yyjson_val *content)
{
    static const char *const textual[] = {
        "text",           "input_text",     "output_text", "refusal",
        "tool_use",       "thinking",       "tool_result", "redacted_thinking",
        "reasoning_text", "tool_reference", NULL};
    for (struct each part = each_of(content); each_next(&part);) {
        if (yyjson_is_arr(part.value))
            request_check_sources(request, part.value);
        if (!yyjson_is_obj(part.value))
            continue;
        bool is_textual = text_is_among(llm_text(request->llm, part.value, "type"), textual);
        request->has_unseen_input |= !is_textual;
        if (!is_textual || has_other_keys(part.value))
            check_medium(request, part.value);
        request_check_sources(request, llm_member(request->llm, part.value, "content"));
    }
}
