/* The core: framings, limits, drafts and the judging of arguments. */
#include "gateway/inspect/dialect.h"
#include "tests/unit/gateway/inspect/talk.h"

#define BOM "\xef\xbb\xbf"
#define NOTE "{'method':'notifications/message'}"
#define SECRET RESULT("1", "SECRET")
#define TEXT "{'candidates':[{'content':{'parts':[{'text':'a } ` ] \\\\'}]}}]}"
#define FUNCTION                                                                                   \
    "{'candidates':[{'content':{'parts':[{'functionCall':{'name':'sh','args':"                     \
    "{'command':'rm -rf SECRET'}}}]}}]}"
#define CHUNK(delta, finish)                                                                       \
    "data: {'choices':[{'index':0,'delta':" delta ",'finish_reason':" finish "}]}\n\n"
#define PIECE(arguments)                                                                           \
    CHUNK("{'tool_calls':[{'index':0,'id':'c','function':{'name':'sh','arguments':'" arguments     \
          "'}}]}",                                                                                 \
          "null")
#define FINISH CHUNK("{}", "'tool_calls'")

struct reply {
    const char *body;
    const char *output; /* NULL: the body, unless it is cut */
    const char *cut;    /* a piece of why */
    unsigned status;    /* 0 for 200 */
    const char *type;   /* NULL for the table's */
};

static struct talk *open_call(void)
{
    return talk_post(NULL, CALL("1", "payroll"));
}

static struct talk *open_gemini(void)
{
    return talk_open(DIALECT_GEMINI, "POST /v1beta/models/m:streamGenerateContent", NULL, "{}");
}

static struct talk *open_chat(void)
{
    return talk_open(DIALECT_OPENAI, "POST /v1/chat/completions", NULL, "{'model':'m'}");
}

/* The body comes as `first` bytes, and then in steps. */
static void check_split(struct talk *talk, const struct reply *reply, struct slice body,
                        size_t first, size_t step)
{
    for (size_t at = 0, size = first; at < body.size; at += size, size = step)
        talk_feed(talk, slice_take(slice_skip(body, at), size), false);
    struct slice output = talk_feed(talk, S(""), true);
    struct slice wanted = reply->output ? talk_text(reply->output) : body;
    bool holds =
        reply->cut ? slice_contains(slice_of(talk->cut), slice_of(reply->cut)) : !talk->cut;
    if (!holds || ((reply->output || !reply->cut) && !slice_equals(output, wanted)) ||
        slice_contains(output, S("SECRET"))) {
        fail_msg("%s\nsplit at %zu gives\n%.*s\ncut: %s", body.data, first, SLICE_FORMAT(output),
                 talk->cut ? talk->cut : "no");
    }
    talk_close(talk);
}

static void check_replies(struct talk *(*open)(void), const char *type, const struct reply *replies,
                          size_t count)
{
    for (const struct reply *reply = replies; count--; reply++) {
        struct slice body = talk_text(reply->body);
        for (size_t at = 0; at <= body.size; at++) {
            struct talk *talk = open();
            talk_plan(talk, reply->status ? reply->status : 200, reply->type ? reply->type : type);
            check_split(talk, reply, body, at ? at : 1, at ? body.size : 1);
        }
    }
}

#define CHECK_REPLIES(open, type, ...)                                                             \
    do {                                                                                           \
        static const struct reply replies_[] = {__VA_ARGS__};                                      \
        check_replies(open, type, replies_, COUNT_OF(replies_));                                   \
    } while (0)

TEST(events_that_no_rule_changes_pass_as_they_came)
{
    CHECK_REPLIES(open_call, EVENTS_TYPE, {""}, {"data: " NOTE "\n\n"}, {"data:" NOTE "\r\n\r\n"},
                  {"event: message\rdata: " NOTE "\r\r: bye\r"}, {BOM "data: " NOTE "\n\n"},
                  {"\n\n: hello {}\r\n\r\nid: 7\nretry: 10\nx-trace: 1\ndata\n\n"},
                  {"id: 1\ndata: \n\n"}, {"data: {'a':\ndata:  {}\n: between\ndata: }\n\n"},
                  {"data: " NOTE}, {"data: " NOTE "\r"}, {"data: " NOTE "\n"},
                  {"data: {'a':'\xe2\x80\xa8'}\n\n"}, {"event: ping\ndata: 12:00\n\n"});
}

