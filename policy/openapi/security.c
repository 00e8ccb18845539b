/* How the credential is sent, which operations get it, and the scopes that it needs. */
#include "policy/base/text.h"
#include "policy/header_class.h"
#include "policy/openapi/importer.h"

struct scheme_entry {
    struct slice name;
    const char *obstacle; /* why no credential can be sent that way */
    struct injection injection;
    struct slice way; /* the same for schemes that are sent alike */
};

/* How many of the chosen operations a way of sending serves. */
struct tally {
    size_t count;
    const struct offer *last;
};

void security_read(struct importer *importer, struct offer *offer)
{
    struct description *description = &importer->description;
    const struct node *owner =
        description_get(description, offer->node, "security") ? offer->node : description->root;
    const struct node *list = description_list(description, owner, "security");
    offer->is_public = list->count == 0 && owner == offer->node;
    offer->requirements = ARENA_NEW(importer->arena, struct requirement, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const struct node *item = list->items[i];
        struct requirement *requirement = &offer->requirements[offer->requirement_count];
        if (item->kind != NODE_MAPPING)
            description_fail(description, item, "write this as `SCHEME: [SCOPES]`");
        if (!description_charge_for(description, item))
            return;
        offer->is_public |= item->count == 0;
        offer->requirement_count += item->count > 0;
        for (size_t j = 0; j < item->count; j++) {
            slice_list_add(&requirement->schemes, importer->arena, item->pairs[j].key->text);
            texts_append(&requirement->scopes, importer->arena,
                         description_texts(description, item->pairs[j].value));
        }
    }
}

static struct slice way_of(enum injection_kind kind, struct slice name, struct arena *arena)
{
    return ARENA_CONCAT(arena, text_decimal(arena, kind),
                        kind == INJECT_HEADER ? header_name_key(name, arena) : name);
}

bool security_is_key(struct importer *importer, enum injection_kind kind, struct slice name)
{
    return table_get(&importer->keys, way_of(kind, name, importer->arena));
}

static const char *read_api_key(struct description *description, const struct node *node,
                                struct injection *injection)
{
    struct slice place = description_text(description, node, "in");
    struct slice name = description_text(description, node, "name");
    enum header_class class = header_classify(name);
    bool is_header = slice_equals_caseless(place, S("header"));
    *injection = (struct injection){.kind = is_header ? INJECT_HEADER : INJECT_QUERY, .name = name};
    if (slice_equals_caseless(place, S("cookie")) || (is_header && class == HEADER_COOKIE))
        return "is a cookie, which is not supported";
    bool is_usable =
        is_header
            ? header_is_token(name) && (class == HEADER_KEY || class == HEADER_OTHER)
            : slice_equals_caseless(place, S("query")) && name.size && header_is_valid_value(name);
    return is_usable ? NULL : "names no header or query parameter that can carry a secret";
}

static const char *read_injection(struct importer *importer, const struct node *node,
                                  struct injection *injection)
{
    struct description *description = &importer->description;
    struct slice type = arena_lower(importer->arena, description_text(description, node, "type"));
    if (slice_equals(type, S("http")))
        type = arena_lower(importer->arena, description_text(description, node, "scheme"));
    if (slice_equals(type, S("apikey")))
        return read_api_key(description, node, injection);
    bool is_basic = slice_equals(type, S("basic"));
    injection->kind = is_basic ? INJECT_BASIC : INJECT_BEARER;
    if (is_basic || slice_equals(type, S("bearer")) || slice_equals(type, S("oauth2")) ||
        slice_equals(type, S("openidconnect")))
        return NULL;
    return arena_format(importer->arena, "is of the kind `%s`, which is not supported",
                        text_quote(importer->arena, type))
        .data;
}

