/* The steps of an import, in order. */
#include "policy/base/text.h"
#include "policy/base/utf8.h"
#include "policy/decision.h"
#include "policy/load/load.h"
#include "policy/load/scalars.h"
#include "policy/load/tree_build.h"
#include "policy/openapi/importer.h"

void offer_skip(struct importer *importer, struct offer *offer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!offer->obstacle)
        offer->obstacle = arena_format_list(importer->arena, format, arguments).data;
    va_end(arguments);
}

void importer_note(struct importer *importer, struct slice_list *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    slice_list_add(notes, importer->arena, arena_format_list(importer->arena, format, arguments));
    va_end(arguments);
}

static bool check_origin(struct slice url, struct arena *arena, struct error *error)
{
    struct origin origin;
    struct slice path;
    if (!url_parse(url, arena, &origin, &path, error))
        return error_add_context(error, "--origin");
    return !slice_has_byte(path, '?') || error_set(error, "--origin cannot have a query");
}

/* By the type of the policy's key that it becomes. */
static bool check_value(struct loader *loader, const char *option, const struct type *type,
                        struct slice text)
{
    union {
        struct slice name;
        struct network network;
    } value;
    return schema_read(loader, type, node_text(loader->arena, (struct position){0}, text),
                       &value) ||
           error_add_context(loader->error, "%s", option);
}

static bool check_options(struct loader *loader, const struct openapi_options *options)
{
    struct slice user = options->user;
    if (options->credential.size &&
        !check_value(loader, "--credential", &name_type, options->credential))
        return false;
    for (size_t i = 0; i < options->networks.count; i++) {
        if (!check_value(loader, "--network", &network_type, options->networks.items[i]))
            return false;
    }
    if (!utf8_is_valid(user) || !header_is_valid_value(user) || slice_has_byte(user, ':'))
        return error_set(loader->error, "--user takes only the user name, without a colon; the "
                                        "password is the secret");
    for (size_t i = 0; i < options->methods.count; i++) {
        if (catalog_find_method(options->methods.items[i]).size == 0)
            return catalog_fail_method(loader, options->methods.items[i]);
    }
    return options->origin.size == 0 || check_origin(options->origin, loader->arena, loader->error);
}

bool openapi_check_options(const struct openapi_options *options, struct error *error)
{
    struct loader loader = {.error = error, .arena = &loader.scratch, .key = "networks"};
    bool is_valid = check_options(&loader, options);
    arena_release(&loader.scratch);
    return is_valid;
}

static void prepare_grants(struct importer *importer, struct offer *offer)
{
    if (slice_equals(offer->method, S("TRACE")))
        offer_skip(importer, offer, "TRACE is never allowed, as it echoes the secret");
    if (offer->uses_credential && offer->origin.scheme != SCHEME_HTTPS)
        offer_skip(importer, offer,
                   "its server is plain HTTP, over which a secret never goes; give an https one "
                   "with --origin");
    if (offer->obstacle)
        return;
    inputs_read(importer, offer);
    shapes_compile(importer, offer);
    struct slice verb =
        method_is_safe(offer->method) ? verbs_find_change(offer, importer->arena) : S("");
    offer->needs_approval = verb.size > 0;
    if (offer->needs_approval)
        importer_note(importer, &offer->notes, "Asks for approval, as `%s` suggests a change.",
                      verb.data);
}

static bool count_offers(struct importer *importer, struct openapi_result *result)
{
    const struct offer *skipped = NULL;
    for (size_t i = 0; i < importer->offer_count; i++) {
        const struct offer *offer = &importer->offers[i];
        bool is_skipped = offer->is_chosen && offer->obstacle;
        skipped = !skipped && is_skipped ? offer : skipped;
        result->operation_count += offer->method.size > 0;
        result->imported_count += offer_is_granted(offer);
        result->skipped_count += is_skipped;
        result->unchosen_write_count +=
            !offer->is_chosen && offer->method.size && !method_is_safe(offer->method);
    }
    return result->imported_count || !skipped ||
           description_fail(&importer->description, skipped->path,
                            "no chosen operation can be imported; %s: %s",
                            text_quote(importer->arena, skipped->title), skipped->obstacle);
}

static bool check_loads(struct slice text, struct error *error)
{
    struct policy *policy = policy_load("policy", text, &(struct load_options){0}, error);
    bool loads = policy != NULL;
    policy_destroy(policy);
    return loads || error_add_context(error, "the policy for this description would not load");
}

static bool run_steps(struct importer *importer, struct buffer *text, struct openapi_result *result)
{
    struct description *description = &importer->description;
    catalog_read(importer);
    if (description->has_failed || !catalog_choose(importer) || !security_assign(importer))
        return false;
    for (size_t i = 0; i < importer->offer_count && !description->has_failed; i++) {
        if (importer->offers[i].is_chosen)
            prepare_grants(importer, &importer->offers[i]);
    }
    if (description->has_failed || !count_offers(importer, result))
        return false;
    scopes_explain(importer);
    siblings_guard(importer);
    return !description->has_failed && printout_write(importer, text, result);
}

static void importer_release(struct importer *importer)
{
    table_release(&importer->schemes);
    table_release(&importer->keys);
    table_release(&importer->path_inputs);
    description_release(&importer->description);
}

bool openapi_import(const char *file_name, struct slice bytes,
                    const struct openapi_options *options, struct arena *arena,
                    struct openapi_result *result, struct error *error)
{
    SCOPED(importer_release)
    struct importer importer = {.description.loader = {file_name, error}, .options = options};
    importer.arena = &importer.description.loader.scratch;
    SCOPED(buffer_release) struct buffer text = {0};
    *result = (struct openapi_result){0};
    if (!openapi_check_options(options, error) || !description_open(&importer.description, bytes) ||
        !run_steps(&importer, &text, result) || !check_loads(buffer_view(&text), error))
        return false;
    result->policy = arena_copy(arena, buffer_view(&text));
    for (size_t i = 0; i < importer.warnings.count; i++)
        slice_list_add(&result->warnings, arena, arena_copy(arena, importer.warnings.items[i]));
    return true;
}