TEST(a_changed_event_keeps_its_fields_and_line_endings)
{
    CHECK_REPLIES(open_call, EVENTS_TYPE,
                  {"id: 7\r\ndata: " SECRET "\r\nevent: message\r\n\r\n: x\r\n",
                   "id: 7\r\nevent: message\r\ndata: " WITHHELD("1") "\r\n\r\n: x\r\n"},
                  {"data: " SECRET "\r\r", "data: " WITHHELD("1") "\r\r"},
                  {BOM "data:" SECRET "\n\n", "data: " WITHHELD("1") "\n\n"},
                  {"data: " SECRET, "data: " WITHHELD("1") "\n\n"},
                  {"data: {'jsonrpc':'2.0','id':1,\ndata: 'result':{'content':'SECRET'}}\n\n",
                   "data: " WITHHELD("1") "\n\n"});
}

TEST(what_two_readers_could_read_differently_is_cut)
{
    CHECK_REPLIES(open_call, EVENTS_TYPE, {": a\n data: " SECRET "\n\n", .cut = "read differently"},
                  {": a\nData: " SECRET "\n\n", .cut = "read differently"},
                  {": a\ndata : " SECRET "\n\n", .cut = "read differently"},
                  {": a\n" BOM "data: " SECRET "\n\n", .cut = "read differently"},
                  {BOM BOM "data: " SECRET "\n\n", .cut = "read differently"},
                  {": a\n" SECRET "\n\n", .cut = "read differently"},
                  {": a\xe2\x80\xa8"
                   "data: " SECRET "\n\n",
                   .cut = "take for its end"},
                  {"id: 1\fdata: " SECRET "\n\n", .cut = "take for its end"},
                  {": a\n: b\rdata: " SECRET "\n\n", .cut = "with CR"},
                  {": a\r: b\ndata: " SECRET "\r\r", .cut = "with CR"},
                  {"event: a\nevent: b\ndata: {}\n\n", .cut = "two names"},
                  {"event:  a\ndata: {}\n\n", .cut = "white space"},
                  {"data: {'a':\ndata: " SECRET "\ndata: }\n\n", .cut = "whole event"},
                  {"data: {'id':1,'id':2,'result':'SECRET'}\n\n", .cut = "repeats"},
                  {"event: ping\ndata: x" SECRET "\n\n", .cut = "does not parse"},
                  {"data: words\n\n", .cut = "does not parse"},
                  {"data: {'id':1,'result':'SECRET", .cut = "does not parse"});
}

TEST(the_head_of_a_reply_carries_nothing_past)
{
    CHECK_REPLIES(
        open_call, JSON_TYPE, {"\n " SECRET "\n", WITHHELD("1")}, {BOM SECRET, WITHHELD("1")},
        {BOM " " NOTE "\n"}, {SECRET, WITHHELD("1"), .type = EVENTS_TYPE},
        {SECRET, WITHHELD("1"), .type = "image/png"}, {SECRET, WITHHELD("1"), .status = 500},
        {"data: " SECRET "\n\n", "data: " WITHHELD("1") "\n\n"},
        {"data: " SECRET "\n\n", "data: " WITHHELD("1") "\n\n", .status = 404, "text/html"},
        {"junk\n\ndata: " SECRET "\n\n", .cut = "not parse", .type = "text/plain"},
        {"junk\n\ndata:\ndata: " SECRET "\n\n", .cut = "not parse", 502, "text/html"},
        {SECRET " junk", .cut = "not parse", 500, "text/plain"},
        {BOM BOM SECRET, .cut = "not parse", 500, "text/plain"},
        {NOTE "\ndata: " SECRET "\n\n", .cut = "not parse", .type = EVENTS_TYPE},
        {"<html>", .cut = "not parse"});

    struct talk *talk = open_call();
    talk_plan(talk, 500, "text/plain");
    talk_feed(talk, S("\xff\xfe{\0}\0"), true);
    assert_non_null(talk->cut);

    talk_plan(talk = open_call(), 200, JSON_TYPE "; Charset=\"Shift_JIS\"");
    assert_int_equal(talk->plan.refusal.code, CODE_RESPONSE_NOT_ALLOWED);
    talk_plan(talk = open_call(), 206, JSON_TYPE);
    assert_int_equal(talk->plan.refusal.code, CODE_RESPONSE_NOT_ALLOWED);
    talk_plan(talk = open_call(), 200, JSON_TYPE "; charset=\"UTF-8\"");
    assert_true(!talk->plan.refusal.code && talk->plan.is_whole);
}

