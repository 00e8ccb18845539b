#include "gateway/learn/quoting.h"

#include "policy/base/utf8.h"

/* Always in quotes, so that no word is read as a number, a boolean, an alias or a comment. */
void quoting_put_string(struct buffer *yaml, struct slice text)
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

void quoting_put_list(struct buffer *yaml, struct slice_list list)
{
    buffer_append(yaml, S("["));
    for (size_t i = 0; i < list.count; i++) {
        buffer_append(yaml, i ? S(", ") : S(""));
        quoting_put_string(yaml, list.items[i]);
    }
    buffer_append(yaml, S("]"));
}

void quoting_put_injection(struct buffer *yaml, const struct injection *injection)
{
    static const char *const keys[] = {
        [INJECT_BASIC] = "basic", [INJECT_HEADER] = "header", [INJECT_QUERY] = "query"};
    if (injection->kind == INJECT_BEARER) {
        buffer_append(yaml, S("bearer"));
        return;
    }
    buffer_format(yaml, "{%s: ", keys[injection->kind]);
    quoting_put_string(yaml, injection->name);
    if (injection->prefix.size) {
        buffer_append(yaml, S(", prefix: "));
        quoting_put_string(yaml, injection->prefix);
    }
    buffer_append(yaml, S("}"));
}
