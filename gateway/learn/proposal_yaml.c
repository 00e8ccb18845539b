/* A proposal as text. */
#include "gateway/learn/proposal.h"
#include "policy/base/buffer.h"
#include "policy/base/utf8.h"
#include "policy/load/load.h"

/* Always in quotes, so that no word is read as a number, a boolean, an alias or a comment. */
static void put_string(struct buffer *yaml, struct slice text)
{
    buffer_append(yaml, S("\""));
    while (text.size) {
        uint32_t character = 0; /* which the loader refuses, if the text is not UTF-8 */
        if (!utf8_next(&text, &character))
            text = slice_skip(text, 1);
        if (character > '~')
            buffer_format(yaml, "\\U%08X", character);
        else if (character < ' ' || slice_has_byte(S("\"'`$!\\"), (char)character))
            buffer_format(yaml, "\\x%02X", character);
        else
            buffer_format(yaml, "%c", (char)character);
    }
    buffer_append(yaml, S("\""));
}

static void put_list(struct buffer *yaml, struct slice_list list)
{
    buffer_append(yaml, S("["));
    for (size_t i = 0; i < list.count; i++) {
        buffer_append(yaml, i ? S(", ") : S(""));
        put_string(yaml, list.items[i]);
    }
    buffer_append(yaml, S("]"));
}

static void put_key(struct buffer *yaml, const char *key)
{
    buffer_format(yaml, "%s%s: ", buffer_size(yaml) ? "\n    " : "  - ", key);
}

static void put_string_pair(struct buffer *yaml, const char *key, struct slice text)
{
    if (text.size == 0)
        return;
    put_key(yaml, key);
    put_string(yaml, text);
}

static void put_list_pair(struct buffer *yaml, const char *key, struct slice_list list)
{
    if (list.count == 0)
        return;
    put_key(yaml, key);
    put_list(yaml, list);
}

static void put_names(struct buffer *yaml, const char *key, struct slice_list allowed,
                      struct header_list required)
{
    put_key(yaml, key);
    buffer_append(yaml, S("{allow: "));
    put_list(yaml, allowed);
    for (size_t i = 0; i < required.count; i++) {
        buffer_append(yaml, i ? S(", ") : S(", require: {"));
        put_string(yaml, required.items[i].name);
        buffer_append(yaml, S(": "));
        put_string(yaml, required.items[i].value);
    }
    buffer_append(yaml, required.count ? S("}}") : S("}"));
}

static void put_word_pair(struct buffer *yaml, const char *key, const char *word)
{
    if (!word)
        return;
    put_key(yaml, key);
    buffer_append(yaml, slice_of(word));
}

static struct slice origin_as_written(const struct origin *origin, struct arena *arena)
{
    return ARENA_CONCAT(arena, origin->scheme == SCHEME_HTTPS ? S("https://") : S("http://"),
                        origin_authority(origin, arena));
}

struct slice proposal_write(const struct proposal *proposal, struct arena *arena)
{
    static const char *const bodies[] = {
        [BODY_ANY] = "any",
        [BODY_JSON] = "{type: json}",
        [BODY_FORM] = "{type: form}",
        [BODY_MULTIPART] = "{type: multipart}",
    };
    SCOPED(buffer_release) struct buffer yaml = {0};
    put_list_pair(&yaml, "agents", (struct slice_list){&proposal->agent, 1});
    put_string_pair(&yaml, "credential", proposal->credential);
    put_string_pair(&yaml, "origin", origin_as_written(&proposal->origin, arena));
    put_list_pair(&yaml, "networks", proposal->networks);
    put_string_pair(&yaml, "path", proposal->path);
    put_list_pair(&yaml, "methods", proposal->methods);
    if (proposal->headers.count)
        put_names(&yaml, "headers", proposal->headers, (struct header_list){0});
    put_names(&yaml, "query", proposal->query, proposal->required_query);
    put_word_pair(&yaml, "body", bodies[proposal->body]);
    put_word_pair(&yaml, "upgrade", proposal->allows_websocket ? "websocket" : NULL);
    return ARENA_CONCAT(arena, buffer_view(&yaml), S("\n"));
}

bool proposal_check(const struct proposal *proposal, struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    SCOPED(buffer_release) struct buffer yaml = {0};
    if (proposal->credential.size) {
        buffer_append(&yaml, S("credentials: {"));
        put_string(&yaml, proposal->credential);
        buffer_append(&yaml, S(": {inject: bearer, origins: "));
        put_string(&yaml, origin_as_written(&proposal->origin, &arena));
        buffer_append(&yaml, S("}}\n"));
    }
    buffer_append(&yaml, S("grants:\n"));
    buffer_append(&yaml, proposal_write(proposal, &arena));
    struct policy *policy =
        policy_load("grant", buffer_view(&yaml), &(struct load_options){0}, error);
    bool loads = policy != NULL;
    policy_destroy(policy);
    return loads || error_add_context(error, "a policy cannot describe this request");
}
