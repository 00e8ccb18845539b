/* Since 2026-07-28, headers repeat parts of the body for those who route by them. Rules judge the
 * body, so the headers may say nothing else. */
#include <sodium.h>
#include <stdlib.h>

#include "gateway/inspect/mcp.h"
#include "policy/base/text.h"
#include "policy/body/scan.h"

enum {
    MAX_PARAMETERS = 32
};

static const struct slice parameter_prefix = SLICE_INIT("mcp-param-");
static const struct slice base64_start = SLICE_INIT("=?base64?"), base64_end = SLICE_INIT("?=");

/* Some servers do not tell `_` from `-`. */
static bool name_starts_with(struct slice name, struct slice prefix)
{
    for (size_t i = 0; i < prefix.size; i++) {
        if (i == name.size ||
            (name.data[i] == '_' ? '-' : ascii_lower(name.data[i])) != prefix.data[i])
            return false;
    }
    return true;
}

static bool is_encoded(struct slice value)
{
    return slice_starts_with(value, base64_start) &&
           slice_ends_with(slice_skip(value, base64_start.size), base64_end);
}

static bool decode(struct slice *value, struct arena *arena)
{
    if (!is_encoded(*value))
        return true;
    *value = slice_skip(*value, base64_start.size);
    value->size -= base64_end.size;
    return value->size == 0 || text_base64_decode(arena, *value, value);
}

static struct slice encode(struct slice value, struct arena *arena)
{
    if (text_printable(arena, value, SIZE_MAX).size == value.size &&
        slice_trim(value).size == value.size && !is_encoded(value))
        return arena_copy(arena, value);
    size_t size = sodium_base64_encoded_len(value.size, sodium_base64_VARIANT_ORIGINAL);
    char *text = sodium_bin2base64(arena_allocate(arena, size), size, (const uint8_t *)value.data,
                                   value.size, sodium_base64_VARIANT_ORIGINAL);
    return ARENA_CONCAT(arena, base64_start, slice_of(text), base64_end);
}

static yyjson_val *version_in(yyjson_val *message)
{
    return yyjson_obj_get(yyjson_obj_get(yyjson_obj_get(message, "params"), "_meta"),
                          "io.modelcontextprotocol/protocolVersion");
}

bool mcp_is_stateless(struct header_list headers, yyjson_val *message)
{
    struct slice version = header_list_value(headers, S("MCP-Protocol-Version"));
    return slice_compare(version.size ? version : document_string(version_in(message)),
                         S("2026-07-28")) >= 0;
}

/* What Mcp-Name repeats. */
static yyjson_val *name_in(yyjson_val *message, bool *is_required)
{
    static const struct {
        const char *method, *member;
    } names[] = {{"tools/call", "name"}, {"prompts/get", "name"}, {"resources/read", "uri"}};
    yyjson_val *params = yyjson_obj_get(message, "params");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (yyjson_equals_str(yyjson_obj_get(message, "method"), names[i].method))
            return yyjson_obj_get(params, names[i].member);
    }
    *is_required = false;
    yyjson_val *task = yyjson_obj_get(params, "taskId");
    return task ? task : yyjson_obj_get(params, "uri");
}

struct mirror {
    struct slice header, shown;
    yyjson_val *value;
    bool is_required, may_be_encoded;
};

static const char *check_mirror(struct header_list headers, const struct mirror *mirror,
                                struct arena *arena)
{
    size_t count = 0;
    for (size_t i = 0; i < headers.count; i++) {
        struct slice name = headers.items[i].name, value = headers.items[i].value;
        if (name.size != mirror->header.size || !name_starts_with(name, mirror->header))
            continue;
        if (++count > 1 || (mirror->may_be_encoded && !decode(&value, arena)) ||
            !yyjson_is_str(mirror->value) || !slice_equals(value, document_string(mirror->value)))
            return ARENA_CONCAT(arena, mirror->shown, S(" does not agree with the body")).data;
    }
    if (mirror->is_required && count == 0)
        return ARENA_CONCAT(arena, mirror->shown, S(" is missing")).data;
    return NULL;
}

/* Which argument a header repeats is in the tool's schema, which the gateway may never have seen.
 * So it is one that has the header's name, and only if there is none, any. */
