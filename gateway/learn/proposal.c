#include "gateway/learn/proposal.h"

#include "gateway/learn/coordinate.h"
#include "policy/base/buffer.h"
#include "policy/base/text.h"
#include "policy/header_class.h"
#include "policy/query.h"

enum {
    /* A record's lists are cut here, so one of this size may have lost its end. */
    MAX_LIST_SIZE = 1024
};

struct draft {
    const struct audit_record *record;
    const struct policy *policy;
    const struct surroundings *surroundings;
    const struct grant *nearest; /* the one that the record names, if it covers the origin */
    struct proposal *proposal;
    struct arena *arena;
    struct error *error;
};

static void add_once(struct slice_list *list, struct arena *arena, struct slice item)
{
    if (!slice_list_has(*list, item))
        slice_list_add(list, arena, item);
}

static bool read_origin(struct draft *draft)
{
    struct origin *origin = &draft->proposal->origin;
    struct slice target;
    if (!url_parse(draft->record->origin, draft->arena, origin, &target, draft->error) ||
        origin_is_wildcard(origin))
        return error_set(draft->error, "the request names no origin that a grant can have");
    for (size_t i = 0; i < draft->policy->grant_count && !draft->nearest; i++) {
        const struct grant *grant = &draft->policy->grants[i];
        if (slice_equals(grant->name, draft->record->grant) &&
            origin_covers(&grant->origin, origin))
            draft->nearest = grant;
    }
    return true;
}

static bool read_credential(struct draft *draft)
{
    struct slice name = draft->record->credential;
    if (name.size == 0)
        return true;
    const struct credential *credential = policy_find_credential(draft->policy, name);
    draft->proposal->credential = name;
    for (size_t i = 0; credential && i < credential->origins.count; i++) {
        if (origin_covers(&credential->origins.items[i], &draft->proposal->origin))
            return true;
    }
    return error_set(draft->error, "this origin is not among the `origins` of the credential `%s`",
                     text_quote(draft->arena, name));
}

/* Rules are compared decoded, so an escape changes nothing but what the byte means to a reader. */
static bool read_path(struct draft *draft)
{
    struct slice path = draft->record->path;
    if (!slice_starts_with(path, S("/")) ||
        slice_has_byte(path, ' ')) /* the feed's note of a cut */
        return error_set(draft->error, "the record does not hold the whole path");
    SCOPED(buffer_release) struct buffer rule = {0};
    for (size_t i = 0; i < path.size; i++) {
        unsigned char byte = (unsigned char)path.data[i];
        if (byte > ' ' && byte < 0x7f && !slice_has_byte(S("*{}?#\"'`$!\\<>|"), (char)byte))
            buffer_append(&rule, slice_make(&byte, 1));
        else
            buffer_format(&rule, "%%%02X", byte);
    }
    draft->proposal->path = arena_copy(draft->arena, buffer_view(&rule));
    return true;
}

static bool admits(const struct draft *draft, struct network_list networks,
                   const struct address *address)
{
    return !destination_check(draft->policy, &(struct grant){.networks = networks},
                              draft->surroundings, (struct address_list){address, 1}, draft->arena)
                .code;
}

/* What no range admits is loopback, link-local, metadata or the gateway itself. */
static bool is_off_limits(const struct draft *draft, const struct address *address)
{
    static const struct network everything[] = {{{AF_INET}, 0}, {{AF_INET6}, 0}};
    return !admits(draft, (struct network_list){everything, COUNT_OF(everything)}, address);
}

static bool add_address(struct draft *draft, const struct address *address)
{
    if (is_off_limits(draft, address))
        return error_set(draft->error, "the host has a loopback, link-local or metadata address, "
                                       "or one of the gateway's own");
    if (!admits(draft, (struct network_list){0}, address))
        add_once(&draft->proposal->networks, draft->arena, address_text(address, draft->arena));
    return true;
}

/* A request that no grant fitted was never looked up, but the origin's grants know where it is. */
static void inherit_networks(struct draft *draft)
{
    for (size_t i = 0; draft->nearest && i < draft->nearest->networks.count; i++) {
        const struct network *network = &draft->nearest->networks.items[i];
        if (!network_is_single_address(network) || !is_off_limits(draft, &network->base))
            add_once(&draft->proposal->networks, draft->arena,
                     arena_format(draft->arena, "%s/%u",
                                  address_text(&network->base, draft->arena).data,
                                  network->prefix_bits));
    }
}

