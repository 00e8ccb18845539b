/* The state of one import, and its steps in the order in which they fill it. Each step has the file
 * that its name begins with. A step fails through the description, whose arena owns all of this. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/openapi/description.h"
#include "policy/openapi/openapi.h"
#include "policy/openapi/texts.h"
#include "policy/policy.h"

/* One of the ways in which an operation may be authorised. */
struct requirement {
    struct slice_list schemes; /* all are needed; none for anonymous access */
    struct slice_list scopes;
    bool is_met; /* by the credential */
};

/* An operation that the description offers. */
struct offer {
    /* catalog_read */
    struct slice method;     /* empty if the whole path cannot be read */
    const struct node *path; /* its key under `paths` */
    const struct node *item, *node;
    struct slice title; /* "GET /pets/{id}" */
    struct slice id, summary;
    struct slice_list tags;
    const char *fault; /* why it cannot be read, as an error */
    bool is_chosen;

    const char *obstacle;    /* why it gets no grant though it is chosen */
    struct slice_list notes; /* comments for its grants */

    /* servers_locate */
    struct origin origin; /* without a host if there is none */
    struct slice base_path;

    /* security_read and security_assign */
    struct requirement *requirements;
    size_t requirement_count;
    bool is_public; /* said to need nothing, which is more than saying nothing */
    bool uses_credential;

    /* inputs_read */
    struct slice_list query_names, nested_names, header_names;
    struct header_list fixed_query;
    bool takes_body[BODY_MULTIPART + 1];

    /* shapes_compile */
    struct path_rule *paths;
    size_t path_count;

    bool needs_approval;

    /* siblings_guard */
    struct guard *guards;
    size_t guard_count;
};

/* A part of an operation's path that is another's, and so needs approval. */
struct guard {
    const struct offer *sibling;
    struct path_rule path;
};

struct importer {
    struct description description;
    struct arena *arena;
    const struct openapi_options *options;
    struct slice_list warnings;

    struct offer *offers;
    size_t offer_count;

    struct table schemes; /* by name */
    struct table keys;    /* see security_is_key */
    struct injection injection;
    struct slice_list credential_notes;
    struct table path_inputs; /* by name, from the last inputs_read */
};

static inline bool offer_is_granted(const struct offer *offer)
{
    return offer->is_chosen && !offer->obstacle;
}

/* The first obstacle stands. */
PRINTF_LIKE(3)
void offer_skip(struct importer *importer, struct offer *offer, const char *format, ...);
PRINTF_LIKE(3)
void importer_note(struct importer *importer, struct slice_list *notes, const char *format, ...);

void catalog_read(struct importer *importer);
bool catalog_choose(struct importer *importer);

/* Its method in upper case, or empty if no description can have it. */
struct slice catalog_find_method(struct slice word);
bool catalog_fail_method(struct loader *loader, struct slice word);
bool catalog_fail_unknown(struct loader *loader, struct slice word, const char *what,
                          struct slice_list known);

void servers_locate(struct importer *importer, struct offer *offer);
struct slice servers_origin_text(const struct origin *origin, struct arena *arena);

void security_read(struct importer *importer, struct offer *offer);
bool security_assign(struct importer *importer);

/* Whether a scheme puts its secret in that header or query parameter. */
bool security_is_key(struct importer *importer, enum injection_kind kind, struct slice name);

/* Whether it asks for some of these scopes, and for no others. */
bool scopes_suffice(struct slice_list scopes, const struct requirement *requirement);
void scopes_explain(struct importer *importer);

void inputs_read(struct importer *importer, struct offer *offer);

/* What the schema of a parameter says of its values. */
struct values {
    bool is_list, is_object;
    bool is_closed; /* to all but `choices` */
    struct slice_list choices;
    struct slice_list properties;
};

struct values values_of(struct description *description, const struct node *parameter);

void shapes_compile(struct importer *importer, struct offer *offer);

/* Literal text, as a path rule takes it. */
struct slice shapes_escape(struct slice text, struct arena *arena);

/* Does nothing if the rule has one of that name. */
void shapes_add_parameter(struct path_rule *rule, struct path_parameter parameter,
                          struct arena *arena);

/* The word by which a read seems to change something, or nothing. */
struct slice verbs_find_change(const struct offer *offer, struct arena *arena);

void siblings_guard(struct importer *importer);

/* Appends the policy to `text`, and counts its grants. */
bool printout_write(struct importer *importer, struct buffer *text, struct openapi_result *result);
