/* An approval is bound to a policy, so nobody should be asked to decide one of an earlier policy.
 */
#include "gateway/store/internal.h"

enum store_result approvals_void_stale(struct store *store, struct slice run,
                                       struct slice policy_version, struct error *error)
{
    struct approval_list waiting = approvals_of_rows(
        SQL_QUERY(&store->state,
                  APPROVALS_WHERE "state = " PENDING " AND holder = '' AND (session = ?1 OR "
                                  "(?1 = '' AND session NOT IN (SELECT id FROM sessions WHERE "
                                  "kind = 2)))",
                  TEXT(run)),
        &store->scratch);
    for (size_t i = 0; i < waiting.count; i++) {
        struct approval *approval = &waiting.items[i];
        struct petition head = {0};
        approval_read_head(store, approval->id, &store->scratch, &head);
        if (slice_equals(head.policy_version, policy_version))
            continue;
        sql_begin_light(&store->state);
        approval_read(store, approval->id, &store->scratch, approval);
        if (approval->state == APPROVAL_PENDING)
            approval_move(store, approval, APPROVAL_VOID);
    }
    return store_finish(store, error);
}
