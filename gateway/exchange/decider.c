#include "gateway/exchange/decider.h"

#include "policy/base/coding.h"

/* About half a millisecond of parsing, and ten times what the hand-over costs. */
#define LARGE_BODY_SIZE MIB

void decider_init(struct decider *decider, struct loop *loop)
{
    *decider = (struct decider){.loop = loop};
    list_init(&decider->waiting);
}

bool decider_is_needed(const struct request *request)
{
    return request->body_state == BODY_COMPLETE && request->body.size > 0 &&
           (request->body.size >= LARGE_BODY_SIZE ||
            coding_of_message(request->headers) != CODING_IDENTITY);
}

static void judge(uv_work_t *work)
{
    struct hearing *hearing = CONTAINER_OF(work, struct decider, work)->running;
    hearing->judge(hearing);
}

static void send_agent_to_back(struct decider *decider, struct slice agent)
{
    struct list own;
    list_init(&own);
    LIST_FOR_EACH (node, &decider->waiting) {
        if (slice_equals(CONTAINER_OF(node, struct hearing, waiting)->agent, agent))
            list_append(&own, node);
    }
    list_splice(&decider->waiting, &own);
}

static void start_next(struct decider *decider);

static void on_judged(uv_work_t *work, UNUSED int status)
{
    struct decider *decider = CONTAINER_OF(work, struct decider, work);
    struct hearing *hearing = decider->running;
    send_agent_to_back(decider, hearing->agent);
    decider->running = NULL;
    start_next(decider);
    hearing->on_done(hearing);
}

static void start_next(struct decider *decider)
{
    if (decider->running || list_is_empty(&decider->waiting))
        return;
    decider->running = CONTAINER_OF(list_shift(&decider->waiting), struct hearing, waiting);
    uv_queue_work(&decider->loop->uv, &decider->work, judge, on_judged);
}

void decider_add(struct decider *decider, struct hearing *hearing)
{
    list_append(&decider->waiting, &hearing->waiting);
    start_next(decider);
}

bool decider_cancel(struct decider *decider, struct hearing *hearing)
{
    list_remove(&hearing->waiting);
    return decider->running != hearing;
}
