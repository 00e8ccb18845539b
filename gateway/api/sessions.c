#include "gateway/store/sessions.h"

#include "gateway/api/handlers.h"
#include "policy/base/text.h"

bool order_check_agent(struct order *order, struct slice agent)
{
    return config_knows_agent(order_config(order), agent) ||
           order_reject(order, S("agent"), "there is no agent `%s`",
                        text_quote(&order->arena, agent));
}

void serve_sessions(struct order *order)
{
    struct session_filter filter = {input_parameter(order, "agent"),
                                    .agents =
                                        config_agent_names(order_config(order), &order->arena)};
    uint64_t limit = LIST_MAX_LIMIT;
    if (!input_flag(order, "ended", &filter.includes_ended) ||
        !input_number(order, "limit", 1, LIST_MAX_LIMIT, &limit))
        return;
    filter.limit = limit;

    struct store *store = order_store(order);
    struct session_list sessions;
    struct error error;
    if (!store ||
        !order_check(order, sessions_list(store, filter, &order->arena, &sessions, &error), &error))
        return;
    yyjson_mut_val *array = yyjson_mut_arr(order->document);
    for (size_t i = 0; i < sessions.count; i++)
        yyjson_mut_arr_append(array, session_json(order->document, &sessions.items[i]));
    order_answer_with(order, array);
}

void serve_session_open(struct order *order)
{
    struct slice agent = input_text(order, "agent");
    struct store *store = order_check_agent(order, agent) ? order_store(order) : NULL;
    if (!store)
        return;
    struct session session;
    struct error error;
    enum store_result result = session_open(store, agent, input_text(order, "label"), &order->arena,
                                            &session, &order->change, &error);
    if (!order_check(order, result, &error))
        return;
    order_set_answer(order, session_json(order->document, &session));
    order_announce(order);
}

/* The store takes a standing session for any name, but a mistyped kill switch must say so. */
static struct store *store_for_session(struct order *order)
{
    struct slice agent = session_standing_agent(order->subject);
    if (agent.size == 0 || config_knows_agent(order_config(order), agent))
        return order_store(order);
    order_fail(order, PROBLEM_NOT_FOUND, "there is no agent `%s`",
               text_quote(&order->arena, agent));
    return NULL;
}

static void conclude(struct order *order, struct store *store, enum store_result result,
                     struct error *error)
{
    struct session session;
    if (!order_check(order, result, error))
        return;
    if (session_find(store, order->subject, &order->arena, &session, error) == STORE_OK)
        order_set_answer(order, session_json(order->document, &session));
    order_announce(order);
}

void serve_session_end(struct order *order)
{
    struct store *store = store_for_session(order);
    struct error error;
    if (store)
        conclude(order, store, session_end(store, order->subject, &order->change, &error), &error);
}

void serve_quarantine(struct order *order)
{
    struct store *store = store_for_session(order);
    struct slice reason = input_text(order, "reason");
    struct error error;
    if (store)
        conclude(order, store,
                 session_quarantine(store, order->subject, reason, &order->change, &error), &error);
}

void serve_release(struct order *order)
{
    struct store *store = store_for_session(order);
    struct error error;
    if (store)
        conclude(order, store, session_release(store, order->subject, &order->change, &error),
                 &error);
}
