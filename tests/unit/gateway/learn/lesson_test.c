/* Templates, lessons and replays, on records as report mode writes them. */
#include "gateway/learn/lesson.h"

#include "gateway/learn/path_template.h"
#include "gateway/learn/replay.h"
#include "policy/base/code.h"
#include "policy/base/text.h"
#include "tests/unit/check.h"

#define API "https://api.example.test"
#define TOKEN "0123456789ab"
#define REPORTING "agents: {a: {mode: report, networks: 10.0.0.0/8}, b: {mode: report}}\n"
#define CREDENTIAL "credentials: {api: {origins: " API ", inject: bearer}}\n"
#define JSON .type = "application/json", .shape = "json"
#define PUSH "POST", "/r.git/git-receive-pack", .type = "application/x-git-receive-pack-request"
#define GRAPHQL "POST", "/graphql", JSON

struct line {
    const char *method, *target; /* whose query has only names */
    const char *token, *form, *credential;
    const char *headers, *type, *shape, *operation;
    const char *origin, *agent, *address;
    unsigned status;
    const char *refusal; /* the code, of one that was not sent */
};

static struct arena arena;

static struct slice either(const char *text, const char *otherwise)
{
    return slice_of(text ? text : otherwise);
}

static struct audit_record record_of(struct line line)
{
    struct slice target = slice_of(line.target), rest = target, path = slice_cut(&rest, '?');
    bool is_waived = !line.refusal && !line.credential;
    return (struct audit_record){
        .kind = line.refusal ? AUDIT_REFUSAL : AUDIT_OUTCOME,
        .agent = either(line.agent, "a"),
        .credential = slice_of(line.credential),
        .origin = either(line.origin, API ":443"),
        .address = either(line.address, "8.8.8.8"),
        .method = slice_of(line.method),
        .path = path,
        .summary = slice_skip(target, path.size),
        .policy_version = S("earlier"),
        .code = either(line.refusal, is_waived ? "no_grant" : ""),
        .detail = is_waived ? S(SHADOW_WOULD_DENY) : S(""),
        .headers = slice_of(line.headers),
        .body_type = slice_of(line.type),
        .body_shape = slice_of(line.shape),
        .operation = slice_of(line.operation),
        .token = slice_of(line.token),
        .token_form = either(line.form, line.token ? "bearer" : ""),
        .status = line.status ? line.status : 200,
        .sent = line.refusal ? SENT_NO : SENT_YES,
        .outcome = line.refusal ? OUTCOME_POLICY_DENIED : OUTCOME_OK,
    };
}

static struct config configure(const char *policy)
{
    struct config config = {0};
    struct error error;
    buffer_append(&config.policy_text, slice_of(policy));
    if (!config_parse(&config, &error))
        fail_msg("%s in\n%s", error.text, policy);
    return config;
}

static struct slice learn_for(const char *policy, struct slice_list agents,
                              const struct line *lines, size_t count)
{
    SCOPED(config_release) struct config config = configure(policy);
    struct lesson_setup setup = {&config, .agents = agents};
    struct error error;
    SCOPED(lesson_destroy) struct lesson *lesson = lesson_create(&setup, &error);
    for (size_t i = 0; i < 2 * count; i++) {
        struct audit_record record = record_of(lines[i % count]);
        (i < count ? lesson_survey : lesson_learn)(lesson, &record);
    }
    struct lesson_result result;
    if (!lesson_finish(lesson, &result, &error))
        fail_msg("%s", error.text);
    return arena_copy(&arena, result.yaml);
}

#define LEARN(policy, lines) learn_for(policy, (struct slice_list){0}, lines, COUNT_OF(lines))

static void expect_replay(const char *policy, struct line line, enum comparison expected)
{
    SCOPED(config_release) struct config config = configure(policy);
    SCOPED(replayer_release) struct replayer replayer = {.now = 1800000000};
    assert_true(replayer_open(&replayer, &config, &(struct error){0}));
    struct audit_record record = record_of(line);
    struct replayed replayed = replayer_judge(&replayer, &record, &arena);
    if (replayed.comparison != expected)
        fail_msg("%s %s gives %d (%.*s), not %d, under\n%s", line.method, line.target,
                 replayed.comparison, SLICE_FORMAT(replayed.reason), expected, policy);
}

static void expect_all(struct slice policy, const struct line *lines, size_t count,
                       enum comparison expected)
{
    for (size_t i = 0; i < count; i++)
        expect_replay(policy.data, lines[i], expected);
}

static struct slice template_of(const struct path_census *census, const char *path, bool is_read)
{
    return path_template(census, (struct sighted_path){S(""), slice_of(path), is_read}, &arena);
}

