/* Forms, by field, and all other text, by line. */
#include "gateway/feed/difference.h"
#include "gateway/feed/partners.h"
#include "gateway/feed/visible.h"
#include "policy/base/text.h"
#include "policy/body/selector.h"

enum {
    BRIEF_NAME_SIZE = 120,
    WHOLE_NAME_SIZE = 2048,
    LOOKAHEAD = 8,
};

static struct slice cut_part(struct slice *text, char separator, size_t index)
{
    if (index < DIFFERENCE_MAX_PARTS)
        return slice_cut(text, separator);
    struct slice all = *text;
    *text = S("");
    return all;
}

static struct slice_list split(const struct slice *text, char separator, struct arena *arena)
{
    struct slice_list parts = {0};
    for (struct slice rest = text ? *text : S(""); rest.size;)
        slice_list_add(&parts, arena, cut_part(&rest, separator, parts.count));
    return parts;
}

/* A bad escape is shown as it was written. */
static struct slice decode(struct slice text, struct arena *arena)
{
    struct slice decoded;
    return text_percent_decode(arena, text, true, &decoded) ? decoded : text;
}

/* `$.a.b[0]` as a form spells it: `a[b][0]`. */
static struct slice form_spelling(struct slice path, struct arena *arena)
{
    struct selector selector;
    if (!selector_parse(path, arena, &selector, &(struct error){0}))
        return path;
    struct slice name = S("");
    for (size_t i = 0; i < selector.count; i++) {
        const struct step *step = &selector.steps[i];
        struct slice key = step->key.size ? step->key : text_decimal(arena, step->index);
        name = i ? ARENA_CONCAT(arena, name, S("["), key, S("]")) : key;
    }
    return name;
}

static bool is_among(struct slice_list checked, struct slice name)
{
    for (size_t i = 0; i < checked.count; i++) {
        struct slice rest = slice_skip(name, checked.items[i].size);
        if (slice_starts_with(name, checked.items[i]) && (!rest.size || rest.data[0] == '['))
            return true;
    }
    return false;
}

static void add_field(struct difference *difference, bool is_checked, struct slice name,
                      const struct slice *value, const struct slice *previous)
{
    enum difference_kind kind = value ? DIFFERENCE_ADDED : DIFFERENCE_REMOVED;
    if (value && previous)
        kind = slice_equals(*value, *previous) ? DIFFERENCE_SAME : DIFFERENCE_CHANGED;
    struct difference_entry *entry = difference_admit(difference, kind, is_checked, 0);
    if (!entry)
        return;
    SCOPED(buffer_release) struct buffer shown = {0};
    if (visible_append_word(&shown, name,
                            difference->extent == VIEW_BRIEF ? BRIEF_NAME_SIZE : WHOLE_NAME_SIZE))
        difference->is_shortened = true;
    entry->name = arena_copy(&difference->arena, buffer_view(&shown));
    difference_fill(difference, entry, value, previous);
}

static void gather_fields(struct partners *fields, const struct slice *text)
{
    struct slice_list pairs = split(text, '&', &fields->arena);
    struct slice *values = ARENA_NEW(&fields->arena, struct slice, pairs.count);
    for (size_t i = 0; i < pairs.count; i++) {
        struct slice pair = pairs.items[i];
        struct slice name = decode(slice_cut(&pair, '='), &fields->arena);
        values[i] = decode(pair, &fields->arena);
        partners_add(fields, name, &values[i]);
    }
}

void difference_of_form(struct difference *difference, struct slice text,
                        const struct slice *previous)
{
    SCOPED(partners_release) struct partners earlier = {0};
    struct slice_list checked = {0};
    for (size_t i = 0; i < difference->checked.count; i++)
        slice_list_add(&checked, &earlier.arena,
                       form_spelling(difference->checked.items[i].name, &earlier.arena));
    gather_fields(&earlier, previous);
    difference->is_compared = previous != NULL;
    for (size_t index = 0; text.size; index++) {
        SCOPED(arena_release) struct arena arena = {0};
        struct slice pair = cut_part(&text, '&', index);
        struct slice name = decode(slice_cut(&pair, '='), &arena);
        struct slice value = decode(pair, &arena);
        add_field(difference, is_among(checked, name), name, &value, partners_take(&earlier, name));
    }
    for (const struct partner *left = earlier.first; left; left = left->next) {
        if (!left->is_taken)
            add_field(difference, is_among(checked, left->name), left->name, NULL, left->value);
    }
}

/* Blank lines count as deep, so that they give way to any that says something. */
static void add_line(struct difference *difference, enum difference_kind kind, size_t index,
                     struct slice line)
{
    bool is_blank = slice_trim(line).size <= slice_ends_with(line, S("\r"));
    struct difference_entry *entry = difference_admit(difference, kind, false, is_blank);
    if (!entry)
        return;
    bool is_removed = kind == DIFFERENCE_REMOVED;
    entry->name = text_decimal(&difference->arena, index + 1);
    difference_fill(difference, entry, is_removed ? NULL : &line, is_removed ? &line : NULL);
}

/* Close by, or anywhere further on if that is its first occurrence. SIZE_MAX for neither. The
 * result is a true account of the change, though not always the shortest. */
static size_t find_line(struct slice_list lines, const struct table *firsts, size_t from,
                        struct slice line)
{
    for (size_t i = from; i < MIN(lines.count, from + LOOKAHEAD); i++) {
        if (slice_equals(lines.items[i], line))
            return i;
    }
    const struct slice *first = line.size ? table_get(firsts, line) : NULL;
    return first && first >= lines.items + from ? (size_t)(first - lines.items) : SIZE_MAX;
}

void difference_of_lines(struct difference *difference, struct slice text,
                         const struct slice *previous)
{
    SCOPED(arena_release) struct arena arena = {0};
    SCOPED(table_release) struct table firsts = {0};
    struct slice_list earlier = split(previous, '\n', &arena);
    difference->is_compared = previous != NULL;
    for (size_t i = earlier.count; i > 0; i--)
        table_put(&firsts, earlier.items[i - 1], (void *)&earlier.items[i - 1]);

    size_t next = 0;
    for (size_t index = 0; text.size; index++) {
        struct slice line = cut_part(&text, '\n', index);
        size_t found = find_line(earlier, &firsts, next, line);
        bool is_found = found < earlier.count;
        for (; is_found && next < found; next++)
            add_line(difference, DIFFERENCE_REMOVED, next, earlier.items[next]);
        next += is_found;
        add_line(difference, is_found ? DIFFERENCE_SAME : DIFFERENCE_ADDED, index, line);
    }
    for (; next < earlier.count; next++)
        add_line(difference, DIFFERENCE_REMOVED, next, earlier.items[next]);
}
