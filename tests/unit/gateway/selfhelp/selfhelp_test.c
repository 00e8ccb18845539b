#include "gateway/selfhelp/selfhelp.h"

#include <yyjson.h>

#include "gateway/selfhelp/trust.h"
#include "policy/load/load.h"
#include "tests/unit/check.h"

static const char policy_text[] =
    "agents: {a: {}, neighbour: {}}\n"
    "credentials:\n"
    "  mine: {origins: https://a.test, inject: bearer, env: KEY, placeholder: sk-a|b,\n"
    "         label: 'Say \"hi\"', account: hidden, owner: hidden, expires: 2030-01-01}\n"
    "  hidden: {origins: https://hidden.test, inject: bearer, env: hidden}\n"
    "grants:\n"
    "- {name: all, agents: [a, neighbour], credential: mine, origin: https://a.test,\n"
    "   path: '/{t}/x', params: {t: [u]}, encoded_slash: data, methods: [get, post],\n"
    "   networks: 10.1.0.0/16, query: {deny: d, require: {q: v}}, upgrade: websocket,\n"
    "   headers: {allow: x-a, deny: x-b, strip: x-c, require: {X-D: e}}, redirects: reauthorize,\n"
    "   body: {type: json, max_bytes: 9, fields: {allow: n}, require: {path: $.n, op: lt, value: "
    "5}},\n"
    "   response: {max_bytes: 7, types: text/*}, rate: {requests: 2, per_seconds: 3}}\n"
    "- {agents: neighbour, credential: hidden, origin: https://hidden.test, path: /, methods: "
    "GET}\n"
    "- {name: plain, origin: 'http://b.test:81', path_prefix: /, methods: GET}\n"
    "- {name: git, origin: https://d.test, path: /, methods: POST,\n"
    "   body: {type: git, service: push, refs: {deny: main}, options: o}}\n"
    "- {name: graphql, origin: https://e.test, path: /, methods: POST,\n"
    "   body: {type: graphql, fields: {allow: f}}}\n"
    "- {name: pinned, origin: https://c.test, tunnel: true}\n";

static struct arena arena;
static struct policy *policy;
static struct selfhelp_context context;

static int set_up(void **state UNUSED)
{
    struct error error;
    policy = policy_load("p", slice_of(policy_text), &(struct load_options){0}, &error);
    if (!policy)
        fail_msg("%s", error.text);
    context = (struct selfhelp_context){policy, S("a"), S("the CA\n"), 1800000000};
    return 0;
}

static int tear_down(void **state UNUSED)
{
    policy_destroy(policy);
    arena_release(&arena);
    return 0;
}

static struct slice fetch(const char *path)
{
    struct page page;
    assert_true(selfhelp_find_page(&context, slice_of(path), &arena, &page));
    return page.body;
}

/* `expected` has single quotes in place of double ones. */
static void assert_grants_have(const char *pointer, const char *expected)
{
    struct slice page = fetch("/grants");
    yyjson_doc *actual = yyjson_read(page.data, page.size, 0);
    char *text = (char *)arena_copy(&arena, slice_of(expected)).data;
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    yyjson_doc *wanted = yyjson_read(text, strlen(text), 0);
    if (!yyjson_equals(yyjson_doc_ptr_get(actual, pointer), yyjson_doc_get_root(wanted)))
        fail_msg("%s is not %s in %s", pointer, text, page.data);
    yyjson_doc_free(actual);
    yyjson_doc_free(wanted);
}

