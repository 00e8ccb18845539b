#include "gateway/store/approval_view.h"

#include "gateway/feed/event_view.h"
#include "gateway/store/internal.h"
#include "policy/base/text.h"

static const char *const cause_names[] = {"grant", "exception", "rule", "restraint", "result"};

yyjson_mut_val *approval_json(yyjson_mut_doc *document, const struct approval *approval)
{
    SCOPED(arena_release) struct arena arena = {0};
    yyjson_mut_val *object = yyjson_mut_obj(document);
    json_add(document, object, "id", json_visible(document, approval->id));
    json_add_text(document, object, "state", slice_of(approval_state_names[approval->state]));
    json_add_text(document, object, "sentence", approval->sentence);
    json_add_text(document, object, "cause", slice_of(cause_names[approval->cause]));
    json_add(document, object, "agent", json_visible(document, approval->agent));
    json_add(document, object, "session", json_visible(document, approval->session));
    json_add_text(document, object, "request_id",
                  text_hex(&arena, slice_make(approval->request_id, AUDIT_ID_SIZE)));
    json_add(document, object, "asked", json_time(document, approval->asked_ms));
    json_add(document, object, "expires", json_time(document, approval->expires_ms));
    json_add(document, object, "decided", json_time(document, approval->decided_ms));
    json_add(document, object, "approver", json_visible(document, approval->approver));
    json_add(document, object, "waiting", yyjson_mut_bool(document, approval->is_attached));
    json_add(document, object, "covers_session",
             yyjson_mut_bool(document, approval->covers_session));
    return object;
}

static bool take_petition(struct store *store, struct rows rows, struct petition *petition)
{
    if (!rows_next(rows))
        return false;
    approval_decode(store, row_copy(rows, 0, &store->scratch), petition);
    return true;
}

static struct petition_context read_petition(struct store *store, struct slice id,
                                             struct petition *petition)
{
    struct database *state = &store->state;
    if (!take_petition(store,
                       SQL_QUERY(state, "SELECT petition FROM petitions WHERE id = ?1", TEXT(id)),
                       petition)) {
        approval_read_head(store, id, petition);
        return (struct petition_context){.is_body_gone = true};
    }
    struct petition precedent = {0};
    struct rows rows = SQL_QUERY(
        state, "SELECT petition FROM precedents JOIN approvals USING (operation) WHERE id = ?1",
        TEXT(id));
    bool has_previous = take_petition(store, rows, &precedent);
    return (struct petition_context){.has_previous = has_previous, .previous_body = precedent.body};
}

enum store_result approval_read_petition(struct store *store, struct slice id, struct arena *arena,
                                         struct approval *approval, struct petition *petition,
                                         struct error *error)
{
    sql_begin_reading(&store->state);
    approval_read(store, id, arena, approval);
    struct rows rows = SQL_QUERY(&store->state,
                                 "SELECT coalesce((SELECT petition FROM petitions WHERE id = ?1), "
                                 "petition) FROM petition_heads WHERE id = ?1",
                                 TEXT(id));
    if (!petition_decode(rows_next(rows) ? row_copy(rows, 0, arena) : S(""), arena, petition))
        sql_refuse(&store->state, STORE_FAILED, "the store is damaged: a request cannot be read");
    return store_finish(store, error);
}

enum store_result approval_view(struct store *store, struct slice id, enum view_extent extent,
                                yyjson_mut_doc *document, yyjson_mut_val **view,
                                struct error *error)
{
    struct approval approval;
    struct petition petition;
    approvals_catch_up(store);
    sql_begin_reading(&store->state);
    approval_read(store, id, &store->scratch, &approval);
    struct petition_context context = read_petition(store, id, &petition);

    /* A large body takes a while to compare, and no lock is held meanwhile. */
    SCOPED(arena_release) struct arena kept = store->scratch;
    store->scratch = (struct arena){0};
    enum store_result result = store_finish(store, error);
    *view = result == STORE_OK ? approval_json(document, &approval) : NULL;
    if (*view)
        petition_view_add(document, *view, &petition, &context, extent);
    return result;
}
