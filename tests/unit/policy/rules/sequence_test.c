#include "policy/rules/sequence.h"

#include "policy/body/document.h"
#include "tests/unit/check.h"

enum {
    MAX_STEPS = 3,
    TRACE_SIZE = 40,
};

/* One rule, and a tracker that follows it. */
struct watch {
    struct sequence_step steps[MAX_STEPS];
    struct rule rule;
    struct tracker *tracker;
    struct arena arena;
};

struct timed_call {
    struct sighting sighting;
    int64_t ms;
};

static void watch_release(struct watch *watch)
{
    tracker_destroy(watch->tracker);
    arena_release(&watch->arena);
}

static void watch_add(struct watch *watch, const char *glob, uint32_t min_count, bool is_egress)
{
    watch->tracker = watch->tracker ? watch->tracker : tracker_create();
    watch->rule.sequence.steps = watch->steps;
    watch->steps[watch->rule.sequence.step_count++] =
        (struct sequence_step){glob_parse(slice_of(glob)), min_count, is_egress};
}

static bool watch_see(struct watch *watch, struct timed_call call)
{
    struct firewall firewall = {.sequences = {(const struct rule *[]){&watch->rule}, 1}};
    struct rule_list completed =
        tracker_see(watch->tracker, &firewall, &call.sighting, call.ms, &watch->arena);
    return completed.count == 1 && completed.items[0] == &watch->rule;
}

static bool see(struct watch *watch, enum call_stage stage, const char *tool, uint64_t fingerprint,
                int64_t seconds)
{
    return watch_see(watch,
                     (struct timed_call){{stage, slice_of(tool), fingerprint}, seconds * 1000});
}

static void watch_restart(struct watch *watch)
{
    struct slice saved = tracker_save(watch->tracker, &watch->arena);
    tracker_destroy(watch->tracker);
    watch->tracker = tracker_restore(saved);
}

/* Tries every choice of calls that ends with the last one. */
static bool oracle(const struct sequence *sequence, size_t step, uint32_t taken,
                   const struct timed_call *call, const struct timed_call *last)
{
    const struct sequence_step *wanted = &sequence->steps[step];
    bool ends_step = taken + 1 == wanted->min_count;
    for (; call <= last; call++) {
        if (!glob_matches(&wanted->match, call->sighting.tool) ||
            (wanted->is_egress && call->sighting.stage != CALL_EGRESS) ||
            (sequence->window_seconds && last->ms - call->ms > sequence->window_seconds * 1000))
            continue;
        if (ends_step && step + 1 == sequence->step_count
                ? call == last
                : oracle(sequence, step + ends_step, ends_step ? 0 : taken + 1, call + 1, last))
            return true;
    }
    return false;
}

static unsigned draw(uint64_t *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % bound;
}

TEST(random_traces_agree_with_brute_force)
{
    static const char *const globs[] = {"crm.*", "*.export", "*", "mail.send", "crm.read"};
    static const char *const tools[] = {"crm.read", "crm.export", "db.export", "mail.send"};
    static const enum call_stage stages[] = {CALL_RESPONSE, CALL_MCP, CALL_EGRESS};
    unsigned matches = 0;
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        SCOPED(watch_release)
        struct watch watch = {.rule.sequence.window_seconds = draw(&seed, 16)};
        for (unsigned steps = 1 + draw(&seed, MAX_STEPS); steps > 0; steps--) {
            const char *glob = globs[draw(&seed, COUNT_OF(globs))];
            uint32_t min_count = 1 + draw(&seed, 3);
            watch_add(&watch, glob, min_count, draw(&seed, 4) == 0);
        }
        struct timed_call trace[TRACE_SIZE] = {0}, *fresh = trace;
        int64_t now_ms = 0;
        for (struct timed_call *call = trace; call < trace + TRACE_SIZE; call++) {
            call->sighting.stage = stages[draw(&seed, COUNT_OF(stages))];
            call->sighting.tool = slice_of(tools[draw(&seed, COUNT_OF(tools))]);
            call->ms = now_ms += 500 * draw(&seed, 4);
            if (draw(&seed, 8) == 0)
                watch_restart(&watch);
            bool expected = oracle(&watch.rule.sequence, 0, 0, fresh, call);
            if (watch_see(&watch, *call) != expected)
                fail_msg("round %u, call %td", (unsigned)round, call - trace);
            fresh = expected ? call + 1 : fresh;
            matches += expected;
        }
    }
    assert_true(matches > 2000);
}

