#include "gateway/os/memo.h"

#include <unistd.h>

#include "policy/base/text.h"
#include "tests/unit/check.h"

/* One worker writes, and another reads. */
static struct ledger *ledgers[2];
static struct memo *writer, *reader;
static struct arena arena;
static int64_t now_ms;

static int open_memo(void **state UNUSED)
{
    struct error error;
    int descriptor = ledger_create(2, &error);
    writer = ledger_memo(ledgers[0] = ledger_map(descriptor, 2, &error));
    reader = ledger_memo(ledgers[1] = ledger_map(descriptor, 2, &error));
    now_ms = 1;
    return close(descriptor);
}

static int close_memo(void **state UNUSED)
{
    ledger_unmap(ledgers[0]);
    ledger_unmap(ledgers[1]);
    arena_release(&arena);
    return 0;
}

static struct memo_key key(const char *agent, const char *name)
{
    return (struct memo_key){slice_of(agent), slice_of(name), now_ms};
}

static const char *read_note(const char *agent, const char *name)
{
    struct slice value;
    enum memo_answer answer = memo_read(reader, key(agent, name), &arena, &value);
    return answer == MEMO_FOUND ? value.data : answer == MEMO_MISSING ? "missing" : "doubtful";
}

static void flood(void (*write)(struct memo *, struct memo_key, struct slice))
{
    for (uint64_t i = 0; i < 4 * MEMO_PAD_NOTES; i++, now_ms++)
        write(writer, key("a", text_decimal(&arena, i).data), S("flood"));
}

TEST(a_pin_stays_until_each_is_taken_out)
{
    memo_pin(writer, key("a", "k"), S("one"));
    memo_pin(writer, key("a", "k"), S("one"));
    assert_string_equal(read_note("b", "k"), "missing");
    memo_unpin(reader, key("a", "k"), S("other"));
    memo_unpin(reader, key("a", "k"), S("one"));
    assert_string_equal(read_note("a", "k"), "one");
    memo_unpin(reader, key("a", "k"), S("one"));
    assert_string_equal(read_note("a", "k"), "missing");
}

TEST(a_contradicted_note_is_doubtful_for_its_life)
{
    memo_pin(writer, key("a", "k"), S("one"));
    memo_pin(writer, key("a", "k"), S("two"));
    memo_unpin(writer, key("a", "k"), S("one"));
    memo_unpin(writer, key("a", "k"), S("one"));
    flood(memo_jot);
    assert_string_equal(read_note("a", "k"), "doubtful");
    now_ms += MEMO_LIFE_MS;
    assert_string_equal(read_note("a", "k"), "missing");
}

TEST(a_value_that_does_not_fit_is_doubtful)
{
    memo_jot(writer, key("a", "k"), arena_format(&arena, "%*s", MEMO_MAX_SIZE + 1, ""));
    assert_string_equal(read_note("a", "k"), "doubtful");
}

TEST(a_flood_pushes_out_only_the_agents_own_jottings)
{
    memo_jot(writer, key("a", "jotted"), S("one"));
    memo_pin(writer, key("a", "pinned"), S("two"));
    memo_jot(writer, key("b", "jotted"), S("three"));
    flood(memo_jot);
    assert_string_equal(read_note("a", "jotted"), "missing");
    assert_string_equal(read_note("a", "pinned"), "two");
    assert_string_equal(read_note("b", "jotted"), "three");
}

TEST(a_pin_that_found_no_room_cannot_be_replaced_by_another)
{
    flood(memo_pin);
    memo_pin(writer, key("a", "k"), S("lost"));
    flood(memo_unpin);
    memo_pin(writer, key("a", "k"), S("planted"));
    memo_pin(writer, key("b", "k"), S("kept"));
    assert_string_equal(read_note("a", "k"), "doubtful");
    assert_string_equal(read_note("b", "k"), "kept");
}

TEST(an_agent_that_found_no_pad_is_in_doubt_when_it_gets_one)
{
    for (uint64_t i = 0; i < 1000; i++)
        memo_jot(writer, key(text_decimal(&arena, i).data, "k"), S(""));
    now_ms += MEMO_LIFE_MS - 1;
    memo_pin(writer, key("late", "k"), S("lost"));
    now_ms += 2;
    memo_pin(writer, key("late", "k"), S("planted"));
    assert_string_equal(read_note("late", "k"), "doubtful");
    now_ms += MEMO_LIFE_MS;
    memo_pin(writer, key("late", "k"), S("fresh"));
    assert_string_equal(read_note("late", "k"), "fresh");
}

#define MEMO_TEST(name) cmocka_unit_test_setup_teardown(name, open_memo, close_memo)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MEMO_TEST(a_pin_stays_until_each_is_taken_out),
        MEMO_TEST(a_contradicted_note_is_doubtful_for_its_life),
        MEMO_TEST(a_value_that_does_not_fit_is_doubtful),
        MEMO_TEST(a_flood_pushes_out_only_the_agents_own_jottings),
        MEMO_TEST(a_pin_that_found_no_room_cannot_be_replaced_by_another),
        MEMO_TEST(an_agent_that_found_no_pad_is_in_doubt_when_it_gets_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
