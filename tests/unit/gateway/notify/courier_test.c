/* Real outlets on a real store. Only the sending is the test's, which answers as it likes. */
#include "tests/unit/gateway/store/rig.h"

#include <sodium.h>

#include "gateway/notify/courier.h"
#include "gateway/os/clock.h"

#define COURIER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define HOOK(topic) "notify: {webhooks: {url: 'https://a.test', secret: key, events: " topic "}}"
#define SYSLOG "notify: {syslog: {address: 'tcp://a.test', kinds: request}}"

struct process {
    struct depot depot;
    struct settings *settings;
    struct outlets outlets;
    struct outlet_methods methods;
    struct courier courier;
};

static struct loop loop;
static struct process first, second;

static struct store *find_store(UNUSED const struct depot *depot)
{
    return store;
}

static struct slice find_key(UNUSED const void *owner, UNUSED struct slice name)
{
    return S("a key of thirty-two bytes, exact");
}

static void hold_on(UNUSED struct outlet *outlet, UNUSED const struct batch *batch)
{
}

static void start(struct process *process, const char *settings)
{
    process->depot =
        (struct depot){&loop, process == &first ? S("serve") : S("run"), find_store, 8};
    process->settings = settings_load("s", slice_of(settings), &error);
    outlets_create(&process->outlets, process->settings, (struct secret_source){find_key});
    struct outlet *outlet = process->outlets.items[0];
    process->methods = *outlet->methods;
    process->methods.send = hold_on;
    outlet->methods = &process->methods;
    courier_start(&process->courier, &process->depot, outlet);
}

static void stop(struct process *process)
{
    if (!process->settings)
        return;
    courier_stop(&process->courier);
    outlets_release(&process->outlets);
    settings_destroy(process->settings);
    process->settings = NULL;
}

static int set_up(void **state)
{
    int result = rig_create(state);
    now_ms = clock_wall_ms();
    return loop_init(&loop, &error) ? result : -1;
}

static int tear_down(void **state)
{
    stop(&first);
    stop(&second);
    loop_close(&loop);
    return rig_remove(state);
}

/* Has it look now, whatever it waits for. Returns what it then sends, or NULL. */
static const struct batch *look(struct process *process)
{
    struct courier *courier = &process->courier;
    timer_stop(&courier->timer);
    courier_wake(courier);
    while (timer_is_set(&courier->timer) && courier->timer.due <= loop_now(&loop) + 1) {
        timer_stop(&courier->timer);
        courier->timer.on_due(&courier->timer);
    }
    return courier->is_sending ? &courier->batch : NULL;
}

static struct slice look_for_text(struct process *process)
{
    const struct batch *batch = look(process);
    return batch ? ARENA_CONCAT(&arena, batch->id, S(" "), arena_join(&arena, batch->parts, S("")))
                 : S("");
}

static void answer(struct process *process, struct delivery delivery)
{
    delivery.reason = "the test says so";
    process->courier.outlet->on_done(&process->courier, delivery);
}

static void take(struct process *process, const char *words)
{
    struct slice text = look_for_text(process);
    assert_slice_contains(text, words);
    answer(process, (struct delivery){FATE_DELIVERED});
}

static uint64_t wait_of(const struct process *process)
{
    return process->courier.timer.due - loop_now(&loop);
}

static void add(enum event_kind kind, const char *agent, size_t count)
{
    for (size_t i = 0; i < count; i++)
        events_add(store, &(struct event){kind, {.agent = slice_of(agent)}});
    assert_ok(events_flush(store, &error));
}

static struct slice ask(const char *target)
{
    struct petition petition = {
        .session = S("standing-builder"),
        .action_hash = digest_of(slice_of(target)),
        .agent = S("builder"),
        .action = {S(""), S("https://api.test"), S("POST"), slice_of(target)},
    };
    struct approval approval;
    struct approval_terms terms = {S("serve"), MINUTE, 100, MIB};
    randombytes_buf(petition.request_id, AUDIT_ID_SIZE);
    assert_ok(approval_ask(store, &petition, terms, &arena, &approval, &error));
    return approval.id;
}

TEST(each_new_event_leaves_once_and_in_order)
{
    add(EVENT_SEQUENCE, "earlier", 1);
    start(&first, HOOK("sequence"));
    start(&second, HOOK("sequence"));
    add(EVENT_SEQUENCE, "one", 1);
    add(EVENT_REQUEST, "other", 3);
    add(EVENT_SEQUENCE, "two", 1);
    assert_non_null(look(&first));
    assert_null(look(&second));
    take(&first, "\"one\"");
    take(&second, "\"two\"");
    assert_null(look(&first));
    assert_null(look(&second));
}

TEST(a_failure_is_retried_ever_later_with_the_same_id)
{
    start(&first, HOOK("sequence"));
    start(&second, HOOK("sequence"));
    add(EVENT_SEQUENCE, "one", 1);
    struct slice message = look_for_text(&first);
    for (uint64_t longest = 8; longest < 1000000; longest *= 2) {
        answer(&first, (struct delivery){FATE_FAILED});
        assert_in_range(wait_of(&first), MIN(longest, 60000) * 3 / 4, MIN(longest, 60000));
        assert_null(look(&second));
        assert_slice_equal(look_for_text(&first), message.data);
    }
    answer(&first, (struct delivery){FATE_FAILED, .wait_ms = 90000});
    assert_int_equal(wait_of(&first), 90000);
    stop(&first);
    take(&second, message.data);
}

