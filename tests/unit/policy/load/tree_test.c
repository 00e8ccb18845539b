#include "tests/unit/policy/load/cases.h"

#include "policy/base/buffer.h"
#include "policy/load/tree.h"

static void assert_is_the_plain_grant(struct slice text)
{
    struct error error = {""};
    struct policy *policy = policy_load("p", text, &without_settings, &error);
    assert_string_equal(error.text, "");
    assert_int_equal(policy->grant_count, 1);
    assert_slice_equal(policy->grants[0].origin.host, "a.test");
    assert_slice_equal(policy->grants[0].path.text, "/");
    assert_slice_equal(policy->grants[0].methods.items[0], "POST");
    policy_destroy(policy);
}

TEST(reads_files_as_people_save_them)
{
    static const char *const texts[] = {
        "\ufeff" GRANT,
        "grants:\r\n- origin: https://a.test\r\n  path: /\r\n  methods: POST\r\n",
        "# \u201cnotes\u201d\n---\n" GRANT "  # more\n...\n",
        "---\n---\n" GRANT "---\n",
        "grants: {origin: https://a.test, path: !!str /, methods: ['POST',]}",
        "{\"grants\": [{\"origin\":\"https://a.test\",\"path\":\"/\",\"methods\":[\"POST\"]}]}",
        "grants:\n- origin: >\n    https://a.test\n  path: /\n  methods: POST",
        "x-o: &o https://a.test\ngrants: [{origin: *o, path: /, methods: POST}]",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_is_the_plain_grant(slice_of(texts[i]));
}

TEST(reads_utf16)
{
    char text[2 * sizeof GRANT] = "\xff\xfe";
    for (size_t i = 0; i < strlen(GRANT); i++)
        text[2 + 2 * i] = GRANT[i];
    assert_is_the_plain_grant(slice_make(text, sizeof text));
}

TEST(merges_prefer_own_keys_then_earlier_sources)
{
    assert_is_the_plain_grant(S("x-a: &a {origin: https://a.test, methods: GET}\n"
                                "x-b: &b {<<: {path: /}, origin: https://b.test}\n"
                                "grants: [{methods: POST, <<: [*a, *b]}]"));
    assert_is_the_plain_grant(S("x-a: &a {origin: https://a.test, methods: GET, path: /}\n"
                                "grants: [{<<: *a, methods: POST}]"));
}

TEST(nothing_is_an_empty_policy)
{
    static const char *const texts[] = {NULL, "", "# nothing\n", "---\n",
                                        "credentials:\ngrants:\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct policy *policy = load_valid(texts[i]);
        assert_int_equal(policy->grant_count + policy->credential_count, 0);
        assert_false(policy->names_agents);
        policy_destroy(policy);
    }
}

TEST(version_is_the_start_of_the_digest)
{
    struct policy *policy = load_valid("");
    assert_slice_equal(policy->version, "e3b0c44298fc1c14");
    policy_destroy(policy);
}

TEST(explains_bad_yaml)
{
    static const struct bad_case cases[] = {
        {GRANT "---\ngrants: []", "5:1", "second document"},
        {GRANT "  path: /b", "5:3", "duplicate key `path`, first given on line 3"},
        {"x-a: {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r,\nr}", "2:1",
         "duplicate key `r`"},
        {"x-a: {<<: {a: 1}, <<: {b: 1}}", "1:19", "duplicate key `<<`"},
        {"grants:\n\t- origin: a", "2:1", "not tabs"},
        {"grants:\r\n- origin: a\r\n\tpath: /", "3:1", "not tabs"},
        {"x-a: [*.a.test]", "1:8", "begins with * in quotes"},
        {"x-a: [\u00e9, /v1/{id}]", "1:14", "brace in quotes"},
        {"x-a: {path: $.a[1]}", "1:16", "brace in quotes"},
        {"x-a: \"\\d+\"", "1:7", "single quotes"},
        {"x-a: \"open\n", "2:1", "closing quote"},
        {"x-a: [a, b\n", "2:1", "closing bracket"},
        {GRANT " name: a", "5:2", "indented like"},
        {GRANT "   name: a", "5:8", "check the indentation"},
        {GRANT "  query: {deny: \u201ca\u201d}", "5:17", "typographic"},
        {GRANT "  query: {deny: a\u200b}", "5:17", "invisible"},
        {GRANT "\u00a0\u00a0name: a", "5:1", "non-breaking"},
        {GRANT "  name:\u00a0a\n  body: any", "6:3", "non-breaking"},
        {"x-a: 1\nx-b: caf\xe9 x", "2:10", "UTF-8"},
        {"```yaml\n" GRANT, "1:1", "Markdown fence"},
        {"x-a: *b", "1:6", "no anchor `&b`"},
        {"x-a: &a [*a]", "1:10", "no anchor `&a`"},
        {"x-a: {<<: 1}", "1:11", "only merge a mapping"},
        {"x-a: !include b", "1:6", "tags are not supported"},
        {"x-a: {[a]: b}", "1:7", "key must be text"},
        {"- a", "1:1", "must be a mapping"},
        {"\"\\e[2J\": 1", "1:1", "`\\x1b[2J`"},
    };
    assert_refused(cases);
}

static void assert_over_limit(struct buffer *text, const char *limit)
{
    struct error error;
    assert_null(policy_load("p", buffer_view(text), &without_settings, &error));
    assert_slice_contains(slice_of(error.text), limit);
    buffer_release(text);
}

static void append_many(struct buffer *text, char byte, size_t count)
{
    memset(buffer_reserve(text, count), byte, count);
    buffer_commit(text, count);
}

TEST(limits_size_and_depth)
{
    struct buffer text = {0};
    append_many(&text, '#', TREE_MAX_FILE_SIZE + 1);
    assert_over_limit(&text, "limit of 16 MiB");
    append_many(&text, '[', 8 * MIB);
    assert_over_limit(&text, "limit of 64 levels");
}

TEST(limits_what_aliases_build)
{
    struct buffer text = {0};
    buffer_format(&text, "x-0: &a0 ha\n");
    for (int i = 1; i < 50; i++)
        buffer_format(&text, "x-%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_over_limit(&text, "limit of 64 MiB");

    buffer_format(&text, "x-0: &a0 ha\n");
    for (int i = 1; i < 100; i++)
        buffer_format(&text, "x-%d: &a%d [*a%d]\n", i, i, i - 1);
    assert_over_limit(&text, "p:64:13: values nest deeper");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_files_as_people_save_them),
        cmocka_unit_test(reads_utf16),
        cmocka_unit_test(merges_prefer_own_keys_then_earlier_sources),
        cmocka_unit_test(nothing_is_an_empty_policy),
        cmocka_unit_test(version_is_the_start_of_the_digest),
        cmocka_unit_test(explains_bad_yaml),
        cmocka_unit_test(limits_size_and_depth),
        cmocka_unit_test(limits_what_aliases_build),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
