/* Each case is refused by the real decision, recorded as the gateway would, and tried again under
 * the policy with the proposal pasted in. */
#include "gateway/learn/proposal.h"

#include "gateway/learn/coordinate.h"
#include "policy/base/text.h"
#include "policy/decision.h"
#include "policy/load/load.h"
#include "tests/unit/check.h"

#define API "https://api.example.test"

static const char base[] =
    "agents: {builder: {}, reviewer: {}}\n"
    "credentials:\n"
    "  tracker: {origins: " API ", inject: bearer}\n"
    "  billing: {origins: " API ", inject: bearer}\n"
    "  old: {origins: " API ", inject: bearer, expires: 2001-01-01}\n"
    "grants:\n"
    "  - {credential: tracker, origin: " API ", path: /issues, methods: GET,\n"
    "     query: {allow: [], require: {tenant: acme}},\n"
    "     networks: [10.1.0.0/16, 127.0.0.1, 169.254.169.254]}\n"
    "  - {credential: old, origin: " API ", path: /old, methods: GET}\n";

struct attempt {
    const char *method, *url;
    const char *header, *type; /* the name of one more header; the type of a body */
    const char *credential, *agent;
};

static struct arena arena;
static const struct surroundings surroundings = {
    .own_addresses = {&(const struct address){AF_INET, {10, 9, 9, 9}}, 1}};

static struct policy *load_with(struct slice grant)
{
    struct error error;
    struct policy *policy = policy_load("policy.yaml", ARENA_CONCAT(&arena, slice_of(base), grant),
                                        &(struct load_options){0}, &error);
    if (!policy)
        fail_msg("%s in\n%s", error.text, grant.data);
    return policy;
}

static struct request request_of(struct attempt attempt)
{
    struct request request = {.agent = slice_of(attempt.agent ? attempt.agent : "builder"),
                              .method = slice_of(attempt.method),
                              .body = attempt.type ? S("{}") : S(""),
                              .body_length = attempt.type ? 2 : 0,
                              .now = 2000000000};
    assert_true(url_parse(slice_of(attempt.url), &arena, &request.origin, &request.target,
                          &(struct error){0}));
    if (attempt.header)
        header_list_add(&request.headers, &arena, slice_of(attempt.header), S("1"));
    if (attempt.type)
        header_list_add(&request.headers, &arena, S("Content-Type"), slice_of(attempt.type));
    if (!attempt.credential || *attempt.credential)
        header_list_add(&request.headers, &arena, S("Lockgate-Credential"),
                        slice_of(attempt.credential ? attempt.credential : "tracker"));
    return request;
}

static struct audit_record refuse(const struct policy *policy, struct attempt attempt)
{
    struct request request = request_of(attempt);
    struct decision decision = policy_decide(policy, &request, &arena);
    assert_int_equal(decision.verdict, VERDICT_DENY);
    return (struct audit_record){
        .agent = request.agent,
        .credential = decision.credential ? decision.credential->name : S(""),
        .origin = origin_text(&request.origin, &arena),
        .method = request.method,
        .path = decision.path,
        .summary = decision.summary,
        .grant = decision.grant ? decision.grant->name : S(""),
        .code = code_name(decision.refusal.code),
        .detail = decision.refusal.detail,
        .headers = slice_of(attempt.header),
        .body_type = slice_of(attempt.type),
    };
}

static struct slice propose(const struct policy *policy, const struct audit_record *record)
{
    struct proposal proposal;
    struct error error;
    if (!proposal_make(record, policy, &surroundings, &arena, &proposal, &error))
        return ARENA_CONCAT(&arena, S("none: "), slice_of(error.text));
    return proposal_write(&proposal, &arena);
}

static struct slice propose_for(struct attempt attempt)
{
    struct policy *policy = load_with(S(""));
    struct audit_record record = refuse(policy, attempt);
    struct slice yaml = propose(policy, &record);
    policy_destroy(policy);
    return yaml;
}

static bool allows(struct slice grant, struct attempt attempt)
{
    struct policy *policy = load_with(grant);
    struct request request = request_of(attempt);
    bool is_allowed = policy_decide(policy, &request, &arena).verdict == VERDICT_ALLOW;
    assert_int_equal(policy->grant_count, 3);
    policy_destroy(policy);
    return is_allowed;
}

