#include <zlib.h>

#include "policy/base/json.h"
#include "policy/load/load.h"
#include "policy/operation.h"
#include "tests/unit/policy/fixture.h"

#define OLD "1111111111111111111111111111111111111111"
#define NONE "0000000000000000000000000000000000000000"
#define TO OLD " " OLD " refs/heads/"
#define DELETE OLD " " NONE " refs/heads/"
#define LONG_ID OLD "111111111111111111111111"
#define LONG_NONE NONE "000000000000000000000000"
#define CERTIFICATE "push-cert~ atomic|certificate version 0.1\n|pusher a\n|"
#define SIGNATURE "-----BEGIN PGP SIGNATURE-----\n|\n|iQ==\n|-----END PGP SIGNATURE-----\n|"
#define END "push-cert-end\n|=0000"

#define PUSH "POST https://a.test/r/git-receive-pack"
#define FETCH "POST https://a.test/r/git-upload-pack"
#define PUSH_TYPE "Content-Type: application/x-git-receive-pack-request"
#define FETCH_TYPE "Content-Type: application/x-git-upload-pack-request"
#define GRAPHQL "POST https://a.test/graphql"
#define JSON "Content-Type: application/json"
#define GRANT(keys) "- {origin: 'https://a.test', path_prefix: /, methods: [GET, POST], " keys "}\n"
#define PUSH_RULE "body: {type: git, service: push, refs: agent/*"

/* A request is allowed unless `refusal` gives a part of the reason. */
struct attempt {
    const char *body, *refusal;
    const char *logged; /* optional */
};

static void load(const char *grants)
{
    fixture_load(arena_format(&fixture_arena, "grants:\n%s", grants).data);
}

/* "|" divides packets, "~" is a NUL, and what follows "=" at a packet's start is sent bare. */
static struct slice packets(const char *text)
{
    SCOPED(buffer_release) struct buffer bytes = {0};
    for (struct slice rest = slice_of(text); rest.size;) {
        struct slice packet = slice_cut(&rest, '|');
        bool is_bare = packet.data[0] == '=';
        if (!is_bare)
            buffer_format(&bytes, "%04zx", packet.size + 4);
        for (size_t i = is_bare; i < packet.size; i++)
            buffer_put_number(&bytes, packet.data[i] == '~' ? 0 : (uint8_t)packet.data[i], 1);
    }
    return arena_copy(&fixture_arena, buffer_view(&bytes));
}

static struct slice as_query(const char *document)
{
    yyjson_mut_doc *json = json_create();
    json_add_text(json, json_root(json), "query", slice_of(document));
    return json_finish(json, 0, &fixture_arena);
}

static struct decision decide(const char *line, const char *headers, struct slice body,
                              enum body_state state)
{
    struct request request = fixture_request(line, headers);
    request.body = body;
    request.body_state = state;
    request.body_length = state == BODY_COMPLETE ? body.size : LENGTH_UNKNOWN;
    return fixture_decide(request);
}

static void expect(const char *line, const char *headers, struct slice body, const char *refusal)
{
    struct decision decision = decide(line, headers, body, BODY_COMPLETE);
    if (decision.verdict != (refusal ? VERDICT_DENY : VERDICT_ALLOW) ||
        !slice_contains(decision.refusal.detail, slice_of(refusal)))
        fail_msg("%s %s: wanted %s, got \"%.*s\"", line, text_quote(&fixture_arena, body),
                 refusal ? refusal : "no refusal", SLICE_FORMAT(decision.refusal.detail));
}

static void expect_all(const char *line, const char *headers, struct slice (*encode)(const char *),
                       const struct attempt *attempts, size_t count)
{
    for (const struct attempt *attempt = attempts; attempt < attempts + count; attempt++) {
        struct slice body = encode(attempt->body);
        expect(line, headers, body, attempt->refusal);
        if (attempt->logged)
            assert_slice_equal(decide(line, headers, body, BODY_COMPLETE).operation,
                               attempt->logged);
    }
}

