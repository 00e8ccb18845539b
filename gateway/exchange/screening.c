/* The stage that puts an allowed request before the firewall, and what is left of it afterwards. */
#include "gateway/exchange/exchange_internal.h"
#include "gateway/os/memo.h"

static struct screening_setup describe(const struct exchange *exchange)
{
    return (struct screening_setup){
        .policy = exchange->generation->config.policy,
        .request = authorise_present_request(exchange, BODY_ARRIVING),
        .decision = exchange->decision,
        .addresses = exchange->addresses,
        .spend = exchange->spend,
        .is_restrained = exchange->request.needs_whole_body,
        .memo = ledger_memo(exchange->services->ledger),
    };
}

static enum progress act_on_screening(struct exchange *exchange)
{
    const struct screening *screening = &exchange->review->screening;
    if (waiver_grant(exchange, screening_objection(screening), screening->ruling.rule))
        return PROGRESS_NEXT;
    exchange->decision = screening->decision;
    if (screening->refusal.code)
        return stages_refuse(exchange, screening->refusal);
    return exchange_settle_memory(exchange) ? PROGRESS_NEXT : PROGRESS_STOP;
}

static void screen_beside_loop(struct hearing *hearing)
{
    struct exchange *exchange = CONTAINER_OF(hearing, struct exchange, hearing);
    *(struct screening *)exchange->heard =
        screen_request(&exchange->review->setup, &hearing->arena);
}

static void on_screened(struct hearing *hearing)
{
    struct exchange *exchange = CONTAINER_OF(hearing, struct exchange, hearing);
    exchange->review->screening = *(struct screening *)exchange->heard;
    if (stages_end_hearing(exchange))
        stages_resume(exchange, act_on_screening(exchange));
}

enum progress screening_run(struct exchange *exchange)
{
    if (!screening_is_needed(exchange->generation->config.policy, &exchange->decision) &&
        !exchange->request.needs_whole_body)
        return PROGRESS_NEXT;
    if (!exchange->review) {
        exchange->review = ARENA_NEW(&exchange->arena, struct review, 1);
        exchange->review->exchange = exchange;
    }
    struct review *review = exchange->review;
    review->setup = describe(exchange);
    if (!decider_is_needed(&review->setup.request)) {
        review->screening = screen_request(&review->setup, &exchange->arena);
        return act_on_screening(exchange);
    }
    exchange->heard = ARENA_NEW(&exchange->arena, struct screening, 1);
    return stages_begin_hearing(exchange, screen_beside_loop, on_screened);
}

/* Until now the original was kept, in case the request had to be judged again. */
void screening_replace_body(struct exchange *exchange)
{
    struct upload *upload = &exchange->upload;
    if (!exchange_changes_body(exchange) || upload->is_replaced)
        return;
    struct slice body = exchange->review->screening.body;
    buffer_clear(&upload->body);
    buffer_append(&upload->body, body);
    upload->is_replaced = true;
    upload->total_size = exchange->request.body_length = body.size;
}

void screening_forget(struct exchange *exchange)
{
    struct review *review = exchange->review;
    if (!review)
        return;
    question_cancel(&review->question);
    review->is_waiting_for_person = false;
    spend_settle(exchange, NULL);
    screening_release(&review->screening);
}

void screening_free(struct exchange *exchange)
{
    struct review *review = exchange->review;
    if (!review)
        return;
    screening_release(&review->screening);
    buffer_release(&review->calls);
    generation_release(review->newer_rules);
}

/* A stream may stay open for as long as the agent likes, and would keep the rules of its start. A
 * held result points into the rules that hold it, so this is called again once it is decided. */
void screening_adopt_newest_rules(struct exchange *exchange)
{
    struct review *review = exchange->review;
    struct inspection *inspection = exchange_inspection(exchange);
    if (!inspection || inspection_held(inspection).count)
        return;
    struct generation *newest = generation_retain(exchange->services->generation);
    inspection_use_firewall(inspection, &newest->config.policy->firewall);
    generation_release(review->newer_rules);
    review->newer_rules = newest;
}
