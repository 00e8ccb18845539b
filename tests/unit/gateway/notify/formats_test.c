#include "tests/unit/check.h"

#include "gateway/notify/announcement.h"
#include "gateway/notify/entry.h"
#include "gateway/notify/signature.h"
#include "policy/base/json.h"

#define NOW_MS INT64_C(1798761600123)
#define KEY "a key of thirty-two bytes, exact"
#define AWS_KEY                                                                                    \
    "AKIA"                                                                                         \
    "QQQQWWWWEEEERRRR"

static struct arena arena;
static yyjson_doc *document;

static int release(UNUSED void **state)
{
    yyjson_doc_free(document);
    arena_release(&arena);
    return 0;
}

static void parse(struct slice json)
{
    yyjson_doc_free(document);
    document = yyjson_read(json.data, json.size, 0);
    assert_non_null(document);
}

static struct slice text_at(const char *pointer)
{
    return slice_of(yyjson_get_str(yyjson_doc_ptr_get(document, pointer)));
}

static struct slice repeat(struct slice part, size_t count)
{
    struct slice_list parts = {0};
    while (parts.count < count)
        slice_list_add(&parts, &arena, part);
    return arena_join(&arena, parts, S(""));
}

/* The signature is from Python's hmac. */
TEST(signs_as_standard_webhooks)
{
    const struct slice secrets[] = {S("whsec_YSBrZXkgb2YgdGhpcnR5LXR3byBieXRlcywgZXhhY3Q="),
                                    S(KEY)};
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        struct slice key;
        struct header_list headers = {0};
        assert_true(signature_read_key(secrets[i], &arena, &key, &(struct error){0}));
        signature_add(&headers, &arena, key, S("msg_1"), NOW_MS, S("{\"a\":1}"));
        assert_slice_equal(header_list_value(headers, S("webhook-id")), "msg_1");
        assert_slice_equal(header_list_value(headers, S("webhook-timestamp")), "1798761600");
        assert_slice_equal(header_list_value(headers, S("webhook-signature")),
                           "v1,4U78R+BCC0FtxsQk3OzIqODVU/j8AdGXGZGDAKFgcmU=");
    }
}

static struct slice find_own_name(UNUSED const void *owner, struct slice name)
{
    if (slice_equals(name, S("absent")))
        return S("");
    if (slice_equals(name, S("pasted")))
        return S(" https://chat.test/HUSH\r\n");
    if (slice_equals(name, S("plain")))
        return S("http://chat.test/HUSH");
    if (slice_equals(name, S("lines")))
        return S("HUSH\r\nHost: b");
    return slice_equals(name, S("garbled")) ? S("whsec_HUSH!" KEY) : S("HUSH");
}

