#include "gateway/notify/way_out.h"

#include "certs/tls.h"
#include "gateway/notify/signature.h"

/* To a proxy, loopback is the proxy itself, and plain HTTP would cross the network to get there. */
static void bypass_loopback(struct settings *settings)
{
    struct network_list *bypass = &settings->upstream.proxy.bypass;
    struct network *items = ARENA_NEW(&settings->arena, struct network, bypass->count + 2);
    items[0] = network_make((struct address){AF_INET, {127}}, 8);
    items[1] = network_make((struct address){AF_INET6, {[15] = 1}}, 128);
    for (size_t i = 0; i < bypass->count; i++)
        items[i + 2] = bypass->items[i];
    *bypass = (struct network_list){items, bypass->count + 2};
}

static void write_login(struct buffer *authorization, struct slice user, struct slice password)
{
    SCOPED(buffer_wipe) struct buffer login = {0};
    buffer_reserve(&login, user.size + 1 + password.size);
    buffer_format(&login, "%.*s:", SLICE_FORMAT(user));
    buffer_append(&login, password);
    buffer_append(authorization, S("Basic "));
    base64_append(authorization, buffer_view(&login));
}

bool way_out_open(struct way_out *way_out, struct loop *loop, const struct settings *settings,
                  struct slice roots_pem, struct slice proxy_password, struct error *error)
{
    *way_out = (struct way_out){loop, resolver_create(&loop->uv), .settings = *settings};
    way_out->settings.arena = (struct arena){0};
    way_out->pool = pool_create(loop, way_out->resolver);
    bypass_loopback(&way_out->settings);
    buffer_append(&way_out->roots_pem, roots_pem);
    if (proxy_password.size)
        write_login(&way_out->proxy_authorization, settings->upstream.proxy.user, proxy_password);

    const struct notify_settings *notify = &settings->notify;
    struct pool_settings pool_settings = {&way_out->settings, buffer_view(&way_out->roots_pem),
                                          buffer_view(&way_out->proxy_authorization)};
    bool needs_pool = notify->webhook_count || receiver_is_set(&notify->otlp.receiver);
    return resolver_configure(way_out->resolver, settings, error) &&
           (!needs_pool || pool_configure(way_out->pool, &pool_settings, error)) &&
           (notify->syslog.transport != SYSLOG_TLS ||
            (way_out->syslog_tls = tls_client_context_create(roots_pem, error)));
}

void way_out_close(struct way_out *way_out)
{
    if (way_out->pool)
        pool_destroy(way_out->pool);
    resolver_destroy(way_out->resolver);
    SSL_CTX_free(way_out->syslog_tls);
    arena_release(&way_out->settings.arena);
    buffer_release(&way_out->roots_pem);
    buffer_wipe(&way_out->proxy_authorization);
    *way_out = (struct way_out){0};
}
