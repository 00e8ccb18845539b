#include "gateway/audit/encoding.h"
#include "gateway/audit/ratchet.h"
#include "gateway/audit/render.h"
#include "tests/unit/gateway/audit/site.h"

#define FIRST "worker0-000001.log"

TEST(an_intent_is_joined_with_its_outcome_in_a_later_file)
{
    start_writer(0);
    struct audit_record intent = numbered(AUDIT_INTENT, 1), outcome = numbered(AUDIT_OUTCOME, 1);
    intent.agent = S("builder");
    intent.address = S("192.0.2.1");
    intent.stripped = S("Authorization,Cookie");
    outcome.time_ms += 5000;
    outcome.address = S("192.0.2.2");
    outcome.action_hash = S("\x01\xff");
    outcome.status = 200;
    outcome.response_bytes = UINT64_MAX;
    outcome.sent = SENT_YES;
    audit_writer_add(site.writers[0], &intent);
    rotate(0);
    audit_writer_add(site.writers[0], &outcome);
    flush(0);
    assert_slice_equal(
        read_log().records,
        "{\"id\":\"01000000000000000000000000000000\",\"time\":\"2023-11-14T22:13:20.001Z\","
        "\"kind\":\"request\",\"agent\":\"builder\",\"session\":null,\"credential\":null,"
        "\"origin\":null,\"address\":\"192.0.2.2\",\"method\":null,\"path\":\"/1\","
        "\"summary\":null,\"grant\":null,\"rule\":null,\"verdict\":null,\"calls\":[],"
        "\"policy_version\":null,\"approver\":null,"
        "\"action_hash\":\"01ff\",\"status\":200,\"duration_ms\":0,\"code\":null,\"sent\":\"yes\","
        "\"outcome\":\"ok\",\"detail\":null,\"stripped\":[\"Authorization\",\"Cookie\"],"
        "\"headers\":[],\"body_type\":null,\"operation\":null,\"token\":null,"
        "\"token_form\":null,\"body_shape\":null,"
        "\"count\":1,\"request_bytes\":0,\"response_bytes\":18446744073709551615}");
}

TEST(an_intent_alone_is_unknown_whatever_it_says)
{
    start_writer(0);
    struct audit_record intent = numbered(AUDIT_INTENT, 1);
    intent.sent = SENT_NO;
    intent.outcome = OUTCOME_OK;
    audit_writer_add(site.writers[0], &intent);
    flush(0);
    assert_slice_contains(read_log().records, "\"status\":null,\"duration_ms\":null,\"code\":null,"
                                              "\"sent\":\"unknown\",\"outcome\":\"unknown\"");
}

TEST(chains_are_merged_by_time)
{
    for (unsigned chain = 0; chain < 3; chain++) {
        start_writer(chain);
        for (uint32_t number = 3 - chain; number <= 9; number += 3)
            add(chain, AUDIT_REFUSAL, number);
        flush(chain);
    }
    assert_slice_equal(read_log_with("../audit-reader.key", 1).numbers, "1 2 3 4 5 6 7 8 9");
    write_batch(1, 0, 0);
    assert_slice_equal(read_log().numbers, "0 1 2 3 4 5 6 7 8 9");
}

TEST(a_long_request_holds_back_no_more_than_the_window)
{
    start_writer(0);
    add(0, AUDIT_INTENT, 1);
    write_batch(0, 2, 4);
    add(0, AUDIT_OUTCOME, 1);
    write_batch(0, 5, 5);
    assert_slice_equal(read_log().numbers, "1 2 3 4 5");
    assert_slice_equal(read_log_with("../audit-reader.key", 1).numbers, "2 3 1 4 5");
}

TEST(a_dead_writers_intents_are_not_waited_for)
{
    start_writer(0);
    add(0, AUDIT_INTENT, 1);
    flush(0);
    start_writer(0);
    write_batch(0, 2, 4);
    assert_slice_equal(read_log_with("../audit-reader.key", 1).numbers, "1? 2 3 4");
}

TEST(an_outcome_joins_only_within_its_chain)
{
    start_writer(0);
    start_writer(1);
    add(0, AUDIT_INTENT, 1);
    add(0, AUDIT_INTENT, 1);
    add(1, AUDIT_OUTCOME, 1);
    flush(0);
    flush(1);
    assert_slice_equal(read_log().numbers, "1?  1?");
}

