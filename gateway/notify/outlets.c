#include <sodium.h>

#include "gateway/notify/outlet.h"
#include "gateway/vault/vault.h"

static struct slice find_in_vault(const void *vault, struct slice name)
{
    const struct vault_entry *entry = vault_find(vault, name);
    return entry ? entry->value : S("");
}

struct secret_source secret_source_of_vault(const struct vault *vault)
{
    return (struct secret_source){find_in_vault, vault};
}

void outlets_add(struct outlets *outlets, struct outlet *outlet)
{
    outlet->query.is_forward = true;
    outlets->items =
        arena_grow(&outlets->arena, outlets->items, outlets->count, sizeof(struct outlet *));
    outlets->items[outlets->count++] = outlet;
}

struct destination *outlets_add_destination(struct outlets *outlets, struct slice name)
{
    struct destination *destination = ARENA_NEW(&outlets->arena, struct destination, 1);
    destination->name = name;
    return destination;
}

void outlets_note_fault(struct outlets *outlets, struct destination *destination,
                        const char *format, ...)
{
    if (destination->fault.size)
        return;
    va_list arguments;
    va_start(arguments, format);
    destination->fault = arena_format_list(&outlets->arena, format, arguments);
    va_end(arguments);
}

struct slice outlets_take_secret(struct outlets *outlets, struct destination *destination,
                                 struct slice name)
{
    struct slice value = outlets->source.find(outlets->source.owner, name);
    while (value.size && slice_has_byte(S(" \t\r\n"), value.data[value.size - 1]))
        value.size--;
    value = arena_copy(&outlets->arena, slice_trim(value));
    slice_list_add(&outlets->secrets, &outlets->arena, value);
    if (value.size == 0)
        outlets_note_fault(outlets, destination,
                           "a secret is missing; run `lockgate secret set %.*s`",
                           SLICE_FORMAT(name));
    return value;
}

void outlets_create(struct outlets *outlets, const struct settings *settings,
                    struct secret_source source)
{
    const struct notify_settings *notify = &settings->notify;
    *outlets = (struct outlets){.settings = settings, .source = source};
    for (size_t i = 0; i < notify->webhook_count; i++)
        webhook_add(outlets, &notify->webhooks[i], i + 1);
    if (notify->syslog.transport != SYSLOG_NONE)
        syslog_add(outlets, &notify->syslog);
    if (receiver_is_set(&notify->otlp.receiver))
        otlp_add(outlets, &notify->otlp);
}

bool outlets_connect(struct outlets *outlets, struct loop *loop, struct slice roots_pem,
                     struct error *error)
{
    struct slice name = outlets->settings->upstream.proxy.secret;
    struct slice password = name.size ? outlets->source.find(outlets->source.owner, name) : S("");
    return way_out_open(&outlets->way_out, loop, outlets->settings, roots_pem, password, error);
}

void outlets_release(struct outlets *outlets)
{
    for (size_t i = 0; i < outlets->count; i++)
        outlets->items[i]->methods->stop(outlets->items[i]);
    way_out_close(&outlets->way_out);
    for (size_t i = 0; i < outlets->secrets.count; i++)
        sodium_memzero((char *)outlets->secrets.items[i].data, outlets->secrets.items[i].size);
    arena_release(&outlets->arena);
    *outlets = (struct outlets){0};
}
