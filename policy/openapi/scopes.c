/* What the token must be good for, as comments. */
#include "policy/openapi/importer.h"

struct needs {
    struct importer *importer;
    struct slice_list schemes, scopes;
    struct table scope_set;
};

bool scopes_suffice(struct slice_list scopes, const struct requirement *requirement)
{
    for (size_t i = 0; i < requirement->scopes.count; i++) {
        if (!slice_list_has(scopes, requirement->scopes.items[i]))
            return false;
    }
    return requirement->scopes.count > 0;
}

/* Of several ways, the cheapest adds least to the token, and a scope for reading is the lesser. A
 * way without scopes comes last, or it would hide what an OAuth token needs. */
static size_t cost_of(const struct needs *needs, const struct requirement *requirement)
{
    if (scopes_suffice(needs->importer->options->scopes, requirement))
        return 0;
    size_t cost = requirement->scopes.count ? 1 : SIZE_MAX - 1;
    for (size_t i = 0; i < requirement->scopes.count; i++) {
        struct slice scope = requirement->scopes.items[i];
        if (!table_get(&needs->scope_set, scope))
            cost += slice_contains(arena_lower(needs->importer->arena, scope), S("read")) ? 2 : 3;
    }
    return cost;
}

static const struct requirement *find_cheapest(const struct needs *needs, const struct offer *offer)
{
    const struct requirement *cheapest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; offer_is_granted(offer) && i < offer->requirement_count; i++) {
        const struct requirement *requirement = &offer->requirements[i];
        size_t cost = requirement->is_met ? cost_of(needs, requirement) : SIZE_MAX;
        cheapest = cost < least ? requirement : cheapest;
        least = MIN(least, cost);
    }
    return cheapest;
}

static void note_list(struct importer *importer, struct slice_list *notes, const char *label,
                      struct slice_list list)
{
    if (list.count)
        importer_note(importer, notes, "%s: %s", label,
                      arena_join(importer->arena, list, S(", ")).data);
}

void scopes_explain(struct importer *importer)
{
    struct needs needs = {importer};
    struct arena *arena = importer->arena;
    const struct requirement **taken =
        ARENA_NEW(arena, const struct requirement *, importer->offer_count);
    for (size_t i = 0; i < importer->offer_count; i++) {
        taken[i] = find_cheapest(&needs, &importer->offers[i]);
        if (!taken[i])
            continue;
        texts_append(&needs.schemes, arena, taken[i]->schemes);
        texts_append(&needs.scopes, arena, taken[i]->scopes);
        for (size_t j = 0; j < taken[i]->scopes.count; j++)
            table_put(&needs.scope_set, taken[i]->scopes.items[j], importer);
    }
    table_release(&needs.scope_set);

    /* Schemes that are sent alike may still want different tokens. */
    struct slice_list schemes = texts_distinct(needs.schemes, arena);
    for (size_t i = 0; i < importer->offer_count; i++) {
        if (taken[i] && schemes.count > 1)
            note_list(importer, &importer->offers[i].notes, "Security", taken[i]->schemes);
        if (taken[i])
            note_list(importer, &importer->offers[i].notes, "Scopes", taken[i]->scopes);
    }
    note_list(importer, &importer->credential_notes, "Security", schemes);
    note_list(importer, &importer->credential_notes, "The token needs these scopes",
              texts_distinct(needs.scopes, arena));
}
