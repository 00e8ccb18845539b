#include "gateway/notify/syslog_link.h"

#include <errno.h>
#include <sys/syslog.h>

#include "certs/tls.h"
#include "gateway/net/socket.h"
#include "gateway/notify/outlet.h"
#include "gateway/upstream/dial.h"
#include "policy/base/memory.h"

enum {
    SETTLING_MS = 10
};

void syslog_link_close(struct syslog_link *link)
{
    lookup_cancel(&link->lookup);
    dial_cancel(link->dial);
    /* What it still holds will be sent again. */
    bool has_backlog = link->stream && stream_has_backlog(link->stream);
    stream_close(link->stream, has_backlog ? STREAM_CLOSE_RESET : STREAM_CLOSE_CLEAN);
    watch_close(&link->socket);
    timer_release(&link->step);
    timer_release(&link->deadline);
    arena_release(&link->arena);
    link->dial = NULL;
    link->stream = NULL;
}

static void fail(struct syslog_link *link, const char *failure)
{
    struct error kept;
    error_set(&kept, "%s", failure);
    bool was_sending = timer_is_set(&link->deadline);
    link->failures++;
    syslog_link_close(link);
    if (was_sending)
        link->on_sent(link, kept.text);
}

static void on_settling(struct timer *timer)
{
    struct syslog_link *link = CONTAINER_OF(timer, struct syslog_link, step);
    struct stream *stream = link->stream;
    int cause = stream ? 0 : socket_pending_error(link->socket.descriptor);
    if (cause) {
        fail(link, strerrordesc_np(cause));
    } else if (stream && (stream_has_backlog(stream) ||
                          !stream_peer_acknowledged_since(stream, stream_mark(stream) - 1))) {
        timer_set(timer, link->way_out->loop, SETTLING_MS, on_settling);
    } else {
        timer_stop(&link->deadline);
        link->on_sent(link, NULL);
    }
}

static void write_stream(void *owner)
{
    struct syslog_link *link = owner;
    for (size_t i = 0; i < link->messages.count; i++)
        stream_write(link->stream, link->messages.items[i]);
    timer_set(&link->step, link->way_out->loop, SETTLING_MS, on_settling);
}

static void write_datagrams(struct watch *socket, UNUSED int events)
{
    struct syslog_link *link = CONTAINER_OF(socket, struct syslog_link, socket);
    struct slice_list *messages = &link->messages;
    while (messages->count && socket_send_datagram(socket->descriptor, messages->items[0]))
        *messages = (struct slice_list){messages->items + 1, messages->count - 1};
    if (messages->count && errno != EAGAIN) {
        fail(link, strerrordesc_np(errno));
        return;
    }
    watch_for(socket, messages->count ? UV_WRITABLE : 0);
    if (messages->count == 0)
        timer_set(&link->step, link->way_out->loop, SETTLING_MS, on_settling);
}

static void adopt_socket(struct syslog_link *link, int socket)
{
    if (socket >= 0 && watch_open(&link->socket, link->way_out->loop, socket, write_datagrams))
        write_datagrams(&link->socket, UV_WRITABLE);
    else
        fail(link, strerrordesc_np(errno));
}

static void ignore_data(UNUSED void *owner, UNUSED struct slice bytes)
{
}

static void on_end(void *owner, UNUSED enum stream_end end)
{
    struct syslog_link *link = owner;
    SSL *tls = stream_tls(link->stream);
    const char *fault = tls ? tls_certificate_fault(tls) : NULL;
    fail(link, fault ? arena_format(&link->arena, "cannot trust its certificate: %s", fault).data
                     : stream_failure(link->stream));
}

/* The dial is not asked for TLS, since it would offer a protocol by ALPN and syslog has none. */
static void on_dialled(void *owner, struct stream *stream, UNUSED const struct address *address)
{
    static const struct stream_events events = {
        .on_secured = write_stream, .on_data = ignore_data, .on_end = on_end};
    struct syslog_link *link = owner;
    link->dial = NULL;
    link->stream = stream;
    stream_set_owner(stream, &events, link);
    if (link->settings->transport == SYSLOG_TLS)
        stream_start_tls(stream, memory_require(tls_client_create(link->way_out->syslog_tls,
                                                                  link->settings->origin.host)));
    else
        write_stream(link);
}

/* The cause comes last, behind an origin that would read as HTTP. */
static void on_dial_failed(void *owner, struct refusal refusal)
{
    struct syslog_link *link = owner;
    link->dial = NULL;
    fail(link, strrchr(refusal.detail.data, ':') + 2);
}

static void dial_server(struct syslog_link *link, struct address_list addresses)
{
    const struct way_out *way_out = link->way_out;
    link->dial = dial_start(way_out->loop,
                            &(struct dial_order){
                                .origin = &link->settings->origin,
                                .addresses = address_list_copy(addresses, &link->arena),
                                .timeout_ms = way_out->settings.upstream.connect_seconds * SECONDS,
                                .arena = &link->arena,
                                .resolver = way_out->resolver,
                                .proxy = &way_out->settings.upstream.proxy,
                                .proxy_authorization = buffer_view(&way_out->proxy_authorization),
                                .on_ready = on_dialled,
                                .on_failed = on_dial_failed,
                                .owner = link,
                            });
}

static void on_resolved(struct lookup *lookup, const struct resolution *resolution)
{
    struct syslog_link *link = CONTAINER_OF(lookup, struct syslog_link, lookup);
    struct address_list addresses = resolution->addresses;
    if (addresses.count == 0)
        fail(link, arena_format(&link->arena, "cannot resolve it: %s", resolution->failure).data);
    else if (link->settings->transport != SYSLOG_UDP)
        dial_server(link, addresses);
    else
        adopt_socket(link, socket_connect_datagrams(
                               &(struct endpoint){addresses.items[link->failures % addresses.count],
                                                  link->settings->origin.port}));
}

static void begin(struct timer *timer)
{
    struct syslog_link *link = CONTAINER_OF(timer, struct syslog_link, step);
    struct resolution resolution;
    link->lookup.on_resolved = on_resolved;
    /* A datagram socket never learns that a name has moved, so each batch gets a new one. */
    watch_close(&link->socket);
    if (link->stream)
        write_stream(link);
    else if (link->settings->transport == SYSLOG_LOCAL)
        adopt_socket(link, socket_connect_local_datagrams(_PATH_LOG));
    else if (resolver_lookup(link->way_out->resolver, link->settings->origin.host, &link->lookup,
                             &resolution))
        on_resolved(&link->lookup, &resolution);
}

static void on_deadline(struct timer *timer)
{
    struct syslog_link *link = CONTAINER_OF(timer, struct syslog_link, deadline);
    syslog_link_close(link);
    link->on_sent(link, "it did not take the messages in time");
}

void syslog_link_send(struct syslog_link *link, struct slice_list messages)
{
    link->messages = messages;
    timer_set(&link->deadline, link->way_out->loop, OUTLET_TIMEOUT_MS, on_deadline);
    timer_set(&link->step, link->way_out->loop, 0, begin);
}
