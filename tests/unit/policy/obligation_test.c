#include "policy/destination.h"
#include "tests/unit/policy/fixture.h"

#define A "origin: 'https://a.test', "
#define JSON "Content-Type: application/json"

static struct decision decide(const char *line, const char *headers, const char *body)
{
    struct request request = fixture_request(line, headers);
    request.body = slice_of(body);
    request.body_length = request.body.size;
    return fixture_decide(request);
}

TEST(a_broad_grant_cancels_no_approval)
{
    fixture_load("grants:\n"
                 "- {name: broad, " A "path_prefix: /, methods: [GET, POST], body: any}\n"
                 "- {name: pay, " A "path: /pay, methods: POST, approval: per_call}\n");
    static const char *const held[] = {"POST https://a.test/pay", "POST https://a.test/PAY/",
                                       "POST https://a.test//pay;x"};
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        struct decision decision = decide(held[i], NULL, "fails the narrow grant");
        assert_slice_equal(decision.grant->name, "broad");
        assert_slice_equal(decision.approving->name, "pay");
    }
    assert_null(decide("GET https://a.test/pay", NULL, "").approving);
    assert_null(decide("POST https://a.test/other", NULL, "").approving);
}

TEST(what_a_person_must_see_is_collected_whole)
{
    fixture_load("grants: [{" A "path: /pay, methods: POST, body: any, approval: per_call},\n"
                 "         {" A "path: /free, methods: POST, body: any}]");
    struct request request = fixture_request("POST https://a.test/pay", NULL);
    request.body_state = BODY_ARRIVING;
    request.body_length = LENGTH_UNKNOWN;
    assert_int_equal(fixture_decide(request).verdict, VERDICT_NEEDS_BODY);
    request.body_length = BODY_DEFAULT_MAX_BYTES + 1;
    assert_int_equal(fixture_decide(request).refusal.code, CODE_BODY_TOO_LARGE);

    request.target = S("/free");
    assert_int_equal(fixture_decide(request).verdict, VERDICT_ALLOW);
    request.needs_whole_body = true;
    assert_int_equal(fixture_decide(request).refusal.code, CODE_BODY_TOO_LARGE);
}

TEST(an_exception_is_tried_last_and_always_asks)
{
    fixture_load("grants:\n"
                 "- {name: odd, " A "path_prefix: /, methods: GET, exception: true,\n"
                 "   expires: 2100-01-01}\n"
                 "- {name: usual, " A "path: /a, methods: GET}\n"
                 "- {name: old, " A
                 "path: /a, methods: PUT, exception: true, expires: 2020-01-01}");
    struct decision usual = decide("GET https://a.test/a", NULL, "");
    assert_slice_equal(usual.grant->name, "usual");
    assert_null(usual.approving);
    assert_slice_equal(decide("GET https://a.test/b", NULL, "").approving->name, "odd");
    EXPECT({"PUT https://a.test/a", NULL, "no_grant", "the grant old has expired"});
}

TEST(a_broad_grant_cancels_no_inspection)
{
    fixture_load("grants:\n"
                 "- {name: any, " A "path_prefix: /, methods: [GET, POST], body: any,\n"
                 "   upgrade: websocket}\n"
                 "- {name: all, " A "path_prefix: /mcp, methods: POST, inspect: mcp}\n"
                 "- {name: crm, " A "path: /mcp/crm, methods: POST, inspect: mcp}\n"
                 "- {name: llm, " A "path: /mcp/llm, methods: POST, inspect: openai}\n");
    struct decision decision = decide("POST https://a.test/mcp/CRM", JSON, "{}");
    assert_slice_equal(decision.grant->name, "any");
    assert_int_equal(decision.inspect.dialect, DIALECT_MCP);
    assert_slice_equal(decision.inspect.server, "crm");
    assert_int_equal(decision.inspect.grants.count, 2);
    assert_slice_contains(decide("POST https://a.test/mcp/llm", JSON, "{}").refusal.detail,
                          "differ in `inspect`");

    static const char upgrade[] = "Connection: upgrade\nUpgrade: websocket";
    assert_int_equal(decide("GET https://a.test/mcp/crm", upgrade, "").refusal.status, 426);
    assert_true(decide("GET https://a.test/chat", upgrade, "").is_websocket);
}

TEST(inspection_implies_json_and_the_headers_of_its_clients)
{
    fixture_load("grants: [{" A "path: /m, methods: [POST, DELETE], inspect: mcp},\n"
                 "         {" A "path: /c, methods: POST, inspect: openai}]");
    assert_int_equal(decide("POST https://a.test/m", JSON "\nMcp-Session-Id: 1", "{}").verdict,
                     VERDICT_ALLOW);
    assert_int_equal(decide("DELETE https://a.test/m", NULL, "").verdict, VERDICT_ALLOW);
    assert_int_equal(decide("POST https://a.test/m", "Content-Type: text/plain", "{}").refusal.code,
                     CODE_BODY_NOT_ALLOWED);
    assert_int_equal(decide("POST https://a.test/c", JSON "\nOpenAI-Project: p", "{}").refusal.code,
                     CODE_HEADER_NOT_ALLOWED);
}

TEST(no_grant_leads_to_the_admin_port)
{
    fixture_load(
        "grants: [{origin: 'http://a.test:15080', path: /, methods: GET,\n"
        "          networks: [127.0.0.1, '::ffff:127.0.0.1', 0.0.0.0, 10.0.0.1, 10.0.0.2]}]");
    struct address own, address;
    assert_true(address_parse(S("10.0.0.1"), &own));
    struct surroundings surroundings = {{&own, 1}, .admin_port = 15080};
    static const char *const texts[] = {"10.0.0.2", "127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0",
                                        "10.0.0.1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_true(address_parse(slice_of(texts[i]), &address));
        struct refusal refusal =
            destination_check(fixture_policy, fixture_policy->grants, &surroundings,
                              (struct address_list){&address, 1}, &fixture_arena);
        assert_int_equal(refusal.code, i ? CODE_ADDRESS_BLOCKED : CODE_NONE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_broad_grant_cancels_no_approval),
        FIXTURE_TEST(what_a_person_must_see_is_collected_whole),
        FIXTURE_TEST(an_exception_is_tried_last_and_always_asks),
        FIXTURE_TEST(a_broad_grant_cancels_no_inspection),
        FIXTURE_TEST(inspection_implies_json_and_the_headers_of_its_clients),
        FIXTURE_TEST(no_grant_leads_to_the_admin_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