TEST(a_refusal_names_its_coordinate)
{
    static const struct {
        struct attempt attempt;
        const char *coordinate;
        bool has_remedy;
    } cases[] = {
        {{"GET", API "/issues", .agent = ""}, "agent", true},
        {{"GET", API "/issues", .credential = "billing"}, "credential"},
        {{"GET", API "/issues", .credential = "absent"}, "credential", true},
        {{"GET", API "/issues", .credential = ""}, "credential", true},
        {{"GET", API "/old", .credential = "old"}, "credential", true},
        {{"GET", "https://other.example.test/", .credential = ""}, "destination"},
        {{"PUT", API "/issues"}, "method"},
        {{"TRACE", API "/issues"}, "method", true},
        {{"GET", API "/users"}, "path"},
        {{"GET", API "/a/%2e%2e/b"}, "path", true},
        {{"GET", API "/issues?tenant=acme", "X-Team"}, "headers"},
        {{"GET", API "/issues?tenant=acme&page=2"}, "query"},
        {{"GET", API "/issues?tenant=acme", .type = "application/json"}, "body"},
    };
    struct policy *policy = load_with(S(""));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct audit_record record = refuse(policy, cases[i].attempt);
        struct diagnosis diagnosis = refusal_diagnose(&record);
        assert_slice_equal(coordinate_name(diagnosis.coordinate), cases[i].coordinate);
        assert_int_equal(diagnosis.remedy != NULL, cases[i].has_remedy);
    }
    policy_destroy(policy);
}

TEST(only_the_gateways_own_faults_have_no_coordinate)
{
    for (enum code code = CODE_NO_GRANT; code <= CODE_ADMIN_UNAVAILABLE; code++) {
        struct diagnosis diagnosis =
            refusal_diagnose(&(struct audit_record){.code = code_name(code)});
        assert_int_equal(diagnosis.coordinate == COORDINATE_NONE, code >= CODE_AUDIT_UNAVAILABLE);
    }
    assert_null(refusal_diagnose(&(struct audit_record){0}).remedy);
}

TEST(a_proposal_allows_the_request_and_not_its_neighbours)
{
    struct attempt asked = {"PUT", API "/issues/7?tenant=acme&page=2", "X-Team",
                            "application/json"};
    struct slice yaml = propose_for(asked);
    assert_slice_equal(yaml, "  - agents: [\"builder\"]\n"
                             "    credential: \"tracker\"\n"
                             "    origin: \"" API "\"\n"
                             "    networks: [\"10.1.0.0/16\"]\n"
                             "    path: \"/issues/7\"\n"
                             "    methods: [\"PUT\"]\n"
                             "    headers: {allow: [\"x-team\"]}\n"
                             "    query: {allow: [\"page\"], require: {\"tenant\": \"acme\"}}\n"
                             "    body: {type: json}\n");
    assert_true(allows(yaml, asked));
    static const struct attempt neighbours[] = {
        {"PUT", API "/issues/7?tenant=acme", NULL, "application/json", .agent = "reviewer"},
        {"PUT", API "/issues/8?tenant=acme", NULL, "application/json"},
        {"PUT", API "/issues/7?tenant=other", NULL, "application/json"},
        {"PUT", API "/issues/7?tenant=acme&all", NULL, "application/json"},
        {"PUT", API "/issues/7?tenant=acme", "X-Other", "application/json"},
        {"PUT", API "/issues/7?tenant=acme", NULL, "text/plain"},
        {"DELETE", API "/issues/7?tenant=acme", NULL, "application/json"},
    };
    for (size_t i = 0; i < COUNT_OF(neighbours); i++)
        assert_false(allows(yaml, neighbours[i]));
}

static void assert_inert(struct slice yaml)
{
    for (size_t i = 0; i < yaml.size; i++) {
        char byte = yaml.data[i];
        if (byte != '\n' && (byte < ' ' || byte > '~' || strchr("`$'!", byte)))
            fail_msg("byte %zu of %s", i, text_quote(&arena, yaml));
    }
}

