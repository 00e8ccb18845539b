/* A grant for /users/{id} also fits /users/export, which a server takes for another operation.
 * Where that one is left out or needs approval, a guard is added: a copy of the grant for just the
 * paths that both share. Approvals come from every grant that fits, so the guard always asks. */
#include "policy/openapi/importer.h"
#include "policy/phrase.h"

/* The paths of the operations that need guarding, by origin and then by segment. */
struct branch {
    struct path_segment_rule segment; /* a segment with several templates counts as having one */
    struct branch *literals, *templates, *next;
    const struct offer **offers;
    size_t offer_count;
};

struct forest {
    struct importer *importer;
    struct table branches; /* by parent and segment */
    struct table granted;  /* paths that are granted whole, by method, origin and text */
    size_t guard_count, unguarded_count;
};

/* One path of one operation, on its way through the forest. */
struct walk {
    struct forest *forest;
    struct offer *offer;
    const struct path_rule *rule;
    size_t length;
};

static struct slice branch_key(const struct branch *parent, struct path_segment_rule segment,
                               struct arena *arena)
{
    uintptr_t address = (uintptr_t)parent;
    return ARENA_CONCAT(arena, slice_make(&address, sizeof address),
                        arena_lower(arena, shapes_escape(segment.prefix, arena)),
                        segment.name.size ? S("/") : S(""), arena_lower(arena, segment.suffix));
}

static struct branch *grow(struct forest *forest, struct branch *parent,
                           struct path_segment_rule segment)
{
    struct slice key = branch_key(parent, segment, forest->importer->arena);
    struct branch *branch = table_get(&forest->branches, key);
    if (branch)
        return branch;
    branch = ARENA_NEW(forest->importer->arena, struct branch, 1);
    *branch = (struct branch){segment};
    table_put(&forest->branches, key, branch);
    if (parent) {
        struct branch **list = segment.name.size ? &parent->templates : &parent->literals;
        branch->next = *list;
        *list = branch;
    }
    return branch;
}

static struct branch *root_for(struct forest *forest, const struct offer *offer)
{
    struct slice origin = origin_text(&offer->origin, forest->importer->arena);
    return grow(forest, NULL, (struct path_segment_rule){origin});
}

static struct path_segment_rule read_segment(struct slice text, struct arena *arena)
{
    struct slice suffix = text, prefix = slice_cut(&suffix, '{');
    while (slice_has_byte(suffix, '}'))
        slice_cut(&suffix, '}');
    return (struct path_segment_rule){decode_leniently(arena, prefix, false),
                                      prefix.size < text.size ? S("any") : S(""),
                                      decode_leniently(arena, suffix, false)};
}

static void plant(struct forest *forest, const struct offer *offer)
{
    struct arena *arena = forest->importer->arena;
    struct slice path = offer->path->text;
    path = slice_take(path, strcspn(path.data, "?#"));
    path = ARENA_CONCAT(arena, offer->base_path, slice_starts_with(path, S("/")) ? S("") : S("/"),
                        path);
    struct slice_list texts = path_split(path, arena);
    size_t count = texts.count - slice_ends_with(path, S("/"));
    if (count > PATH_RULE_MAX_SEGMENTS)
        return;
    struct branch *branch = root_for(forest, offer);
    for (size_t i = 0; i < count; i++)
        branch = grow(forest, branch, read_segment(texts.items[i], arena));
    branch->offers = arena_grow(arena, branch->offers, branch->offer_count, sizeof offer);
    branch->offers[branch->offer_count++] = offer;
}

/* Of a rule's segment, the part that a sibling's segment fits too. */
struct overlap {
    bool exists;
    bool is_narrower; /* than the rule's */
    bool is_wider;    /* the sibling's fits more */
    struct path_segment_rule segment;
};