#define ATTEMPT(line, headers, encode, ...)                                                        \
    do {                                                                                           \
        static const struct attempt attempts_[] = {__VA_ARGS__};                                   \
        expect_all(line, headers, encode, attempts_, COUNT_OF(attempts_));                         \
    } while (0)

static struct slice repeat(const char *start, const char *format, size_t count, const char *end)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_append(&text, slice_of(start));
    for (size_t i = 0; i < count; i++) {
        for (const char *c = format; *c; c++) {
            if (*c == '#' || *c == '+') /* the count so far, and the next */
                buffer_append_decimal(&text, i + (*c == '+'));
            else
                buffer_append(&text, slice_make(c, 1));
        }
    }
    buffer_append(&text, slice_of(end));
    return arena_copy(&fixture_arena, buffer_view(&text));
}

static struct slice gzip(struct slice plain)
{
    z_stream stream = {.next_in = (Bytef *)plain.data,
                       .avail_in = (uInt)plain.size,
                       .next_out = arena_allocate(&fixture_arena, KIB),
                       .avail_out = KIB};
    const void *start = stream.next_out;
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return slice_make(start, stream.total_out);
}

TEST(push_is_judged_on_every_command)
{
    load(GRANT(PUSH_RULE ", options: [ci.skip, title=*]}"));
    ATTEMPT(
        PUSH, PUSH_TYPE, packets, {"=0000", NULL, "git push"},
        {TO "agent/x~ report-status agent=git/2|=0000PACK...", NULL, "git push refs/heads/agent/x"},
        {"shallow " OLD "\n|" TO "agent/a/b~\n|" TO "agent/\xc3\xa9\n|=0000PACK"},
        {LONG_NONE " " LONG_ID " refs/heads/agent/x~ object-format=sha256|=0000PACK"},
        {TO "main|=0000PACK",
         "a push to refs/heads/main is not allowed; the grant allows refs/heads/agent/*",
         "git push refs/heads/main"},
        {TO "agent/x|" TO "main|=0000PACK", "refs/heads/main is not"},
        {TO "Agent/x|=0000PACK", "is not allowed"}, {TO "agent|=0000PACK", "is not allowed"},
        {DELETE "agent/x|=0000", "deleting refs/heads/agent/x",
         "git push delete:refs/heads/agent/x"},
        {LONG_ID " " LONG_NONE " refs/heads/agent/x|=0000", "deleting"},
        {TO "agent/x~ push-options|=0000|ci.skip|title=Secret|=0000PACK", NULL,
         "git push refs/heads/agent/x option:ci.skip option:title"},
        {TO "agent/x~ push-options|=0000|merge=Secret|=0000PACK",
         "\"merge\" is not allowed; the grant allows ci.skip, title=*"},
        {TO "agent/x~ push-options|=0000|title=a\nmerge|=0000PACK", "control character"},
        {CERTIFICATE "\n|" TO "agent/x\n|" SIGNATURE END "PACK", NULL,
         "git push refs/heads/agent/x"},
        {CERTIFICATE "\n|" TO "main\n|" SIGNATURE END "PACK", "refs/heads/main is not"},
        {CERTIFICATE "push-option merge\n|\n|" TO "agent/x\n|" SIGNATURE END "PACK", "\"merge\""});
}

