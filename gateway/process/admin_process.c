#include "gateway/process/admin_process.h"

#include <pwd.h>
#include <unistd.h>

#include "gateway/admin/office_run.h"
#include "gateway/process/child.h"
#include "gateway/process/confine.h"
#include "gateway/process/protocol.h"
#include "gateway/store/sessions.h"

static struct store *open_store(const struct admin_order *order, struct error *error)
{
    struct store *store = store_open(order->state_folder, (struct store_options){0}, error);
    if (!store || order->guest_session.size == 0)
        return store;
    const struct passwd *user = getpwuid(getuid());
    if (run_session_open(store, order->guest_session, order->guest_agent, S("lockgate run"),
                         slice_of(user ? user->pw_name : NULL), error) != STORE_OK)
        store_close(&store);
    return store;
}

bool admin_process_run(const struct admin_order *order, struct error *error)
{
    child_prepare("lockgate-admin");
    struct office_order office = {
        .channel = CHILD_CHANNEL,
        .listener = order->has_listener ? ADMIN_LISTENER : -1,
        .guest_agent = order->guest_agent,
        .guest_session = order->guest_session,
    };
    office.store = open_store(order, &office.store_error);
    if (privileges_drop(order->identity, error) &&
        confine_process(CONFINE_ADMIN, order->state_folder, error))
        return office_run(&office, error);
    store_close(&office.store);
    return false;
}