static struct overlap overlap_of_values(const struct path_segment_rule *own,
                                        const struct path_segment_rule *other, struct arena *arena)
{
    struct slice_list values = {0};
    for (size_t i = 0; i < own->values.count; i++) {
        struct slice text = ARENA_CONCAT(arena, own->prefix, own->values.items[i], own->suffix);
        if (path_segment_fits(other, text, true))
            slice_list_add(&values, arena, own->values.items[i]);
    }
    bool is_narrower = !other->name.size || values.count < own->values.count;
    return (struct overlap){
        values.count > 0, is_narrower, !is_narrower, {own->prefix, own->name, own->suffix, values}};
}

static struct overlap overlap_of(const struct path_segment_rule *own,
                                 const struct path_segment_rule *other, struct arena *arena)
{
    if (!own->name.size)
        return (struct overlap){path_segment_fits(other, own->prefix, true),
                                .is_wider = other->name.size > 0, *own};
    if (own->values.count)
        return overlap_of_values(own, other, arena);
    if (!other->name.size)
        return (struct overlap){path_segment_fits(own, other->prefix, true), true, false, *other};
    struct path_segment_rule both = {
        .prefix = other->prefix.size > own->prefix.size ? other->prefix : own->prefix,
        .name = own->name,
        .suffix = other->suffix.size > own->suffix.size ? other->suffix : own->suffix,
    };
    struct slice sample = ARENA_CONCAT(arena, both.prefix, S("x"), both.suffix);
    size_t size = both.prefix.size + both.suffix.size;
    return (struct overlap){path_segment_fits(own, sample, true) &&
                                path_segment_fits(other, sample, true),
                            size > own->prefix.size + own->suffix.size,
                            size > other->prefix.size + other->suffix.size, both};
}

static struct slice write_segment(struct path_segment_rule segment, struct path_rule *rule,
                                  struct arena *arena)
{
    struct slice_list values = {0};
    for (size_t i = 0; i < segment.values.count; i++)
        slice_list_add(&values, arena, shapes_escape(segment.values.items[i], arena));
    struct slice middle = values.count == 1 ? values.items[0] : S("");
    if (segment.name.size && values.count != 1)
        middle = ARENA_CONCAT(arena, S("{"), segment.name, S("}"));
    if (values.count > 1)
        shapes_add_parameter(rule, (struct path_parameter){segment.name, values}, arena);
    return ARENA_CONCAT(arena, S("/"), shapes_escape(segment.prefix, arena), middle,
                        shapes_escape(segment.suffix, arena));
}

static struct slice granted_key(const struct offer *offer, struct slice path, struct arena *arena)
{
    return ARENA_CONCAT(arena, offer->method, origin_text(&offer->origin, arena), path);
}

static void add_guard(const struct walk *walk, const struct offer *sibling,
                      const struct overlap *overlaps)
{
    struct arena *arena = walk->forest->importer->arena;
    struct offer *offer = walk->offer;
    struct guard guard = {sibling};
    struct slice_list parts = {0};
    for (size_t i = 0; i < walk->length; i++)
        slice_list_add(&parts, arena, write_segment(overlaps[i].segment, &guard.path, arena));
    slice_list_add(&parts, arena, walk->rule->has_final_slash ? S("/") : S(""));
    guard.path.text = arena_join(arena, parts, S(""));
    struct error error;
    if (table_get(&walk->forest->granted, granted_key(offer, guard.path.text, arena)) ||
        !path_rule_compile(&guard.path, arena, &error)) /* a third operation's, or no request's */
        return;
    offer->guards = arena_grow(arena, offer->guards, offer->guard_count, sizeof guard);
    offer->guards[offer->guard_count++] = guard;
    walk->forest->guard_count++;
}