TEST(push_that_servers_could_read_differently_is_refused)
{
    load(GRANT(PUSH_RULE "}"));
    ATTEMPT(
        PUSH, PUSH_TYPE, packets, {TO "agent/../main|=0000PACK", "not a valid ref", "git push ..."},
        {TO "agent//x|=0000PACK", "not a valid ref"},
        {TO "agent/x./y|=0000PACK", "not a valid ref"},
        {TO "agent/x.lock|=0000PACK", "not a valid ref"},
        {TO "agent/x\\y|=0000PACK", "not a valid ref"},
        {TO "agent/x refs/heads/main|=0000PACK", "not a valid ref"},
        {TO "agent/x\n" TO "main|=0000PACK", "not a valid ref"},
        {TO "agent/\xc0\xaf|=0000PACK", "not a valid ref"},
        {OLD " " OLD " HEAD|=0000PACK", "not a valid ref"},
        {TO "agent/x|" TO "agent/y~ push-options|=0000PACK", "not a valid ref"},
        {TO "agent/x~ a\n" TO "main|=0000PACK", "capabilities"},
        {OLD " " LONG_ID " refs/heads/agent/x|=0000PACK", "not a command"},
        {TO "agent/x|shallow " OLD "|=0000PACK", "not a command"},
        {"shallow " TO "main|=0000", "shallow line"},
        {TO "agent/x|=0001|" TO "main|=0000PACK", "length"},
        {TO "agent/x|=0004|" TO "main|=0000PACK", "length"}, {"=+000", "not made of packet lines"},
        {TO "agent/x|=0000|" TO "main|=0000PACK", "other than a pack"},
        {TO "agent/x~ push-options=1|=0000|merge|=0000PACK", "other than a pack"},
        {"=0000|" TO "main|=0000PACK", "other than a pack"}, {"=0000PACK", "other than a pack"},
        {TO "agent/x", "cut short"}, {"", "cut short"},
        {CERTIFICATE "nonce 1\n\n" TO "main\n|\n|" SIGNATURE END "PACK", "one line to a packet"},
        {CERTIFICATE "\n|" TO "agent/x\n|=0000PACK", "has no end"},
        {CERTIFICATE TO "main\n|\n|" SIGNATURE END "PACK", "unknown field"},
        {CERTIFICATE "\n|" TO "agent/x\n|" SIGNATURE TO "main\n|" END "PACK", "more than a sign"},
        {CERTIFICATE "\n|" TO "agent/x\n|" SIGNATURE "push-cert-end\n|" TO "main|=0000", "beside"});
}

TEST(denied_refs_hold_in_any_spelling)
{
    load(GRANT("body: {type: git, service: push, deletes: true, refs: {deny: [main, release/*]}}"));
    ATTEMPT(PUSH, PUSH_TYPE, packets,
            {TO "main-2|" TO "ma|" TO "caf\xc3\xa9|" DELETE "old|=0000PACK"},
            {TO "main|=0000PACK", "taken for refs/heads/main, refs/heads/release/*"},
            {TO "MAIN|=0000PACK", "not allowed"}, {TO "Release/1|=0000PACK", "not allowed"},
            {TO "ma\xe2\x80\x8cin|=0000PACK", "not allowed"},
            {TO "main%submit|=0000PACK", "not allowed"},
            {OLD " " OLD " refs/tags/v1|=0000PACK", "not allowed"});
}

TEST(fetch_has_only_reading_commands)
{
    load(GRANT("body: {type: git, service: fetch, max_bytes: 200}"));
    ATTEMPT(FETCH, FETCH_TYPE, packets,
            {"want " OLD " thin-pack\n|=0000|have " OLD "\n|done\n", NULL, "git fetch"},
            {"command=ls-refs\n|agent=git/2|=0001|ref-prefix HEAD\n|=0000"}, {"=0000"},
            {"command=push\n|=0000", "a command other than"},
            {"command=fetch|server-option=x|=0000", "\"x\" is not allowed; the grant allows none"},
            {TO "main|=0000", "no part of a fetch"}, {"want " OLD "|=PACK", "packet lines"});
    assert_int_equal(decide(FETCH, FETCH_TYPE, S("0000"), BODY_ARRIVING).verdict,
                     VERDICT_NEEDS_BODY);
    load(GRANT("body: {type: git, service: fetch}"));
    struct request large = fixture_request(FETCH, FETCH_TYPE);
    large.body_state = BODY_ARRIVING;
    large.body_length = 33 * MIB;
    assert_int_equal(fixture_decide(large).refusal.code, CODE_BODY_TOO_LARGE);
}

