#include "gateway/api/server.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "gateway/api/handlers.h"
#include "gateway/dns/resolver.h"
#include "gateway/link/http1.h"
#include "gateway/os/report.h"
#include "policy/base/memory.h"

enum {
    MAX_VISITORS = 256,
    MAX_SOCKETS = 3 * MAX_VISITORS, /* with those that are still closing */
};

static const struct link_limits limits = {
    .head_bytes = 16 * KIB,
    .head_ms = 10 * SECONDS,
    .idle_ms = 75 * SECONDS, /* longer than the usual minute between two scrapes */
    .silence_ms = 30 * SECONDS,
    .buffered_bytes = SIZE_MAX / 2,
};

/* Static, since a stream that is closing may outlive the API. */
static _Atomic int64_t gauge_totals[GAUGE_COUNT];
static int64_t gauge_shares[GAUGE_COUNT];
static const struct meter meter = {gauge_totals, gauge_shares};

static void on_request(void *owner, struct leg *leg, struct message *head, struct arena *arena)
{
    order_start(owner, leg, head, arena);
}

static void on_bad_request(void *owner, struct leg *leg, struct fault fault)
{
    order_start_faulty(owner, leg, fault);
}

static void on_closed(void *owner)
{
    struct visitor *visitor = owner;
    list_remove(&visitor->sibling);
    visitor->api->visitor_count--;
    free(visitor);
}

static const struct link_events link_events = {
    .on_request = on_request,
    .on_bad_request = on_bad_request,
    .on_closed = on_closed,
};

static void visitor_dismiss(struct visitor *visitor)
{
    if (visitor->order)
        order_finish(visitor->order); /* an unfinished answer takes its connection along */
    else
        http1_close(CONTAINER_OF(visitor->link, struct http1, link), STREAM_CLOSE_RESET);
}

/* Connections that never show a token must not keep out one that will. */
static struct visitor *find_dispensable(struct api *api)
{
    struct visitor *idle = NULL;
    LIST_FOR_EACH (node, &api->visitors) {
        struct visitor *visitor = CONTAINER_OF(node, struct visitor, sibling);
        if (!visitor->is_known)
            return visitor;
        if (!idle && !visitor->order)
            idle = visitor;
    }
    return idle;
}

static bool make_room(struct api *api)
{
    struct visitor *dispensable = api->visitor_count < MAX_VISITORS ? NULL : find_dispensable(api);
    if (dispensable)
        visitor_dismiss(dispensable);
    return api->visitor_count < MAX_VISITORS &&
           !meter_exceeds(meter, GAUGE_CONNECTIONS, MAX_SOCKETS - 1);
}

static void take_connection(struct acceptor *acceptor, int socket, const struct arrival *arrival)
{
    struct api *api = CONTAINER_OF(acceptor, struct api, acceptor);
    if (!make_room(api)) {
        socket_reset_on_close(socket);
        close(socket);
        return;
    }
    struct address own_address = socket_own_endpoint(socket).address;
    struct stream *stream = stream_adopt(api->loop, socket);
    if (!stream)
        return;
    meter_add(meter, GAUGE_CONNECTIONS, 1);
    stream_set_meter(stream, meter, GAUGE_CONNECTIONS);

    SSL_CTX *context = office_tls(api->office);
    if (context) {
        SSL *tls = memory_require(SSL_new(context));
        SSL_set_accept_state(tls);
        stream_start_tls(stream, tls);
    }
    struct visitor *visitor = NEW(struct visitor);
    *visitor = (struct visitor){api, .source = arrival->source.address, .own_address = own_address,
                                .has_tls = context != NULL};
    visitor->link = http1_serve(stream, limits, &link_events, visitor);
    list_append(&api->visitors, &visitor->sibling);
    api->visitor_count++;
}

static struct api *api_of(struct subscriber *subscriber)
{
    return CONTAINER_OF(subscriber, struct api, subscriber);
}

static void on_event(struct subscriber *subscriber, const struct event *event)
{
    tally_add(&api_of(subscriber)->tally, event);
}

static void on_stored(struct subscriber *subscriber)
{
    followers_wake(api_of(subscriber));
}

static void on_configured(struct subscriber *subscriber)
{
    struct api *api = api_of(subscriber);
    struct error error;
    if (api->resolver &&
        !resolver_configure(api->resolver, office_config(api->office)->settings, &error))
        report("dry runs keep their old resolvers: %s", error.text);
}

struct api *api_open(struct office *office, struct error *error)
{
    struct api *api = NEW(struct api);
    api->office = office;
    api->loop = office_loop(office);
    api->acceptor.on_connection = take_connection;
    int listener = fcntl(office_listener(office), F_DUPFD_CLOEXEC, 0);
    if (listener < 0 || !acceptor_open(&api->acceptor, api->loop, listener)) {
        error_from_errno(error, "cannot use the API's listening socket");
        free(api);
        return NULL;
    }
    list_init(&api->visitors);
    list_init(&api->health.orders);
    list_init(&api->followers);
    list_init(&api->edits);
    list_init(&api->viewers);
    api->subscriber = (struct subscriber){
        .on_event = on_event, .on_stored = on_stored, .on_configured = on_configured};
    office_subscribe(office, &api->subscriber);
    return api;
}

void api_close(struct api *api)
{
    if (!api)
        return;
    LIST_FOR_EACH (node, &api->visitors)
        visitor_dismiss(CONTAINER_OF(node, struct visitor, sibling));
    rule_edits_close(api);
    viewings_close(api);
    favour_cancel(&api->health.favour);
    list_remove(&api->subscriber.sibling);
    acceptor_close(&api->acceptor);
    resolver_destroy(api->resolver);
    tally_release(&api->tally);
    free(api);
}