TEST(ordinary_pages_pass)
{
    CHECK_REPLIES(open_call, "text/html",
                  {"<style>p{background:url(data:image/png)}</style>", .status = 502},
                  {"error code: 1020", .status = 403, EVENTS_TYPE}, {"[crit] down", .status = 503},
                  {"Bad Gateway", .status = 502, JSON_TYPE}, {"Accepted", .status = 202},
                  {"{'Error':'no'}", .status = 401, JSON_TYPE},
                  {"{'id':null,'error':{'code':-32000}}", .status = 400, JSON_TYPE});
    CHECK_REPLIES(open_gemini, "application/x-protobuf", {"down", .status = 503},
                  {"\x22\x05shell", .cut = "cannot be inspected"});
}

TEST(a_streamed_array_is_read_element_by_element)
{
    CHECK_REPLIES(
        open_gemini, JSON_TYPE, {"[]"}, {BOM " [ " TEXT "\n,\r\n" TEXT "\n]\n"},
        {"[" TEXT "," TEXT, "[" TEXT "," TEXT, "inside its array"},
        {"[" TEXT ",]", .cut = "array of objects"}, {"[[" FUNCTION "]]", .cut = "array of objects"},
        {"[" TEXT FUNCTION "]", .cut = "array of objects"},
        {"[]" FUNCTION, .cut = "array of objects"}, {"[{'a':1,'a':2}]", .cut = "repeats"});

    struct talk *talk = open_gemini();
    talk_plan(talk, 200, JSON_TYPE);
    assert_text(talk_feed(talk, talk_text("[" TEXT), false), "[" TEXT);
    struct error error;
    SCOPED(document_release)
    yyjson_doc *whole = document_parse(talk_feed(talk, talk_text("," FUNCTION "]"), true), &error);
    assert_int_equal(yyjson_arr_size(yyjson_doc_get_root(whole)), 2);
    assert_shows(buffer_view(&talk->output), "rule 2");
}

TEST(held_events_keep_their_order_and_no_cut_releases_them)
{
    CHECK_REPLIES(open_chat, EVENTS_TYPE, {": a\n" PIECE("{}") ": b\n\n" FINISH "data: [DONE]"},
                  {BOM PIECE("{}") FINISH, PIECE("{}") FINISH},
                  {PIECE("{`a`:`SECRET`}") "data: {\n\n", "", "does not parse"});
}

TEST(events_and_comments_pass_at_once)
{
    struct talk *talk = open_call();
    assert_text(talk_event(talk, ": alive\n"), ": alive\n");
    assert_text(talk_event(talk, "data: " NOTE "\r\n\r\n"), "data: " NOTE "\r\n\r\n");
}

TEST(what_is_too_long_is_cut)
{
    static const char *const starts[] = {"data: {'a':'", "{'a':'", "[{'a':'"};
    struct slice piece = slice_make(memset(arena_allocate(&talk_arena, MIB), 'a', MIB), MIB);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct talk *talk = open_gemini();
        talk_plan(talk, 200, EVENTS_TYPE);
        talk_feed(talk, talk_text(starts[i]), false);
        for (size_t size = MIB; size < INSPECT_MAX_SIZE; size += MIB)
            talk_feed(talk, piece, false);
        assert_null(talk->cut);
        assert_true(inspection_memory(talk->inspection) > INSPECT_MAX_SIZE - MIB);
        talk_feed(talk, piece, false);
        assert_shows(slice_of(talk->cut), "over 64 MiB");
        talk_close(talk);
    }
}

static struct judgement judge_text(struct slice tool, const char *arguments)
{
    return judge_call_text(open_chat()->inspection, tool, talk_text(arguments));
}

