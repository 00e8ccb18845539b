#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "gateway/os/clock.h"
#include "gateway/os/file.h"
#include "gateway/os/state.h"
#include "gateway/store/events.h"
#include "gateway/store/internal.h"
#include "gateway/store/users.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"

enum {
    MAX_TOKEN_FILE_SIZE = 4096,
    MAX_SUBJECT_SIZE = 400,
    MAX_ACTOR_SIZE = 100,
};

static bool follow_token_file(struct store *store, const char *folder, struct error *error)
{
    SCOPED(buffer_wipe) struct buffer contents = {0};
    const char *path = state_path(&store->scratch, folder, STATE_ADMIN_TOKEN);
    if (!file_read(path, MAX_TOKEN_FILE_SIZE, &contents, &(struct error){0}))
        buffer_clear(&contents);
    return users_follow_token_file(store, buffer_view(&contents), error) == STORE_OK;
}

/* Under a lock, since two that turn a new file to WAL at once do not wait for each other. */
static bool open_files(struct store *store, const char *folder, size_t event_bytes,
                       struct error *error)
{
    struct arena *arena = &store->scratch;
    const char *home = state_path(arena, folder, STATE_STORE);
    SCOPED(descriptor_close)
    int lock = state_make_folder(home, error) ? state_lock(home, error) : -1;
    if (lock < 0)
        return false;
    store->runs_file = runs_file_open(folder, error);
    if (store->runs_file < 0)
        return false;
    sql_open(&store->state, state_path(arena, home, STORE_STATE_FILE), &state_schema);
    if (sql_finish(&store->state, error) != STORE_OK)
        return false;
    sql_open(&store->feed, state_path(arena, home, STORE_EVENTS_FILE), &feed_schema);
    events_set_size(store, event_bytes);
    return sql_finish(&store->feed, error) == STORE_OK;
}

struct store *store_open(const char *folder, struct store_options options, struct error *error)
{
    struct store *store = NEW(struct store);
    store->state.name = STATE_STORE "/" STORE_STATE_FILE;
    store->feed.name = STATE_STORE "/" STORE_EVENTS_FILE;
    store->clock = options.clock ? options.clock : clock_wall_ms;
    store->runs_file = -1;
    if (!open_files(store, folder, options.event_bytes, error) ||
        !follow_token_file(store, folder, error))
        store_close(&store);
    return store;
}

void store_close(struct store **handle)
{
    struct store *store = *handle;
    if (!store)
        return;
    struct error ignored;
    store->tallies.stored_ms = 0;
    UNUSED enum store_result result = events_flush(store, &ignored);
    sql_close(&store->state);
    sql_close(&store->feed);
    descriptor_close(&store->runs_file);
    event_queue_release(&store->queue);
    tallies_release(&store->tallies);
    buffer_release(&store->news);
    arena_release(&store->scratch);
    free(store);
    *handle = NULL;
}

/* The change stands even if its event is lost; that is counted. */
enum store_result store_finish(struct store *store, struct error *error)
{
    enum store_result result = sql_finish(&store->state, error);
    if (result == STORE_OK && buffer_size(&store->news)) {
        events_queue_own(store, buffer_view(&store->news));
        UNUSED enum store_result flushed = events_flush(store, &(struct error){0});
    }
    buffer_release(&store->news);
    arena_release(&store->scratch);
    return result;
}

void store_announce(struct store *store, const struct event *event)
{
    events_encode_own(store, event, &store->news);
}

void store_describe(struct store *store, struct change *change, const char *name,
                    struct slice subject)
{
    change->name = name;
    struct slice shown = text_printable(&store->scratch, subject, MAX_SUBJECT_SIZE);
    snprintf(change->summary, sizeof change->summary, "%.*s, by %.*s", MAX_SUBJECT_SIZE, shown.data,
             MAX_ACTOR_SIZE, store_quote(store, change->by));
}

void store_announce_change(struct store *store, struct change *change, const char *name,
                           struct slice subject)
{
    store_describe(store, change, name, subject);
    struct slice summary = ARENA_CONCAT(&store->scratch, slice_of(name), S(" "), subject);
    store_announce(store,
                   &(struct event){EVENT_CHANGE, {.summary = summary, .approver = change->by}});
}

void store_note_change(struct store *store, struct change *change, const char *name,
                       struct slice subject)
{
    store_announce_change(store, change, name, subject);
    UNUSED enum store_result result = store_finish(store, &(struct error){0});
}

const char *store_quote(struct store *store, struct slice text)
{
    return text_quote(&store->scratch, text);
}

struct slice store_random_hex(struct arena *arena, size_t size)
{
    void *bytes = arena_allocate(arena, size);
    randombytes_buf(bytes, size);
    return text_hex(arena, slice_make(bytes, size));
}

int64_t counter_read(struct store *store, struct slice name)
{
    return SQL_NUMBER(&store->state, "SELECT value FROM counters WHERE name = ?1", TEXT(name));
}

void counter_write(struct store *store, struct slice name, int64_t value)
{
    SQL_RUN(&store->state,
            "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
            TEXT(name), NUMBER(value));
}

int64_t counter_next(struct store *store, struct slice name)
{
    int64_t value = counter_read(store, name) + 1;
    counter_write(store, name, value);
    return value;
}
