#include "gateway/api/provenance.h"
#include "gateway/api/routes.h"
#include "gateway/api/tally.h"
#include "gateway/api/throttle.h"
#include "policy/load/tree.h"
#include "tests/unit/check.h"

static struct arena arena;

/* Follows keys that stand between spaces. NULL if one is absent. */
static const struct node *node_at(const struct node *node, const char *keys)
{
    for (struct slice rest = slice_of(keys); node && rest.size;)
        node = node_find(node, arena_copy(&arena, slice_cut(&rest, ' ')).data);
    return node;
}

static struct slice described_parameters(const struct node *operation)
{
    struct slice_list names = {0};
    const struct node *parameters = node_find(operation, "parameters");
    for (size_t i = 0; parameters && i < parameters->count; i++) {
        if (slice_equals(node_find(parameters->items[i], "in")->text, S("query")))
            slice_list_add(&names, &arena, node_find(parameters->items[i], "name")->text);
    }
    return arena_join(&arena, names, S(" "));
}

static bool lists(const struct node *list, const char *word)
{
    for (size_t i = 0; list && i < list->count; i++) {
        if (slice_equals(list->items[i]->text, slice_of(word)))
            return true;
    }
    return false;
}

static void assert_body_is_described(const struct route *route, const struct node *operation)
{
    const struct node *schema = node_at(operation, "requestBody content application/json schema");
    assert_int_equal(schema != NULL, route->fields || route->takes_rule);
    if (!route->fields)
        return;
    size_t count = 0;
    for (const struct field *field = route->fields; field->name; field++, count++) {
        assert_non_null(node_find(node_find(schema, "properties"), field->name));
        assert_int_equal(lists(node_find(schema, "required"), field->name), field->is_required);
    }
    assert_int_equal(node_find(schema, "properties")->count, count);
}

static void assert_is_described(const struct route *route, const struct node *paths)
{
    const char *method = arena_lower(&arena, slice_of(route->method)).data;
    const struct node *operation =
        node_at(paths, arena_format(&arena, "%s %s", route->path, method).data);
    if (!operation) {
        fail_msg("%s %s is not described", route->method, route->path);
        return;
    }
    assert_int_equal(node_find(operation, "security") != NULL, route->is_public);
    if (!route->is_public)
        assert_slice_equal(node_find(operation, "x-role")->text, role_names[route->role]);
    const char *parameters = route->parameters ? route->parameters : "";
    assert_slice_equal(described_parameters(operation), parameters);
    assert_body_is_described(route, operation);
}

TEST(the_openapi_file_and_the_routes_say_the_same)
{
    struct error error;
    struct loader loader = {.file_name = "openapi.yaml", .error = &error, .arena = &arena};
    const struct node *paths = node_at(tree_parse(&loader, routes_openapi()), "paths");
    assert_non_null(paths);
    size_t routed = 0, described = 0;
    for (; routes[routed].method; routed++)
        assert_is_described(&routes[routed], paths);
    for (size_t i = 0; i < paths->count; i++)
        described += paths->pairs[i].value->count;
    assert_int_equal(routed, described);
    arena_release(&loader.scratch);
}

