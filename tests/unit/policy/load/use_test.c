/* The `use` section, and adding to it. What the packs allow is in ../packs_test.c. */
#include "policy/base/digest.h"
#include "policy/base/text.h"
#include "policy/load/use.h"
#include "policy/load/use_edit.h"
#include "tests/unit/policy/load/cases.h"

#define NPM "use: {pack: npm, origin: "

TEST(bad_entries_get_a_position_and_a_cause)
{
    static const struct bad_case cases[] = {
        {"use: [githb]", "1:7", "did you mean `github`?"},
        {"use: [{credential: a}]", "1:7", "`pack` is missing"},
        {"use: [[slack]]", "1:7", "`use` must be a mapping"},
        {"use: {pack: github, repo: a/b}", "1:21", "did you mean `repos`?"},
        {"use: {pack: github, access: admin}", "1:29", "read, write"},
        {"use: {pack: slack, repos: a/b}", "1:27", "the pack `slack` has no `repos`"},
        {"use: {pack: github, repos: []}", "1:28", "at least one"},
        {"use: {pack: github, repos: }", "1:28", "at least one"},
        {"use: {pack: github, repos: acme}", "1:28", "OWNER/NAME"},
        {"use: {pack: github, repos: '*/app'}", "1:28", "OWNER/NAME"},
        {"use: {pack: github, repos: 'acme/{x}'}", "1:28", "OWNER/NAME"},
        {"use: {pack: github, repos: acme/..}", "1:28", "OWNER/NAME"},
        {"use: {pack: github, repos: hub.test/acme/app}", "1:28", "without a host"},
        {"use: {pack: github, branches: main}", "1:31", "needs `access: write`"},
        {"use: {pack: github, access: write, branches: 'a|.*'}", "1:46", "names of branches"},
        {"use: {pack: github, access: write, branches: refs/tags/*}", "1:46", "names of branches"},
        {"use: {pack: slack, anonymous: true, credential: c}", "1:49", "not both"},
        {"use: npm", "1:6", "`origin` is missing"},
        {NPM "'https://u:hunter2@a.test'}", "1:26", "must not hold a user or a password"},
        {NPM "'https://a.test/{x}'}", "1:26", "may have only"},
        {NPM "'https://a.test/${credential}'}", "1:26", "may have only"},
        {NPM "'https://*.a.test'}", "1:26", "one host"},
        {NPM "[https://a.test, https://b.test]}", "1:26", "one `origin`"},
        {NPM "http://a.test, credential: c}", "1:26", "never travel over plain HTTP"},
        {"agents: {a: {}}\nuse: {pack: slack, agents: b}", "2:28", "unknown agent `b`"},
        {"use: [{pack: slack, credential: c},\n {pack: pypi, origin: https://a.test, credential: "
         "c}]",
         "2:2", "in different ways"},
        {"credentials: {slack: {origins: https://a.test}}\nuse: slack", "2:6", "not among"},
        {"use: [openai, {pack: openai, origin: https://a.test}]", "1:15", "would go to both"},
        {"use: {pack: github, api: https://a.test}", "1:26", "`api` needs `origin`"},
        {"credentials: [a]\nuse: slack", "1:14", "must be a mapping"},
        {"credentials: {slack: 5}\nuse: slack", "1:22", "must be a mapping"},
        {GRANT "  inject: basic", "5:11", "needs a credential with a `basic_user`"},
    };
    assert_refused(cases);
}

TEST(a_declared_credential_is_completed)
{
    struct policy *policy = load_valid(GRANT "credentials: {c: {owner: Ops, env: OWN}}\n"
                                             "use: [{pack: slack, credential: c}, stripe]");
    const struct credential *own = policy_find_credential(policy, S("c"));
    assert_slice_equal(own->owner, "Ops");
    assert_slice_equal(own->placeholder, "xoxb-lockgate-c");
    assert_int_equal(own->env.count, 1);
    assert_int_equal(own->origins.count, 2);
    assert_int_equal(policy_find_credential(policy, S("stripe"))->origins.count, 1);
    assert_slice_equal(policy->grants[0].name, "grant-1");
    assert_slice_equal(policy->grants[0].pack, "");
    assert_slice_equal(policy->grants[2].name, "slack.read.2");
    assert_int_equal(policy->grants[2].line, 6);
    policy_destroy(policy);
}

TEST(the_users_text_is_never_a_template)
{
    struct policy *policy = load_valid(
        "use: {pack: pypi, origin: https://a.test, credential: c, user: '${origin.root} $user'}");
    assert_slice_equal(policy->credentials[0].injection.name, "${origin.root} $user");
    policy_destroy(policy);
}

TEST(the_version_covers_the_packs)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct loader loader = {0};
    const struct pack *pack = pack_find(&loader, node_word(&arena, (struct position){0}, "slack"));
    struct digest digest = digest_of(ARENA_CONCAT(&arena, S("use: slack\0"), pack->text));
    struct policy *policy = load_valid("use: slack");
    assert_slice_equal(policy->version, text_hex(&arena, slice_take(digest_view(&digest), 8)).data);
    policy_destroy(policy);
    arena_release(&loader.scratch);
}