TEST(service_agrees_with_path_and_type)
{
    struct slice push = packets(TO "agent/x|=0000PACK"), to_main = packets(TO "main|=0000PACK");
    load(GRANT("body: {type: git, service: fetch}"));
    expect(PUSH, PUSH_TYPE, push, "allows git to fetch, but not to push");
    assert_slice_equal(decide(PUSH, PUSH_TYPE, push, BODY_COMPLETE).operation,
                       "git push refs/heads/agent/x");
    expect(PUSH, FETCH_TYPE, S("0000"), "the path must end in");
    expect(FETCH, PUSH_TYPE, S("0000"), "the path must end in");
    expect(FETCH, JSON, S("0000"), "the path must end in");
    expect(FETCH "?service=git-receive-pack", FETCH_TYPE, S("0000"), "not to push");
    expect("GET https://a.test/r/info/refs?service=git-upload-pack", NULL, S(""), NULL);
    expect("GET https://a.test/r/info/refs?service=git-receive-pack", NULL, S(""), "not to push");
    expect("GET https://a.test/r/info/refs?service=receive-pack", NULL, S(""), "must be");

    load(GRANT("body: {type: git, service: fetch}") GRANT(PUSH_RULE "}"));
    expect(PUSH, PUSH_TYPE, to_main, "refs/heads/main is not");
    expect(PUSH, PUSH_TYPE "\nContent-Encoding: gzip", gzip(push), NULL);
    expect(PUSH, PUSH_TYPE "\nContent-Encoding: gzip", gzip(to_main), "refs/heads/main is not");
    expect(PUSH, PUSH_TYPE "\nContent-Encoding: gzip", push, "not compressed");
    expect(PUSH, PUSH_TYPE "\nContent-Encoding: br", push, "but gzip");
    expect(FETCH, FETCH_TYPE "\nContent-Encoding: gzip", gzip(S("0000")), NULL);
}

TEST(push_is_allowed_once_its_pack_begins)
{
    load(GRANT(PUSH_RULE ", options: a}"));
    struct slice push = packets(TO "agent/x~ push-options|" TO "agent/y|=0000|a|=0000PACK");
    for (size_t size = 0; size < push.size; size++) {
        struct decision early = decide(PUSH, PUSH_TYPE, slice_take(push, size), BODY_ARRIVING);
        assert_int_equal(early.verdict, VERDICT_NEEDS_BODY);
        assert_int_equal(early.body_limit, 2 * size);
        assert_int_equal(decide(PUSH, PUSH_TYPE, slice_take(push, size), BODY_STREAMED).verdict,
                         VERDICT_DENY);
    }
    struct request request = fixture_request(PUSH, PUSH_TYPE);
    request.body = push;
    request.body_state = BODY_ARRIVING;
    request.body_length = 300 * MIB;
    struct decision decision = fixture_decide(request);
    assert_int_equal(decision.verdict, VERDICT_ALLOW);
    assert_int_equal(decision.judged_size, push.size);
    assert_int_equal(decision.stream_limit, 0);
    assert_int_equal(decide(PUSH, PUSH_TYPE, push, BODY_STREAMED).verdict, VERDICT_ALLOW);

    load(GRANT(PUSH_RULE ", options: a, max_bytes: 1 MiB}"));
    assert_int_equal(fixture_decide(request).refusal.code, CODE_BODY_TOO_LARGE);
    load(GRANT(PUSH_RULE ", options: a}, approval: per_call"));
    assert_slice_contains(fixture_decide(request).refusal.detail, "a person must see");
    assert_int_equal(decide(PUSH, PUSH_TYPE, push, BODY_ARRIVING).verdict, VERDICT_NEEDS_BODY);
    assert_non_null(decide(PUSH, PUSH_TYPE, push, BODY_COMPLETE).approving);
    assert_null(decide(PUSH, PUSH_TYPE, S("0000"), BODY_COMPLETE).approving);
}

TEST(many_commands)
{
    load(GRANT(PUSH_RULE "}"));
    struct slice command = packets(TO "agent/x");
    struct decision many =
        decide(PUSH, PUSH_TYPE, repeat("", command.data, 30000, "0000PACK"), BODY_ARRIVING);
    assert_int_equal(many.verdict, VERDICT_ALLOW);
    assert_true(slice_ends_with(many.operation, S("agent/x ...")) && many.operation.size < 2100);
    expect(PUSH, PUSH_TYPE, repeat("", command.data, 50000, "0000"), "4 MiB");
}

