#include "gateway/api/admission.h"

#include "gateway/api/provenance.h"
#include "gateway/os/report.h"
#include "policy/base/text.h"

static void add_header(struct order *order, struct slice name, struct slice value)
{
    header_list_add(&order->headers, &order->arena, name, value);
}

static bool check_provenance(struct order *order)
{
    struct header_list headers = order->head.headers;
    if (!provenance_host_is_ours(headers, &order->visitor->own_address,
                                 order_config(order)->settings->admin.hosts, &order->arena))
        return order_fail(order, PROBLEM_WRONG_HOST,
                          "Host is not this gateway's; to use a name, list it in `admin.hosts`");
    if (provenance_is_foreign(headers, order->visitor->has_tls, slice_equals(order->path, S("/"))))
        return order_fail(order, PROBLEM_FORBIDDEN, "pages of other sites cannot call this API");
    return true;
}

static bool find_route(struct order *order)
{
    struct route_match match = route_find(order->head.method, order->path, &order->arena);
    order->route = match.route;
    if (match.route && text_percent_decode(&order->arena, match.subject, false, &order->subject))
        return true;
    if (match.route || match.methods.count == 0)
        return order_fail(order, PROBLEM_NOT_FOUND, "there is no such path; see /api/openapi.yaml");
    struct slice methods = arena_join(&order->arena, match.methods, S(", "));
    add_header(order, S("Allow"), methods);
    return order_fail(order, PROBLEM_METHOD, "this path takes only %s", methods.data);
}

static bool ask_for_token(struct order *order, const char *message)
{
    add_header(order, S("WWW-Authenticate"), S("Bearer realm=\"lockgate\""));
    return order_fail(order, PROBLEM_UNAUTHORIZED, "%s", message);
}

/* Only failures are limited. On loopback all share one source, so a limit that met valid tokens too
 * would let anyone keep the approvers out. */
static bool refuse_token(struct order *order)
{
    struct api *api = order->api;
    struct throttle_reading reading =
        throttle_add_failure(&api->throttle, order->visitor->source, loop_now(api->loop));
    if (reading.failures <= THROTTLE_MAX_FAILURES)
        return ask_for_token(order, "the token is not valid");
    if (reading.failures == THROTTLE_MAX_FAILURES + 1)
        report("over %d failed logins to the API within a minute, from %s", THROTTLE_MAX_FAILURES,
               address_text(&order->visitor->source, &order->arena).data);
    leg_retire_link(order->leg);
    add_header(order, S("Retry-After"), text_decimal(&order->arena, reading.seconds_left));
    return order_fail(order, PROBLEM_TOO_MANY, "too many failed logins from this address");
}

static bool check_user(struct order *order)
{
    if (!header_list_find(order->head.headers, S("Authorization")))
        return ask_for_token(order, "send the header `Authorization: Bearer TOKEN`");
    struct slice token = provenance_token(order->head.headers);
    if (token.size == 0)
        return refuse_token(order);
    struct store *store = order_store(order);
    if (!store)
        return false;
    struct error error;
    enum store_result result = user_by_token(store, token, &order->arena, &order->user, &error);
    if (result != STORE_OK)
        return result == STORE_FAILED ? order_check(order, result, &error) : refuse_token(order);

    order->visitor->is_known = true;
    order->change.by = order->user.name;
    return order->user.role >= order->route->role ||
           order_fail(order, PROBLEM_FORBIDDEN, "this needs the role %s, and yours is %s",
                      role_names[order->route->role], role_names[order->user.role]);
}

bool admission_judge(struct order *order)
{
    if (!check_provenance(order) || !find_route(order))
        return false;
    if (order->route->is_public)
        return !order->head.has_body || order_reject(order, S("body"), "this path takes no body");
    return check_user(order) &&
           (!order->head.has_body || provenance_type_is_json(order->head.headers) ||
            order_fail(order, PROBLEM_TYPE, "send the header `Content-Type: application/json`"));
}

bool admission_renew(struct order *order)
{
    struct store *store = order_store(order);
    if (!store)
        return false;
    struct error error;
    enum store_result result =
        user_by_serial(store, order->user.serial, &order->arena, &(struct user){0}, &error);
    return result == STORE_MISSING ? ask_for_token(order, "the token is no longer valid")
                                   : order_check(order, result, &error);
}
