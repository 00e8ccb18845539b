/* Cap queries. The store has each session's spend, and its account here what is reserved.
 *
 * A request goes ahead only if the spend would be within the cap even if all that went before it
 * cost their ceilings. So the cap is passed by the last request at most. */
#include <stdlib.h>

#include "gateway/admin/office_internal.h"
#include "gateway/store/sessions.h"
#include "policy/base/memory.h"

/* Far more than any cap, and small enough that sums do not wrap. */
#define MAX_AMOUNT (UINT64_C(1) << 62)

/* It exists while a claim refers to it. */
struct account {
    struct office *office;
    struct slice session;
    size_t references;
    uint64_t reserved;
    struct list queue;   /* claims with a ceiling, in the order in which they came */
    struct list glances; /* those without, which wait for nobody */
    struct list due;
    char text[];
};

/* A query and, after a yes, its reservation. */
struct claim {
    struct ticket ticket;
    struct account *account;
    struct cap_query query;
    bool is_reserved;
    uint8_t request_id[AUDIT_ID_SIZE];
};

static struct account *account_retain(struct office *office, struct slice session)
{
    struct account *account = table_get(&office->accounts, session);
    if (!account) {
        account = memory_new(1, sizeof *account + session.size);
        account->office = office;
        account->session =
            slice_make(memcpy(account->text, session.data, session.size), session.size);
        list_init(&account->queue);
        list_init(&account->glances);
        table_put(&office->accounts, account->session, account);
    }
    account->references++;
    return account;
}

static void account_release(struct account *account)
{
    if (--account->references > 0)
        return;
    table_remove(&account->office->accounts, account->session);
    list_remove(&account->due);
    free(account);
}

static void mark_due(struct account *account)
{
    if (list_is_empty(&account->queue) && list_is_empty(&account->glances))
        return;
    list_append(&account->office->due_accounts, &account->due);
    office_settle_soon(account->office);
}

void accounts_mark_all_due(struct office *office)
{
    size_t position = 0;
    for (struct account *account; (account = table_next(&office->accounts, &position));)
        list_append(&office->due_accounts, &account->due);
}

static void reserve(struct claim *claim)
{
    list_remove(&claim->ticket.queued);
    claim->is_reserved = true;
    claim->account->reserved += claim->query.ceiling;
    claim->account->office->figures.reservations++;
}

static void claim_destroy(struct claim *claim)
{
    struct account *account = claim->account;
    ticket_close(&claim->ticket);
    if (claim->is_reserved) {
        account->reserved -= claim->query.ceiling;
        account->office->figures.reservations--;
    }
    free(claim);
    account_release(account);
}

void claim_release(struct claim *claim)
{
    if (!claim)
        return;
    mark_due(claim->account);
    claim_destroy(claim);
}

static void on_claim_end(struct ticket *ticket, enum ticket_end end)
{
    struct claim *claim = CONTAINER_OF(ticket, struct claim, ticket);
    if (end != TICKET_ORPHANED || !claim->is_reserved) {
        claim_release(claim);
        return;
    }
    struct missive charge = {
        MISSIVE_CHARGE,
        .party = {.session = claim->account->session, .request_id = claim->request_id},
        .charge = {claim->query.estimate},
    };
    notes_add(claim->account->office, NULL, &charge, claim);
}

static struct claim *claim_create(struct peer *peer, const struct missive *missive)
{
    struct claim *claim = NEW(struct claim);
    ticket_open(&claim->ticket, peer, missive->number, on_claim_end);
    claim->account = account_retain(peer->office, missive->party.session);
    claim->query = missive->query;
    claim->query.cap = MIN(claim->query.cap, MAX_AMOUNT);
    claim->query.ceiling = MIN(claim->query.ceiling, MAX_AMOUNT + 1);
    memcpy(claim->request_id, missive->party.request_id, AUDIT_ID_SIZE);
    return claim;
}

void accounts_ask(struct peer *peer, const struct missive *missive)
{
    struct claim *claim = claim_create(peer, missive);
    struct account *account = claim->account;
    list_append(claim->query.ceiling ? &account->queue : &account->glances, &claim->ticket.queued);
    mark_due(account);
}

void accounts_reserve(struct peer *peer, const struct missive *missive)
{
    reserve(claim_create(peer, missive));
}

struct claim *accounts_take_reservation(struct peer *peer, uint64_t number)
{
    struct ticket *ticket = table_get(&peer->tickets, number_key(&number));
    if (!ticket || ticket->on_end != on_claim_end)
        return NULL;
    ticket_close(ticket);
    return CONTAINER_OF(ticket, struct claim, ticket);
}

/* False if it has to wait. `spend` is NULL if that is not known. */
static bool answer(struct claim *claim, const uint64_t *spend)
{
    struct answer answer = {ANSWER_UNAVAILABLE};
    if (spend)
        answer = (struct answer){*spend > claim->query.cap ? ANSWER_NO : ANSWER_YES, *spend};
    bool reserves = answer.kind == ANSWER_YES && claim->query.ceiling;
    if (reserves && claim->account->reserved > claim->query.cap - answer.spend)
        return false;
    claim->account->office->figures.cap_refusals += answer.kind == ANSWER_NO;
    ticket_answer(&claim->ticket, answer);
    if (reserves)
        reserve(claim);
    else
        claim_destroy(claim);
    return true;
}

static void answer_in_order(struct list *claims, const uint64_t *spend)
{
    LIST_FOR_EACH (node, claims) {
        if (!answer(CONTAINER_OF(node, struct claim, ticket.queued), spend))
            return;
    }
}

static void review(struct account *account, bool is_spend_known)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct office *office = account->office;
    struct session session;
    struct error error;
    const uint64_t *spend = NULL;
    if (is_spend_known &&
        office_check(office,
                     session_find(office->store, account->session, &arena, &session, &error),
                     &error))
        spend = &session.spend;
    account->references++;
    answer_in_order(&account->glances, spend);
    answer_in_order(&account->queue, spend);
    account_release(account);
}

void accounts_review(struct office *office, bool is_spend_known)
{
    /* They may be waiting for a charge that cannot be stored. */
    if (!is_spend_known)
        accounts_mark_all_due(office);
    for (struct list *node; (node = list_shift(&office->due_accounts));)
        review(CONTAINER_OF(node, struct account, due), is_spend_known);
}
