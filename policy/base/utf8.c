#include "policy/base/utf8.h"

#include <openssl/asn1.h>

bool utf8_next(struct slice *text, uint32_t *character)
{
    unsigned long value = 0;
    int size = UTF8_getc((const unsigned char *)text->data, (int)MIN(text->size, 4), &value);
    if (size <= 0 || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return false;
    *character = (uint32_t)value;
    *text = slice_skip(*text, (size_t)size);
    return true;
}

size_t utf8_valid_size(struct slice text)
{
    struct slice rest = text;
    uint32_t character;
    do {
        while (rest.size && (uint8_t)*rest.data < 0x80)
            rest = slice_skip(rest, 1);
    } while (rest.size && utf8_next(&rest, &character));
    return text.size - rest.size;
}

struct slice utf8_mend(struct slice text, struct slice replacement, struct buffer *mended)
{
    if (utf8_is_valid(text))
        return text;
    buffer_clear(mended);
    while (text.size) {
        size_t valid = utf8_valid_size(text);
        buffer_append(mended, slice_take(text, valid));
        buffer_append(mended, valid < text.size ? replacement : S(""));
        text = slice_skip(text, valid + 1);
    }
    return buffer_view(mended);
}