TEST(ids_become_templates_and_tenants_do_not)
{
    static const char *const cases[][2] = {
        {"/issues/7/notes/12", "/issues/{id}/notes/{id2}"},
        {"/jobs/123e4567-e89b-12d3-a456-426614174000:cancel", "/jobs/{id}:cancel"},
        {"/commits/9fceb02.json", "/commits/{id}.json"},
        {"/v1/customers/cus_NffrFeUfNV2Hib", "/v1/customers/cus_{id}"},
        {"/blobs/sha256:0123456789abcdef", "/blobs/sha256:{id}"},
        {"/browse/ENG-12", "/browse/ENG-{id}"},
        {"/orgs/42/members/7", "/orgs/42/members/{id}"},
        {"/repos/1/2/issues/3", "/repos/1/2/issues/{id}"},
        {"/v1/42/orders"},
        {"/api/2/search"},
        {"/7"},
        {"/billing/acct_1NffrFeUfNV2Hi"},
        {"/dists/x86_64/sha-256/oauth2/deadbeef/get_userInfoV2/"},
        {"/files/1%2f2/3;4"},
        {"/team/123/info/refs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_slice_equal(template_of(&(struct path_census){0}, cases[i][0], true),
                           cases[i][cases[i][1] != NULL]);
}

TEST(many_siblings_become_a_template_unless_they_may_be_operations_or_tenants)
{
    static const struct {
        const char *before, *after;
        unsigned count;
        bool is_read;
        const char *expected;
    } cases[] = {
        {"/reports/2027-", ".csv", 20, false, "/reports/{name}.csv"},
        {"/reports/2027-", ".csv", 19},
        {"/users/", "/keys", 50, true, "/users/{name}/keys"},
        {"/users/", "/keys", 600, false},
        {"/api/chat.", "", 600, true},
        {"/v1/actions/", "", 1100, true},
        {"/orgs/", "/members", 1100, true},
        {"/", "/members", 1100, true},
        {"/wiki/", "", 1000, true, "/wiki/{name}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(path_census_release) struct path_census census = {0};
        struct slice path = {0};
        for (unsigned n = 0; n < cases[i].count; n++) {
            path = arena_format(&arena, "%sw%c%c%c%s", cases[i].before, 'a' + n % 26,
                                'a' + n / 26 % 26, 'a' + n / 676, cases[i].after);
            path_census_add(&census, (struct sighted_path){S(""), path, cases[i].is_read});
        }
        assert_slice_equal(template_of(&census, path.data, cases[i].is_read),
                           cases[i].expected ? cases[i].expected : path.data);
    }
}

TEST(a_lesson_allows_what_was_sent_and_not_its_neighbours)
{
    static const struct line sent[] = {
        {"GET", "/issues/1?page", TOKEN, .headers = "X-Team", .address = "10.1.1.1,fd00::1"},
        {"POST", "/issues", TOKEN, JSON},
        {"PUT", "/broken", TOKEN, .type = "application/json", .shape = "unfit"},
        {"GET", "/socket", TOKEN, .headers = "upgrade", .status = 101},
        {"GET", "/r.git/info/refs?service", .status = 401},
        {"GET", "/r.git/info/refs?service", TOKEN, "basic bot"},
        {PUSH, .token = TOKEN, .operation = "git push"},
        {PUSH, .token = TOKEN, .operation = "git push refs/heads/agent/a refs/heads/one"},
        {PUSH, .token = TOKEN, .operation = "git push refs/heads/agent/b/c refs/heads/two"},
        {PUSH, .token = TOKEN, .operation = "git push delete:refs/heads/agent/a"},
        {GRAPHQL, .token = TOKEN, .operation = "graphql query.viewer query.node"},
        {GRAPHQL, .token = TOKEN, .operation = "graphql mutation.addComment"},
        {"GET", "/graphql?query", TOKEN, .operation = "graphql query.viewer query.node"},
        {"GET", "/maps?key&q", "ba9876543210", "query key", .origin = "https://maps.test:443"},
    };
    static const struct line neighbours[] = {
        {"GET", "/issues/1", TOKEN, .agent = "b"},
        {"GET", "/issues/1", "ba9876543210"},
        {"GET", "/issues/1?all", TOKEN},
        {"GET", "/issues/1", TOKEN, .headers = "X-Sudo"},
        {"GET", "/issues/1", TOKEN, .address = "10.1.1.2"},
        {"GET", "/issues/1", TOKEN, .status = 302},
        {"GET", "/issues/1", TOKEN, .headers = "upgrade"},
        {"DELETE", "/issues/1", TOKEN},
        {"POST", "/issues", TOKEN, .type = "text/plain"},
        {PUSH, .token = TOKEN, .operation = "git push refs/heads/main"},
        {PUSH, .token = TOKEN, .operation = "git push delete:refs/heads/one"},
        {GRAPHQL, .token = TOKEN, .operation = "graphql mutation.deleteRepository"},
    };
    struct slice yaml = LEARN(REPORTING, sent);
    expect_all(yaml, sent, COUNT_OF(sent), REPLAY_SAME);
    expect_all(yaml, neighbours, COUNT_OF(neighbours), REPLAY_DIFFERENT);
    assert_slice_contains(yaml, "[\"refs/heads/agent/*\", \"refs/heads/one\", \"refs/heads/two\"]");
    assert_slice_contains(yaml, "inject: bearer\n    basic_user: \"bot\"");
    assert_slice_contains(yaml, "inject: {query: \"key\"}");
    assert_slice_contains(yaml, "lockgate secret set example-0123\n");
    assert_false(slice_contains(yaml, S("report")) || slice_contains(yaml, S("10.0.0.0")));
}

TEST(a_lesson_gives_advice)
{
    static const struct line sent[] = {
        {"GET", "/a?Action", TOKEN},
        {"POST", "/rpc", TOKEN, .type = "application/json", .shape = "json op", .agent = "b"},
        {"GET", "/", TOKEN, .origin = "https://other.test:443", .status = 302},
        {"GET", "/public"},
    };
    static const char *const expected[] = {
        "it made 2 reads and 1 write",  "several origins",    "several agents share it (a, b)",
        "/a has a mode field (Action)", "; mode field: op\n", "must send lockgate-NAME",
        "redirects: reauthorize"};
    struct slice yaml = LEARN(REPORTING, sent);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_slice_contains(yaml, expected[i]);
}

TEST(what_an_agent_wrote_neither_injects_nor_widens)
{
    static const struct line literal[] = {
        {"GET", "/a/{any}"},
        {"GET", "/\"],methods:[DELETE]#?\"}, x: [&*&action"},
        {"GET", "/b", TOKEN, "basic \",origins,[a]"},
    };
    static const struct line left_out[] = {
        {"GET", "/c", .headers = "x-*"},
        {"GET", "/c", .headers = "X-HTTP-Method-Override"},
        {"POST", "/c?_method"},
        {"delete", "/c"},
        {"GET", "/c", TOKEN, "signature"},
        {"GET", "/c", TOKEN, "header host"},
        {"GET", "/c", TOKEN, .origin = "http://plain.test:80"},
        {"GET", "/c", .form = "named absent"},
        {"GET", "/c", .agent = "stranger"},
        {PUSH, .operation = "git push refs/heads/*"},
        {PUSH, .operation = "git push refs/heads/a ..."},
        {GRAPHQL, .operation = "graphql ..."},
        {"GET", "/c", .refusal = "no_grant"},
    };
    struct slice yaml = LEARN(REPORTING, literal);
    expect_replay(yaml.data, literal[0], REPLAY_SAME);
    expect_replay(yaml.data, (struct line){"GET", "/a/b"}, REPLAY_DIFFERENT);
    SCOPED(config_release) struct config config = configure(yaml.data);
    if (config.policy->grant_count != COUNT_OF(literal))
        fail_msg("%s", yaml.data);
    assert_int_equal(config.policy->credentials[0].origins.count, 1);

    yaml = LEARN(REPORTING, left_out);
    assert_slice_contains(yaml, "# LEFT OUT: 2 requests, as it is signed");
    assert_true(slice_ends_with(yaml, S("grants: []\n")));
}

TEST(failures_open_no_template_and_changing_tokens_make_no_credential)
{
    struct line lines[90];
    for (unsigned i = 0; i < COUNT_OF(lines); i += 3) {
        const char *token = arena_format(&arena, "%012u", i).data;
        lines[i] = (struct line){"GET", arena_format(&arena, "/files/%u-x", i).data, .status = 404};
        lines[i + 1] = (struct line){"GET", "/signed?token", token, "query token"};
        lines[i + 2] = (struct line){"GET", "/short-lived", token};
    }
    struct slice yaml = LEARN(REPORTING, lines);
    assert_false(slice_contains(yaml, S("{name}")) || slice_contains(yaml, S("credentials")));
    assert_slice_contains(yaml, "30 requests, as its token keeps changing");
    expect_replay(yaml.data, lines[1], REPLAY_SAME);
}

TEST(guards_rules_packs_and_other_agents_are_kept)
{
    static const char policy[] =
        REPORTING CREDENTIAL "use: [anthropic]\nautonomy: tight\n"
                             "x-api: &api {credential: api, origin: " API "}\n"
                             "grants:\n"
                             "- {<<: *api, path: /pay, methods: POST, approval: per_call}\n"
                             "- {<<: *api, path_prefix: /broad/, methods: GET, agents: a}\n"
                             "- {<<: *api, path_prefix: /of-b/, methods: GET, agents: b}\n";
    static const struct line sent[] = {{"POST", "/pay", .form = "named api"},
                                       {"GET", "/broad/one", .credential = "api"}};
    struct slice yaml = learn_for(policy, (struct slice_list){&S("a"), 1}, sent, COUNT_OF(sent));
    static const char *const kept[] = {"per_call",  "/of-b/", "b: {mode: report}", "a: {}",
                                       "anthropic", "tight",  "\"/broad/one\""};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_slice_contains(yaml, kept[i]);
    assert_false(slice_contains(yaml, S("\"/pay\"")) || slice_contains(yaml, S("prefix: /broad")));
    assert_false(slice_contains(LEARN(policy, sent), S("/of-b/")));
}

TEST(no_grant_leads_round_one_that_refused_the_operation)
{
    static const char policy[] = REPORTING CREDENTIAL
        "x-api: &api {credential: api, origin: " API ", methods: POST}\n"
        "grants:\n"
        "- {<<: *api, path_prefix: /r.git/, body: {type: git, service: push, refs: agent/*}}\n"
        "- {<<: *api, path: /graphql, body: {type: graphql}}\n";
    static const struct line sent[] = {
        {PUSH, .operation = "git push refs/heads/main", .form = "named api"},
        {GRAPHQL, .operation = "graphql mutation.mergePullRequest", .form = "named api"},
    };
    struct slice yaml = LEARN(policy, sent);
    assert_false(slice_contains(yaml, S("refs/heads/main")));
    assert_false(slice_contains(yaml, S("mergePullRequest")));
    assert_slice_contains(yaml, "LEFT OUT: 2 requests, as a grant that is kept refuses");
}

TEST(a_test_stops_naming_a_grant_that_is_replaced)
{
    static const struct line sent[] = {{"GET", "/broad/one", .credential = "api"}};
    struct slice yaml =
        LEARN(REPORTING CREDENTIAL
              "x-api: &api {credential: api, origin: " API ", methods: GET}\n"
              "grants: [{<<: *api, name: broad, path_prefix: /broad/},\n"
              "         {<<: *api, name: asks, path: /pay, approval: per_call}]\n"
              "tests:\n"
              "- {request: GET " API "/broad/one, expect: allow, grant: broad}\n"
              "- {request: GET " API "/pay, expect: pending_approval, grant: asks}\n",
              sent);
    assert_slice_contains(yaml, "expect: allow");
    assert_slice_contains(yaml, "grant: asks");
}

TEST(no_new_grant_leads_round_a_guard)
{
    static const char policy[] = REPORTING CREDENTIAL
        "x-api: &api {credential: api, origin: " API "}\n"
        "grants:\n"
        "- {<<: *api, name: plain, path: /plain, methods: GET}\n"
        "- {<<: *api, name: push, path_prefix: /r.git/, methods: POST,\n"
        "   body: {type: git, service: push, refs: agent/*}}\n"
        "- {<<: *api, path: /once, methods: GET, exception: true, expires: 2099-01-01}\n"
        "tests: [{method: GET, url: " API "/plain, agent: a, verdict: allow, grant: plain}]\n";
    static const struct line sent[] = {
        {PUSH, .token = TOKEN, .operation = "git push refs/heads/main"},
        {PUSH, .form = "named api", .operation = "git push refs/heads/main"},
        {"GET", "/once", .credential = "api"},
        {"GET", "/plain", .credential = "api"},
    };
    struct slice yaml = LEARN(policy, sent);
    assert_slice_contains(yaml, "2 requests, as a grant that is kept refuses it");
    assert_slice_contains(yaml, "verdict: allow");
    assert_false(slice_contains(yaml, S("heads/main")) || slice_contains(yaml, S("\"/once\"")));
}

TEST(a_replay_says_the_same_only_where_it_knows)
{
    static const struct {
        const char *keys; /* of a grant for /a, and what follows it */
        struct line line;
        enum comparison expected;
    } cases[] = {
        {"}", {"GET", "/a?q"}, REPLAY_SAME},
        {"}", {"GET", "/b", .refusal = "no_grant"}, REPLAY_SAME},
        {"}", {"GET", "/a", .refusal = "no_grant", .address = ""}, REPLAY_DIFFERENT},
        {"}", {"GET", "/a", TOKEN}, REPLAY_DIFFERENT},
        {"}", {"GET", "/a", .headers = "Cookie"}, REPLAY_DIFFERENT},
        {"}", {"GET", "/a", .credential = "api"}, REPLAY_DIFFERENT},
        {"}", {"GET", "/a", .refusal = "request_ambiguous"}, REPLAY_UNJUDGED},
        {"}", {"GET", "/a", .refusal = "credential_ambiguous"}, REPLAY_UNKNOWN},
        {"credential: api}", {"GET", "/a"}, REPLAY_DIFFERENT},
        {"approval: per_call}", {"GET", "/a"}, REPLAY_DIFFERENT},
        {"expires: 2001-01-01}", {"GET", "/a"}, REPLAY_DIFFERENT},
        {"query: {require: {q: x}}}", {"GET", "/a?q"}, REPLAY_UNKNOWN},
        {"query: {require: {q: y}}}", {"GET", "/a?r"}, REPLAY_DIFFERENT},
        {"query: {allow: q}}", {"GET", "/a?q;"}, REPLAY_UNKNOWN},
        {"headers: {require: {X-A: y}}}", {"GET", "/a", .headers = "X-A"}, REPLAY_UNKNOWN},
        {"headers: {require: {Accept: y}}}", {"GET", "/a"}, REPLAY_UNKNOWN},
        {"headers: {deny: User-Agent}}", {"GET", "/a"}, REPLAY_UNKNOWN},
        {"body: any}", {"POST", "/a", .type = "application/json"}, REPLAY_SAME},
        {"body: {type: json}}", {"POST", "/a", .type = "application/json"}, REPLAY_UNKNOWN},
        {"body: {type: json}}", {"POST", "/a", JSON}, REPLAY_SAME},
        {"body: {type: multipart}}",
         {"POST", "/a", .type = "multipart/form-data", .shape = "multipart"},
         REPLAY_SAME},
        {"body: {type: json, fields: {allow: a}}}", {"POST", "/a", JSON}, REPLAY_UNKNOWN},
        {"body: {type: json, fields: {allow: a}}}", {"POST", "/a?q", JSON}, REPLAY_DIFFERENT},
        {"body: {type: json, require: {path: $.a, op: eq, value: 1}}}",
         {"POST", "/a", JSON, .refusal = "body_not_allowed"},
         REPLAY_UNKNOWN},
        {"body: {type: json, max_bytes: 9}}", {"POST", "/a", JSON}, REPLAY_UNKNOWN},
        {"body: {type: graphql}}", {"POST", "/a", JSON}, REPLAY_UNKNOWN},
        {"inspect: mcp, name: m}", {"POST", "/a", JSON}, REPLAY_UNKNOWN},
        {"rate: {requests: 1, per_seconds: 1}}", {"GET", "/a"}, REPLAY_UNKNOWN},
        {"response: {types: text/plain}}", {"GET", "/a"}, REPLAY_UNKNOWN},
        {"redirects: reauthorize}", {"GET", "/a", .status = 302}, REPLAY_UNKNOWN},
        {"}\nfirewall: {rules: {id: 1, stage: egress, verdict: deny}}",
         {"GET", "/a"},
         REPLAY_DIFFERENT},
        {"}\nfirewall: {rules: {id: 1, stage: egress, verdict: deny, args_match: {clauses: "
         "{path: $.query, op: contains, value: z}}}}",
         {"GET", "/a?q"},
         REPLAY_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_replay(arena_format(&arena,
                                   REPORTING CREDENTIAL "grants:\n- {origin: " API
                                                        ", path: /a, methods: [GET, POST], %s",
                                   cases[i].keys)
                          .data,
                      cases[i].line, cases[i].expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_become_templates_and_tenants_do_not),
        cmocka_unit_test(many_siblings_become_a_template_unless_they_may_be_operations_or_tenants),
        cmocka_unit_test(a_lesson_allows_what_was_sent_and_not_its_neighbours),
        cmocka_unit_test(a_lesson_gives_advice),
        cmocka_unit_test(what_an_agent_wrote_neither_injects_nor_widens),
        cmocka_unit_test(failures_open_no_template_and_changing_tokens_make_no_credential),
        cmocka_unit_test(guards_rules_packs_and_other_agents_are_kept),
        cmocka_unit_test(no_grant_leads_round_one_that_refused_the_operation),
        cmocka_unit_test(a_test_stops_naming_a_grant_that_is_replaced),
        cmocka_unit_test(no_new_grant_leads_round_a_guard),
        cmocka_unit_test(a_replay_says_the_same_only_where_it_knows),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failures;
}