TEST(any_flipped_byte_is_reported_and_costs_only_its_frame)
{
    start_writer(0);
    write_batch(0, 1, 1);
    size_t second = audit_writer_file_size(site.writers[0]);
    write_batch(0, 2, 2);
    size_t third = audit_writer_file_size(site.writers[0]);
    write_batch(0, 3, 3);
    struct slice bytes = load(FIRST);
    for (size_t at = 0; at < bytes.size; at++) {
        ((uint8_t *)bytes.data)[at] ^= 0x10;
        save(FIRST, bytes);
        struct report report = read_log();
        assert_true(report.problem_count > 0);
        if (at >= second && at < third - sizeof(struct digest))
            assert_slice_equal(report.numbers, "1 3");
        ((uint8_t *)bytes.data)[at] ^= 0x10;
    }
}

TEST(a_cut_below_the_last_checkpoint_is_reported)
{
    start_writer(0);
    write_batch(0, 1, 1);
    size_t size = audit_writer_file_size(site.writers[0]);
    write_batch(0, 2, 2);
    report_head(0);
    checkpoint();
    cut(FIRST, size);
    struct report report = read_log();
    assert_slice_equal(report.numbers, "1");
    assert_slice_contains(report.problems, "record 2: missing");
}

TEST(a_bad_key_is_explained)
{
    static const char *const cases[][2] = {
        {"../absent.key", "cannot read"},
        {"../audit.pub", "holds no audit reader key"},
        {"../audit-signing.key", "holds no audit reader key"},
        {"../short.key", "must have 64 hex digits"},
        {"../other.key", "wrong reader key"},
    };
    start_writer(0);
    write_batch(0, 1, 1);
    save("../short.key", slice_take(load("../audit-reader.key"), 60));
    save("../other.key", arena_format(&site.arena, "lockgate-audit-secret-reader-key-1: %064d", 7));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct report report = read_log_with(cases[i][0], 0);
        assert_false(report.succeeded);
        assert_slice_contains(report.problems, cases[i][1]);
    }
}

TEST(huge_fields_and_batches_still_fit_frames)
{
    start_writer(0);
    struct audit_record record = numbered(AUDIT_REFUSAL, 1);
    record.path = slice_make(memset(arena_allocate(&site.arena, MIB), 'x', MIB), MIB);
    for (int i = 0; i < 40; i++)
        audit_writer_add(site.writers[0], &record);
    flush(0);
    struct report report = read_log();
    assert_intact(report);
    assert_int_equal(report.numbers.size, 40 * RECORD_MAX_FIELD_SIZE - 1);
}

static bool count_to_limit(void *context, UNUSED const struct audit_record *record)
{
    return --*(size_t *)context > 0;
}

TEST(a_key_that_runs_out_is_replaced_and_a_visitor_may_stop)
{
    start_writer(0);
    for (uint32_t number = 0; number < UINT16_MAX + 10; number++)
        write_batch(0, number, number);
    struct audit_reader_key key;
    assert_true(audit_reader_key_load(path_of("../audit-reader.key"), &key, &site.error));
    size_t left = 100000;
    struct audit_reading reading = {site.log, &key, NULL, KIB, count_to_limit, &left};
    assert_true(audit_read(&reading, &site.error));
    assert_int_equal(100000 - left, UINT16_MAX + 10);
    left = 3;
    assert_true(audit_read(&reading, &site.error));
    assert_int_equal(left, 0);
}

TEST(a_writers_key_does_not_open_what_it_has_sealed)
{
    struct ratchet ratchet = {.key = {1}, .has_key = true}, before = ratchet;
    char sealed[2 + RATCHET_TAG_SIZE];
    ratchet_encrypt(&ratchet, S("header"), S("hi"), sealed);
    struct frame batch = {.header = S("header"), .body = slice_make(sealed, sizeof sealed)};
    SCOPED(buffer_release) struct buffer records = {0};
    ratchet.step = 0;
    assert_false(ratchet_decrypt(&ratchet, &batch, &records));
    assert_true(ratchet_decrypt(&before, &batch, &records));
    assert_slice_equal(buffer_view(&records), "hi");
}

