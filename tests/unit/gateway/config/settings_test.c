#include "tests/unit/check.h"

#include "gateway/config/settings.h"

static struct settings *load_valid(const char *text)
{
    struct error error;
    struct settings *settings = settings_load("s", slice_of(text), &error);
    if (!settings)
        fail_msg("%s", error.text);
    return settings;
}

static void assert_limits_equal(struct limits actual, struct limits expected)
{
    assert_int_equal(actual.connections, expected.connections);
    assert_int_equal(actual.buffered_bytes, expected.buffered_bytes);
    assert_int_equal(actual.new_leaves_per_minute, expected.new_leaves_per_minute);
    assert_int_equal(actual.head_bytes, expected.head_bytes);
    assert_int_equal(actual.head_seconds, expected.head_seconds);
    assert_int_equal(actual.silence_seconds, expected.silence_seconds);
    assert_int_equal(actual.idle_seconds, expected.idle_seconds);
}

TEST(fills_in_defaults)
{
    struct settings *settings = load_valid("intercept:\n  interfaces:\nlimits:\n");
    assert_int_equal(settings->workers, 0);
    assert_string_equal(settings->user.data, "");
    assert_int_equal(settings->drain_seconds, 30);
    assert_int_equal(settings->intercept.interfaces.count, 0);
    assert_int_equal(settings->intercept.port, 15001);
    assert_false(settings_load_options(settings).trust_source_addresses);
    assert_int_equal(settings->upstream.resolver_count, 0);
    assert_int_equal(settings->upstream.connect_seconds, 10);
    assert_int_equal(settings->audit.rotate_bytes, 64 * MIB);
    assert_int_equal(settings->audit.checkpoint_seconds, 60);
    assert_limits_equal(settings->limits,
                        (struct limits){4096, 256 * MIB, 600, 64 * KIB, 10, 1800, 300});
    settings_destroy(settings);
}

TEST(loads_every_key)
{
    struct settings *settings = load_valid(
        "workers: '2'\nuser: gate\ndrain_seconds: 0\n"
        "intercept: {interfaces: eth1, port: 65535, trust_source_addresses: yes}\n"
        "upstream: {ca_files: Corp Root.pem, connect_seconds: 3}\n"
        "audit: {rotate_bytes: 1MB, checkpoint_seconds: 4}\n"
        "limits: {connections: 5, buffered_bytes: 8GiB, new_leaves_per_minute: 6,\n"
        "  head_bytes: 1.5 kib, head_seconds: 7, silence_seconds: 8, idle_seconds: 9}\n");
    assert_int_equal(settings->workers, 2);
    assert_string_equal(settings->user.data, "gate");
    assert_int_equal(settings->drain_seconds, 0);
    assert_int_equal(settings->intercept.port, 65535);
    struct load_options options = settings_load_options(settings);
    assert_true(options.trust_source_addresses && options.knows_interfaces);
    assert_string_equal(options.interfaces.items[0].data, "eth1");
    assert_string_equal(settings->upstream.ca_files.items[0].data, "Corp Root.pem");
    assert_int_equal(settings->upstream.connect_seconds, 3);
    assert_int_equal(settings->audit.rotate_bytes, 1000000);
    assert_int_equal(settings->audit.checkpoint_seconds, 4);
    assert_limits_equal(settings->limits, (struct limits){5, 8192 * MIB, 6, 1536, 7, 8, 9});
    settings_destroy(settings);
}

TEST(reads_resolvers)
{
    static const struct {
        const char *address;
        uint16_t port;
    } expected[] = {
        {"192.0.2.1", 53}, {"192.0.2.2", 5353}, {"2001:db8::1:53", 53}, {"2001:db8::2", 54}};
    struct settings *settings = load_valid(
        "upstream: {resolvers: [192.0.2.1, 192.0.2.2:5353, 2001:db8::1:53, '[2001:db8::2]:54']}");
    assert_int_equal(settings->upstream.resolver_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct endpoint *resolver = &settings->upstream.resolvers[i];
        assert_slice_equal(address_text(&resolver->address, &settings->arena), expected[i].address);
        assert_int_equal(resolver->port, expected[i].port);
    }
    settings_destroy(settings);
}

TEST(a_final_plus_matches_any_ending)
{
    struct settings *settings = load_valid("intercept: {interfaces: [eth1, tap+]}");
    assert_true(settings_intercepts(settings, S("eth1")));
    assert_true(settings_intercepts(settings, S("tap")));
    assert_true(settings_intercepts(settings, S("tap12")));
    assert_false(settings_intercepts(settings, S("eth10")));
    assert_false(settings_intercepts(settings, S("ta")));
    settings_destroy(settings);
}

