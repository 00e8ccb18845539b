#include "gateway/process/admin_process.h"

#include <pwd.h>
#include <unistd.h>

#include "gateway/admin/office_run.h"
#include "gateway/api/api.h"
#include "gateway/notify/notify.h"
#include "gateway/process/child.h"
#include "gateway/process/confine.h"
#include "gateway/process/protocol.h"
#include "gateway/store/sessions.h"

/* What runs in the office. */
struct modules {
    struct slice guest_session;
    struct api *api;
    struct notifier *notifier;
};

static bool open_modules(void *owner, struct office *office, struct error *error)
{
    struct modules *modules = owner;
    if (office_listener(office) >= 0 && !(modules->api = api_open(office, error)))
        return false;
    modules->notifier =
        notifier_open(office, modules->guest_session.size ? modules->guest_session : S("serve"));
    return true;
}

static void close_modules(void *owner)
{
    struct modules *modules = owner;
    notifier_close(modules->notifier);
    api_close(modules->api);
}

static bool open_guest_session(struct office_order *office)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct error *error = &office->store_error;
    enum store_result result =
        session_find(office->store, office->guest_session, &arena, &(struct session){0}, error);
    office->is_guest_new = result == STORE_MISSING;
    if (!office->is_guest_new)
        return result == STORE_OK;
    const struct passwd *user = getpwuid(getuid());
    return run_session_open(office->store, office->guest_session, office->guest_agent,
                            S("lockgate run"), slice_of(user ? user->pw_name : NULL),
                            error) == STORE_OK;
}

bool admin_process_run(const struct admin_order *order, struct error *error)
{
    child_prepare("lockgate-admin");
    struct modules modules = {order->guest_session};
    struct office_order office = {
        .channel = CHILD_CHANNEL,
        .listener = order->has_listener ? ADMIN_LISTENER : -1,
        .guest_agent = order->guest_agent,
        .guest_session = order->guest_session,
        .open_modules = open_modules,
        .close_modules = close_modules,
        .owner = &modules,
    };
    office.store = store_open(order->state_folder, (struct store_options){order->event_bytes},
                              &office.store_error);
    if (office.store && office.guest_session.size && !open_guest_session(&office))
        store_close(&office.store);
    if (office.store && order->has_listener &&
        !(office.spare_store =
              store_open(order->state_folder, (struct store_options){0}, &office.store_error)))
        store_close(&office.store);
    if (privileges_drop(order->identity, error) &&
        confine_process(CONFINE_ADMIN, order->state_folder, error))
        return office_run(&office, error);
    store_close(&office.spare_store);
    store_close(&office.store);
    return false;
}
