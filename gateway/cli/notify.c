/* lockgate notify test: one message to each destination, sent as the admin process would. */
#include <stdio.h>

#include "gateway/cli/commands.h"
#include "gateway/net/stream.h"
#include "gateway/notify/outlet.h"
#include "gateway/os/clock.h"
#include "gateway/os/state.h"
#include "gateway/vault/vault.h"
#include "policy/base/json.h"

struct rehearsal {
    struct loop loop;
    struct arena *arena;
    struct slice failure;
};

static void on_done(void *owner, struct delivery delivery)
{
    struct rehearsal *rehearsal = owner;
    bool is_delivered = delivery.fate == FATE_DELIVERED && delivery.rejected == 0;
    rehearsal->failure =
        arena_copy(rehearsal->arena, slice_of(is_delivered ? "" : delivery.reason));
    loop_stop(&rehearsal->loop);
}

/* Returns why it failed, or nothing. */
static struct slice try_outlet(struct rehearsal *rehearsal, struct outlet *outlet)
{
    if (outlet->destination->fault.size)
        return outlet->destination->fault;
    struct batch batch = {.now_ms = clock_wall_ms()};
    outlet->on_done = on_done;
    outlet->owner = rehearsal;
    outlet->methods->compose_test(outlet, &batch);
    outlet->methods->send(outlet, &batch);
    loop_run(&rehearsal->loop);
    arena_release(&batch.arena);
    return rehearsal->failure;
}

static void print_outcome(struct slice name, struct slice failure, bool as_json)
{
    if (!as_json) {
        printf("%s: %s\n", name.data, failure.size ? failure.data : "sent");
        return;
    }
    yyjson_mut_doc *document = json_create();
    json_add_text(document, json_root(document), "destination", name);
    json_add(document, json_root(document), "sent", yyjson_mut_bool(document, failure.size == 0));
    json_add_text_or_null(document, json_root(document), "error", failure);
    command_print_json(document);
}

static enum exit_status try_all(struct rehearsal *rehearsal, const struct outlets *outlets,
                                bool as_json)
{
    enum exit_status status = EXIT_YES;
    for (size_t i = 0; i < outlets->count; i++) {
        if (!outlets_is_first(outlets, i))
            continue;
        struct slice failure = try_outlet(rehearsal, outlets->items[i]);
        print_outcome(outlets->items[i]->destination->name, failure, as_json);
        status = failure.size ? EXIT_NO : status;
    }
    return status;
}

static enum exit_status rehearse(const struct invocation *invocation, const struct config *config,
                                 const struct vault *vault)
{
    struct rehearsal rehearsal = {.arena = invocation->arena};
    struct outlets outlets;
    struct error error;
    if (!loop_init(&rehearsal.loop, &error))
        return command_fail(&error);
    outlets_create(&outlets, config->settings, secret_source_of_vault(vault));
    enum exit_status status =
        outlets_connect(&outlets, &rehearsal.loop, buffer_view(&config->ca_files_pem), &error)
            ? try_all(&rehearsal, &outlets, invocation->json)
            : command_fail(&error);
    outlets_release(&outlets);
    streams_abandon(&rehearsal.loop);
    loop_close(&rehearsal.loop);
    return status;
}

static enum exit_status run_notify_test(const struct invocation *invocation)
{
    SCOPED(config_release) struct config config = {0};
    struct error error;
    bool is_set = config_read(&config, invocation->folder, NULL, &error) &&
                  (notify_settings_are_set(&config.settings->notify) ||
                   error_set(&error, STATE_SETTINGS " names no destination under `notify`"));
    struct vault *vault = is_set ? vault_open(invocation->folder, &error) : NULL;
    enum exit_status status = vault ? rehearse(invocation, &config, vault) : command_fail(&error);
    vault_close(vault);
    return status;
}

const struct command notify_test_command = {
    .name = "notify test",
    .summary = "Send a test message to each webhook, and to syslog and OTLP",
    .description = "It reads the settings as they are saved. The gateway need not be running.",
    .example = "lockgate notify test",
    .prints_data = true,
    .needs_state = true,
    .run = run_notify_test,
};