TEST(a_call_at_two_stages_counts_once)
{
    static const struct {
        struct sighting second;
        bool counts;
    } cases[] = {
        {{CALL_MCP, SLICE_INIT("crm.read"), 7}, false},
        {{CALL_MCP, SLICE_INIT("crm.read"), 8}, true},
        {{CALL_MCP, SLICE_INIT("crm.list"), 7}, true},
        {{CALL_RESPONSE, SLICE_INIT("crm.read"), 7}, true},
        {{CALL_EGRESS, SLICE_INIT("crm.read"), 7}, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(watch_release) struct watch watch = {0};
        watch_add(&watch, "crm.*", 2, false);
        assert_false(see(&watch, CALL_RESPONSE, "crm.read", 7, 0));
        watch_restart(&watch);
        assert_int_equal(watch_see(&watch, (struct timed_call){cases[i].second}), cases[i].counts);
        if (!cases[i].counts)
            assert_true(watch_see(&watch, (struct timed_call){cases[i].second}));
    }
}

TEST(waiting_between_the_stages_hides_no_call)
{
    SCOPED(watch_release) struct watch watch = {.rule.sequence.window_seconds = 10};
    watch_add(&watch, "crm.read", 1, false);
    watch_add(&watch, "*", 1, true);
    assert_false(see(&watch, CALL_RESPONSE, "crm.read", 7, 0));
    assert_false(see(&watch, CALL_MCP, "crm.read", 7, 60));
    assert_true(see(&watch, CALL_EGRESS, "http.post", 0, 30)); /* and the clock was set back */
}

TEST(progress_belongs_to_a_rule_as_it_was)
{
    for (int change = 0; change < 5; change++) {
        SCOPED(watch_release) struct watch watch = {0};
        watch_add(&watch, "a", 1, false);
        watch_add(&watch, "b", 1, false);
        assert_false(see(&watch, CALL_MCP, "a", 0, 0));
        watch.rule.priority += change == 0;
        watch.rule.id += change == 1;
        watch.rule.sequence.window_seconds += change == 2;
        watch.steps[0].is_egress = change == 3;
        watch.steps[0].match = glob_parse(change == 4 ? S("c") : S("a"));
        assert_int_equal(see(&watch, CALL_MCP, "b", 0, 0), change == 0);
    }
}

TEST(state_is_bounded_and_damage_to_it_is_harmless)
{
    SCOPED(watch_release) struct watch watch = {0};
    watch_add(&watch, "a", 3, false);
    watch_add(&watch, "b", 1, false);
    for (int64_t i = 1; i < 10000; i++) {
        watch.rule.id = i / 100;
        assert_false(see(&watch, CALL_RESPONSE, "a", (uint64_t)i, i));
    }
    struct slice saved = tracker_save(watch.tracker, &watch.arena);
    assert_in_range(saved.size, 1, 4200);
    for (size_t cut = 0; cut < 100; cut++) {
        tracker_destroy(watch.tracker);
        watch.tracker = tracker_restore(slice_take(saved, saved.size - cut));
        assert_int_equal(see(&watch, CALL_MCP, "b", 0, 10000), cut == 0);
    }
}

TEST(only_calls_that_fit_a_step_are_of_interest)
{
    SCOPED(watch_release) struct watch watch = {0};
    watch_add(&watch, "*", 1, true);
    struct firewall firewall = {.sequences = {(const struct rule *[]){&watch.rule}, 1}};
    struct sighting call = {CALL_MCP, S("a")}, request = {CALL_EGRESS, S("a")};
    assert_int_equal(sequence_interest_in(&firewall, &call), SEQUENCE_IGNORES);
    assert_int_equal(sequence_interest_in(&firewall, &request), SEQUENCE_WATCHES);
    watch.rule.sequence.then = RESTRAINT_QUARANTINE;
    assert_int_equal(sequence_interest_in(&firewall, &request), SEQUENCE_RESTRAINS);
    firewall.is_shadow = true;
    assert_int_equal(sequence_interest_in(&firewall, &request), SEQUENCE_WATCHES);
}

static uint64_t fingerprint(const char *json)
{
    SCOPED(document_release)
    yyjson_doc *document = document_parse(slice_of(json), &(struct error){0});
    assert_non_null(document);
    return sighting_fingerprint(yyjson_doc_get_root(document));
}

TEST(equal_json_has_one_fingerprint)
{
    assert_int_equal(fingerprint("{\"a\":[1,-0.0],\"b\":\"x\"}"),
                     fingerprint("{\"b\": \"\\u0078\", \"a\": [1.0, 0]}"));
    assert_int_equal(fingerprint("{}"), sighting_fingerprint(NULL));
    static const char *const distinct[] = {"{}",
                                           "[]",
                                           "\"\"",
                                           "null",
                                           "true",
                                           "false",
                                           "0",
                                           "1",
                                           "\"1\"",
                                           "[1,2]",
                                           "[2,1]",
                                           "[[1],2]",
                                           "{\"a\":1,\"b\":2}",
                                           "{\"a\":2,\"b\":1}",
                                           "{\"a\":{\"b\":1}}"};
    for (size_t i = 0; i < COUNT_OF(distinct); i++) {
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(fingerprint(distinct[i]), fingerprint(distinct[j]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_traces_agree_with_brute_force),
        cmocka_unit_test(a_call_at_two_stages_counts_once),
        cmocka_unit_test(waiting_between_the_stages_hides_no_call),
        cmocka_unit_test(progress_belongs_to_a_rule_as_it_was),
        cmocka_unit_test(state_is_bounded_and_damage_to_it_is_harmless),
        cmocka_unit_test(only_calls_that_fit_a_step_are_of_interest),
        cmocka_unit_test(equal_json_has_one_fingerprint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