TEST(reads_where_the_console_listens)
{
    static const struct {
        const char *text, *names;
        uint16_t port;
        bool is_given, has_tls;
    } cases[] = {
        {"", "", 15080},
        {"admin: {listen: off}", "", 0, true},
        {"admin: {listen: '[::1]:81', hosts: Gate.Test.}", "gate.test", 81, true},
        {"admin: {listen: 192.0.2.1, tls: auto}", "192.0.2.1", 15080, true, true},
        {"admin: {listen: 0.0.0.0:443, tls: {certificate: c, key: k}, hosts: [a.test, 192.0.2.1]}",
         "a.test 192.0.2.1", 443, true, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = load_valid(cases[i].text);
        struct arena *arena = &settings->arena;
        assert_int_equal(settings->admin.listen.port, cases[i].port);
        assert_int_equal(settings->admin.is_listen_given, cases[i].is_given);
        assert_int_equal(settings->admin.has_tls, cases[i].has_tls);
        assert_slice_equal(arena_join(arena, settings_console_names(settings, arena), S(" ")),
                           cases[i].names);
        settings_destroy(settings);
    }
}

TEST(knows_the_console_in_any_spelling)
{
    struct settings *settings = load_valid("admin: {listen: '::1', tls: auto, hosts: gate.test}");
    assert_true(settings_name_console(settings, S("GATE.test.")));
    assert_true(settings_name_console(settings, S("0:0::0:1")));
    assert_false(settings_name_console(settings, S("a.gate.test")));
    settings_destroy(settings);
}

TEST(refuses_bad_settings)
{
    static const struct {
        const char *text, *error;
    } cases[] = {
        {"worker: 1", "s:1:1: unknown key `worker`; did you mean `workers`?"},
        {"workers: 65", "s:1:10: `workers` must be a whole number from 0 to 64, not `65`"},
        {"workers: -1", "whole number"},
        {"workers: [1]", "not a list"},
        {"intercept: {port: 65536}", "from 1 to 65535"},
        {"intercept: {interfaces: lo}", "loopback"},
        {"intercept: {interfaces: l+}", "loopback"},
        {"intercept: {interfaces: +}", "loopback"},
        {"intercept: {interfaces: 'eth0 -j ACCEPT'}", "not an interface name"},
        {"intercept: {interfaces: \"eth0\\nCOMMIT\"}", "control characters"},
        {"intercept: {interfaces: '-j'}", "not an interface name"},
        {"intercept: {interfaces: a+b}", "not an interface name"},
        {"intercept: {interfaces: abcdefghijklmnop}", "not an interface name"},
        {"intercept: {interfaces: tap*}", "the wildcard is a final `+`"},
        {"upstream: {resolvers: dns.test}", "IP address"},
        {"upstream: {resolvers: 192.0.2.1:0}", "IP address"},
        {"upstream: {ca_files: \"a\\0b\"}", "control characters"},
        {"limits: {head_bytes: 64k}", "such as 65536, 64 KiB"},
        {"limits: {head_bytes: 1.500 kB}", "such as"},
        {"limits: {head_bytes: 65.536}", "such as"},
        {"limits: {head_bytes: 16777216 TiB}", "such as"},
        {"limits: {head_bytes: 2 MiB}", "from 1 KiB to 1 MiB"},
        {"limits: {connections: 0}", "from 1 to"},
        {"upstream: {proxy: 'http://u:p@a.test'}", "a password never goes in the settings"},
        {"upstream: {proxy: 'https://a.test'}", "a proxy's URL"},
        {"upstream: {proxy: {url: a.test, user: u}}", "`user` and `secret` together"},
        {"proxy: {listen: '10.0.0.1:15001'}", "another port"},
        {"admin: {listen: 0.0.0.0}", "needs `tls: auto`"},
        {"admin: {listen: '[::]:443'}", "needs `tls: auto`"},
        {"admin: {listen: 192.0.2.1, hosts: a.test}", "needs `tls: auto`"},
        {"admin: {listen: 0.0.0.0, tls: auto}", "needs `hosts`"},
        {"admin: {listen: console.test}", "an IP address"},
        {"admin: {tls: yes}", "`auto`, or {certificate"},
        {"admin: {tls: {certificate: a.pem}}", "`key`"},
        {"admin: {hosts: 'a.test:443'}", "without a port"},
        {"admin: {hosts: '*.a.test'}", "a host name"},
        {"grants: []", "belongs in the policy"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        if (settings_load("s", slice_of(cases[i].text), &error))
            fail_msg("accepted %s", cases[i].text);
        assert_slice_contains(slice_of(error.text), cases[i].error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_in_defaults),
        cmocka_unit_test(loads_every_key),
        cmocka_unit_test(reads_resolvers),
        cmocka_unit_test(a_final_plus_matches_any_ending),
        cmocka_unit_test(reads_where_the_console_listens),
        cmocka_unit_test(knows_the_console_in_any_spelling),
        cmocka_unit_test(refuses_bad_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