static void meet(const struct walk *walk, const struct offer *sibling,
                 const struct overlap *overlaps)
{
    struct importer *importer = walk->forest->importer;
    struct offer *offer = walk->offer;
    bool asks_anyway =
        offer_is_granted(sibling) && sibling->uses_credential == offer->uses_credential;
    if (asks_anyway || (sibling->method.size && !slice_equals(sibling->method, offer->method)))
        return;
    bool is_narrower = false, is_wider = false;
    for (size_t i = 0; i < walk->length; i++) {
        is_narrower |= overlaps[i].is_narrower;
        is_wider |= overlaps[i].is_wider;
    }
    /* Paths that differ only by a query or a final slash are told apart by the grant itself. */
    struct slice path = sibling->path->text;
    bool differs = slice_has_byte(path, '?') || offer->fixed_query.count ||
                   slice_ends_with(path, S("/")) != walk->rule->has_final_slash;
    if (is_narrower) {
        add_guard(walk, sibling, overlaps);
    } else if (!is_wider && !differs) {
        importer_note(importer, &offer->notes, "Also fits %s; no rule can tell the two apart.",
                      sibling->title.data);
        walk->forest->unguarded_count++;
    }
}

static void visit(const struct walk *walk, const struct branch *branch, struct overlap *overlaps,
                  size_t depth);

static void enter(const struct walk *walk, const struct branch *branch, struct overlap *overlaps,
                  size_t depth)
{
    struct importer *importer = walk->forest->importer;
    const struct path_segment_rule *own = &walk->rule->segments[depth];
    if (!branch ||
        !description_charge(&importer->description, walk->offer->path, 1 + own->values.count))
        return;
    overlaps[depth] = overlap_of(own, &branch->segment, importer->arena);
    if (overlaps[depth].exists)
        visit(walk, branch, overlaps, depth + 1);
}

static void visit(const struct walk *walk, const struct branch *branch, struct overlap *overlaps,
                  size_t depth)
{
    struct importer *importer = walk->forest->importer;
    if (depth == walk->length) {
        for (size_t i = 0; i < branch->offer_count; i++) {
            if (description_charge(&importer->description, walk->offer->path, 8 * depth))
                meet(walk, branch->offers[i], overlaps);
        }
        return;
    }
    struct path_segment_rule own = walk->rule->segments[depth];
    if (!own.name.size)
        enter(walk, table_get(&walk->forest->branches, branch_key(branch, own, importer->arena)),
              overlaps, depth);
    for (const struct branch *child = branch->literals; own.name.size && child; child = child->next)
        enter(walk, child, overlaps, depth);
    for (const struct branch *child = branch->templates; child; child = child->next)
        enter(walk, child, overlaps, depth);
}

static bool is_free(const struct offer *offer)
{
    return offer_is_granted(offer) && !offer->needs_approval;
}

void siblings_guard(struct importer *importer)
{
    struct forest forest = {importer};
    for (size_t i = 0; i < importer->offer_count; i++) {
        struct offer *offer = &importer->offers[i];
        if (!is_free(offer))
            plant(&forest, offer);
        else if (offer->fixed_query.count == 0 && offer->paths[0].parameter_count == 0)
            table_put(&forest.granted, granted_key(offer, offer->paths[0].text, importer->arena),
                      offer);
    }
    struct overlap overlaps[PATH_RULE_MAX_SEGMENTS];
    for (size_t i = 0; i < importer->offer_count && !importer->description.has_failed; i++) {
        struct offer *offer = &importer->offers[i];
        for (size_t j = 0; is_free(offer) && j < offer->path_count; j++) {
            struct walk walk = {&forest, offer, &offer->paths[j], offer->paths[j].segment_count};
            visit(&walk, root_for(&forest, offer), overlaps, 0);
        }
    }
    if (forest.guard_count)
        importer_note(importer, &importer->warnings,
                      "templates also fit %s of other operations, which now need approval; see the "
                      "grants named *.guard",
                      text_count(importer->arena, forest.guard_count, "path"));
    if (forest.unguarded_count)
        importer_note(importer, &importer->warnings,
                      "grants also allow %s that no rule can tell from theirs; see `Also fits` in "
                      "the comments",
                      text_count(importer->arena, forest.unguarded_count, "other operation"));
    table_release(&forest.branches);
    table_release(&forest.granted);
}