static struct scheme_entry *read_scheme(struct importer *importer, struct pair pair)
{
    struct scheme_entry *scheme = ARENA_NEW(importer->arena, struct scheme_entry, 1);
    scheme->name = pair.key->text;
    scheme->obstacle = read_injection(importer, pair.value, &scheme->injection);
    const char *fault = description_defer_failure(&importer->description);
    if (fault)
        scheme->obstacle = arena_format(importer->arena, "cannot be read: %s", fault).data;
    scheme->way = way_of(scheme->injection.kind, scheme->injection.name, importer->arena);
    table_put(&importer->schemes, scheme->name, scheme);
    if (!scheme->obstacle)
        table_put(&importer->keys, scheme->way, scheme);
    return scheme;
}

/* Returns their names. */
static struct slice_list read_schemes(struct importer *importer)
{
    struct description *description = &importer->description;
    const struct node *root = description->root;
    const struct node *schemes =
        description->is_swagger
            ? description_mapping(description, root, "securityDefinitions")
            : description_mapping(description, description_get(description, root, "components"),
                                  "securitySchemes");
    struct slice_list names = {0};
    for (size_t i = 0; i < schemes->count && !description->has_failed; i++)
        slice_list_add(&names, importer->arena, read_scheme(importer, schemes->pairs[i])->name);
    return names;
}

/* NULL if one credential can meet the requirement. */
static const char *find_obstacle(struct importer *importer, const struct requirement *requirement)
{
    struct arena *arena = importer->arena;
    const struct scheme_entry *first = table_get(&importer->schemes, requirement->schemes.items[0]);
    for (size_t i = 0; i < requirement->schemes.count; i++) {
        struct slice name = requirement->schemes.items[i];
        const struct scheme_entry *scheme = table_get(&importer->schemes, name);
        if (!scheme || scheme->obstacle)
            return arena_format(arena, "its security scheme `%s` %s", text_quote(arena, name),
                                scheme ? scheme->obstacle : "is not defined")
                .data;
        if (!slice_equals(scheme->way, first->way))
            return arena_format(arena, "it needs several secrets at once (%s)",
                                phrase_list(arena, requirement->schemes))
                .data;
    }
    return NULL;
}

/* NULL if the requirement cannot be met, or the options rule it out. */
static const struct scheme_entry *scheme_for(struct importer *importer,
                                             const struct requirement *requirement)
{
    struct slice wanted = importer->options->scheme;
    if (find_obstacle(importer, requirement) ||
        (wanted.size && !slice_list_has(requirement->schemes, wanted)))
        return NULL;
    return table_get(&importer->schemes, requirement->schemes.items[0]);
}

static void count_uses(struct importer *importer, const struct offer *offer, struct table *tallies)
{
    for (size_t i = 0; offer_is_granted(offer) && i < offer->requirement_count; i++) {
        const struct scheme_entry *scheme = scheme_for(importer, &offer->requirements[i]);
        struct tally *tally = scheme ? table_get(tallies, scheme->way) : NULL;
        if (tally && tally->last != offer)
            *tally = (struct tally){tally->count + 1, offer};
    }
}

/* The one that serves most operations. Among equals a bearer token, which needs no more facts. */
static const struct scheme_entry *choose_scheme(struct importer *importer, struct slice_list names)
{
    SCOPED(table_release) struct table tallies = {0};
    for (size_t i = 0; i < names.count; i++) {
        const struct scheme_entry *scheme = table_get(&importer->schemes, names.items[i]);
        table_put(&tallies, scheme->way, ARENA_NEW(importer->arena, struct tally, 1));
    }
    for (size_t i = 0; i < importer->offer_count; i++)
        count_uses(importer, &importer->offers[i], &tallies);
    const struct scheme_entry *best = NULL;
    size_t best_score = 0;
    for (size_t i = 0; i < names.count; i++) {
        const struct scheme_entry *scheme = table_get(&importer->schemes, names.items[i]);
        const struct tally *tally = table_get(&tallies, scheme->way);
        size_t score = 1 + 2 * tally->count + (scheme->injection.kind == INJECT_BEARER);
        if (!scheme->obstacle && score > best_score) {
            best = scheme;
            best_score = score;
        }
    }
    return best;
}