TEST(unknown_fields_and_values_are_passed_over)
{
    struct audit_record record = numbered(AUDIT_REFUSAL, 1), decoded = {0};
    SCOPED(buffer_release) struct buffer bytes = {0};
    record_encode(&record, &bytes);
    buffer_append(&bytes, S("\x3f\x02hi\xbe\0\0\0\x01x\x61\x01\x63\x01\x01z"));
    struct slice body = slice_skip(buffer_view(&bytes), 4);
    assert_true(record_decode(body, &decoded));
    assert_slice_equal(decoded.agent, "z");
    assert_slice_equal(audit_outcome_name(decoded.outcome), "unknown");
    assert_false(record_decode(slice_take(body, body.size - 1), &decoded));
}

TEST(json_is_valid_whatever_the_bytes)
{
    start_writer(0);
    char bytes[256 + 2];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i < 256 ? i : 0xe2);
    struct audit_record record = numbered(AUDIT_REFUSAL, 1);
    record.time_ms = INT64_MAX;
    record.path = record.stripped = slice_make(bytes, sizeof bytes);
    audit_writer_add(site.writers[0], &record);
    flush(0);
    struct slice json = read_log().records;
    yyjson_doc *document = yyjson_read(json.data, json.size, 0);
    assert_non_null(document);
    yyjson_doc_free(document);
}

TEST(an_agents_text_stays_in_its_field_of_a_plain_line)
{
    struct audit_record record = numbered(AUDIT_REFUSAL, 1);
    record.agent = S("builder");
    record.method = S("GET");
    record.origin = S("https://a.test");
    record.path = S("/\x1b[2J sent=yes\n\xff");
    record.detail = S("a \"b\"");
    record.sent = SENT_NO;
    record.count = 7;
    SCOPED(buffer_release) struct buffer line = {0};
    audit_render_line(&record, &line);
    assert_slice_equal(buffer_view(&line),
                       "2023-11-14T22:13:20.001Z policy_denied builder GET "
                       "https://a.test/\\x1b[2J\\x20sent=yes\\x0a\\xff sent=no count=7 "
                       "detail=\"a \\x22b\\x22\" id=01000000000000000000000000000000\n");
}

TEST(times_are_read_as_people_type_them)
{
    static const char *const cases[][2] = {
        {"2027-01-31", "2027-01-31T00:00:00.000Z"},
        {"2027-01-31 09:05", "2027-01-31T09:05:00.000Z"},
        {"2027-01-31T09:05:07.25Z", "2027-01-31T09:05:07.250Z"},
        {"2027-01-31T09:05:07.123456+02:00", "2027-01-31T07:05:07.123Z"},
        {"90s", "2023-11-14T22:11:50.000Z"},
        {"7d", "2023-11-07T22:13:20.000Z"},
        {""},
        {"7"},
        {"yesterday"},
        {"2027-02-30"},
        {"2027-01-31T09:05x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t time_ms = 0;
        assert_int_equal(timestamp_parse(cases[i][0], 1700000000000, &time_ms), !!cases[i][1]);
        struct timestamp stamp = timestamp_format(time_ms);
        if (cases[i][1])
            assert_string_equal(stamp.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(an_intent_is_joined_with_its_outcome_in_a_later_file),
        SITE_TEST(an_intent_alone_is_unknown_whatever_it_says),
        SITE_TEST(chains_are_merged_by_time),
        SITE_TEST(a_long_request_holds_back_no_more_than_the_window),
        SITE_TEST(a_dead_writers_intents_are_not_waited_for),
        SITE_TEST(an_outcome_joins_only_within_its_chain),
        SITE_TEST(any_flipped_byte_is_reported_and_costs_only_its_frame),
        SITE_TEST(a_cut_below_the_last_checkpoint_is_reported),
        SITE_TEST(a_bad_key_is_explained),
        SITE_TEST(huge_fields_and_batches_still_fit_frames),
        SITE_TEST(a_key_that_runs_out_is_replaced_and_a_visitor_may_stop),
        SITE_TEST(a_writers_key_does_not_open_what_it_has_sealed),
        SITE_TEST(unknown_fields_and_values_are_passed_over),
        SITE_TEST(json_is_valid_whatever_the_bytes),
        SITE_TEST(an_agents_text_stays_in_its_field_of_a_plain_line),
        SITE_TEST(times_are_read_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
