/* The session that a request belongs to: its restraint, and the sequences that its calls feed. */
#include "gateway/exchange/exchange_internal.h"

static struct party party_of(const struct exchange *exchange)
{
    return (struct party){exchange->request.agent, exchange->standing.session, exchange->id};
}

/* A follow-up does not stop the call that completed the chain. */
static struct standing read_standing(struct exchange *exchange, struct arena *arena)
{
    if (exchange->request.agent.size == 0)
        return (struct standing){0};
    struct standing standing =
        liaison_standing(exchange->services->liaison, exchange->request.agent, arena);
    if (standing.restraint && memcmp(standing.spared, exchange->id, sizeof exchange->id) == 0)
        standing.restraint = exchange->standing.restraint;
    return standing;
}

static enum progress refuse_quarantined(struct exchange *exchange)
{
    return stages_refuse(exchange, refusal_make(&exchange->arena, CODE_RULE_DENIED,
                                                "this agent's session is in quarantine, and "
                                                "nothing leaves until an operator releases it"));
}

void session_join(struct exchange *exchange)
{
    struct standing standing = read_standing(exchange, &exchange->arena);
    if (!slice_equals(standing.session, exchange->standing.session))
        exchange->spend = 0;
    exchange->standing = standing;
    exchange->request.needs_whole_body = standing.restraint == RESTRAINT_APPROVAL;
}

enum progress session_check(struct exchange *exchange)
{
    return exchange->standing.restraint == RESTRAINT_QUARANTINE ? refuse_quarantined(exchange)
                                                                : PROGRESS_NEXT;
}

bool session_has_changed(struct exchange *exchange)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct standing now = read_standing(exchange, &arena);
    return now.restraint != exchange->standing.restraint ||
           !slice_equals(now.session, exchange->standing.session);
}

void session_restrain_sent(struct exchange *exchange)
{
    SCOPED(arena_release) struct arena arena = {0};
    enum restraint restraint = read_standing(exchange, &arena).restraint;
    if (restraint == RESTRAINT_QUARANTINE)
        refuse_quarantined(exchange);
    else if (restraint > exchange->standing.restraint && exchange_is_open_ended(exchange))
        exchange_refuse(exchange, refusal_make(&exchange->arena, CODE_APPROVAL_PENDING,
                                               "all that this session sends now needs approval"));
}

static enum sequence_interest interest_in(const struct exchange *exchange,
                                          struct sighting_list calls)
{
    const struct firewall *firewall = &services_policy(exchange->services)->firewall;
    enum sequence_interest interest = SEQUENCE_IGNORES;
    for (size_t i = 0; i < calls.count; i++)
        interest = MAX(interest, sequence_interest_in(firewall, &calls.items[i]));
    return firewall->is_shadow ? MIN(interest, SEQUENCE_WATCHES) : interest;
}

void session_show_calls(struct exchange *exchange, struct sighting_list calls)
{
    if (interest_in(exchange, calls) != SEQUENCE_IGNORES)
        liaison_show(exchange->services->liaison, party_of(exchange), calls);
}

static void on_calls_seen(struct question *question, const struct answer *answer)
{
    struct review *review = review_asking(question);
    if (answer->kind == ANSWER_YES)
        stages_resume(review->exchange, PROGRESS_NEXT);
    else
        stages_refuse_without_admin(review->exchange, "follow this session's calls");
}

/* A call that may bring on a restraint waits until that is in force, or the agent's next call could
 * outrun it. */
enum progress session_follow_sequences(struct exchange *exchange)
{
    struct review *review = exchange->review;
    if (!review || review->has_shown_calls)
        return PROGRESS_NEXT;
    review->has_shown_calls = true;
    struct sighting_list calls = review->screening.calls;
    if (interest_in(exchange, calls) != SEQUENCE_RESTRAINS) {
        session_show_calls(exchange, calls);
        return PROGRESS_NEXT;
    }
    review->question.on_answer = on_calls_seen;
    liaison_ask_sequences(exchange->services->liaison, &review->question, party_of(exchange),
                          calls);
    return PROGRESS_STOP;
}
