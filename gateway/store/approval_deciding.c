/* The step that a person takes. */
#include "gateway/store/internal.h"
#include "policy/base/text.h"

/* Nobody has looked at these, so none becomes a precedent. */
static void approve_covered(struct store *store, const struct approval *approval)
{
    struct rows rows =
        SQL_QUERY(&store->state,
                  APPROVALS_WHERE "cover = (SELECT cover FROM approvals WHERE id = ?1)"
                                  " AND state = " PENDING,
                  TEXT(approval->id));
    struct approval_list covered = approvals_of_rows(rows, &store->scratch);
    for (size_t i = 0; i < covered.count; i++) {
        covered.items[i].approver = approval->approver;
        covered.items[i].decided_ms = approval->decided_ms;
        covered.items[i].expires_ms = approval->expires_ms;
        approval_move(store, &covered.items[i], APPROVAL_APPROVED);
    }
}

static void approve(struct store *store, struct approval *approval)
{
    approval->expires_ms =
        approval->decided_ms + (approval->covers_session ? APPROVAL_SESSION_MS : APPROVAL_RETRY_MS);
    if (approval->cause != CAUSE_RESULT)
        bundle_make_precedent(store, approval->id);
    approval_move(store, approval, APPROVAL_APPROVED);
    if (approval->covers_session)
        approve_covered(store, approval);
}

static void refuse_late(struct store *store, const struct approval *approval)
{
    const char *id = store_quote(store, approval->id);
    if (approval->state == APPROVAL_VOID)
        sql_refuse(&store->state, STORE_CONFLICT,
                   "approval %s is void: the policy has changed, or its session has ended or was "
                   "quarantined",
                   id);
    else if (approval->state == APPROVAL_EXPIRED)
        sql_refuse(&store->state, STORE_CONFLICT, "approval %s has expired", id);
    else
        sql_refuse(&store->state, STORE_CONFLICT, "approval %s has been %s already, by %s", id,
                   approval->state == APPROVAL_DENIED ? "denied" : "approved",
                   store_quote(store, approval->approver));
}

/* With the action hash, by which the log's reader finds the request. */
static void describe(struct store *store, const struct approval *approval, struct change *change)
{
    struct petition petition;
    approval_read_head(store, approval->id, &store->scratch, &petition);
    struct slice hash = text_hex(&store->scratch, digest_view(&petition.action_hash));
    store_describe(store, change,
                   approval->state == APPROVAL_DENIED ? "approvals deny" : "approvals approve",
                   ARENA_CONCAT(&store->scratch, approval->id, S(" of "), approval->agent,
                                approval->covers_session ? S(" for its session") : S(""),
                                S(", action "), hash));
}

enum store_result approval_decide(struct store *store, struct slice id, bool is_approved,
                                  struct arena *arena, struct approval *approval,
                                  struct change *change, struct error *error)
{
    sql_begin(&store->state);
    approvals_catch_up(store);
    approval_read(store, id, arena, approval);
    if (approval->state != APPROVAL_PENDING) {
        refuse_late(store, approval);
        return store_finish(store, error);
    }
    approval->approver = arena_copy(arena, change->by);
    approval->decided_ms = store->clock();
    if (is_approved)
        approve(store, approval);
    else
        approval_move(store, approval, APPROVAL_DENIED);
    describe(store, approval, change);
    return store_finish(store, error);
}