struct search {
    struct slice name, text;
    bool is_number, has_namesake;
    long double number;
    yyjson_val *namesake, *other; /* that have the value */
};

static bool has_value(yyjson_val *value, const struct search *search)
{
    if (yyjson_is_bool(value))
        return slice_equals(search->text, yyjson_get_bool(value) ? S("true") : S("false"));
    if (yyjson_is_str(value))
        return slice_equals(document_string(value), search->text);
    if (yyjson_is_real(value))
        return search->is_number && yyjson_get_real(value) == (double)search->number;
    return search->is_number && document_number(value) == search->number;
}

static void search_in(yyjson_val *object, struct search *search)
{
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (object, index, count, key, value) {
        bool is_namesake = !yyjson_is_ctn(value) && !yyjson_is_null(value) &&
                           slice_equals_caseless(document_string(key), search->name);
        search->has_namesake |= is_namesake;
        if (has_value(value, search))
            *(is_namesake ? &search->namesake : &search->other) = value;
        search_in(value, search);
    }
}

static yyjson_val *find_argument(const struct header *header, yyjson_val *arguments,
                                 struct arena *arena)
{
    struct search search = {slice_skip(header->name, parameter_prefix.size), header->value};
    if (!decode(&search.text, arena))
        return NULL;
    const char *digits = arena_copy(arena, search.text).data;
    char *end;
    search.number = strtold(digits, &end);
    search.is_number = search.text.size && end == digits + search.text.size &&
                       strspn(digits, "0123456789+-.eE") == search.text.size;
    search_in(arguments, &search);
    return search.has_namesake ? search.namesake : search.other;
}

static const char *check_parameters(struct header_list headers, yyjson_val *message,
                                    struct arena *arena)
{
    yyjson_val *arguments = yyjson_obj_get(yyjson_obj_get(message, "params"), "arguments");
    size_t count = 0;
    for (size_t i = 0; i < headers.count; i++) {
        const struct header *header = &headers.items[i];
        if (!name_starts_with(header->name, parameter_prefix))
            continue;
        if (++count > MAX_PARAMETERS)
            return "there are over 32 Mcp-Param headers";
        if (header_list_count(headers, header->name) > 1 ||
            !find_argument(header, arguments, arena))
            return arena_format(arena, "%s does not agree with the arguments",
                                text_quote(arena, header->name))
                .data;
    }
    return NULL;
}

const char *mcp_check_mirrors(struct header_list headers, yyjson_val *message, struct arena *arena)
{
    bool is_required = yyjson_obj_get(message, "id") && mcp_is_stateless(headers, message);
    bool is_name_required = is_required;
    yyjson_val *name = name_in(message, &is_name_required), *version = version_in(message);
    const struct mirror mirrors[] = {
        {S("mcp-method"), S("Mcp-Method"), yyjson_obj_get(message, "method"), is_required},
        {S("mcp-name"), S("Mcp-Name"), name, is_name_required, true},
        {S("mcp-protocol-version"), S("MCP-Protocol-Version"), version, is_required},
    };
    /* Before 2026-07-28 the version is in the header alone. */
    for (size_t i = 0; i < COUNT_OF(mirrors) - !version; i++) {
        const char *fault = check_mirror(headers, &mirrors[i], arena);
        if (fault)
            return fault;
    }
    return check_parameters(headers, message, arena);
}

struct header_list mcp_clean_mirrors(struct header_list headers, yyjson_val *arguments,
                                     struct slice cleaned, struct arena *arena)
{
    SCOPED(document_release) yyjson_doc *document = yyjson_read(cleaned.data, cleaned.size, 0);
    struct header_list result = {0};
    for (size_t i = 0; i < headers.count; i++) {
        struct header header = headers.items[i];
        if (name_starts_with(header.name, parameter_prefix)) {
            /* Cleaning changes strings only, so a value keeps its position. */
            yyjson_val *before = find_argument(&header, arguments, arena);
            if (!before || (size_t)(before - arguments) >= yyjson_doc_get_val_count(document))
                continue;
            struct slice after = document_string(document->root + (before - arguments));
            if (!slice_equals(after, document_string(before)))
                header.value = encode(after, arena);
        }
        *header_list_add(&result, arena, header.name, header.value) = header;
    }
    return result;
}
