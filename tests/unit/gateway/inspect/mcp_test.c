#include "gateway/inspect/dialect.h"
#include "tests/unit/gateway/inspect/talk.h"

#define NEWEST "MCP-Protocol-Version: 2026-07-28\n"
#define MIRRORS(tool) NEWEST "Mcp-Method: tools/call\nMcp-Name: " tool "\n"
#define SESSION "Mcp-Session-Id: ab-12\n"
#define UNKNOWN "withheld a result of an unknown tool"
#define DATA(json) "data: " json "\n\n"
#define REQUEST(id, method, params) "{'id':" id ",'method':'" method "','params':" params "}"
#define META "'_meta':{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}"

TEST(a_denied_call_is_answered_in_its_revisions_shape)
{
    struct talk *talk = talk_post(NULL, CALL("123456789012345678901234567890", "\\u0077ipe"));
    assert_text(talk->report.answer, DENIAL("123456789012345678901234567890"));
    assert_text(buffer_view(&talk->judged), "crm.wipe:deny");
    assert_text(talk_post(NULL, "[" CALL("'a'", "wipe") "]")->report.answer, "[" DENIAL("'a'") "]");
    assert_shows(talk_post(MIRRORS("wipe"), CALL("1", "wipe"))->report.answer,
                 "'result':{'resultType':'complete','content':");

    talk = talk_post(NULL, "{'method':'tools\\/call','params':{'name':'wipe'}}");
    assert_int_equal(talk->report.refusal.status, 403);
    assert_shows(talk->report.error_body, "'id':null,'error':{'code':-32000");
}

TEST(other_calls_pass_unchanged_and_are_reported)
{
    struct talk *talk =
        talk_post(NULL, "[" CALL("1", "mail") ", " CALL_WITH("2", "pay", "{'sum':1.50}") "]");
    assert_false(talk->report.refusal.code || talk->report.answer.size || talk->report.is_changed);
    assert_text(buffer_view(&talk->judged), "crm.mail:sanitize crm.pay:pending_approval");
    assert_text(talk->report.findings.items[1].arguments, "{'sum':1.50}");
    assert_false(talk->report.inference.is_billed);
}

struct request_case {
    const char *headers, *body;
    const char *error; /* a piece of it; NULL if the request passes */
};

static void check_requests(const struct request_case *cases, size_t count, const char *code)
{
    for (; count--; cases++) {
        struct request_report report = talk_post(cases->headers, cases->body)->report;
        bool holds = cases->error ? report.refusal.status == 400 &&
                                        slice_contains(report.error_body, slice_of(code)) &&
                                        slice_contains(report.error_body, slice_of(cases->error))
                                  : !report.refusal.code;
        if (!holds)
            fail_msg("%s\n%s\ngives %.*s", cases->headers ? cases->headers : "", cases->body,
                     SLICE_FORMAT(report.error_body));
    }
}

