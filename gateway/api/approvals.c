#include "gateway/api/handlers.h"
#include "gateway/store/approval_view.h"

static bool read_states(struct order *order, unsigned *states)
{
    for (struct slice rest = input_parameter(order, "state"); rest.size;) {
        unsigned state;
        if (!input_choice(order, "state", slice_cut(&rest, ','), approval_state_names, &state))
            return false;
        *states |= 1U << state;
    }
    return true;
}

void serve_approvals(struct order *order)
{
    struct approval_filter filter = {.agent = input_parameter(order, "agent"),
                                     .session = input_parameter(order, "session")};
    uint64_t limit = LIST_DEFAULT_LIMIT;
    if (!read_states(order, &filter.states) ||
        !input_number(order, "limit", 1, LIST_MAX_LIMIT, &limit))
        return;
    filter.limit = limit;

    struct store *store = order_store(order);
    struct approval_list approvals;
    struct error error;
    if (!store ||
        !order_check(order, approvals_list(store, filter, &order->arena, &approvals, &error),
                     &error))
        return;
    yyjson_mut_val *array = yyjson_mut_arr(order->document);
    for (size_t i = 0; i < approvals.count; i++)
        yyjson_mut_arr_append(array, approval_json(order->document, &approvals.items[i]));
    order_answer_with(order, array);
}

static void decide(struct order *order, bool is_approved)
{
    struct store *store = order_store(order);
    if (!store)
        return;
    struct approval approval;
    struct error error;
    enum store_result result = approval_decide(store, order->subject, is_approved, &order->arena,
                                               &approval, &order->change, &error);
    if (!order_check(order, result, &error))
        return;
    order_set_answer(order, approval_json(order->document, &approval));
    order_announce(order);
}

void serve_approve(struct order *order)
{
    decide(order, true);
}

void serve_deny(struct order *order)
{
    decide(order, false);
}
