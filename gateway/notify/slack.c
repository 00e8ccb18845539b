/* An announcement for an incoming webhook of Slack. What an agent may have written goes only into
 * `plain_text`, in which Slack reads no markup, mention or link. */
#include "gateway/notify/announcement.h"
#include "policy/base/json.h"
#include "policy/base/memory.h"

enum {
    MAX_TEXT_SIZE = 2990 /* Slack takes 3,000 characters */
};

static struct slice escape(const char *byte)
{
    switch (*byte) {
    case '&':
        return S("&amp;");
    case '<':
        return S("&lt;");
    case '>':
        return S("&gt;");
    default:
        return slice_make(byte, 1);
    }
}

/* Takes off `rest` as many whole characters as fit one text. */
static yyjson_mut_val *take_plain_text(yyjson_mut_doc *document, struct slice *rest)
{
    SCOPED(buffer_release) struct buffer text = {0};
    while (rest->size && (buffer_size(&text) < MAX_TEXT_SIZE || (rest->data[0] & 0xc0) == 0x80)) {
        buffer_append(&text, escape(rest->data));
        *rest = slice_skip(*rest, 1);
    }
    yyjson_mut_val *object = yyjson_mut_obj(document);
    json_add_text(document, object, "type", S("plain_text"));
    json_add_text(document, object, "text", buffer_view(&text));
    json_add(document, object, "emoji", yyjson_mut_false(document));
    return object;
}

static yyjson_mut_val *add_block(yyjson_mut_doc *document, yyjson_mut_val *blocks,
                                 struct slice type)
{
    yyjson_mut_val *block = memory_require(yyjson_mut_arr_add_obj(document, blocks));
    json_add_text(document, block, "type", type);
    return block;
}

static void add_headline(yyjson_mut_doc *document, yyjson_mut_val *blocks, struct slice markup)
{
    yyjson_mut_val *block = add_block(document, blocks, S("section"));
    yyjson_mut_val *text = json_add(document, block, "text", yyjson_mut_obj(document));
    json_add_text(document, text, "type", S("mrkdwn"));
    json_add_text(document, text, "text", markup);
    json_add(document, text, "verbatim", yyjson_mut_true(document));
}

static void add_facts(yyjson_mut_doc *document, yyjson_mut_val *blocks, struct header_list facts,
                      struct arena *arena)
{
    yyjson_mut_val *elements = yyjson_mut_arr(document);
    for (size_t i = 0; i < facts.count; i++) {
        struct slice text = ARENA_CONCAT(arena, facts.items[i].name, S(": "), facts.items[i].value);
        if (facts.items[i].value.size)
            yyjson_mut_arr_append(elements, take_plain_text(document, &text));
    }
    if (yyjson_mut_arr_size(elements))
        json_add(document, add_block(document, blocks, S("context")), "elements", elements);
}

struct slice announcement_slack(const struct announcement *announcement, struct arena *arena)
{
    struct slice headline = ARENA_CONCAT(arena, S("Lockgate: "), announcement->headline, S("."));
    if (announcement->url.size)
        headline =
            ARENA_CONCAT(arena, headline, S(" <"), announcement->url, S("|Open the console>"));

    yyjson_mut_doc *document = json_create();
    yyjson_mut_val *root = json_root(document);
    /* For push notifications, and for other chat servers, which show only this and as markup. */
    json_add_text(document, root, "text", headline);
    json_add(document, root, "unfurl_links", yyjson_mut_false(document));
    json_add(document, root, "unfurl_media", yyjson_mut_false(document));
    yyjson_mut_val *blocks = json_add(document, root, "blocks", yyjson_mut_arr(document));
    add_headline(document, blocks, headline);
    /* To cut a long one would let padding push its end out of sight. */
    for (struct slice rest = announcement->sentence; rest.size;)
        json_add(document, add_block(document, blocks, S("section")), "text",
                 take_plain_text(document, &rest));
    add_facts(document, blocks, announcement->facts, arena);
    return json_finish(document, YYJSON_WRITE_ESCAPE_UNICODE, arena);
}