TEST(what_a_server_might_read_otherwise_is_refused)
{
    static const struct request_case cases[] = {
        {NULL, "{'id':1,'Method':'tools/call','params':{'name':'wipe'}}", "in case"},
        {NULL, "{'id':1,'method':'tools/call','params':{'name':'a'},'param\\u017f':{}}", "in case"},
        {NULL, "{'id':1,'method':'ping','method\\u0000':'tools/call'}", "in case"},
        {NULL, REQUEST("1", "tools/call", "{'name':'read','NAME':'wipe'}"), "in case"},
        {NULL, REQUEST("1", "tools/call", "{'name':'sh','Arguments':{}}"), "in case"},
        {NULL, REQUEST("1", "tasks/result", "{'taskId':'a','tas\\u212aId':'b'}"), "in case"},
        {NULL, REQUEST("1", "Tools/Call", "{'name':'wipe'}"), "spelled exactly"},
        {NULL, REQUEST("1", "tools/call\\u0000", "{'name':'wipe'}"), "spelled exactly"},
        {NULL, "{'id':1,'method':['tools/call']}", "must be a string"},
        {NULL, "{'id':1,'method':'ping','result':{}}", "beside it"},
        {NULL, REQUEST("1", "tools/call", "['wipe']"), "name its tool"},
        {NULL, REQUEST("1", "tools/call", "{'name':['wipe']}"), "name its tool"},
        {NULL, CALL_WITH("1", "sh", "'{`command`:`rm -rf`}'"), "must be an object"},
        {NULL, "[[" CALL("1", "wipe") "]]", "must be an object"},
        {NULL, CALL("1.5", "read"), "an id must"},
        {NULL, CALL("{}", "read"), "an id must"},
        {NULL, "[" CALL("1", "read") "," CALL("'1.0'", "payroll") "]", "repeats an id"},
        {SESSION SESSION, CALL("1", "read"), "repeated"},
        {NULL, "[" CALL("1", "read") ",{'id':1,'result':{}}," CALL("'a'", "read") "]"},
        {NULL, CALL_WITH("1.0", "read", "null")},
        {NULL, "[]"},
        {NULL, ""},
    };
    check_requests(cases, COUNT_OF(cases), "-32600");
}

TEST(a_batch_has_a_limit)
{
    struct slice_list calls = {0};
    for (int i = 0; i <= INSPECT_MAX_CALLS; i++)
        slice_list_add(&calls, &talk_arena, arena_format(&talk_arena, CALL("%d", "read"), i));
    for (int excess = 1; excess >= 0; excess--, calls.count--) {
        struct slice batch =
            ARENA_CONCAT(&talk_arena, S("["), arena_join(&talk_arena, calls, S(",")), S("]"));
        assert_int_equal(talk_post(NULL, batch.data)->report.refusal.status, excess ? 400 : 0);
    }
}

TEST(mirror_headers_must_agree_with_the_body)
{
#define QUERY CALL_WITH("1", "read", "{'region':'us','other':'eu','deep':{'n':42,'on':true}}")
    static const struct request_case cases[] = {
        {MIRRORS("read"), REQUEST("1", "tools/call", "{'name':'read'," META "}")},
        {MIRRORS("=?base64?cmVhZA==?="), QUERY},
        {MIRRORS("read") "Mcp-Param-Region: =?base64?dXM=?=\nMcp-Param-X: 42.0\nmcp-param-on: true",
         QUERY},
        {NEWEST "Mcp-Method: resources/read\nMcp-Name: a:b",
         REQUEST("1", "resources/read", "{'uri':'a:b'}")},
        {NEWEST, "{'method':'notifications/cancelled'}"},
        {"MCP-Protocol-Version: 2025-11-25", QUERY},
        {MIRRORS("wipe"), QUERY, "Mcp-Name does not"},
        {MIRRORS("Read"), QUERY, "Mcp-Name does not"},
        {MIRRORS("=?base64?d2lwZQ==?="), QUERY, "Mcp-Name does not"},
        {MIRRORS("=?BASE64?cmVhZA==?="), QUERY, "Mcp-Name does not"},
        {MIRRORS("read") "Mcp_Name: wipe", QUERY, "Mcp-Name does not"},
        {"Mcp-Name: wipe", REQUEST("1", "ping", "{}"), "Mcp-Name does not"},
        {"Mcp-Method: tools/call", REQUEST("1", "tools/list", "{}"), "Mcp-Method does not"},
        {"Mcp-Name: read", "[" CALL("1", "read") "," CALL("2", "wipe") "]", "Mcp-Name does not"},
        {NEWEST "Mcp-Name: read", QUERY, "Mcp-Method is missing"},
        {NEWEST "Mcp-Method: tools/call", QUERY, "Mcp-Name is missing"},
        {"Mcp-Method: tools/list", REQUEST("1", "tools/list", "{" META "}"), "Version is missing"},
        {"MCP-Protocol-Version: 2025-06-18", REQUEST("1", "tools/list", "{" META "}"),
         "Version does not"},
        {"Mcp-Param-Region: eu", QUERY, "Region does not"},
        {"Mcp-Param-X: asia", QUERY, "X does not"},
        {"Mcp-Param-X: 0x2a", QUERY, "X does not"},
        {"Mcp-Param-X: us\nMcp-Param-X: eu", QUERY, "X does not"},
        {"Mcp-Param-N: 9007199254740993", CALL_WITH("1", "read", "{'n':9007199254740992}"),
         "N does not"},
    };
    check_requests(cases, COUNT_OF(cases), "-32020");
}

