/* What the feed costs a request, and how long a first page takes with a million events stored. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "gateway/os/clock.h"
#include "gateway/os/file.h"
#include "gateway/os/state.h"
#include "gateway/store/events.h"

enum {
    EVENT_COUNT = 1000 * 1000,
    AGENT_COUNT = 8,
    BATCH_COUNT = 200,        /* events that a worker sends at once */
    BATCHES_FOR_A_FLUSH = 25, /* a fifth of a second, at 25,000 requests a second */
    REPEATS = 5,
};

static const char *const searches[] = {
    "",
    "agent=agent-3",
    "refused=true",
    "agent=nobody",
    "request=00000000000000000000000000000001",
    "until=2020-01-01",
    "agent=agent-3&grant=grant-4", /* each is common, but they never meet */
    "text=nowhere to be found",
};

static struct arena arena;
static struct error error;

static void require(bool is_done)
{
    if (is_done)
        return;
    fprintf(stderr, "%s\n", error.text);
    exit(1);
}

static double microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* An allowed GET, with an id, a path and an action hash of its own. One in 10,000 is refused. */
static struct event make_event(size_t number, struct arena *texts)
{
    size_t agent = randombytes_uniform(AGENT_COUNT);
    struct event event = {
        .record = {
            .kind = AUDIT_OUTCOME,
            .time_ms = clock_wall_ms(),
            .agent = arena_format(texts, "agent-%zu", agent),
            .session = arena_format(texts, "standing-agent-%zu", agent),
            .credential = S("issue-tracker-read"),
            .origin = S("https://api.example.test"),
            .address = S("203.0.113.10"),
            .method = S("GET"),
            .path = arena_format(texts, "/v2/issues/%zu", number * 7919 % EVENT_COUNT),
            .grant = arena_format(texts, "grant-%zu", agent),
            .policy_version = S("9f2c51d07be3a648"),
            .action_hash = slice_make(arena_allocate(texts, 32), 32),
            .stripped = S("authorization"),
            .status = 200,
            .duration_ms = 20 + number % 90,
            .response_bytes = 300 + number % 5000,
            .sent = SENT_YES,
            .outcome = number % 10000 ? OUTCOME_OK : OUTCOME_POLICY_DENIED,
        }};
    randombytes_buf(event.record.id, sizeof event.record.id);
    randombytes_buf((void *)event.record.action_hash.data, event.record.action_hash.size);
    return event;
}

static void feed(struct store *store, const char *title)
{
    SCOPED(buffer_release) struct buffer batch = {0};
    double encoding = 0, storing = 0;
    for (size_t number = 0; number < EVENT_COUNT / BATCH_COUNT; number++) {
        SCOPED(arena_release) struct arena texts = {0};
        struct event *events = ARENA_NEW(&texts, struct event, BATCH_COUNT);
        for (size_t i = 0; i < BATCH_COUNT; i++)
            events[i] = make_event(number * BATCH_COUNT + i, &texts);
        buffer_clear(&batch);
        double start = microseconds(CLOCK_PROCESS_CPUTIME_ID);
        for (size_t i = 0; i < BATCH_COUNT; i++)
            event_encode(&events[i], &batch);
        double encoded = microseconds(CLOCK_PROCESS_CPUTIME_ID);
        require(events_add_batch(store, buffer_view(&batch)) &&
                ((number + 1) % BATCHES_FOR_A_FLUSH || events_flush(store, &error) == STORE_OK));
        encoding += encoded - start;
        storing += microseconds(CLOCK_PROCESS_CPUTIME_ID) - encoded;
    }
    require(events_dropped(store) == 0 || error_set(&error, "events were dropped"));
    printf("%s: %.2f us of CPU an event (%.2f to encode, %.2f to store)\n", title,
           (encoding + storing) / EVENT_COUNT, encoding / EVENT_COUNT, storing / EVENT_COUNT);
}

static void search(struct store *store, const char *text)
{
    struct event_query query = {.limit = 100};
    for (struct slice rest = slice_of(text); rest.size;) {
        struct slice value = slice_cut(&rest, '&'), name = slice_cut(&value, '=');
        require(event_filter_set(&query.filter, name, value, &arena, &error));
    }
    double slowest = 0, most_cpu = 0;
    struct event_page page;
    for (int i = 0; i < REPEATS; i++) {
        double start = microseconds(CLOCK_MONOTONIC), cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID);
        require(events_read(store, &query, &arena, &page, &error) == STORE_OK);
        cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
        double elapsed = microseconds(CLOCK_MONOTONIC) - start;
        most_cpu = MAX(most_cpu, cpu);
        slowest = MAX(slowest, elapsed);
    }
    printf("%-42s %8.1f %8.1f %6zu %9llu\n", *text ? text : "(none)", slowest / 1e3, most_cpu / 1e3,
           page.count, (unsigned long long)(page.newest + 1 - page.next));
}

static void print_size(const char *folder)
{
    struct stat status;
    require(stat(state_path(&arena, folder, STATE_STORE "/events.db"), &status) == 0);
    printf("The file has %.1f MiB.\n\n", (double)status.st_size / MIB);
}

static void remove_store(const char *folder)
{
    const char *home = state_path(&arena, folder, STATE_STORE);
    struct slice_list names;
    require(folder_list(home, &arena, &names, &error));
    for (size_t i = 0; i < names.count; i++)
        unlink(state_path(&arena, home, names.items[i].data));
    rmdir(home);
    rmdir(folder);
}

int main(void)
{
    char folder[] = "/var/tmp/lockgate-bench-XXXXXX"; /* on a disk, where /tmp may not be */
    require((sodium_init() >= 0 && mkdtemp(folder)) || error_from_errno(&error, "%s", folder));
    struct store *store = store_open(folder, (struct store_options){0}, &error);
    require(store);
    feed(store, "Into an empty store");
    print_size(folder);

    printf("%-42s %8s %8s %6s %9s\n", "First page, the slowest of 5", "ms", "CPU ms", "Found",
           "Searched");
    for (size_t i = 0; i < COUNT_OF(searches); i++)
        search(store, searches[i]);

    store_close(&store);
    store = store_open(folder, (struct store_options){32 * MIB}, &error);
    require(store);
    feed(store, "\nInto one that is full at 32 MiB");
    print_size(folder);
    store_close(&store);
    remove_store(folder);
    arena_release(&arena);
}
