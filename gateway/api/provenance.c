#include "gateway/api/provenance.h"

#include "policy/origin.h"

static struct slice only_value(struct header_list headers, struct slice name)
{
    return header_list_count(headers, name) == 1 ? header_list_value(headers, name) : S("");
}

bool provenance_host_is_ours(struct header_list headers, const struct address *own_address,
                             struct slice_list names, struct arena *arena)
{
    static const struct network loopback[] = {{{AF_INET, {127}}, 8}, {{AF_INET6, {[15] = 1}}, 128}};
    struct slice host;
    uint16_t port; /* any, as a tunnel may lead here from another */
    if (!authority_parse(only_value(headers, S("Host")), arena, &host, &port))
        return false;
    if (slice_equals(host, S("localhost")) || slice_list_has(names, host))
        return true;
    struct address address;
    return address_parse(host, &address) &&
           (address_equals(&address, own_address) ||
            network_list_contains((struct network_list){loopback, COUNT_OF(loopback)}, &address));
}

static bool origin_is(struct header_list headers, struct slice scheme)
{
    struct slice origin = only_value(headers, S("Origin"));
    return slice_starts_with(origin, scheme) &&
           slice_equals_caseless(slice_skip(origin, scheme.size), only_value(headers, S("Host")));
}

bool provenance_is_foreign(struct header_list headers, bool has_tls, bool is_page)
{
    /* Plain HTTP may have a proxy in front that ends TLS. */
    if (header_list_find(headers, S("Origin")) && !origin_is(headers, S("https://")) &&
        (has_tls || !origin_is(headers, S("http://"))))
        return true;
    struct slice site = only_value(headers, S("Sec-Fetch-Site"));
    if (!header_list_find(headers, S("Sec-Fetch-Site")) || slice_equals(site, S("same-origin")) ||
        slice_equals(site, S("none")))
        return false;
    return !is_page || !slice_equals(only_value(headers, S("Sec-Fetch-Dest")), S("document"));
}

bool provenance_type_is_json(struct header_list headers)
{
    struct slice value = only_value(headers, S("Content-Type"));
    struct slice type = slice_trim(slice_cut(&value, ';'));
    return slice_equals_caseless(type, S("application/json")) ||
           (slice_equals_caseless(type, S("application/x-www-form-urlencoded")) &&
            !header_list_find(headers, S("Origin")));
}

struct slice provenance_token(struct header_list headers)
{
    struct slice value = only_value(headers, S("Authorization"));
    return slice_equals_caseless(slice_cut(&value, ' '), S("Bearer")) ? slice_trim(value) : S("");
}