TEST(whatever_the_agent_wrote_stays_one_literal)
{
    static const struct attempt cases[] = {
        {"GET", API "/{any}"},
        {"GET", API "/a*"},
        {"GET", API "/\",methods:[DELETE],x:\""},
        {"GET", API "/$(id)`id`'!"},
        {"GET", API "/caf\xc3\xa9/\xe2\x80\x8b"},
        {"GET", API "/@scope%2fpkg"},
        {"GET", API "//a/./b;c=d/"},
        {"GET", API "/a", "x-'`$&#!|"},
        {"GET", API "/a?%22%5D%7D%2C%20body%3A%20any=1&*=2&true=3&$(id)"},
        {"POST", API "/a", NULL, "text/\"plain"},
        {"POST", API "/a", NULL, "application/vnd.api+json"},
        {"GET", "http://plain.example.test:8080/", .credential = ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice yaml = propose_for(cases[i]);
        assert_inert(yaml);
        if (!allows(yaml, cases[i]))
            fail_msg("%s is not allowed by\n%s", cases[i].url, yaml.data);
        assert_false(allows(yaml, (struct attempt){"GET", API "/another"}));
    }
}

TEST(what_would_open_more_than_it_shows_is_not_proposed)
{
    static const struct {
        struct attempt attempt;
        const char *reason;
    } cases[] = {
        {{"GET", API "/a", "x-*"}, "wildcard"},
        {{"GET", API "/a", "X-HTTP-Method-Override"}, "any method"},
        {{"GET", API "/a?_Method=DELETE"}, "any method"},
        {{"GET", API "/a?x%0Ay"}, "as they were"},
        {{"FROBNICATE", API "/a"}, "cannot describe"},
        {{"GET", "https://thief.example.test/"}, "not among the `origins`"},
        {{"GET", "http://127.0.0.1:15080/", .credential = ""}, "loopback"},
        {{"GET", "http://169.254.169.254/", .credential = ""}, "metadata"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice answer = propose_for(cases[i].attempt);
        assert_true(slice_starts_with(answer, S("none: ")));
        assert_slice_contains(answer, cases[i].reason);
    }
}

TEST(networks_list_single_addresses_and_never_the_dangerous)
{
    static const struct {
        const char *addresses, *expected;
    } cases[] = {
        {"10.2.0.7,8.8.8.8,fd00::7", "networks: [\"10.2.0.7\", \"fd00::7\"]\n"},
        {"8.8.8.8", "test\"\n    path:"},
        {"10.2.0.7,127.0.0.1", "none: "},
        {"::1", "none: "},
        {"169.254.169.254", "none: "},
        {"fd00:ec2::254", "none: "},
        {"::ffff:127.0.0.1", "none: "},
        {"10.9.9.9", "none: "},
    };
    struct policy *policy = load_with(S(""));
    struct audit_record record = refuse(policy, (struct attempt){"GET", API "/users"});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        record.address = slice_of(cases[i].addresses);
        assert_slice_contains(propose(policy, &record), cases[i].expected);
    }
    policy_destroy(policy);
}

TEST(a_record_that_was_cut_gives_no_proposal)
{
    struct policy *policy = load_with(S(""));
    struct audit_record whole = refuse(policy, (struct attempt){"GET", API "/users"});
    struct audit_record cut[] = {whole, whole, whole};
    cut[0].path = S("/a...(900 bytes cut)...b");
    cut[1].headers = arena_format(&arena, "x-%01022d", 0);
    cut[2].summary = arena_format(&arena, "?%01023d", 0);
    for (size_t i = 0; i < COUNT_OF(cut); i++)
        assert_slice_contains(propose(policy, &cut[i]), "none: the record does not hold");
    policy_destroy(policy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_names_its_coordinate),
        cmocka_unit_test(only_the_gateways_own_faults_have_no_coordinate),
        cmocka_unit_test(a_proposal_allows_the_request_and_not_its_neighbours),
        cmocka_unit_test(whatever_the_agent_wrote_stays_one_literal),
        cmocka_unit_test(what_would_open_more_than_it_shows_is_not_proposed),
        cmocka_unit_test(networks_list_single_addresses_and_never_the_dangerous),
        cmocka_unit_test(a_record_that_was_cut_gives_no_proposal),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failures;
}