#define FIELDS "body: {type: graphql, fields: {allow: [repository, viewer]}}"

TEST(root_fields_are_seen_however_they_are_written)
{
    load(GRANT(FIELDS));
    ATTEMPT(
        GRAPHQL, JSON, as_query, {"{viewer{login secret}}", NULL, "graphql query.viewer"},
        {"\xef\xbb\xbf query Q($a:[ID!]!=[1,-0.5e+3]@d$b:Int)@e{,secret:viewer,viewer,__typename}",
         NULL, "graphql query.viewer query.__typename"},
        {"{repository(a:{b:[{c:$d}],e:[]},f:\"\\\"){secret}\\u00e9\\u{1F600}\")@skip(if:true){...F}"
         "} fragment F on R{secret}"},
        {"{viewer(a:\"\"\"\n\") secret(\\\"\"\" \"\"\",b:\"\")} # secret\r\n#"},
        {"\"Text\" query query{...on Query{...@d{viewer}}}"},
        {"{...A} fragment A on Q{...B viewer} fragment B on Q{...A}"},
        {"{viewer:secret}",
         "field query.secret is not allowed; the grant allows repository, viewer",
         "graphql query.secret"},
        {"{Viewer}", "query.Viewer"}, {"{__schema{types{name}}}", "query.__schema"},
        {"{...on Query{...{secret @skip(if:true)}}}", "query.secret"},
        {"fragment B on Q{secret} {...A} fragment A on Q{...{...B}}", "query.secret"},
        {"{viewer #\n secret}", "query.secret"}, {"{viewer(a:\"\\\\\") secret}", "query.secret"},
        {"query A{viewer} mutation B{viewer}",
         "mutation is not allowed; the grant allows only: query",
         "graphql query.viewer mutation.viewer"},
        {"mutation{__typename}", "mutation is not"},
        {"subscription{viewer}", "subscription is not"});
}

TEST(documents_that_servers_could_read_differently_are_refused)
{
    load(GRANT("body: {type: graphql}"));
    ATTEMPT(GRAPHQL, JSON, as_query,
            {"{a} #\r mutation{b}", "at byte 5, the GraphQL document has a comment", "graphql ..."},
            {"{a} #\xe2\x80\xa8 mutation{b}", "line end"},
            {"{a(b:\"\n\")}", "without an end on its line"}, {"{a(b:\"\\x\")}", "bad escape"},
            {"{a(b:\"\\u12\")}", "bad escape"}, {"{a(b:\"\"\"x)}", "without an end"},
            {"{a(b:\"\"\"\\\\\"\"\" \"\"\")}", "different ways"},
            {"{a(b:\"\"\"x\"\"\"\"y\")}", "different ways"},
            {"{a(b:[\"\"\"x\" ]) c(d:[\"y\"\"\"])}", "inside a block string"},
            {"{a(b:1c:2)}", "bad number"}, {"{a(b:01)}", "bad number"},
            {"{a\xc2\xa0}", "a character"}, {"MUTATION{a}", "no query, mutation"},
            {"extend type Query{a:Int}", "no query, mutation"}, {"{a}}", "no query, mutation"},
            {"{a", "no name"}, {"{}", "no name"}, {"fragment F on Q{a}", "no operation"},
            {"{...F}", "does not define the fragment F"},
            {"{...F} fragment F on Q{a} fragment F on Q{b}", "name of its own"});
}

TEST(work_is_linear_and_bounded)
{
    load(GRANT(FIELDS));
    const char *doubling = "fragment F# on Q{...F+ ...F+}";
    expect(GRAPHQL, JSON,
           as_query(repeat("{...F0}", doubling, 30000, "fragment F30000 on Q{secret}").data),
           "query.secret");
    expect(GRAPHQL, JSON, as_query(repeat("", "{a", 100000, "").data), "128 levels");
    expect(GRAPHQL, JSON, as_query(repeat("{a(b:", "[", 100000, "").data), "128 levels");
    expect(GRAPHQL, JSON, as_query(repeat("query($a:", "[", 100000, "").data), "128 levels");
    expect(GRAPHQL, JSON, as_query(repeat("{", "viewer ", 100001, "}").data), "100,000");
}