TEST(the_index_names_the_pages)
{
    const char *paths[] = {"/ca.pem", "/grants", "/bootstrap.sh"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_slice_contains(fetch("/"), paths[i]);
    assert_slice_equal(fetch("/ca.pem"), "the CA\n");
    assert_false(selfhelp_find_page(&context, S("/setup.sh"), &arena, &(struct page){0}));
}

TEST(grants_have_every_rule)
{
    assert_grants_have("/agent", "'a'");
    assert_grants_have(
        "/grants",
        "[{'name': 'all', 'credential': 'mine', 'origin': 'https://a.test', 'path': '/{t}/x',"
        "  'params': {'t': ['u']}, 'encoded_slash': 'data', 'methods': ['GET', 'POST'],"
        "  'query': {'allow': [], 'deny': ['d'], 'require': {'q': 'v'}}, 'upgrade': 'websocket',"
        "  'headers': {'allow': ['x-a'], 'deny': ['x-b'], 'strip': ['x-c'], 'require': {'X-D': "
        "'e'}},"
        "  'body': {'type': 'json', 'max_bytes': 9, 'fields': {'allow': ['n']},"
        "           'require': ['$.n lt 5']},"
        "  'redirects': 'reauthorize', 'response': {'max_bytes': 7, 'types': ['text/*']},"
        "  'rate': {'requests': 2, 'per_seconds': 3}},"
        " {'name': 'plain', 'origin': 'http://b.test:81', 'methods': ['GET'], 'path_prefix': '/',"
        "  'body': 'forbidden', 'redirects': 'deny'},"
        " {'name': 'git', 'origin': 'https://d.test', 'methods': ['POST'], 'path': '/',"
        "  'body': {'type': 'git', 'service': ['push'], 'deletes': false, 'options': ['o'],"
        "           'refs': {'allow': ['refs/heads/*'], 'deny': ['refs/heads/main']}},"
        "  'redirects': 'deny'},"
        " {'name': 'graphql', 'origin': 'https://e.test', 'methods': ['POST'], 'path': '/',"
        "  'body': {'type': 'graphql', 'max_bytes': 33554432, 'operations': ['query'],"
        "           'fields': {'allow': ['f']}}, 'query': {'allow': []}, 'redirects': 'deny'},"
        " {'name': 'pinned', 'origin': 'https://c.test', 'tunnel': true}]");
}

TEST(credentials_say_how_to_name_them_and_until_when)
{
    assert_grants_have("/credentials",
                       "[{'name': 'mine', 'label': 'Say \\'hi\\'', 'placeholder': 'sk-a|b',"
                       "  'env': ['KEY'], 'expires': '2030-01-02T00:00:00Z', 'expired': false}]");
    context.now = policy->credentials[0].expires;
    assert_grants_have("/credentials/0/expired", "true");
}

TEST(no_page_tells_of_others_or_of_inner_addresses)
{
    struct slice pages = ARENA_CONCAT(&arena, fetch("/grants"), fetch("/bootstrap.sh"));
    assert_false(slice_contains(pages, S("hidden")));
    assert_false(slice_contains(pages, S("neighbour")));
    assert_false(slice_contains(pages, S("10.1.")));
}

TEST(nobody_gets_only_the_ca)
{
    context.agent = S("");
    assert_grants_have("/agent", "null");
    assert_grants_have("/grants", "[]");
    assert_grants_have("/credentials", "[]");
    assert_slice_contains(fetch("/bootstrap.sh"), "'the CA'\n");
    assert_false(slice_contains(fetch("/bootstrap.sh"), S("sk-a")));
}

TEST(text_stays_text_in_the_script)
{
    assert_slice_contains(fetch("/bootstrap.sh"), "variable 'KEY' 'sk-a|b'\n");
    context.ca_pem = S("it's $(x)\r\nEND_OF_SETUP\n");
    policy->credentials[0].placeholder = S("a\nEND_OF_SETUP\n");
    assert_slice_contains(fetch("/bootstrap.sh"), " 'it'\\''s $(x)'\n");
    assert_slice_contains(fetch("/bootstrap.sh"), " 'END_OF_SETUP'\n");
    assert_slice_contains(fetch("/bootstrap.sh"), " 'a\n''END_OF_SETUP\n'''\n");
}

TEST(no_credential_can_take_a_trust_variable)
{
    for (size_t i = 0; i < trust_variable_count; i++) {
        struct slice text = arena_format(
            &arena, "credentials: {c: {origins: https://a.test, inject: bearer, env: %s}}",
            trust_variables[i].name);
        struct error error;
        assert_null(policy_load("p", text, &(struct load_options){0}, &error));
        assert_slice_contains(slice_of(error.text), "which certificates clients trust");
    }
}

#define PAGE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAGE_TEST(the_index_names_the_pages),
        PAGE_TEST(grants_have_every_rule),
        PAGE_TEST(credentials_say_how_to_name_them_and_until_when),
        PAGE_TEST(no_page_tells_of_others_or_of_inner_addresses),
        PAGE_TEST(nobody_gets_only_the_ca),
        PAGE_TEST(text_stays_text_in_the_script),
        PAGE_TEST(no_credential_can_take_a_trust_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