TEST(a_path_fits_whole_or_not_at_all)
{
    static const struct {
        const char *method, *path, *route, *subject;
    } cases[] = {
        {"GET", "/api/workspace/events/stream", "/api/workspace/events/stream", ""},
        {"HEAD", "/api/workspace/events/7", "/api/workspace/events/{cursor}", "7"},
        {"POST", "/api/workspace/approvals/a%2Fb/deny", "/api/workspace/approvals/{id}/deny",
         "a%2Fb"},
        {"GET", "/api/workspace/approvals/7/approve"},
        {"POST", "/api/workspace/approvals//approve"},
        {"GET", "/api/workspace/users/"},
        {"GET", "//api/workspace/users"},
        {"GET", "/api/workspace/Users"},
        {"GET", "/healthz/../metrics"},
        {"GET", "http://localhost/metrics"},
        {"GET", ""},
        {"POST", "/"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct route_match match =
            route_find(slice_of(cases[i].method), slice_of(cases[i].path), &arena);
        assert_int_equal(match.route != NULL, cases[i].route != NULL);
        if (match.route && cases[i].route) {
            assert_string_equal(match.route->path, cases[i].route);
            assert_slice_equal(match.subject, cases[i].subject);
        }
    }
}

/* "Name=value|Name=value" */
static struct header_list headers_of(const char *text)
{
    struct header_list headers = {0};
    for (struct slice rest = slice_of(text); rest.size;) {
        struct slice value = slice_cut(&rest, '|');
        struct slice name = slice_cut(&value, '=');
        header_list_add(&headers, &arena, name, value);
    }
    return headers;
}

struct verdict_case {
    const char *headers;
    bool expected;
};

static void assert_verdict(const struct verdict_case *known, bool actual)
{
    if (actual != known->expected)
        fail_msg("%s", known->headers);
}

TEST(a_host_is_ours_only_if_nobody_else_can_point_it_here)
{
    static const struct verdict_case cases[] = {
        {"Host=127.0.0.1:15080", true},
        {"Host=127.8.8.8", true},
        {"Host=[::1]:8080", true},
        {"Host=LocalHost.:15080", true},
        {"Host=Console.example.test", true},
        {"Host=10.0.0.1:15080", true},
        {"Host=10.0.0.2:15080"},
        {"Host=rebound.example.test:15080"},
        {"Host=localhost.example.test"},
        {"Host=127.0.0.1.example.test"},
        {"Host=x.console.example.test"},
        {"Host=localhost@example.test"},
        {"Host=0.0.0.0"},
        {"Host=localhost|Host=rebound.example.test"},
        {"Host="},
        {""},
    };
    struct slice name = S("console.example.test");
    struct address own = {AF_INET, {10, 0, 0, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_verdict(&cases[i], provenance_host_is_ours(headers_of(cases[i].headers), &own,
                                                          (struct slice_list){&name, 1}, &arena));
}

TEST(another_site_is_foreign_but_may_link_to_the_page)
{
    static const struct verdict_case cases[] = {
        {"Host=localhost:1"},
        {"Host=localhost:1|Origin=http://localhost:1|Sec-Fetch-Site=same-origin"},
        {"Host=localhost:1|Origin=https://localhost:1"},
        {"Host=localhost:1|Sec-Fetch-Site=none"},
        {"Host=localhost:1|Origin=http://localhost:2", true},
        {"Host=localhost:1|Origin=http://localhost:11", true},
        {"Host=localhost:1|Origin=null", true},
        {"Host=localhost:1|Origin=", true},
        {"Host=localhost:1|Origin=http://localhost:1|Origin=http://localhost:1", true},
        {"Host=localhost:1|Sec-Fetch-Site=same-site", true},
        {"Host=localhost:1|Sec-Fetch-Site=cross-site|Sec-Fetch-Dest=document", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_verdict(&cases[i],
                       provenance_is_foreign(headers_of(cases[i].headers), false, false));
    assert_true(provenance_is_foreign(headers_of("Host=a|Origin=http://a"), true, false));
    assert_false(provenance_is_foreign(
        headers_of("Sec-Fetch-Site=cross-site|Sec-Fetch-Dest=document"), false, true));
    assert_true(provenance_is_foreign(headers_of("Sec-Fetch-Site=cross-site|Sec-Fetch-Dest=iframe"),
                                      false, true));
}

TEST(no_type_that_a_form_can_send_passes_for_json)
{
    static const struct verdict_case cases[] = {
        {"Content-Type=Application/JSON ; charset=utf-8|Origin=http://localhost", true},
        {"Content-Type=application/x-www-form-urlencoded", true},
        {"Content-Type=application/x-www-form-urlencoded|Origin=http://localhost"},
        {"Content-Type=text/plain; application/json"},
        {"Content-Type=multipart/form-data"},
        {""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_verdict(&cases[i], provenance_type_is_json(headers_of(cases[i].headers)));
}

TEST(only_one_bearer_token_counts)
{
    assert_slice_equal(provenance_token(headers_of("authorization=bearer  abc")), "abc");
    assert_slice_equal(provenance_token(headers_of("Authorization=Basic abc")), "");
    assert_slice_equal(provenance_token(headers_of("Authorization=abc")), "");
    assert_slice_equal(
        provenance_token(headers_of("Authorization=Bearer a|Authorization=Bearer a")), "");
}

static uint64_t fail_from(struct throttle *throttle, const char *source, uint64_t now_ms)
{
    struct address address;
    assert_true(address_parse(slice_of(source), &address));
    return throttle_add_failure(throttle, address, now_ms).failures;
}

TEST(failures_count_for_each_source_and_window)
{
    static struct throttle throttle;
    assert_int_equal(fail_from(&throttle, "10.0.0.1", 1000), 1);
    assert_int_equal(fail_from(&throttle, "10.0.0.2", 1000), 1);
    assert_int_equal(fail_from(&throttle, "10.0.0.1", 60999), 2);
    assert_int_equal(fail_from(&throttle, "10.0.0.1", 61000), 1);
    assert_int_equal(fail_from(&throttle, "2001:db8::1", 61000), 1);
    assert_int_equal(fail_from(&throttle, "2001:db8::2", 61000), 2);
    assert_int_equal(fail_from(&throttle, "2001:db8:0:1::1", 61000), 1);
    for (unsigned i = 0; i < 2 * THROTTLE_SOURCES; i++)
        fail_from(&throttle, arena_format(&arena, "10.1.%u.%u", i / 256, i % 256).data, 62000 + i);
    assert_int_equal(fail_from(&throttle, "10.1.7.255", 70000), 2);
}

TEST(labels_are_bounded_and_escaped)
{
    SCOPED(tally_release) struct tally tally = {0};
    struct event event = {EVENT_REQUEST,
                          {.agent = S("a\"} 1\n\\"),
                           .code = S("no_grant"),
                           .count = 3,
                           .outcome = OUTCOME_POLICY_DENIED},
                          .cost = 250000000};
    tally_add(&tally, &event);
    tally_add(&tally, &(struct event){EVENT_CALL, {.agent = S("b"), .verdict = S("deny")}});
    for (unsigned i = 0; i < TALLY_MAX_AGENTS + 8; i++) {
        struct slice name = arena_format(&arena, "made-up-%u", i);
        tally_add(&tally, &(struct event){EVENT_REQUEST,
                                          {.agent = name, .code = name, .outcome = OUTCOME_OK}});
    }
    SCOPED(buffer_release) struct buffer buffer = {0};
    tally_write(&tally, &buffer);
    struct slice text = buffer_view(&buffer);
    assert_slice_contains(
        text, "\nlockgate_refusals_total{agent=\"a\\\"} 1\\\\x0a\\\\\",code=\"no_grant\"} 3\n");
    assert_slice_contains(text, "x0a\\\\\"} 0.25\n");
    assert_slice_contains(text, "\nlockgate_tool_calls_total{agent=\"b\",verdict=\"deny\"} 1\n");
    assert_slice_contains(text, "\nlockgate_requests_total{agent=\"(other)\",outcome=\"ok\"} 10\n");
    assert_false(slice_contains(text, S("code=\"made-up")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_openapi_file_and_the_routes_say_the_same),
        cmocka_unit_test(a_path_fits_whole_or_not_at_all),
        cmocka_unit_test(a_host_is_ours_only_if_nobody_else_can_point_it_here),
        cmocka_unit_test(another_site_is_foreign_but_may_link_to_the_page),
        cmocka_unit_test(no_type_that_a_form_can_send_passes_for_json),
        cmocka_unit_test(only_one_bearer_token_counts),
        cmocka_unit_test(failures_count_for_each_source_and_window),
        cmocka_unit_test(labels_are_bounded_and_escaped),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failures;
}