#define VIEWER "\"query\":\"{viewer}\""

TEST(nothing_beside_the_document_chooses_what_runs)
{
    load(GRANT(FIELDS ", query: {allow: [trace, extensions, Query]}"));
    ATTEMPT(GRAPHQL, JSON, slice_of,
            {"{" VIEWER ",\"variables\":{\"query\":1},\"operationName\":null}"},
            {"{" VIEWER ",\"extensions\":{\"clientLibrary\":{}}}"},
            {"[{" VIEWER "},{\"query\":\"{repository}\"}]", NULL,
             "graphql query.viewer query.repository"},
            {"[{" VIEWER "},{\"query\":\"mutation{a}\"}]", "mutation is not"},
            {"[[{" VIEWER "}]]", "object with a query"}, {"[]", "object with a query"},
            {"{" VIEWER ",\"Query\":\"mutation{a}\"}", "not \"Query\""},
            {"{" VIEWER ",\"qu\\u0065ry\":\"mutation{a}\"}", "query"},
            {"{" VIEWER ",\"documentId\":\"1\"}", "not \"documentId\""},
            {"{" VIEWER ",\"extensions\":{\"persistedQuery\":{}}}", "persisted"},
            {"{" VIEWER ",\"variables\":\"{}\"}", "an object"},
            {"{\"query\":[\"{viewer}\"]}", "a string"},
            {"{\"operationName\":\"A\"}", "object with a query"});
    struct slice body = S("{" VIEWER "}");
    expect(GRAPHQL, "Content-Type: application/graphql", S("{viewer}"), "application/json");
    expect(GRAPHQL, JSON "\nContent-Encoding: gzip", gzip(body), NULL);
    expect(GRAPHQL "?trace=1", JSON, body, NULL);
    expect(GRAPHQL "?other=1", JSON, body, "not allowed: other");
    expect(GRAPHQL "?query=mutation{a}", JSON, body, "in the URL");
    expect(GRAPHQL "?Query=mutation{a}", JSON, body, "in the URL");
    expect(GRAPHQL "?extensions=1", JSON, body, "in the URL");
    expect("GET https://a.test/graphql?query={viewer}", JSON, body, "in the URL");
}

TEST(get_is_judged_by_its_url)
{
    static const struct attempt attempts[] = {
        {"?query=query+A%7Bviewer%7D&operationName=A&variables={}"},
        {"?query=mutation{viewer}", "mutation is not"},
        {"?query={secret}", "query.secret"},
        {"?query={viewer}&query=mutation{a}", "`query` once"},
        {"?query={viewer}%23;query=mutation{a}", "`query` once"},
        {"?query={viewer}%23%u000amutation{a}", "`query` once"},
        {"?query={viewer}&id=1", "not allowed: id"},
        {"/persisted/1", "`query` once"},
    };
    load(GRANT(FIELDS));
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        expect(arena_format(&fixture_arena, "GET https://a.test/graphql%s", attempts[i].body).data,
               NULL, S(""), attempts[i].refusal);
}

TEST(fields_may_be_qualified_or_denied)
{
    load(GRANT("body: {type: graphql, fields: {deny: [secret*]}}")
             GRANT("body: {type: graphql, operations: [mutation, subscription], fields: {allow: "
                   "[mutation.add, subscription.*]}, "
                   "require: [{path: $.variables.id, op: eq, value: 1}]}"));
    ATTEMPT(GRAPHQL, JSON, as_query, {"{a __type(name:\"A\"){name}}"},
            {"{SecretKey}", "denies the GraphQL field query.SecretKey"},
            {"mutation{remove}", "mutation.remove is not allowed"},
            {"mutation{add}", "must satisfy $.variables.id"});
    ATTEMPT(GRAPHQL, JSON, slice_of,
            {"{\"query\":\"mutation{add} subscription{a}\",\"variables\":{\"id\":1}}"},
            {"{\"query\":\"mutation{add}\",\"variables\":{\"id\":1,\"ID\":2}}",
             "differs only in case"});
    expect("GET https://a.test/graphql?query=mutation{add}", NULL, S(""), "must satisfy");
}

