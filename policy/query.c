#include "policy/query.h"

#include "policy/phrase.h"

enum {
    SUMMARY_MAX_SIZE = 1024
};

static struct query_item item_make(struct slice text, struct slice reach, struct arena *arena)
{
    struct query_item item = {.text = text};
    struct slice name = slice_cut(&text, '=');
    item.has_bad_escape = !text_percent_decode(arena, name, true, &item.name);
    item.runs_into_semicolon = name.size == item.text.size && reach.size > name.size;
    if (!item.runs_into_semicolon)
        item.value = decode_leniently(arena, slice_skip(reach, name.size + 1), true);
    return item;
}

struct query query_parse(struct slice text, struct arena *arena)
{
    struct query_item *items = NULL;
    size_t count = 0;
    while (text.size) {
        struct slice pair = slice_cut(&text, '&');
        for (struct slice rest = pair; rest.size;) {
            bool is_first = rest.size == pair.size;
            struct slice piece = slice_cut(&rest, ';');
            if (!piece.size && !is_first)
                continue;
            items = arena_grow(arena, items, count, sizeof *items);
            items[count] = item_make(piece, is_first ? pair : piece, arena);
            items[count++].follows_semicolon = !is_first;
        }
    }
    return (struct query){items, count};
}

/* PHP turns these three into "_". */
static char name_fold(char c)
{
    return c == '.' || c == ' ' || c == '[' ? '_' : ascii_lower(c);
}

bool query_name_resembles(struct slice name, struct slice known)
{
    if (known.size > 2 && slice_ends_with(known, S("[]")))
        known.size -= 2;
    name = slice_trim(name);
    /* Rack and qs read "[name]" as "name". */
    bool is_bracketed = slice_starts_with(name, S("[")) && slice_has_byte(name, ']') &&
                        !slice_starts_with(known, S("["));
    name = slice_skip(name, is_bracketed);
    if (name.size < known.size)
        return false;
    for (size_t i = 0; i < known.size; i++) {
        if (name_fold(name.data[i]) != name_fold(known.data[i]))
            return false;
    }
    char next = name.size > known.size ? name.data[known.size] : '\0';
    return next == '\0' || next == '[' || (is_bracketed && next == ']');
}

static bool piece_has_key(struct slice piece, struct slice key, struct arena *arena)
{
    return query_name_resembles(decode_leniently(arena, slice_cut(&piece, '='), true), key);
}

bool query_remove(struct slice *text, struct slice key, struct arena *arena)
{
    char *kept = arena_allocate(arena, text->size);
    size_t size = 0, start = 0;
    bool has_removed = false, has_kept = false, starts_pair = false;
    for (size_t end = 0; end <= text->size; end++) {
        if (end < text->size && text->data[end] != '&' && text->data[end] != ';')
            continue;
        struct slice piece = slice_skip(slice_take(*text, end), start);
        starts_pair |= start && text->data[start - 1] == '&';
        start = end + 1;
        if (piece_has_key(piece, key, arena)) {
            has_removed = true;
            continue;
        }
        if (has_kept)
            kept[size++] = starts_pair ? '&' : ';';
        if (piece.size)
            memcpy(kept + size, piece.data, piece.size);
        size += piece.size;
        has_kept = true;
        starts_pair = false;
    }
    *text = slice_make(kept, size);
    return has_removed;
}

static struct slice fixed_value(const struct grant *grant, const struct query_item *item)
{
    for (size_t i = 0; grant && i < grant->query.require_count; i++) {
        const struct required_value *required = &grant->query.require[i];
        if (slice_equals(item->name, required->name) && slice_equals(item->value, required->value))
            return required->value;
    }
    return S("");
}

/* Decoded, unless it could then pass for more than one name. */
static struct slice summary_name(const struct query_item *item)
{
    struct slice text = item->text;
    bool has_separator = slice_has_byte(item->name, '&') || slice_has_byte(item->name, '=') ||
                         slice_has_byte(item->name, ';');
    return has_separator ? slice_cut(&text, '=') : item->name;
}

struct slice query_summary(const struct grant *grant, struct query query, struct arena *arena)
{
    struct slice_list parts = {0};
    for (size_t i = 0; i < query.count && parts.count <= SUMMARY_MAX_SIZE; i++) {
        if (query.items[i].follows_semicolon) {
            if (!query.items[i - 1].follows_semicolon)
                slice_list_add(&parts, arena, S(";"));
            continue;
        }
        slice_list_add(&parts, arena, parts.count ? S("&") : S("?"));
        slice_list_add(&parts, arena, summary_name(&query.items[i]));
        struct slice value = fixed_value(grant, &query.items[i]);
        if (value.size)
            slice_list_add(&parts, arena, ARENA_CONCAT(arena, S("="), value));
    }
    if (parts.count == 0)
        return S("");
    return text_printable(arena, arena_join(arena, parts, S("")), SUMMARY_MAX_SIZE);
}