TEST(expanding_keeps_the_types_of_values)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct slice expanded;
    assert_true(use_write_expanded(S("x-a: &a [5, '5', ~, \"\\e\", '<<', ]\nb: {c: *a, d: }"),
                                   &arena, &expanded, &(struct error){0}));
    assert_slice_equal(
        expanded, "b:\n  c:\n  - 5\n  - \"5\"\n  - null\n  - \"\\e\"\n  - \"<<\"\n  d: null\n");
}

static bool add_slack(struct loader *loader, struct slice text, struct use_edit *edit)
{
    return use_edit(loader, text, tree_parse(loader, S("{pack: slack}")), edit);
}

#define ADDED "{pack: slack}"

TEST(an_entry_is_added_to_any_shape)
{
    static const struct {
        struct slice before, after;
    } cases[] = {
#define CASE(before, after) {SLICE_INIT(before), SLICE_INIT(after)}
        CASE("", "use:\n  - " ADDED "\n"),
        CASE("# \u00e9", "# \u00e9\n\nuse:\n  - " ADDED "\n"),
        CASE("---\n", "---\n\nuse:\n  - " ADDED "\n"),
        CASE("~\n", "\n\nuse:\n  - " ADDED "\n"),
        CASE("\ufeffgrants: []\r\n\r\n", "\ufeffgrants: []\r\n\r\nuse:\r\n  - " ADDED "\r\n"),
        CASE("---\n  grants: []\n...\n", "---\n  grants: []\n\n  use:\n    - " ADDED "\n...\n"),
        CASE("grants: []\n---\n", "grants: []\n\nuse:\n  - " ADDED "\n---\n"),
        CASE("use: # none\ngrants:\n", "use: # none\n  - " ADDED "\ngrants:\n"),
        CASE("use: ~", "use: \n  - " ADDED "\n"),
        CASE("use: [] # c", "use: [" ADDED "] # c"),
        CASE("# \U0001F600\nuse: [stripe,]", "# \U0001F600\nuse: [stripe, " ADDED ",]"),
        CASE("use: [\n  stripe # s\n]", "use: [\n  stripe, # s\n  " ADDED "\n]"),
        CASE("use: [\n  stripe,\n]", "use: [\n  stripe,\n  " ADDED ",\n]"),
        CASE("use:\r- stripe # s\r\r# g\rgrants:",
             "use:\r- stripe # s\r- " ADDED "\r\r# g\rgrants:"),
        CASE("'use': &u\n    - pack: stripe\n      name: s",
             "'use': &u\n    - pack: stripe\n      name: s\n    - " ADDED "\n"),
        CASE("use: stripe # s\n", "use: [stripe, " ADDED "] # s\n"),
        CASE("use: {pack: stripe}\n", "use: [{pack: stripe}, " ADDED "]\n"),
        CASE("use:\n  pack: stripe\n\n  name: s # n\ngrants:\n",
             "use:\n  - pack: stripe\n\n    name: s # n\n  - " ADDED "\ngrants:\n"),
        CASE("x-a: {use: b}\n", "x-a: {use: b}\n\nuse:\n  - " ADDED "\n"),
        CASE("{}", "{\"use\": [{\"pack\": \"slack\"}]}"),
        CASE("{\"use\": null}", "{\"use\": [{\"pack\": \"slack\"}]}"),
        CASE("{\n  \"grants\": []\n}\n",
             "{\n  \"grants\": [],\n  \"use\": [{\"pack\": \"slack\"}]\n}\n"),
        CASE("\xff\xfeu\0s\0e\0:\0 \0[\0]\0", "\xff\xfeu\0s\0e\0:\0 \0[\0{\0p\0a\0c\0k\0:\0 \0"
                                              "s\0l\0a\0c\0k\0}\0]\0"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        struct loader loader = {"p", &error};
        loader.arena = &loader.scratch;
        struct use_edit edit, again;
        if (!add_slack(&loader, cases[i].before, &edit) || !slice_equals(edit.text, cases[i].after))
            fail_msg("case %zu gave:\n%.*s", i, SLICE_FORMAT(edit.text));
        assert_true(add_slack(&loader, edit.text, &again));
        assert_true(again.is_present && !edit.is_present);
        arena_release(&loader.scratch);
    }
}

TEST(other_entries_are_noticed)
{
    struct error error;
    struct loader loader = {"p", &error};
    loader.arena = &loader.scratch;
    struct use_edit edit;
    assert_true(
        add_slack(&loader, S("use: {pack: Slack, access: read, credential: slack}"), &edit));
    assert_true(edit.is_present);
    assert_true(add_slack(&loader, S("\nuse: {pack: slack, access: write}"), &edit));
    assert_false(edit.is_present);
    assert_int_equal(edit.other_line, 2);

    assert_false(add_slack(&loader, S("x-a: &a [stripe, gemini]\nuse: *a"), &edit));
    assert_slice_contains(slice_of(error.text), "yourself: " ADDED);
    assert_false(add_slack(&loader, S("use: &a [stripe]\nx-copy: *a"), &edit));
    arena_release(&loader.scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_entries_get_a_position_and_a_cause),
        cmocka_unit_test(a_declared_credential_is_completed),
        cmocka_unit_test(the_users_text_is_never_a_template),
        cmocka_unit_test(the_version_covers_the_packs),
        cmocka_unit_test(expanding_keeps_the_types_of_values),
        cmocka_unit_test(an_entry_is_added_to_any_shape),
        cmocka_unit_test(other_entries_are_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