TEST(unusable_secrets_are_named_and_not_shown)
{
    static const struct {
        const char *notify, *fault;
    } cases[] = {
        {"webhooks: {url_secret: pasted, format: slack}", ""},
        {"webhooks: {url_secret: absent, format: slack}", "run `lockgate secret set absent`"},
        {"webhooks: {url_secret: short, format: slack}", "`short` is no usable URL"},
        {"webhooks: {url_secret: plain, format: slack}", "plain http goes only"},
        {"webhooks: {url_secret: pasted, secret: absent}", "run `lockgate secret set absent`"},
        {"webhooks: {url_secret: pasted, secret: short}", "at least 24 bytes"},
        {"webhooks: {url_secret: pasted, secret: garbled}", "must be base64"},
        {"otlp: {url_secret: pasted, header_secrets: {A: lines}}", "control character"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = settings_load(
            "s", arena_format(&arena, "notify: {%s}", cases[i].notify), &(struct error){0});
        struct outlets outlets;
        outlets_create(&outlets, settings, (struct secret_source){find_own_name});
        const struct destination *destination = outlets.items[0]->destination;
        assert_int_equal(destination->fault.size > 0, cases[i].fault[0] != '\0');
        struct slice line = ARENA_CONCAT(&arena, destination->name, destination->fault);
        assert_slice_contains(line, cases[i].fault);
        assert_false(slice_contains(line, S("HUSH")));
        outlets_release(&outlets);
        settings_destroy(settings);
    }
}

static struct announcement announce(struct petition petition, bool shows_values)
{
    struct stored_event event = {7, {EVENT_APPROVAL, {.time_ms = NOW_MS}}};
    struct approval approval = {S("3f9c"), .agent = S("builder"), .expires_ms = NOW_MS + 300000};
    petition.agent = approval.agent;
    petition.action.origin = S("https://api.test:443");
    petition.action.method = S("POST");
    petition.body = S("the whole body");
    return announce_approval((struct wording){&arena, S("https://gate.test"), shows_values}, &event,
                             &approval, &petition);
}

TEST(values_leave_only_if_asked_for_and_secrets_never)
{
    struct header field = {S("$.seats"), S("55")};
    struct header call = {S("shell.exec"), ARENA_CONCAT(&arena, S("\""), repeat(S("x "), 45),
                                                        S(AWS_KEY " "), repeat(S("y "), 90))};
    struct petition request = {.action.target = S("/keys/" AWS_KEY "?to=me"),
                               .fields = {&field, 1}};
    struct announcement announcement = announce(request, false);
    assert_slice_equal(
        announcement_json(&announcement, &arena),
        "{\"type\":\"approval.pending\",\"timestamp\":\"2027-01-01T00:00:00.123Z\",\"data\":{"
        "\"sentence\":\"builder wants to act without a credential: POST api.test/keys/"
        "[redacted:aws_access_key].\",\"id\":\"3f9c\",\"agent\":\"builder\",\"session\":null,"
        "\"expires\":\"2027-01-01T00:05:00.123Z\",\"url\":\"https://gate.test/#/approvals/"
        "3f9c\"}}");
    assert_slice_contains(announce(request, true).sentence, "]?to=me, where seats = 55.");

    struct petition tool = {.calls = {&call, 1}};
    assert_slice_contains(announce(tool, false).sentence, ": call shell.exec at api.test.");
    struct slice shown = announce(tool, true).sentence;
    assert_slice_contains(shown, "shell.exec at api.test with \"x x ");
    assert_false(slice_contains(shown, S("AKIA"))); /* though the cut falls inside it */
}

TEST(slack_gets_hostile_text_only_as_plain_text)
{
    struct slice padding = repeat(S("&"), 400);
    struct header call = {S("<!channel> *a* @here\u202e"), padding};
    struct header calls[] = {call, {padding, padding}, {padding, padding}};
    struct announcement announcement = announce((struct petition){.calls = {calls, 3}}, true);
    parse(announcement_slack(&announcement, &arena));
    const char *ours = "Lockgate: A request is waiting for approval. "
                       "<https://gate.test/#/approvals/3f9c|Open the console>";
    assert_slice_equal(text_at("/text"), ours);
    assert_slice_equal(text_at("/blocks/0/text/text"), ours);
    assert_true(yyjson_is_false(yyjson_doc_ptr_get(document, "/unfurl_links")));
    assert_slice_contains(text_at("/blocks/1/text/text"), "&lt;!channel&gt; *a* @here⟨U+202E⟩");
    assert_in_range(text_at("/blocks/1/text/text").size, 2900, 3000);
    assert_true(slice_ends_with(text_at("/blocks/2/text/text"), S("&amp;.")));
    assert_slice_equal(text_at("/blocks/1/text/type"), "plain_text");
    assert_slice_equal(text_at("/blocks/2/text/type"), "plain_text");
    assert_slice_equal(text_at("/blocks/3/elements/1/type"), "plain_text");
    assert_slice_equal(text_at("/blocks/3/elements/1/text"), "agent: builder");
}

TEST(links_lead_to_where_the_console_is)
{
    static const struct {
        const char *settings, *url;
    } cases[] = {
        {"", "http://127.0.0.1:15080"},
        {"admin: {listen: off}", ""},
        {"admin: {listen: '[2001:db8::1]:443', tls: auto}", "https://[2001:db8::1]"},
        {"admin: {listen: 0.0.0.0, tls: auto, hosts: gate.test}", "https://gate.test:15080"},
        {"notify: {console_url: 'http://localhost:9000/'}", "http://localhost:9000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings =
            settings_load("s", slice_of(cases[i].settings), &(struct error){0});
        assert_slice_equal(announcement_console_url(settings, &arena), cases[i].url);
        settings_destroy(settings);
    }
}

TEST(padding_pushes_no_field_out_of_an_entry)
{
    const struct slice fillers[] = {S("a"), S("\"\\"), S("é"), S("😀"), S("\x01\xff"), S("é,")};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        struct slice pad = repeat(fillers[i], EVENT_MAX_TEXT_SIZE / fillers[i].size);
        struct audit_record record = {
            .agent = pad,
            .session = pad,
            .credential = pad,
            .origin = pad,
            .address = pad,
            .method = pad,
            .summary = pad,
            .grant = pad,
            .policy_version = pad,
            .approver = pad,
            .stripped = pad,
            .action_hash = pad,
            .code = pad,
            .detail = pad,
            .headers = pad,
            .body_type = pad,
            .verdict = S("deny"),
            .path = ARENA_CONCAT(&arena, S("/start"), pad, S("/end")),
        };
        struct slice json =
            entry_json(&(struct stored_event){1, {EVENT_CALL, record, pad, pad, pad}}, &arena);
        assert_in_range(json.size, 1, ENTRY_MAX_SIZE);
        for (size_t at = 0; at < json.size; at++)
            assert_in_range(json.data[at], ' ', '~');
        parse(json);
        assert_slice_equal(text_at("/verdict"), "deny");
        assert_true(slice_starts_with(text_at("/path"), S("/start")));
        assert_true(slice_ends_with(text_at("/path"), S("/end")));
        assert_true(yyjson_is_true(yyjson_doc_ptr_get(document, "/shortened")));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signs_as_standard_webhooks),
        cmocka_unit_test(unusable_secrets_are_named_and_not_shown),
        cmocka_unit_test(values_leave_only_if_asked_for_and_secrets_never),
        cmocka_unit_test(slack_gets_hostile_text_only_as_plain_text),
        cmocka_unit_test(links_lead_to_where_the_console_is),
        cmocka_unit_test(padding_pushes_no_field_out_of_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
