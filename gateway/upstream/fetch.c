#include "gateway/upstream/fetch.h"

#include <stdlib.h>

#include "gateway/net/timer.h"
#include "policy/base/memory.h"

struct fetch {
    struct fetch_order order;
    struct arena arena;
    struct task start_task;
    struct timer deadline;
    struct lookup lookup;
    struct claim claim;
    struct leg *leg;
    struct fetch_result result;
    struct buffer body;
};

static void stop(struct fetch *fetch)
{
    task_cancel(&fetch->start_task);
    timer_release(&fetch->deadline);
    lookup_cancel(&fetch->lookup);
    claim_cancel(&fetch->claim);
    leg_release(&fetch->leg);
}

static void destroy(struct fetch *fetch)
{
    buffer_wipe(&fetch->body);
    arena_release(&fetch->arena);
    free(fetch);
}

void fetch_cancel(struct fetch *fetch)
{
    if (!fetch)
        return;
    stop(fetch);
    destroy(fetch);
}

static void finish(struct fetch *fetch)
{
    stop(fetch);
    fetch->result.body = buffer_view(&fetch->body);
    fetch->order.on_done(fetch->order.owner, &fetch->result);
    destroy(fetch);
}

static void fail(struct fetch *fetch, const char *what, const char *why)
{
    struct slice origin = origin_text(fetch->order.origin, &fetch->arena);
    fetch->result.failure = arena_format(&fetch->arena, "%s %s: %s", what, origin.data, why).data;
    finish(fetch);
}

static void on_reply(void *owner, struct message *head)
{
    struct fetch *fetch = owner;
    if (message_is_interim(head))
        return;
    fetch->result.status = head->status;
    fetch->result.headers = header_list_copy(head->headers, &fetch->arena);
}

static void on_data(void *owner, struct slice bytes)
{
    struct fetch *fetch = owner;
    size_t room = fetch->order.max_reply_bytes - buffer_size(&fetch->body);
    buffer_reserve(&fetch->body, room); /* all at once, as it may be a secret */
    buffer_append(&fetch->body, slice_take(bytes, room));
    fetch->result.is_cut = bytes.size > room;
    if (fetch->result.is_cut)
        finish(fetch);
}

static void on_end(void *owner, UNUSED struct header_list trailers)
{
    finish(owner);
}

static void claim_leg(struct fetch *fetch);

static void on_fault(void *owner, struct fault fault)
{
    struct fetch *fetch = owner;
    bool may_repeat =
        fault.kind == FAULT_UNSEEN || (fault.kind == FAULT_STALE && fetch->order.is_repeatable);
    if (!may_repeat || fetch->claim.link == CLAIM_OWN_LINK) {
        fail(fetch, "no whole reply came from", fault.reason);
        return;
    }
    leg_release(&fetch->leg);
    fetch->claim.link = CLAIM_OWN_LINK;
    claim_leg(fetch);
}

static void on_drained(UNUSED void *owner)
{
}

static void on_leg(struct claim *claim, struct leg *leg)
{
    static const struct leg_events events = {on_reply, on_data, on_end, on_fault, on_drained};
    struct fetch *fetch = CONTAINER_OF(claim, struct fetch, claim);
    const struct fetch_order *order = &fetch->order;
    fetch->leg = leg;
    leg_set_owner(leg, &events, fetch);
    leg_send_head(leg, &(struct message){
                           .method = order->method,
                           .target_suffix = order->target,
                           .authority = origin_authority(order->origin, &fetch->arena),
                           .headers = order->headers,
                           .has_body = order->body.size > 0,
                           .length = order->body.size ? order->body.size : LENGTH_UNKNOWN,
                       });
    if (order->body.size)
        leg_send_data(leg, order->body);
    leg_send_end(leg, (struct header_list){0});
}

static void on_refused(struct claim *claim, struct refusal refusal)
{
    struct fetch *fetch = CONTAINER_OF(claim, struct fetch, claim);
    fetch->result.failure = refusal.detail.data;
    finish(fetch);
}

static void claim_leg(struct fetch *fetch)
{
    struct leg *leg = pool_claim(fetch->order.pool, &fetch->claim);
    if (leg)
        on_leg(&fetch->claim, leg);
}

static void on_resolved(struct lookup *lookup, const struct resolution *resolution)
{
    struct fetch *fetch = CONTAINER_OF(lookup, struct fetch, lookup);
    struct address_list addresses = resolution->addresses;
    const char *objection = addresses.count ? NULL : resolution->failure;
    for (size_t i = 0; !objection && i < addresses.count; i++)
        objection = fetch->order.check_address(fetch->order.owner, &addresses.items[i]);
    if (objection) {
        fail(fetch, addresses.count ? "will not connect to" : "cannot resolve", objection);
        return;
    }
    /* No agent has an empty name, so none shares the connection. */
    fetch->claim = (struct claim){
        .credential = fetch->order.purpose,
        .origin = fetch->order.origin,
        .addresses = address_list_copy(addresses, &fetch->arena),
        .kind = CLAIM_HTTP1,
        .arena = &fetch->arena,
        .on_leg = on_leg,
        .on_refused = on_refused,
    };
    claim_leg(fetch);
}

static void resolve(struct task *task)
{
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, start_task);
    struct resolution resolution;
    fetch->lookup.on_resolved = on_resolved;
    if (resolver_lookup(fetch->order.resolver, fetch->order.origin->host, &fetch->lookup,
                        &resolution))
        on_resolved(&fetch->lookup, &resolution);
}

static void on_deadline(struct timer *timer)
{
    fail(CONTAINER_OF(timer, struct fetch, deadline), "no whole reply came from", "time ran out");
}

struct fetch *fetch_start(struct loop *loop, const struct fetch_order *order)
{
    struct fetch *fetch = NEW(struct fetch);
    fetch->order = *order;
    timer_set(&fetch->deadline, loop, order->timeout_ms, on_deadline);
    task_schedule(&fetch->start_task, loop, PHASE_WORK, resolve);
    return fetch;
}
