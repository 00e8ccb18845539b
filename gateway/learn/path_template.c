#include "gateway/learn/path_template.h"

#include "gateway/learn/segment.h"
#include "policy/base/buffer.h"

#define MAX_CENSUS_SIZE (16 * MIB)

/* How many siblings it takes for a template to stand for them. */
enum {
    MANY_DATA = 20,
    MANY_MEMBERS = 50, /* of a collection, that were only read */
    MORE_THAN_ANY_API_HAS = 1000,
    NEVER = 0,
};

/* A segment below its parent, or a family of siblings there. */
struct place {
    uint32_t members;
    bool is_open; /* a template stands for the family */
};

struct walk {
    const struct path_census *census;
    struct path_census *growing; /* the same, or NULL to leave it as it is */
    bool is_read;
    const struct place *place; /* NULL once it is off the census */
    struct slice previous, before_previous;
    bool is_past_preamble;
    unsigned template_count;
    struct buffer key, rule;
};

static void walk_release(struct walk *walk)
{
    buffer_release(&walk->key);
    buffer_release(&walk->rule);
}

void path_census_release(struct path_census *census)
{
    table_release(&census->places);
    arena_release(&census->arena);
}

static struct place *find_place(struct walk *walk, char tag, struct slice text, bool *is_new)
{
    if (!walk->place)
        return NULL;
    buffer_clear(&walk->key);
    buffer_append(&walk->key, slice_make(&(uintptr_t){(uintptr_t)walk->place}, sizeof(uintptr_t)));
    buffer_append(&walk->key, slice_make(&tag, 1));
    buffer_append(&walk->key, text);
    struct place *place = table_get(&walk->census->places, buffer_view(&walk->key));
    struct path_census *census = walk->growing;
    if (place || !census || census->arena.total_size > MAX_CENSUS_SIZE)
        return place;
    place = ARENA_NEW(&census->arena, struct place, 1);
    table_put(&census->places, arena_copy(&census->arena, buffer_view(&walk->key)), place);
    if (is_new)
        *is_new = true;
    return place;
}

static bool is_at_tenant(const struct walk *walk)
{
    return segment_precedes_tenant(walk->previous) ||
           slice_equals(walk->before_previous, S("repos"));
}

static uint32_t family_limit(const struct walk *walk, enum segment_kind kind, bool is_last)
{
    if (kind == SEGMENT_FIXED || is_at_tenant(walk))
        return NEVER;
    if (!walk->is_past_preamble)
        return is_last ? MORE_THAN_ANY_API_HAS : NEVER;
    if (segment_precedes_operation(walk->previous))
        return kind == SEGMENT_WORD ? NEVER : MORE_THAN_ANY_API_HAS;
    if (kind != SEGMENT_WORD)
        return MANY_DATA;
    return walk->is_read && slice_ends_with(walk->previous, S("s")) ? MANY_MEMBERS
                                                                    : MORE_THAN_ANY_API_HAS;
}

static struct slice put_template(struct walk *walk, struct segment segment, struct slice name)
{
    size_t start = buffer_size(&walk->rule);
    buffer_append(&walk->rule, segment.prefix);
    buffer_append(&walk->rule, S("{"));
    buffer_append(&walk->rule, name);
    if (walk->template_count++)
        buffer_append_decimal(&walk->rule, walk->template_count);
    buffer_append(&walk->rule, S("}"));
    buffer_append(&walk->rule, segment.suffix);
    return slice_skip(buffer_view(&walk->rule), start);
}

static void take_sibling(struct walk *walk, struct slice text, struct segment segment, bool is_last)
{
    uint32_t limit = family_limit(walk, segment.kind, is_last);
    char tag = (char)('a' + 2 * segment.kind + is_last);
    struct place *family = limit == NEVER ? NULL : find_place(walk, tag, segment.suffix, NULL);
    if (family && family->is_open) {
        put_template(walk, (struct segment){.suffix = segment.suffix}, S("name"));
        walk->place = family;
        return;
    }
    bool is_new = false;
    buffer_append(&walk->rule, text);
    walk->place = is_last && !family ? NULL : find_place(walk, is_last ? '$' : '/', text, &is_new);
    if (family && is_new)
        family->is_open = ++family->members >= limit;
}

static void take_segment(struct walk *walk, struct slice text, bool is_last)
{
    struct segment segment = segment_read(text);
    buffer_append(&walk->rule, S("/"));
    if (segment.kind == SEGMENT_ID && walk->is_past_preamble && !is_at_tenant(walk))
        walk->place = find_place(walk, '{', put_template(walk, segment, S("id")), NULL);
    else
        take_sibling(walk, text, segment, is_last);
    walk->is_past_preamble |= !segment_is_preamble(text);
    walk->before_previous = walk->previous;
    walk->previous = text;
}

bool path_is_git(struct slice path)
{
    return slice_ends_with(path, S("/info/refs")) || slice_ends_with(path, S("/git-upload-pack")) ||
           slice_ends_with(path, S("/git-receive-pack"));
}

static void walk_path(struct walk *walk, struct sighted_path sighted)
{
    static const struct place root;
    if (path_is_git(sighted.path)) {
        buffer_append(&walk->rule, sighted.path);
        return;
    }
    walk->is_read = sighted.is_read;
    walk->place = &root;
    walk->place = find_place(walk, ' ', sighted.scope, NULL);
    struct slice rest = slice_skip(sighted.path, 1);
    for (bool is_last = false; !is_last;) {
        is_last = !slice_has_byte(rest, '/');
        take_segment(walk, slice_cut(&rest, '/'), is_last);
    }
}

void path_census_add(struct path_census *census, struct sighted_path sighted)
{
    SCOPED(walk_release) struct walk walk = {census, census};
    walk_path(&walk, sighted);
}

struct slice path_template(const struct path_census *census, struct sighted_path sighted,
                           struct arena *arena)
{
    SCOPED(walk_release) struct walk walk = {census};
    walk_path(&walk, sighted);
    return arena_copy(arena, buffer_view(&walk.rule));
}
