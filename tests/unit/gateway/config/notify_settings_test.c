#include "tests/unit/check.h"

#include "gateway/config/config.h"
#include "gateway/feed/event.h"

#define HOOK(keys) "notify: {webhooks: [{" keys "}]}"
#define SLACK(url) HOOK("format: slack, url: '" url "'")

TEST(loads_every_key)
{
    struct error error;
    struct settings *settings = settings_load(
        "s",
        S("notify:\n"
          "  webhooks:\n"
          "    - {url: 'https://a.test/x', secret: key}\n"
          "    - {url_secret: chat, secret: key, format: slack, events: sequence, show_values: "
          "yes}\n"
          "  syslog: {address: 'TLS://[2001:db8::1]', facility: local4, kinds: [call, change]}\n"
          "  otlp: {url: 'http://o.test', allow_private_http: true, header_secrets: {X-Key: o}}\n"
          "  console_url: https://gate.test/\n"),
        &error);
    assert_non_null(settings);
    const struct notify_settings *notify = &settings->notify;
    assert_int_equal(notify->webhook_count, 2);
    assert_int_equal(notify->webhooks[0].topics, 7);
    assert_false(notify->webhooks[0].shows_values);
    assert_int_equal(notify->webhooks[1].topics, 1 << TOPIC_SEQUENCE);
    assert_true(notify->webhooks[1].shows_values);
    assert_slice_equal(notify->syslog.address, "tls://[2001:db8::1]:6514");
    assert_int_equal(notify->syslog.facility, 20);
    assert_int_equal(notify->syslog.kinds, 1 << EVENT_CALL | 1 << EVENT_CHANGE);
    assert_slice_equal(notify->otlp.header_secrets.items[0].name, "X-Key");
    assert_slice_equal(notify->console_url, "https://gate.test");
    assert_slice_equal(arena_join(&settings->arena, settings->admin.secrets, S(" ")), "key chat o");
    settings_destroy(settings);
}

TEST(errors_name_the_cause_and_repeat_no_secret)
{
    static const struct {
        const char *text, *words;
    } cases[] = {
        {HOOK("url: 'https://a.test/HUSH'"), "needs `secret`"},
        {HOOK("secret: key"), "either `url` or `url_secret`"},
        {HOOK("url: 'https://a.test/HUSH', url_secret: a, secret: key"), "either `url` or"},
        {HOOK("format: slack, url_secret: 'https://a.test/HUSH'"), "not the secret itself"},
        {HOOK("url: 'https://a.test', secret: whsec_HUSH"), "not the secret itself"},
        {HOOK("url_secret: a, format: slack, events: []"), "at least one entry"},
        {HOOK("url_secret: a, format: slack, events: [approvals]"), "`approval`"},
        {SLACK("a.test/HUSH"), "must begin with https://"},
        {SLACK("https://me:HUSH@a.test/"), "before `@`"},
        {SLACK("https://a.test/HUSH HTTP/1.1"), "no space"},
        {SLACK("http://a.test/HUSH"), "allow_private_http"},
        {SLACK("http://10.0.0.1/HUSH"), "allow_private_http"},
        {"notify: {webhooks: ['https://a.test/HUSH']}", "must be a mapping"},
        {"notify: {webhooks: [&a {format: slack, url_secret: a}, *a]}", "webhook 1 sends these"},
        {"notify: {otlp: 'https://a.test/HUSH'}", "must be a mapping"},
        {"notify: {otlp: {url_secret: a, header_secrets: {A: Bearer HUSH}}}", "not the secret"},
        {"notify: {otlp: {url_secret: a, header_secrets: 'A=HUSH'}}", "from headers to vault"},
        {"notify: {otlp: {url_secret: a, header_secrets: {Host: b}}}", "cannot be set"},
        {"notify: {otlp: {url_secret: a, header_secrets: {'A B': b}}}", "name of a header"},
        {"notify: {syslog: {address: 'a.test:514'}}", "udp://HOST:PORT"},
        {"notify: {syslog: {kinds: call}}", "`address` is missing"},
        {"notify: {console_url: 'https://a.test/|x>'}", "first page"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_null(settings_load("s", slice_of(cases[i].text), &error));
        assert_slice_contains(slice_of(error.text), cases[i].words);
        assert_non_null(strstr(error.text, "s:1:"));
        assert_null(strstr(error.text, "HUSH"));
    }
}

TEST(plain_http_stays_near)
{
    static const struct {
        const char *address;
        bool by_default, if_allowed;
    } cases[] = {
        {"127.0.0.1", true, true},          {"::1", true, true},
        {"10.1.2.3", false, true},          {"fd78::2", false, true},
        {"169.254.169.254", false, false},  {"fd00:ec2::254", false, false},
        {"100.100.100.200", false, false},  {"192.0.2.1", false, false},
        {"::ffff:192.0.2.1", false, false}, {"2a00::1", false, false},
    };
    const struct receiver strict = {0}, lenient = {.allows_private_http = true};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        assert_true(address_parse(slice_of(cases[i].address), &address));
        assert_int_equal(!receiver_check_address(&strict, SCHEME_HTTP, &address),
                         cases[i].by_default);
        assert_int_equal(!receiver_check_address(&lenient, SCHEME_HTTP, &address),
                         cases[i].if_allowed);
    }
}

TEST(the_admin_process_gets_no_credential)
{
    SCOPED(arena_release) struct arena arena = {0};
    SCOPED(config_release) struct config config = {0};
    struct error error;
    buffer_append(&config.policy_text,
                  S("credentials: {api: {origins: 'https://a.test', inject: bearer}}"));
    buffer_append(&config.settings_text,
                  S("upstream: {proxy: {url: p.test, user: u, secret: p}}\n"));
    assert_true(config_parse(&config, &error));
    assert_int_equal(config_admin_secret_names(&config, &arena).count, 0);

    buffer_append(&config.settings_text, S("notify:\n  otlp:\n    url_secret: o\n"));
    assert_true(config_parse(&config, &error));
    assert_slice_equal(arena_join(&arena, config_admin_secret_names(&config, &arena), S(" ")),
                       "o p");

    buffer_append(&config.settings_text, S("    header_secrets: {Authorization: api}\n"));
    assert_false(config_parse(&config, &error));
    assert_slice_contains(slice_of(error.text), "`api` is a credential");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_every_key),
        cmocka_unit_test(errors_name_the_cause_and_repeat_no_secret),
        cmocka_unit_test(plain_http_stays_near),
        cmocka_unit_test(the_admin_process_gets_no_credential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