/* `chosen` is NULL if no scheme is supported. */
static void assign_credential(struct importer *importer, struct offer *offer,
                              const struct scheme_entry *chosen)
{
    size_t met_count = 0;
    for (size_t i = 0; chosen && i < offer->requirement_count; i++) {
        const struct scheme_entry *scheme = scheme_for(importer, &offer->requirements[i]);
        offer->requirements[i].is_met = scheme && slice_equals(scheme->way, chosen->way);
        met_count += offer->requirements[i].is_met;
    }
    /* Many descriptions leave out what all their operations need. */
    bool says_nothing = offer->requirement_count == 0 && !offer->is_public;
    offer->uses_credential = met_count || (says_nothing && importer->options->credential.size);
    if (says_nothing && !chosen && importer->schemes.count) {
        const struct scheme_entry *any = table_next(&importer->schemes, &(size_t){0});
        offer_skip(importer, offer, "no security scheme is usable; `%s` %s",
                   text_quote(importer->arena, any->name), any->obstacle);
    }
    if (met_count || offer->is_public || says_nothing)
        return;
    const char *obstacle = find_obstacle(importer, &offer->requirements[0]);
    if (obstacle)
        offer_skip(importer, offer, "%s", obstacle);
    else
        offer_skip(importer, offer,
                   "it needs the security scheme `%s`; import it with --scheme and another "
                   "credential",
                   text_quote(importer->arena, offer->requirements[0].schemes.items[0]));
}

static void warn(struct importer *importer, const char *text)
{
    importer_note(importer, &importer->warnings, "%s", text);
    importer_note(importer, &importer->credential_notes, "Note: %s.", text);
}

static bool settle_injection(struct importer *importer, const struct scheme_entry *chosen)
{
    struct injection *injection = &importer->injection;
    struct slice user = importer->options->user;
    *injection = chosen ? chosen->injection
                        : (struct injection){.kind = user.size ? INJECT_BASIC : INJECT_BEARER};
    if (injection->kind == INJECT_BASIC)
        injection->name = user;
    else if (user.size)
        return error_set(importer->description.loader.error,
                         "--user is for Basic, which the security scheme `%s` is not; choose "
                         "another with --scheme",
                         text_quote(importer->arena, chosen->name));

    if (importer->schemes.count == 0 && importer->options->credential.size && user.size == 0)
        warn(importer, "the description has no security scheme, so `inject: bearer` is a guess");
    if (injection->kind == INJECT_BASIC && user.size == 0)
        warn(importer, "the user name for Basic is empty; give one with --user");
    if (injection->kind == INJECT_HEADER && header_name_equals(injection->name, S("authorization")))
        warn(importer, "Authorization gets the secret alone; if a word such as Bearer must go "
                       "before it, add a `prefix` to `inject`");
    return true;
}

static bool has_security(const struct importer *importer)
{
    for (size_t i = 0; i < importer->offer_count; i++) {
        if (importer->offers[i].requirement_count)
            return true;
    }
    return importer->schemes.count > 0;
}

bool security_assign(struct importer *importer)
{
    const struct openapi_options *options = importer->options;
    struct loader *loader = &importer->description.loader;
    struct slice_list names = read_schemes(importer);
    if (importer->description.has_failed)
        return false;
    if (options->credential.size == 0 && has_security(importer))
        return error_set(loader->error, "this API needs a secret; name it with --credential NAME");

    const struct scheme_entry *chosen = options->scheme.size
                                            ? table_get(&importer->schemes, options->scheme)
                                            : choose_scheme(importer, names);
    if (options->scheme.size && !chosen)
        return catalog_fail_unknown(loader, options->scheme, "security scheme", names);
    if (chosen && chosen->obstacle)
        return error_set(loader->error, "the security scheme `%s` %s",
                         text_quote(importer->arena, chosen->name), chosen->obstacle);
    for (size_t i = 0; i < importer->offer_count; i++)
        assign_credential(importer, &importer->offers[i], chosen);
    return settle_injection(importer, chosen);
}