TEST(unchecked_requests_are_described)
{
    load(GRANT("body: any"));
    ATTEMPT(PUSH, PUSH_TYPE, packets, {TO "main|=0000PACK", NULL, "git push refs/heads/main"});
    ATTEMPT(GRAPHQL, JSON, as_query, {"mutation{a(b:\"c\")}", NULL, "graphql mutation.a"});
    ATTEMPT("POST https://a.test/search", JSON, as_query, {"{a}", NULL, ""});
    struct request request = fixture_request(PUSH, PUSH_TYPE);
    request.body_state = BODY_ARRIVING;
    request.body_length = LENGTH_UNKNOWN;
    assert_true(operation_describe(&request, &fixture_arena).needs_more);
    assert_slice_equal(fixture_decide(request).operation, "git push ...");
}

TEST(slips_in_a_rule_are_load_errors)
{
    static const struct attempt rules[] = {
        {"{type: git}", "`service` is missing"},
        {"{type: git, service: pull}", "push"},
        {"{type: git, service: push}", "`refs` is missing"},
        {"{type: git, service: push, refs: []}", "at least one"},
        {"{type: git, service: push, refs: {}}", "`allow` is missing"},
        {"{type: git, service: push, refs: a/*/b}", "`*` at its end"},
        {"{type: git, service: push, refs: {deny: tags/v*}}", "write refs/tags/v*"},
        {"{type: git, service: push, refs: a, options: a*b}", "`*` at their end"},
        {"{type: git, service: fetch, refs: a}", "`service: push`"},
        {"{type: git, service: fetch, fields: {allow: a}}", "cannot go with"},
        {"{type: json, operations: query}", "only for `type: graphql`"},
        {"{type: json, fields: {deny: a}}", "only for `type: graphql`"},
        {"{type: json, fields: {}}", "`allow` is missing"},
        {"{type: graphql, fields: {allow: [], deny: a}}", "allow or deny some"},
        {"{type: graphql, fields: {deny: viewer.login}}", "not a root field"},
        {"{type: graphql, fields: {allow: mutation.a}}", "which `operations` lacks"},
        {"{type: graphql, operations: [query, mutation], fields: {allow: mutation.a}}", "query.*"},
        {"{type: graphql}, upgrade: websocket", "pass unchecked"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct error error;
        struct slice text =
            arena_format(&fixture_arena, "grants:\n" GRANT("body: %s"), rules[i].body);
        assert_null(policy_load("p", text, &(struct load_options){0}, &error));
        assert_slice_contains(slice_of(error.text), rules[i].refusal);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(push_is_judged_on_every_command),
        FIXTURE_TEST(push_that_servers_could_read_differently_is_refused),
        FIXTURE_TEST(denied_refs_hold_in_any_spelling),
        FIXTURE_TEST(fetch_has_only_reading_commands),
        FIXTURE_TEST(service_agrees_with_path_and_type),
        FIXTURE_TEST(push_is_allowed_once_its_pack_begins),
        FIXTURE_TEST(many_commands),
        FIXTURE_TEST(root_fields_are_seen_however_they_are_written),
        FIXTURE_TEST(documents_that_servers_could_read_differently_are_refused),
        FIXTURE_TEST(work_is_linear_and_bounded),
        FIXTURE_TEST(nothing_beside_the_document_chooses_what_runs),
        FIXTURE_TEST(get_is_judged_by_its_url),
        FIXTURE_TEST(fields_may_be_qualified_or_denied),
        FIXTURE_TEST(unchecked_requests_are_described),
        FIXTURE_TEST(slips_in_a_rule_are_load_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