TEST(arguments_that_are_json_to_some_readers_are_refused)
{
    static const char *const ambiguous[] = {"{'a':1,'\\u0061':2}", "{'a':'\\uD800'}", "{'a':1e999}",
                                            "{'a':NaN}", "{'a':1}x"};
    for (size_t i = 0; i < COUNT_OF(ambiguous); i++)
        assert_int_equal(judge_text(S("sh"), ambiguous[i]).code, CODE_RULE_DENIED);
    assert_int_equal(judge_text(S("sh"), "{'command':'rm -rf").code, CODE_NONE);
    assert_int_equal(judge_text(S("sh"), "").code, CODE_NONE);
    assert_int_equal(judge_text(S("sh "), "").code, CODE_RULE_DENIED);
    assert_int_equal(judge_text(arena_format(&talk_arena, "%0256d", 0), "").code, CODE_NONE);
    assert_int_equal(judge_text(arena_format(&talk_arena, "%0257d", 0), "").code, CODE_RULE_DENIED);
}

TEST(arguments_that_are_no_json_are_still_cleaned)
{
    talk_use_rules("rules: [{id: 1, verdict: sanitize, sanitize: {presets: [email]}}]");
    assert_text(judge_text(S("mail"), "to ann@example.test").cleaned, "to [redacted:email]");
    talk_use_rules(
        "{shadow: true, rules: [{id: 1, verdict: sanitize, sanitize: {presets: [email]}}]}");
    assert_false(judge_text(S("mail"), "to ann@example.test").is_cleaned);
}

TEST(a_call_that_could_not_be_recorded_is_refused)
{
    struct inspection *inspection = open_chat()->inspection;
    size_t passed = 0;
    for (size_t i = 0; i < 3000; i++)
        passed += !judge_call_text(inspection, S("ls"), S("")).code;
    assert_int_equal(passed, 1024);
    assert_int_equal(inspection_take_findings(inspection).count, 2048);
    assert_int_equal(judge_call_text(inspection, S("ls"), S("")).code, CODE_NONE);
}

TEST(a_draft_changes_only_what_it_is_told_to)
{
    struct error error;
    struct slice text =
        talk_text("{'n':[1.10,-0,123456789012345678901234567890,1e2,4],'a':1,'b':2}");
    SCOPED(document_release) yyjson_doc *document = document_parse(text, &error);
    SCOPED(draft_release) struct draft draft = {text, yyjson_doc_get_root(document)};
    yyjson_val *numbers = yyjson_obj_get(draft.root, "n");
    assert_false(draft_is_changed(&draft));
    draft_remove(&draft, yyjson_arr_get(numbers, 4));
    draft_append(&draft, numbers, S("5"));
    draft_remove(&draft, yyjson_obj_get(draft.root, "a"));
    draft_replace_with_string(&draft, yyjson_obj_get(draft.root, "b"), S("\"\n"));
    draft_set(&draft, draft.root, "c", S("1"));
    draft_set(&draft, draft.root, "c", S("[]"));
    assert_text(draft_write(&draft, draft.root, &talk_arena),
                "{'n':[1.10,-0,123456789012345678901234567890,1e2,5],'b':'`\\n','c':[]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TALK_TEST(events_that_no_rule_changes_pass_as_they_came),
        TALK_TEST(a_changed_event_keeps_its_fields_and_line_endings),
        TALK_TEST(what_two_readers_could_read_differently_is_cut),
        TALK_TEST(the_head_of_a_reply_carries_nothing_past),
        TALK_TEST(ordinary_pages_pass),
        TALK_TEST(a_streamed_array_is_read_element_by_element),
        TALK_TEST(held_events_keep_their_order_and_no_cut_releases_them),
        TALK_TEST(events_and_comments_pass_at_once),
        TALK_TEST(what_is_too_long_is_cut),
        TALK_TEST(arguments_that_are_json_to_some_readers_are_refused),
        TALK_TEST(arguments_that_are_no_json_are_still_cleaned),
        TALK_TEST(a_call_that_could_not_be_recorded_is_refused),
        TALK_TEST(a_draft_changes_only_what_it_is_told_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