TEST(the_hold_of_a_dead_process_passes_on)
{
    start(&first, HOOK("sequence"));
    start(&second, HOOK("sequence"));
    add(EVENT_SEQUENCE, "one", 1);
    assert_non_null(look(&first));
    now_ms += 29 * SECOND;
    assert_null(look(&second));
    now_ms += 2 * SECOND;
    take(&second, "\"one\"");
    add(EVENT_SEQUENCE, "two", 1);
    take(&second, "\"two\"");
    answer(&first, (struct delivery){FATE_DELIVERED}); /* late, and must not move it back */
    assert_null(look(&first));
    assert_null(look(&second));
}

TEST(a_flood_becomes_a_summary_and_then_all_wait)
{
    start(&first, HOOK("sequence"));
    start(&second, HOOK("sequence"));
    add(EVENT_SEQUENCE, "loud", 500);
    add(EVENT_SEQUENCE, "quiet", 1);
    take(&first, "501 sequences have matched: loud (500), quiet (1).");
    add(EVENT_SEQUENCE, "loud", 1);
    assert_null(look(&second));
    assert_in_range(wait_of(&second), 2, 6000);
}

TEST(a_message_that_keeps_failing_gives_way_to_a_summary)
{
    start(&first, HOOK("sequence"));
    add(EVENT_SEQUENCE, "one", 2);
    for (int i = 0; i < 3; i++) {
        assert_slice_contains(look_for_text(&first), "sequence.matched");
        answer(&first, (struct delivery){FATE_FAILED});
    }
    take(&first, "sequence.summary");
    assert_null(look(&first));
}

TEST(only_approvals_that_still_wait_are_announced)
{
    start(&first, HOOK("approval"));
    struct slice decided = ask("/decided");
    ask("/waiting");
    assert_ok(
        approval_decide(store, decided, true, &arena, &(struct approval){0}, &change, &error));
    take(&first, "https://api.test/waiting");
    assert_null(look(&first));
    assert_int_equal(first.courier.outlet->destination->lost, 0);
}

TEST(a_restart_goes_on_where_it_was)
{
    start(&first, SYSLOG);
    add(EVENT_REQUEST, "sent", 1);
    take(&first, "\"sent\"");
    stop(&first);
    add(EVENT_REQUEST, "meanwhile", 700);
    rig_reopen();
    start(&first, SYSLOG);
    size_t count = 0;
    for (const struct batch *batch; (batch = look(&first));) {
        count += batch->parts.count;
        take(&first, "\"meanwhile\"");
    }
    assert_int_equal(count, 700);
}

TEST(losses_are_counted)
{
    start(&first, SYSLOG);
    const struct destination *destination = first.courier.outlet->destination;
    add(EVENT_REQUEST, "rejected", 3);
    look(&first);
    answer(&first, (struct delivery){FATE_REJECTED});
    assert_int_equal(destination->lost, 3);

    add(EVENT_REQUEST, "forgotten", 5);
    now_ms += 8 * DAY;
    assert_ok(store_tidy(store, &error));
    add(EVENT_REQUEST, "kept", 1);
    take(&first, "\"kept\"");
    assert_null(look(&first));
    assert_int_equal(destination->lost, 8);
}

TEST(a_receiver_that_is_gone_gets_no_more)
{
    start(&first, HOOK("sequence"));
    add(EVENT_SEQUENCE, "one", 2);
    assert_non_null(look(&first));
    answer(&first, (struct delivery){FATE_UNWANTED});
    assert_null(look(&first));
}

TEST(a_feed_that_starts_afresh_is_followed)
{
    add(EVENT_REQUEST, "earlier", 50);
    start(&first, SYSLOG);
    stop(&first);
    store_close(&store);
    assert_int_equal(unlink(scratch_path("store/events.db")), 0);
    store = rig_open(0);
    start(&first, SYSLOG);
    assert_null(look(&first));
    add(EVENT_REQUEST, "new", 1);
    take(&first, "\"new\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        COURIER_TEST(each_new_event_leaves_once_and_in_order),
        COURIER_TEST(a_failure_is_retried_ever_later_with_the_same_id),
        COURIER_TEST(the_hold_of_a_dead_process_passes_on),
        COURIER_TEST(a_flood_becomes_a_summary_and_then_all_wait),
        COURIER_TEST(a_message_that_keeps_failing_gives_way_to_a_summary),
        COURIER_TEST(only_approvals_that_still_wait_are_announced),
        COURIER_TEST(a_restart_goes_on_where_it_was),
        COURIER_TEST(losses_are_counted),
        COURIER_TEST(a_receiver_that_is_gone_gets_no_more),
        COURIER_TEST(a_feed_that_starts_afresh_is_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