TEST(a_cleaned_argument_leaves_in_no_header)
{
    struct request_report report =
        talk_post(
            "Mcp-Param-A: ann@example.test\nMcp-Param-B: =?base64?w6kgYm9AZXhhbXBsZS50ZXN0?=\n"
            "Mcp-Param-N: 1.10",
            CALL_WITH("1", "mail",
                      "{'n':1.10,'to':'ann@example.test','cc':{'x':'é bo@example.test'}}"))
            ->report;
    assert_true(report.is_changed);
    assert_text(report.body,
                CALL_WITH("1", "mail",
                          "{'n':1.10,'to':'[redacted:email]','cc':{'x':'é [redacted:email]'}}"));
    assert_text(header_list_value(report.headers, S("Mcp-Param-A")), "[redacted:email]");
    assert_text(header_list_value(report.headers, S("Mcp-Param-B")),
                "=?base64?w6kgW3JlZGFjdGVkOmVtYWlsXQ==?=");
    assert_text(header_list_value(report.headers, S("Mcp-Param-N")), "1.10");
}

TEST(the_answers_to_a_batch_are_merged)
{
    static const struct {
        unsigned status;
        const char *type, *body, *output;
    } cases[] = {
        {200, JSON_TYPE, " [ " RESULT("2", "a") "]\n", "[" RESULT("2", "a") "," DENIAL("1") "]"},
        {200, JSON_TYPE, RESULT("2", "a"), "[" RESULT("2", "a") "," DENIAL("1") "]"},
        {200, JSON_TYPE, "[]", "[" DENIAL("1") "]"},
        {200, EVENTS_TYPE, DATA(RESULT("2", "a")),
         "event: message\n" DATA(DENIAL("1")) DATA(RESULT("2", "a"))},
        {202, "text/plain", "Accepted", "[" DENIAL("1") "]"},
        {202, NULL, "", "[" DENIAL("1") "]"},
        {404, "text/plain", "No session", "No session"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct talk *talk = talk_post(
            NULL, "[" CALL("1", "wipe") "," CALL("2", "read") "," CALL("null", "wipe") "]");
        assert_text(talk->report.body, "[" CALL("2", "read") "]");
        talk_plan(talk, cases[i].status, cases[i].type);
        assert_int_equal(talk->plan.status, cases[i].status == 202 ? 200 : 0);
        assert_text(talk_feed(talk, talk_text(cases[i].body), true), cases[i].output);
    }
}

TEST(tools_that_are_always_denied_are_not_listed)
{
#define LIST(tools)                                                                                \
    "{'id':1,'result':{'tools':[" tools "{'name':'sh','max':1e30}],'nextCursor':'n'}}"
    assert_text(
        talk_reply(talk_post(NULL, REQUEST("1", "tools/list", "{}")), LIST("{'name':'wipe'},")),
        LIST(""));
    assert_text(
        talk_event(talk_open(DIALECT_MCP, "GET /mcp", NULL, ""), DATA(LIST("{'name':'wipe'},"))),
        DATA(LIST("")));
    talk_use_rules("{shadow: true, default_verdict: deny}");
    assert_text(talk_reply(talk_post(NULL, REQUEST("1", "tools/list", "{}")), " " LIST("")),
                " " LIST(""));
}

TEST(results_are_judged)
{
    static const struct {
        const char *request, *reply, *shown;
    } cases[] = {
        {CALL("1", "read"), RESULT("1", "{`salary`:5}"), RESULT("1", "{`salary`:5}")},
        {CALL("1", "read"), RESULT("1", " {`salary`:6}"), "crm.read: denied by rule 6"},
        {CALL("1", "payroll"), RESULT("'1'", "x"), WITHHELD("'1'")},
        {CALL("1", "payroll"), "{'id':1,'result':{'resultType':'complete'}}",
         "'complete','content'"},
        {CALL("1", "payroll"), "{'id':1,'error':{'code':1,'data':'x'}}",
         "'error':{'code':-32000,'message':'Lockgate withheld"},
        {CALL("1", "read"), RESULT("2", "x"), UNKNOWN},
        {CALL("1", "read"), RESULT("null", "x"), UNKNOWN},
        {CALL("1", "contact"),
         "{'id':1,'result':{'structuredContent':{'n':1.0,'a':'ann@example.test'}}}",
         "{'n':1.0,'a':'[redacted:email]'}"},
        {CALL("1", "contact"), "{'id':1,'error':{'code':1,'data':['ann@example.test']}}",
         "'error':{'code':1,'data':['[redacted:email]']}"},
        {REQUEST("1", "prompts/get", "{}"), "{'id':1,'error':{'code':1}}", "{'code':1}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_shows(talk_reply(talk_post(NULL, cases[i].request), cases[i].reply), cases[i].shown);

    struct talk *talk = talk_post(NULL, CALL("1", "payroll"));
    assert_text(talk_reply(talk, "{'id':1,'Result':{'content':[]}}"), "");
    assert_shows(slice_of(talk->cut), "in case");

    talk_reply(talk = talk_post(NULL, "[" CALL("1", "read") "," CALL("2", "payroll") "]"),
               "[" RESULT("1", "x") "," RESULT("2", "y") "]");
    assert_text(buffer_view(&talk->judged), "crm.read:audit crm.payroll:audit crm.payroll:deny");
}

TEST(a_result_of_an_unknown_tool_is_cleaned_by_every_rule_that_may_apply)
{
    talk_use_rules("rules:\n"
                   "  - {id: 1, stage: result, tool_name_glob: crm.a, verdict: sanitize, sanitize: "
                   "{presets: [email]}}\n"
                   "  - {id: 2, stage: result, tool_name_glob: crm.b, verdict: sanitize, sanitize: "
                   "{custom: [x9]}}\n"
                   "  - {id: 3, stage: result, tool_name_glob: hr.*, verdict: deny}");
    assert_text(talk_reply(talk_post(NULL, ""), RESULT("1", "ann@example.test x9")),
                RESULT("1", "[redacted:email] [redacted:custom]"));
}

TEST(a_result_waits_for_a_person)
{
    for (int is_approved = 0; is_approved < 2; is_approved++) {
        struct talk *talk = talk_post(NULL, CALL("1", "ledger"));
        assert_text(talk_event(talk, ": a\n" DATA(RESULT("1", "sums"))), ": a\n");
        struct finding_list held = inspection_held(talk->inspection);
        assert_int_equal(held.count, 1);
        assert_shows(held.items[0].arguments, "'text':'sums'");
        assert_text(talk_event(talk, ": b\n"), "");

        inspection_decide_held(talk->inspection, is_approved);
        assert_int_equal(inspection_held(talk->inspection).count, 0);
        assert_shows(talk_event(talk, ": b\n"), is_approved
                                                    ? DATA(RESULT("1", "sums")) ": b\n"
                                                    : "not approved'}],'isError':true}}\n\n: b\n");
    }
}

TEST(a_tasks_result_is_that_of_its_call)
{
#define TASK(id) "{'id':1,'result':{'task':{'taskId':'" id "','status':'working'}}}"
#define FETCH(method, id) talk_post(NULL, REQUEST("2", method, "{'taskId':'" id "'}"))
#define DONE(id) "{'taskId':'" id "','result':{'content':[]}}"
    assert_text(talk_reply(talk_post(NULL, CALL("1", "payroll")), TASK("p")), TASK("p"));
    talk_reply(talk_post(NULL, CALL("1", "read")), TASK("r"));
    assert_text(talk_reply(FETCH("tasks/result", "p"), RESULT("2", "x")), WITHHELD("2"));
    assert_text(talk_reply(FETCH("tasks/result", "r"), RESULT("2", "x")), RESULT("2", "x"));
    assert_shows(talk_reply(FETCH("tasks/result", "q"), RESULT("2", "x")), UNKNOWN);
    assert_shows(talk_reply(FETCH("tasks/get", "p"), "{'id':2,'result':" DONE("p") "}"), "rule 5");
    assert_shows(talk_reply(FETCH("tasks/list", ""), "{'id':2,'result':{'tasks':[" DONE("p") "]}}"),
                 "rule 5");
    assert_shows(
        talk_reply(talk_post(NULL, ""), "{'method':'notifications/tasks','params':" DONE("p") "}"),
        "rule 5");
}

TEST(an_id_that_is_in_use_lends_no_name)
{
    assert_text(talk_reply(talk_post(SESSION, CALL("1", "payroll")), RESULT("1", "x")),
                WITHHELD("1"));
    assert_text(talk_reply(talk_post(SESSION, CALL("1", "read")), RESULT("1", "x")),
                RESULT("1", "x"));

    talk_post(SESSION, CALL("2", "payroll"));
    assert_text(talk_reply(talk_post("Mcp-Session-Id: other", CALL("2", "read")), RESULT("2", "x")),
                RESULT("2", "x"));
    talk_reply(talk_post(SESSION, REQUEST("2", "ping", "{}")), "{'id':2,'result':{}}");
    assert_shows(
        talk_reply(talk_post("Mcp-Session-Id: AB12", CALL("2.0", "read")), RESULT("2", "x")),
        UNKNOWN);
}

TEST(a_resumed_stream_is_known_by_the_servers_event_id)
{
#define RESUME(id) talk_open(DIALECT_MCP, "GET /mcp", SESSION "Last-Event-ID: " id, "")
    talk_event(talk_post(SESSION, CALL("1", "read")), "id: r1\ndata:\n\n");
    talk_event(talk_post(SESSION, CALL("2", "payroll")), "id: p1\ndata:\n\n");
    talk_event(RESUME("r1"), "id: r2\ndata:\n\n");
    assert_shows(talk_event(RESUME("r2"), DATA(RESULT("2", "x"))), UNKNOWN);
    assert_text(talk_event(RESUME("r2"), DATA(RESULT("1", "x"))), DATA(RESULT("1", "x")));
    assert_text(talk_event(RESUME("p1"), DATA(RESULT("2", "x"))), DATA(WITHHELD("2")));
    assert_shows(talk_event(RESUME("other"), DATA(RESULT("1", "x"))), UNKNOWN);

    /* The answered id is used again, and the old result replayed. */
    talk_post(SESSION, CALL("2", "read"));
    assert_shows(talk_event(RESUME("p1"), DATA(RESULT("2", "x"))), UNKNOWN);
}

static struct talk *open_old_stream(const char *endpoint)
{
    struct talk *stream = talk_open(DIALECT_MCP, "GET /v1/sse?key=k", NULL, "");
    struct slice event = arena_format(&talk_arena, "event: endpoint\ndata: %s\n\n", endpoint);
    assert_text(talk_event(stream, event.data), event.data);
    return stream;
}

static struct talk *post_old(const char *body)
{
    return talk_open(DIALECT_MCP, "POST /v1/sse?s=1", NULL, body);
}

TEST(a_denial_reaches_a_client_of_the_old_transport)
{
    static const char *const endpoints[] = {"/v1/sse?s=1", "?s=1", "sse?s=1",
                                            "https://crm.example.test/v1/sse?s=1#x"};
    for (size_t i = 0; i < COUNT_OF(endpoints); i++) {
        struct talk *stream = open_old_stream(endpoints[i]), *post = post_old(CALL("'a'", "wipe"));
        assert_text(post->report.body,
                    "{'jsonrpc':'2.0','id':'lockgate-denied:`a`','method':'ping'}");
        talk_plan(post, 202, "text/plain");
        assert_text(talk_feed(post, S("Accepted"), true), "Accepted");
        assert_text(talk_event(stream, DATA("{'id':'lockgate-denied:`a`','result':{}}")),
                    DATA(DENIAL("'a'")));
        assert_text(talk_event(stream, DATA("{'id':'lockgate-denied:7','error':{}}")),
                    DATA(ERROR_RESULT("7", "Lockgate blocked this call")));
        talk_close(stream);
    }
    assert_text(post_old(CALL("1", "wipe"))->report.answer, DENIAL("1"));
}

TEST(results_on_the_old_transport_find_their_calls)
{
    struct talk *stream = open_old_stream("?s=1"), *other = open_old_stream("?s=2");
    post_old(CALL("1", "read"));
    post_old(CALL("2", "payroll"));
    assert_shows(talk_event(other, DATA(RESULT("1", "x"))), UNKNOWN);
    assert_text(talk_event(stream, DATA(RESULT("2", "x"))), DATA(WITHHELD("2")));
    assert_text(talk_event(stream, DATA(RESULT("1", "x"))), DATA(RESULT("1", "x")));
    assert_shows(talk_event(stream, DATA(RESULT("1", "x"))), UNKNOWN);

    post_old(CALL("3", "payroll"));
    post_old(CALL("3", "read"));
    assert_shows(talk_event(stream, DATA(RESULT("3", "x"))), UNKNOWN);

    /* The server takes another spelling of the endpoint for the same. */
    talk_plan(talk_open(DIALECT_MCP, "POST /v1/sse?s=1&x", SESSION, CALL("4", "payroll")), 202,
              NULL);
    post_old(CALL("4", "read"));
    assert_shows(talk_event(stream, DATA(RESULT("4", "x"))), UNKNOWN);

    /* A call that was answered where it was asked casts no doubt. */
    talk_reply(talk_post(NULL, CALL("5", "payroll")), RESULT("5", "x"));
    post_old(CALL("5", "read"));
    assert_text(talk_event(stream, DATA(RESULT("5", "x"))), DATA(RESULT("5", "x")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TALK_TEST(a_denied_call_is_answered_in_its_revisions_shape),
        TALK_TEST(other_calls_pass_unchanged_and_are_reported),
        TALK_TEST(what_a_server_might_read_otherwise_is_refused),
        TALK_TEST(a_batch_has_a_limit),
        TALK_TEST(mirror_headers_must_agree_with_the_body),
        TALK_TEST(a_cleaned_argument_leaves_in_no_header),
        TALK_TEST(the_answers_to_a_batch_are_merged),
        TALK_TEST(tools_that_are_always_denied_are_not_listed),
        TALK_TEST(results_are_judged),
        TALK_TEST(a_result_of_an_unknown_tool_is_cleaned_by_every_rule_that_may_apply),
        TALK_TEST(a_result_waits_for_a_person),
        TALK_TEST(a_tasks_result_is_that_of_its_call),
        TALK_TEST(an_id_that_is_in_use_lends_no_name),
        TALK_TEST(a_resumed_stream_is_known_by_the_servers_event_id),
        TALK_TEST(a_denial_reaches_a_client_of_the_old_transport),
        TALK_TEST(results_on_the_old_transport_find_their_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
