#include "gateway/store/bookmarks.h"

#include "gateway/store/events.h"
#include "gateway/store/internal.h"

/* False if there is none. */
static bool find(struct store *store, struct bookmark_user user, struct bookmark *bookmark)
{
    struct rows rows = SQL_QUERY(
        &store->state, "SELECT cursor, pace_ms, holder, until_ms FROM bookmarks WHERE name = ?1",
        TEXT(user.name));
    if (!rows_next(rows))
        return false;
    *bookmark = (struct bookmark){(uint64_t)row_number(rows, 0), row_number(rows, 1)};
    int64_t now_ms = store->clock(), until_ms = row_number(rows, 3);
    /* A hold that ends later than any can is from before the clock was set back. */
    if (until_ms > now_ms && until_ms <= now_ms + BOOKMARK_MAX_HOLD_MS &&
        !slice_equals(row_view(rows, 2), user.holder))
        sql_refuse(&store->state, STORE_CONFLICT, "another process holds the bookmark");
    return true;
}

enum store_result bookmark_read(struct store *store, struct bookmark_user user,
                                struct bookmark *bookmark, struct error *error)
{
    *bookmark = (struct bookmark){0};
    bool is_found = find(store, user, bookmark);
    enum store_result result = sql_finish(&store->state, error);
    if (is_found || result != STORE_OK)
        return result;

    result = events_newest(store, &bookmark->cursor, error);
    if (result != STORE_OK)
        return result;
    sql_begin_light(&store->state);
    SQL_RUN(&store->state, "INSERT INTO bookmarks VALUES (?1, ?2, 0, '', 0) ON CONFLICT DO NOTHING",
            TEXT(user.name), AMOUNT(bookmark->cursor));
    find(store, user, bookmark);
    return sql_finish(&store->state, error);
}

enum store_result bookmark_move(struct store *store, struct bookmark_user user, uint64_t from,
                                struct bookmark to, int64_t hold_ms, struct error *error)
{
    struct bookmark present;
    sql_begin_light(&store->state);
    if (!find(store, user, &present) || present.cursor != from)
        sql_refuse(&store->state, STORE_CONFLICT, "another process has moved the bookmark");
    SQL_RUN(&store->state,
            "UPDATE bookmarks SET cursor = ?2, pace_ms = ?3, holder = ?4, until_ms = ?5 "
            "WHERE name = ?1",
            TEXT(user.name), AMOUNT(to.cursor), NUMBER(to.pace_ms), TEXT(user.holder),
            NUMBER(hold_ms ? store->clock() + MIN(hold_ms, BOOKMARK_MAX_HOLD_MS) : 0));
    return sql_finish(&store->state, error);
}

enum store_result events_count_forgotten(struct store *store, uint64_t cursor, uint64_t *count,
                                         struct error *error)
{
    uint64_t last_gone = (uint64_t)SQL_NUMBER(
        &store->feed, "SELECT coalesce((SELECT min(first) FROM summaries) - 1, newest) FROM feed");
    *count = last_gone - MIN(cursor, last_gone);
    return sql_finish(&store->feed, error);
}