static bool read_networks(struct draft *draft)
{
    struct address address;
    if (address_parse(draft->proposal->origin.host, &address))
        return add_address(draft, &address);
    if (draft->record->address.size == 0)
        inherit_networks(draft);
    for (struct slice rest = draft->record->address; rest.size;) {
        if (!address_parse(slice_cut(&rest, ','), &address))
            return error_set(draft->error, "the record does not hold all the host's addresses");
        if (!add_address(draft, &address))
            return false;
    }
    return true;
}

static bool read_headers(struct draft *draft)
{
    struct slice rest = draft->record->headers;
    if (rest.size >= MAX_LIST_SIZE)
        return error_set(draft->error, "the record does not hold the names of all the headers");
    while (rest.size) {
        struct slice name = slice_trim(slice_cut(&rest, ','));
        if (slice_has_byte(name, '*'))
            return error_set(draft->error, "a header's name has a `*`, which would be a wildcard");
        if (header_classify(name) == HEADER_METHOD_OVERRIDE)
            return error_set(draft->error, "a header would let the agent choose any method");
        add_once(&draft->proposal->headers, draft->arena, arena_lower(draft->arena, name));
    }
    return true;
}

/* A summary shows a value only where the nearest grant fixes it. */
static bool keep_required(struct draft *draft, struct slice piece)
{
    struct header_list *kept = &draft->proposal->required_query;
    for (size_t i = 0; draft->nearest && i < draft->nearest->query.require_count; i++) {
        const struct required_value *required = &draft->nearest->query.require[i];
        if (!slice_equals(piece,
                          ARENA_CONCAT(draft->arena, required->name, S("="), required->value)))
            continue;
        if (!header_list_find(*kept, required->name))
            header_list_add(kept, draft->arena, required->name, required->value);
        return true;
    }
    return false;
}

static bool read_query(struct draft *draft)
{
    struct slice rest = draft->record->summary;
    if (!slice_starts_with(rest, S("?")))
        return true;
    if (rest.size >= MAX_LIST_SIZE || slice_has_byte(rest, '\\'))
        return error_set(draft->error, "the record does not hold the query's names as they were");
    for (rest = slice_skip(rest, 1); rest.size;) {
        struct slice name = slice_cut(&rest, '&');
        if (query_name_resembles(name, S("_method")))
            return error_set(draft->error, "`_method` would let the agent choose any method");
        if (!keep_required(draft, name))
            add_once(&draft->proposal->query, draft->arena, name);
    }
    return true;
}

static enum body_kind choose_body(struct slice type, struct arena *arena)
{
    if (type.size == 0)
        return BODY_FORBIDDEN;
    if (slice_equals_caseless(type, S("multipart/form-data")))
        return BODY_MULTIPART; /* whose check wants the boundary too */
    struct header content_type = {S("Content-Type"), type};
    for (enum body_kind kind = BODY_JSON; kind <= BODY_FORM; kind++) {
        struct body_rule rule = {.kind = kind};
        if (!body_check_head(&rule, (struct header_list){&content_type, 1}, arena).code)
            return kind;
    }
    return BODY_ANY;
}

bool proposal_make(const struct audit_record *record, const struct policy *policy,
                   const struct surroundings *surroundings, struct arena *arena,
                   struct proposal *proposal, struct error *error)
{
    if (record->agent.size == 0 || record->method.size == 0)
        return error_set(error, "the record is of no known agent's HTTP request");
    *proposal = (struct proposal){
        .agent = record->agent,
        .body = choose_body(record->body_type, arena),
        .allows_websocket = refusal_diagnose(record).needs_websocket,
    };
    slice_list_add(&proposal->methods, arena, record->method);
    struct draft draft = {record, policy, surroundings, NULL, proposal, arena, error};
    return read_origin(&draft) && read_credential(&draft) && read_path(&draft) &&
           read_networks(&draft) && read_headers(&draft) && read_query(&draft) &&
           proposal_check(proposal, error);
}
