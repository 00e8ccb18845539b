#include "gateway/api/order.h"

#include <stdlib.h>

#include "gateway/api/admission.h"
#include "gateway/api/input.h"
#include "policy/base/memory.h"
#include "policy/body/document.h"

enum {
    BODY_PATIENCE_MS = 30 * SECONDS
};

static void dispose(struct task *task)
{
    struct order *order = CONTAINER_OF(task, struct order, disposal);
    json_release(&order->document);
    document_release(&order->input);
    buffer_wipe(&order->body);
    arena_release(&order->arena);
    free(order);
}

void order_finish(struct order *order)
{
    if (!order->leg)
        return;
    if (order->on_finished)
        order->on_finished(order);
    favour_cancel(&order->favour);
    favour_cancel(&order->recording);
    list_remove(&order->queued);
    timer_release(&order->timer);
    order->visitor->order = NULL;
    order->visitor = NULL;
    leg_release(&order->leg);
    task_schedule(&order->disposal, order->api->loop, PHASE_FREE, dispose);
}

const struct config *order_config(const struct order *order)
{
    return office_config(order->api->office);
}

static void refuse_size(struct order *order)
{
    leg_retire_link(order->leg);
    order_fail(order, PROBLEM_TOO_LARGE, "the body is over %zu bytes", ORDER_MAX_BODY_SIZE);
}

static void on_data(void *owner, struct slice bytes)
{
    struct order *order = owner;
    if (bytes.size > ORDER_MAX_BODY_SIZE - buffer_size(&order->body))
        refuse_size(order);
    else
        buffer_append(&order->body, bytes);
}

static void on_end(void *owner, UNUSED struct header_list trailers)
{
    struct order *order = owner;
    timer_stop(&order->timer);
    /* A body can be held back until after its sender has been removed. */
    if (order->route->is_public ||
        ((!order->head.has_body || admission_renew(order)) && input_read(order)))
        order->route->serve(order);
}

static void on_fault(void *owner, struct fault fault)
{
    struct order *order = owner;
    if (fault.kind == FAULT_CLOSED || order->has_answered)
        order_finish(order);
    else if (fault.kind == FAULT_MALFORMED)
        order_fail(order, PROBLEM_INVALID, "this is not HTTP/1.1: %s", fault.reason);
    else
        order_fail(order, fault.kind == FAULT_TOO_SLOW ? PROBLEM_TOO_SLOW : PROBLEM_TOO_LARGE, "%s",
                   fault.reason);
}

static void on_drained(void *owner)
{
    struct order *order = owner;
    if (order->on_drained)
        order->on_drained(order);
}

static void on_body_overdue(struct timer *timer)
{
    struct order *order = CONTAINER_OF(timer, struct order, timer);
    leg_retire_link(order->leg);
    order_fail(order, PROBLEM_TOO_SLOW, "the body took too long");
}

static struct order *order_create(struct visitor *visitor, struct leg *leg)
{
    static const struct leg_events events = {
        .on_data = on_data, .on_end = on_end, .on_fault = on_fault, .on_drained = on_drained};
    struct order *order = NEW(struct order);
    order->api = visitor->api;
    order->visitor = visitor;
    order->leg = leg;
    order->document = json_create();
    visitor->order = order;
    leg_set_owner(leg, &events, order);
    return order;
}

static void await_body(struct order *order)
{
    uint64_t length = order->head.length;
    if (length != LENGTH_UNKNOWN && length > ORDER_MAX_BODY_SIZE) {
        refuse_size(order);
        return;
    }
    /* All at once, so that growing leaves no copy of a secret behind. */
    buffer_reserve(&order->body, MIN(length, ORDER_MAX_BODY_SIZE) + 1);
    timer_set(&order->timer, order->api->loop, BODY_PATIENCE_MS, on_body_overdue);
    if (header_list_has_token(order->head.headers, S("Expect"), S("100-continue")))
        leg_send_head(order->leg, &(struct message){.status = 100});
}

void order_start(struct visitor *visitor, struct leg *leg, const struct message *head,
                 struct arena *arena)
{
    struct order *order = order_create(visitor, leg);
    order->arena = *arena;
    *arena = (struct arena){0};
    order->head = *head;
    order->head.has_body &= head->length != 0;
    order->query = head->target;
    order->path = slice_cut(&order->query, '?');
    if (admission_judge(order) && order->head.has_body)
        await_body(order);
}

void order_start_faulty(struct visitor *visitor, struct leg *leg, struct fault fault)
{
    on_fault(order_create(visitor, leg), fault);
}
