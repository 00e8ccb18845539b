/* The keeper's account of itself, as JSON. */
#include <unistd.h>
#include <yyjson.h>

#include "gateway/os/clock.h"
#include "gateway/process/keeper_internal.h"
#include "policy/base/json.h"

enum {
    /* Keeps the answer within one message. */
    MAX_LISTED_NAMES = 100
};

static void add_text(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                     struct slice text)
{
    yyjson_mut_obj_add_val(document, object, key,
                           text.size ? yyjson_mut_strn(document, text.data, text.size)
                                     : yyjson_mut_null(document));
}

static void add_name(yyjson_mut_doc *document, yyjson_mut_val *array, struct slice name)
{
    if (yyjson_mut_arr_size(array) < MAX_LISTED_NAMES)
        yyjson_mut_arr_add_strn(document, array, name.data, name.size);
}

static void add_policy(yyjson_mut_doc *document, yyjson_mut_val *root, const struct keeper *keeper)
{
    const struct policy *policy = keeper->config.policy;
    add_text(document, root, "policy_version", policy->version);
    add_text(document, root, "reload_error", slice_of(keeper->reload_error.text));
    yyjson_mut_obj_add_uint(document, root, "grants", policy->grant_count);
    yyjson_mut_obj_add_uint(document, root, "credentials", policy->credential_count);
    yyjson_mut_val *missing = yyjson_mut_obj_add_arr(document, root, "missing_secrets");
    SCOPED(arena_release) struct arena arena = {0};
    struct slice_list names = keeper_missing_secrets(keeper, &arena);
    for (size_t i = 0; i < names.count; i++)
        add_name(document, missing, names.items[i]);
}

static void add_workers(yyjson_mut_doc *document, yyjson_mut_val *root, const struct keeper *keeper)
{
    yyjson_mut_val *workers = yyjson_mut_obj_add_arr(document, root, "workers");
    for (unsigned i = 0; i < keeper->berth_count; i++) {
        const struct berth *berth = &keeper->berths[i];
        const struct worker_figures *figures = ledger_figures(keeper->ledger, i);
        yyjson_mut_val *worker = yyjson_mut_arr_add_obj(document, workers);
        yyjson_mut_obj_add_val(document, worker, "pid",
                               berth->process ? yyjson_mut_int(document, berth->process->pid)
                                              : yyjson_mut_null(document));
        yyjson_mut_obj_add_bool(document, worker, "ready", berth->process && berth->serial > 0);
        yyjson_mut_obj_add_uint(document, worker, "restarts", berth->restarts);
        yyjson_mut_obj_add_int(document, worker, "connections",
                               ledger_worker_share(keeper->ledger, i, GAUGE_CONNECTIONS));
        yyjson_mut_obj_add_uint(document, worker, "requests", figures->requests);
        yyjson_mut_obj_add_uint(document, worker, "refusals", figures->refusals);
        yyjson_mut_obj_add_bool(document, worker, "audit_failing", figures->is_audit_failing);
    }
}

void status_write(const struct keeper *keeper, struct buffer *json)
{
    const struct settings *settings = keeper->config.settings;
    yyjson_mut_doc *document = json_create();
    yyjson_mut_val *root = json_root(document);
    yyjson_mut_obj_add_true(document, root, "running");
    yyjson_mut_obj_add_bool(document, root, "stopping", keeper->is_stopping);
    yyjson_mut_obj_add_str(document, root, "version", LOCKGATE_VERSION);
    yyjson_mut_obj_add_int(document, root, "pid", getpid());
    yyjson_mut_obj_add_uint(document, root, "uptime_seconds",
                            (loop_now(&keeper->loop) - keeper->started_at) / SECONDS);
    yyjson_mut_obj_add_uint(document, root, "port", settings->intercept.port);
    yyjson_mut_val *interfaces = yyjson_mut_obj_add_arr(document, root, "interfaces");
    for (size_t i = 0; i < settings->intercept.interfaces.count; i++)
        add_name(document, interfaces, settings->intercept.interfaces.items[i]);
    add_text(document, root, "ca_fingerprint", authority_fingerprint(keeper->authority));
    add_text(document, root, "ca_next_fingerprint", slice_of(keeper->ca.next.fingerprint));
    yyjson_mut_obj_add_int(document, root, "ca_days_left",
                           (authority_expiry(keeper->authority) - clock_wall_ms() / 1000) / 86400);
    add_policy(document, root, keeper);
    add_workers(document, root, keeper);

    SCOPED(arena_release) struct arena text = {0};
    buffer_append(json, json_finish(document, YYJSON_WRITE_ESCAPE_UNICODE, &text));
}
