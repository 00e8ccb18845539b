/* Where an operation is served. */
#include "policy/base/text.h"
#include "policy/openapi/importer.h"

/* Either part may still hold a {variable} that has no value. */
struct server {
    struct slice origin; /* empty for a relative URL */
    struct slice path;
};

struct slice servers_origin_text(const struct origin *origin, struct arena *arena)
{
    return ARENA_CONCAT(arena, origin->scheme == SCHEME_HTTPS ? S("https://") : S("http://"),
                        origin_authority(origin, arena));
}

static struct slice tidy_path(struct slice path, struct arena *arena)
{
    while (slice_ends_with(path, S("/")))
        path.size--;
    if (slice_equals(path, S(".")) || slice_starts_with(path, S("./")))
        path = slice_skip(path, 1);
    return path.size && path.data[0] != '/' ? ARENA_CONCAT(arena, S("/"), path) : path;
}

static struct server split_url(struct slice url, struct arena *arena)
{
    struct slice rest = slice_trim(url), scheme = S("https:");
    struct slice first = slice_cut(&rest, '/');
    if (slice_starts_with(rest, S("/")) && (!first.size || slice_ends_with(first, S(":")))) {
        scheme = first.size ? first : scheme;
        rest = slice_skip(rest, 1);
        first = slice_cut(&rest, '/');
    } else if (!slice_starts_with(first, S("{")) &&
               (!slice_has_byte(first, '.') || slice_starts_with(first, S(".")))) {
        /* Relative, unlike the "api.example.test/v1" that people write for a host. */
        return (struct server){.path = tidy_path(slice_trim(url), arena)};
    }
    return (struct server){ARENA_CONCAT(arena, scheme, S("//"), first), tidy_path(rest, arena)};
}

static struct slice fill_variables(struct importer *importer, const struct node *server)
{
    struct description *description = &importer->description;
    const struct node *variables = description_get(description, server, "variables");
    struct slice rest = description_text(description, server, "url");
    struct slice_list pieces = {0};
    while (slice_has_byte(rest, '{')) {
        slice_list_add(&pieces, importer->arena, slice_cut(&rest, '{'));
        struct slice name = arena_copy(importer->arena, slice_cut(&rest, '}'));
        const struct node *variable = description_get(description, variables, name.data);
        slice_list_add(&pieces, importer->arena,
                       description_get(description, variable, "default")
                           ? description_text(description, variable, "default")
                           : ARENA_CONCAT(importer->arena, S("{"), name, S("}")));
    }
    slice_list_add(&pieces, importer->arena, rest);
    return arena_join(importer->arena, pieces, S(""));
}

/* The one at the origin that the user gave, else the first with https, else the first with http. */
static unsigned rank(struct server server, const struct origin *given, struct arena *arena)
{
    struct origin origin;
    struct slice path;
    struct error error;
    if (!url_parse(server.origin, arena, &origin, &path, &error))
        return 1;
    if (given->host.size && origin_equals(&origin, given))
        return 4;
    return origin.scheme == SCHEME_HTTPS ? 3 : 2;
}

static struct server find_server(struct importer *importer, const struct offer *offer,
                                 const struct origin *given)
{
    struct description *description = &importer->description;
    const struct node *levels[] = {offer->node, offer->item, description->root};
    struct server best = {0};
    unsigned best_rank = 0;
    for (size_t i = 0; i < COUNT_OF(levels) && !best_rank; i++) {
        const struct node *servers = description_list(description, levels[i], "servers");
        for (size_t j = 0; j < servers->count; j++) {
            struct server server =
                split_url(fill_variables(importer, servers->items[j]), importer->arena);
            unsigned server_rank = rank(server, given, importer->arena);
            best = server_rank > best_rank ? server : best;
            best_rank = MAX(best_rank, server_rank);
        }
    }
    return best;
}

static struct server find_swagger_server(struct importer *importer, const struct offer *offer)
{
    struct description *description = &importer->description;
    const struct node *root = description->root;
    const struct node *own = description_get(description, offer->node, "schemes");
    struct slice_list schemes =
        description_texts(description, own ? own : description_get(description, root, "schemes"));
    bool is_secure = schemes.count == 0 || slice_list_has(schemes, S("https"));
    struct slice host = description_text(description, root, "host");
    struct slice base_path = description_text(description, root, "basePath");
    struct server server = {0};
    if (host.size) {
        struct slice scheme = is_secure ? S("https://") : S("http://");
        server = split_url(
            slice_contains(host, S("://")) ? host : ARENA_CONCAT(importer->arena, scheme, host),
            importer->arena);
    }
    server.path = ARENA_CONCAT(importer->arena, server.path, tidy_path(base_path, importer->arena));
    return server;
}

static void parse_origin(struct importer *importer, struct offer *offer, struct slice text)
{
    struct origin origin;
    struct slice path;
    struct error error;
    if (text.size == 0)
        offer_skip(importer, offer, "the description names no host; give one with --origin");
    else if (slice_has_byte(text, '{'))
        offer_skip(importer, offer,
                   "its server has a variable without a default; give the server with --origin");
    else if (!url_parse(text, importer->arena, &origin, &path, &error))
        offer_skip(importer, offer, "its server is unusable (%s); give one with --origin",
                   error.text);
    else
        offer->origin = origin;
}

void servers_locate(struct importer *importer, struct offer *offer)
{
    struct server given = split_url(importer->options->origin, importer->arena);
    if (given.origin.size)
        parse_origin(importer, offer, given.origin);
    struct server server = importer->description.is_swagger
                               ? find_swagger_server(importer, offer)
                               : find_server(importer, offer, &offer->origin);
    if (given.origin.size == 0)
        parse_origin(importer, offer, server.origin);
    offer->base_path = given.path.size ? given.path : server.path;
    if (given.path.size == 0 && slice_has_byte(server.path, '{'))
        offer_skip(importer, offer,
                   "its base path has a variable without a default; give the server and that path "
                   "with --origin");
}
