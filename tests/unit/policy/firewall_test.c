#include "policy/base/json.h"
#include "policy/body/document.h"
#include "policy/rules/tool_name.h"
#include "policy/trial.h"
#include "tests/unit/policy/fixture.h"

#define RULES "firewall:\n rules:\n"
#define CLAUSE(path, op, value)                                                                    \
    "args_match: {clauses: [{path: '" path "', op: " op ", value: " value "}]}"

struct hearing {
    enum call_stage stage;
    const char *tool, *arguments;
    const char
        *wanted; /* "VERDICT ID", with 0 for the default; a code other than rule_denied too */
};

static struct slice outline(struct ruling ruling)
{
    bool refuses = ruling.verdict == RULE_DENY || ruling.verdict == RULE_CAP_COST;
    assert_int_equal(refuses, ruling.code != CODE_NONE);
    return arena_format(&fixture_arena, "%s %d%s", rule_verdict_names[ruling.verdict],
                        ruling.rule ? (int)ruling.rule->id : 0,
                        ruling.code == CODE_RULE_BUDGET ? " rule_budget" : "");
}

static yyjson_doc *parse(const char *text)
{
    struct error error;
    yyjson_doc *document = text ? document_parse(slice_of(text), &error) : NULL;
    if (text && !document)
        fail_msg("%s: %s", text, error.text);
    return document;
}

static struct ruling judge(struct call call, const char *arguments)
{
    SCOPED(document_release) yyjson_doc *document = parse(arguments);
    call.arguments = yyjson_doc_get_root(document);
    return firewall_judge(&fixture_policy->firewall, &call, &fixture_arena);
}

static void hear(const struct hearing *cases, size_t count)
{
    for (const struct hearing *it = cases; count--; it++) {
        struct slice got =
            outline(judge((struct call){it->stage, slice_of(it->tool)}, it->arguments));
        if (!slice_equals(got, slice_of(it->wanted)))
            fail_msg("%s %s %s: wanted %s, got %s", call_stage_names[it->stage], it->tool,
                     it->arguments ? it->arguments : "", it->wanted, got.data);
    }
}

#define HEAR(...)                                                                                  \
    do {                                                                                           \
        static const struct hearing cases_[] = {__VA_ARGS__};                                      \
        hear(cases_, COUNT_OF(cases_));                                                            \
    } while (0)

TEST(globs_have_four_shapes)
{
    static const struct {
        const char *glob, *matched, *missed; /* names, between spaces */
    } cases[] = {
        {"", "a a.b", ""},
        {"*", "a a.b", ""},
        {"foo.*", "foo.a foo.a.b foo.", "foo fooa Foo.a a.foo.b"},
        {"*.exec", "a.exec a.b.exec", "exec a.exec.b aexec"},
        {"*.shell.*", "a.shell.b a.b.shell.c.d .shell.a.shell.b",
         ".shell.b a.shell. shell.b a.shell"},
        {"foo.*.bar", "foo.*.bar", "foo.a.bar"},
        {"foo*", "foo*", "foo foobar"},
        {"*.*", "*.*", "a.b"},
        {"foo", "foo", "foo.a Foo"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_load(arena_format(&fixture_arena, RULES " - {tool_name_glob: '%s', verdict: deny}",
                                  cases[i].glob)
                         .data);
        for (struct slice names = slice_of(cases[i].matched); names.size;)
            assert_slice_equal(
                outline(judge((struct call){CALL_MCP, slice_cut(&names, ' ')}, NULL)), "deny 1");
        for (struct slice names = slice_of(cases[i].missed); names.size;)
            assert_slice_equal(
                outline(judge((struct call){CALL_MCP, slice_cut(&names, ' ')}, NULL)), "audit 0");
    }
}

static struct slice random_text(uint32_t *seed, const char *letters, size_t max_size)
{
    char *text = arena_allocate(&fixture_arena, max_size);
    for (size_t i = 0; i < max_size; i++) {
        *seed = *seed * 1664525 + 1013904223;
        text[i] = letters[(*seed >> 16) % strlen(letters)];
    }
    return slice_make(text, 1 + (*seed >> 24) % max_size);
}

TEST(the_index_finds_what_a_scan_would)
{
    static const char *const shapes[][2] = {{"", ""}, {"", ".*"}, {"*.", ""}, {"*.", ".*"}};
    SCOPED(buffer_release) struct buffer text = {0};
    uint32_t seed = 1;
    buffer_append(&text, S(RULES));
    for (size_t i = 0; i < 60; i++)
        buffer_format(&text, " - {priority: %zu, tool_name_glob: '%s%s%s', verdict: deny}\n",
                      i * 7 % 11, shapes[i % 4][0],
                      text_quote(&fixture_arena, random_text(&seed, "abc.", 4)), shapes[i % 4][1]);
    fixture_load(arena_copy(&fixture_arena, buffer_view(&text)).data);
    struct rule_list rules = fixture_policy->firewall.rules;
    for (size_t n = 0; n < 5000; n++) {
        struct slice name = random_text(&seed, "abc..", 9);
        const struct rule *first = NULL;
        for (size_t i = 0; !first && i < rules.count; i++)
            first = glob_matches(&rules.items[i]->tool, name) ? rules.items[i] : NULL;
        assert_ptr_equal(judge((struct call){CALL_MCP, name}, NULL).rule, first);
    }
}

TEST(rules_run_by_priority_then_id_and_presets_last)
{
    fixture_load("firewall:\n presets: [block_secrets_in_args, block_destructive_shell]\n rules:\n"
                 " - {id: 9, priority: 5, tool_name_glob: a.*, verdict: deny}\n"
                 " - {id: 3, priority: 5, tool_name_glob: '*.b', verdict: allow}\n"
                 " - {id: 20, priority: -1, tool_name_glob: a.c, verdict: audit}\n"
                 " - {priority: 999999, tool_name_glob: shell.trusted, verdict: allow}\n");
    HEAR({CALL_MCP, "a.b", NULL, "allow 3"}, {CALL_MCP, "a.c", NULL, "audit 20"},
         {CALL_MCP, "a.d", NULL, "deny 9"},
         {CALL_MCP, "shell.trusted", "{\"command\": \"rm -rf /\"}", "allow 21"});
    struct ruling ruling = judge((struct call){CALL_MCP, S("shell.exec")},
                                 "{\"command\": \"rm -rf / AKIAIOSFODNN7EXAMPLE\"}");
    assert_int_equal(ruling.verdict, RULE_DENY);
    assert_slice_equal(ruling.rule->preset, "block_destructive_shell");
}

TEST(each_stage_has_its_own_rules_and_default)
{
    fixture_load(
        "firewall:\n default_verdict: deny\n rules:\n"
        " - {tool_name_glob: all, verdict: audit}\n"
        " - {tool_name_glob: held, verdict: pending_approval}\n"
        " - {tool_name_glob: clean, verdict: sanitize, sanitize: {presets: email}}\n"
        " - {tool_name_glob: out, stage: result, verdict: deny}\n"
        " - {tool_name_glob: args, verdict: allow, " CLAUSE(
            "$.a", "eq", "1") "}\n"
                              " - {egress: {deny: '*'}, tool_name_glob: far, verdict: audit}\n"
                              " - {sequence: {steps: [{match: '*'}]}}\n");
    HEAR({CALL_INBOUND, "all", NULL, "audit 1"}, {CALL_RESPONSE, "all", NULL, "audit 1"},
         {CALL_MCP, "all", NULL, "audit 1"}, {CALL_EGRESS, "all", NULL, "audit 1"},
         {CALL_RESULT, "all", NULL, "allow 0"}, {CALL_INBOUND, "held", NULL, "pending_approval 2"},
         {CALL_MCP, "held", NULL, "pending_approval 2"}, {CALL_RESPONSE, "held", NULL, "deny 0"},
         {CALL_EGRESS, "held", NULL, "allow 0"}, {CALL_INBOUND, "clean", NULL, "deny 3"},
         {CALL_MCP, "clean", "{}", "sanitize 3"}, {CALL_RESULT, "out", NULL, "deny 4"},
         {CALL_MCP, "out", NULL, "deny 0"}, {CALL_MCP, "args", "{\"a\": 1.0}", "allow 5"},
         {CALL_MCP, "args", "{\"a\": \"1\"}", "deny 0"}, {CALL_MCP, "args", NULL, "deny 0"},
         {CALL_INBOUND, "args", "{\"a\": 1}", "deny 0"}, {CALL_EGRESS, "far", NULL, "audit 6"},
         {CALL_MCP, "far", NULL, "deny 0"});
    assert_int_equal(fixture_policy->firewall.sequences.count, 1);
}

TEST(a_tool_may_have_several_skills)
{
    fixture_load("skills: {community.crm: [crm.*], exports: ['*.export'], own: [notes.add]}\n" RULES
                 " - {skill_name_glob: exports, tool_name_glob: crm.*, verdict: deny}\n"
                 " - {skill_name_glob: community.*, verdict: pending_approval}\n"
                 " - {skill_name_glob: unknown, verdict: deny}\n"
                 " - {skill_name_glob: '*', verdict: allow}\n");
    HEAR({CALL_MCP, "crm.export", NULL, "deny 1"},
         {CALL_MCP, "crm.get", NULL, "pending_approval 2"},
         {CALL_MCP, "db.export", NULL, "allow 4"}, {CALL_MCP, "exports", NULL, "allow 4"},
         {CALL_INBOUND, "mcp__crm__export", NULL, "deny 1"});
    assert_slice_equal(outline(judge((struct call){CALL_MCP, S("crm.export"), S("unknown")}, NULL)),
                       "deny 3");
}

TEST(no_spelling_of_a_name_evades_a_rule)
{
    fixture_load(RULES " - {tool_name_glob: ok.*, verdict: allow}\n"
                       " - {tool_name_glob: a.b__c, verdict: deny}\n"
                       " - {tool_name_glob: ok__not.*, verdict: deny}\n"
                       " - {tool_name_glob: x.y.z, verdict: deny}\n"
                       " - {tool_name_glob: mcp__crm__export, verdict: deny}\n"
                       " - {tool_name_glob: mcp__my__db__*, verdict: deny}\n"
                       " - {tool_name_glob: 'mcp__*__drop', verdict: deny}\n"
                       " - {tool_name_glob: end_.get, verdict: deny}\n"
                       " - {verdict: pending_approval}\n");
    HEAR({CALL_INBOUND, "mcp__a__b__c", NULL, "deny 2"},
         {CALL_INBOUND, "mcp__ok__not__x", NULL, "deny 3"},
         {CALL_INBOUND, "mcp__ok__so__x", NULL, "allow 1"},
         {CALL_INBOUND, "mcp__x__y__z", NULL, "deny 4"},
         {CALL_INBOUND, "mcp__crm__export", NULL, "deny 5"},
         {CALL_MCP, "crm.export", NULL, "deny 5"},
         {CALL_INBOUND, "mcp__my__db__get", NULL, "deny 6"},
         {CALL_MCP, "my__db.get", NULL, "deny 6"}, {CALL_MCP, "db.drop", NULL, "deny 7"},
         {CALL_INBOUND, "mcp__end___get", NULL, "deny 8"},
         {CALL_INBOUND, "crm__export", NULL, "pending_approval 9"},
         {CALL_INBOUND, "mcp__", NULL, "pending_approval 9"});
    assert_slice_equal(judge((struct call){CALL_INBOUND, S("mcp__a__b__c")}, NULL).tool, "a.b__c");

    struct slice name = arena_format(&fixture_arena, "ok.%0*d", TOOL_NAME_MAX_SIZE, 0);
    assert_slice_equal(outline(judge((struct call){CALL_MCP, name}, NULL)), "deny 0");
    assert_slice_equal(outline(judge((struct call){CALL_MCP, S("crm.export\0")}, NULL)), "deny 0");

    fixture_load(RULES " - {tool_name_glob: '*.read', verdict: allow}\n"
                       " - {tool_name_glob: my__db.*, verdict: allow}\n"
                       " - {verdict: deny}\n");
    HEAR({CALL_INBOUND, "mcp__db__read", NULL, "allow 1"},
         {CALL_INBOUND, "mcp__db__drop__read", NULL, "deny 3"},
         {CALL_INBOUND, "mcp__my__db__drop", NULL, "allow 2"});
}

TEST(a_key_in_another_case_evades_no_rule_and_earns_no_allow)
{
    fixture_load(RULES " - {tool_name_glob: b, verdict: allow, " CLAUSE(
        "$.mode", "eq", "read") "}\n"
                                " - {tool_name_glob: b, verdict: audit, " CLAUSE(
                                    "$.mode", "eq",
                                    "list") "}\n"
                                            " - {tool_name_glob: b, verdict: deny}\n"
                                            " - {verdict: deny, " CLAUSE("$.task.run", "contains",
                                                                         "rm") "}\n");
    HEAR({CALL_MCP, "a", "{\"task\": {\"RUN\": \"rm\"}}", "deny 4"},
         {CALL_MCP, "a", "{\"task\": {\"run\": \"ls\"}, \"Task\": {\"run\": \"rm\"}}", "deny 4"},
         {CALL_MCP, "a", "{\"tas\\u212a\": {\"run\": \"rm\"}}", "deny 4"},
         {CALL_MCP, "a", "{\"task\": {\"run\\u0000x\": \"rm\"}}", "deny 4"},
         {CALL_MCP, "a", "{\"task\": {\"Run\": \"ls\", \"RUN\": \"rm\"}}", "deny 4"},
         {CALL_MCP, "a", "{\"Task\": {\"Run\": \"ls\"}}", "audit 0"},
         {CALL_MCP, "a", "{\"task\": {\"runs\": \"rm\"}}", "audit 0"},
         {CALL_MCP, "b", "{\"mode\": \"read\"}", "allow 1"},
         {CALL_MCP, "b", "{\"mode\": \"read\", \"Mode\": \"write\"}", "deny 3"},
         {CALL_MCP, "b", "{\"mode\": \"list\", \"Mode\": \"write\"}", "deny 3"});
}

TEST(a_clause_holds_in_either_reading)
{
    fixture_load(RULES " - {verdict: deny, stage: result, args_match: {clauses: ["
                       "{path: $, op: contains, value: id}, {path: $.id, op: eq, value: 7}]}}\n");
    SCOPED(document_release) yyjson_doc *other = parse("{\"id\": 7}");
    struct call call = {CALL_RESULT, S("a"), .other_reading = yyjson_doc_get_root(other)};
    assert_slice_equal(outline(judge(call, "\"{id}\"")), "deny 1");
    assert_slice_equal(outline(judge(call, "\"{}\"")), "allow 0");

    fixture_load(RULES " - {verdict: deny, stage: result, args_match: {clauses: ["
                       "{path: $.id, op: eq, value: 8}]}}\n");
    assert_slice_equal(outline(judge(call, "{\"content\": [{\"text\": \" {\\\"id\\\": 8}\"}]}")),
                       "deny 1");
}

#define COSTLY "{\"a\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!\"}"
#define ENFORCING                                                                                  \
    " - {tool_name_glob: d, verdict: deny, label: No d}\n"                                         \
    " - {tool_name_glob: s, verdict: sanitize, sanitize: {presets: [email], custom: "              \
    "['(a+)+$']}}\n"                                                                               \
    " - {tool_name_glob: p, verdict: pending_approval}\n"                                          \
    " - {tool_name_glob: c, verdict: cap_cost, cap_cost_cents: 0}\n"                               \
    " - {tool_name_glob: b, verdict: allow, " CLAUSE("$.a", "regex", "'(a+)+$'") "}\n"

TEST(sanitizing_cleans_and_running_out_refuses)
{
    fixture_load(RULES ENFORCING);
    HEAR({CALL_MCP, "b", COSTLY, "deny 5 rule_budget"},
         {CALL_MCP, "s", COSTLY, "deny 2 rule_budget"});
    struct call call = {CALL_MCP, S("s")};
    assert_slice_equal(judge(call, "{\"to\": [\"bob@x.test\"]}").cleaned,
                       "{\"to\":[\"[redacted:email]\"]}");
    assert_int_equal(judge(call, "{\"to\": 1}").cleaned.size, 0);
    assert_slice_equal(judge((struct call){CALL_MCP, S("d")}, NULL).reason,
                       "denied by rule 1 (No d)");
}

TEST(shadow_mode_enforces_nothing)
{
    fixture_load("firewall:\n shadow: true\n default_verdict: deny\n rules:\n" ENFORCING);
    for (struct slice tools = S("d s p c b other"); tools.size;) {
        struct call call = {CALL_MCP, slice_cut(&tools, ' '), .spend = 1};
        struct ruling ruling = judge(call, COSTLY);
        assert_int_equal(ruling.verdict, RULE_AUDIT);
        assert_int_equal(ruling.code + ruling.cleaned.size, 0);
        assert_true(slice_starts_with(ruling.reason, S("[shadow] would ")));
        assert_false(
            firewall_always_denies(&fixture_policy->firewall, CALL_MCP, call.tool, &fixture_arena));
    }
    assert_slice_equal(judge((struct call){CALL_MCP, S("b")}, "{\"a\": \"a\"}").reason,
                       "allowed by rule 5");
}

TEST(caps_refuse_only_once_exceeded)
{
    fixture_load("firewall:\n default_verdict: deny\n rules:\n"
                 " - {tool_name_glob: free, verdict: allow}\n"
                 " - {verdict: cap_cost, cap_cost_cents: 500}\n"
                 " - {verdict: cap_cost, cap_cost_cents: 100, tool_name_glob: dear}\n"
                 " - {verdict: cap_cost, cap_cost_cents: 300, stage: mcp}\n"
                 " - {verdict: allow}\n"
                 " - {verdict: cap_cost, cap_cost_cents: 400, stage: inbound}\n");
    static const struct {
        enum call_stage stage;
        const char *tool; /* NULL for an inference */
        uint64_t cents, extra;
        const char *wanted;
        int64_t cap;
    } cases[] = {
        {CALL_INBOUND, "a", 500, 0, "allow 5", 2},  {CALL_INBOUND, "a", 500, 1, "cap_cost 2"},
        {CALL_INBOUND, "dear", 0, 0, "allow 5", 3}, {CALL_INBOUND, "dear", 101, 0, "cap_cost 3", 2},
        {CALL_MCP, "a", 301, 0, "cap_cost 4", 2},   {CALL_MCP, "free", 900, 0, "allow 1"},
        {CALL_RESPONSE, "a", 900, 0, "allow 5"},    {CALL_EGRESS, "a", 900, 0, "allow 5"},
        {CALL_INBOUND, NULL, 400, 0, "allow 0", 6}, {CALL_INBOUND, NULL, 401, 0, "cap_cost 6", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct call call = {cases[i].stage, slice_of(cases[i].tool), .is_inference = !cases[i].tool,
                            .spend = cases[i].cents * NANODOLLARS_PER_CENT + cases[i].extra};
        struct ruling ruling = judge(call, NULL);
        assert_slice_equal(outline(ruling), cases[i].wanted);
        assert_int_equal(ruling.cap ? ruling.cap->id : 0, cases[i].cap);
    }
}

TEST(a_result_of_an_unknown_tool_gets_the_strictest_ruling)
{
    fixture_load(
        "skills: {risky: [web.fetch]}\n" RULES
        " - {stage: result, tool_name_glob: safe.*, verdict: allow}\n"
        " - {stage: result, tool_name_glob: crm.get, verdict: allow}\n"
        " - {stage: result, tool_name_glob: crm.mail, verdict: sanitize, sanitize: {presets: "
        "email}}\n"
        " - {stage: result, tool_name_glob: crm.key, verdict: sanitize, sanitize: {custom: k-1}}\n"
        " - {stage: result, skill_name_glob: risky, verdict: deny}\n"
        " - {stage: result, tool_name_glob: '*.dump', verdict: deny, " CLAUSE("$", "contains",
                                                                              "row") "}\n");
    static const char *const cases[][3] = {
        {"safe.", "\"row\"", "allow 1"}, {"web.", "1", "deny 5"},     {"db.", "\"row\"", "deny 6"},
        {"db.", "1", "allow 0"},         {"crm.", "1", "sanitize 3"},
    };
    struct call call = {CALL_RESULT, .is_any_tool = true};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        call.tool = slice_of(cases[i][0]);
        assert_slice_equal(outline(judge(call, cases[i][1])), cases[i][2]);
    }
    assert_slice_equal(judge(call, "\"bob@x.test k-1\"").cleaned,
                       "\"[redacted:email] [redacted:custom]\"");
}

static bool always_denies(const char *tool)
{
    return firewall_always_denies(&fixture_policy->firewall, CALL_MCP, slice_of(tool),
                                  &fixture_arena);
}

TEST(what_is_certain_is_known_without_a_call)
{
    fixture_load(RULES " - {stage: mcp, tool_name_glob: a.some, verdict: allow, " CLAUSE(
        "$.n", "lt", "5") "}\n"
                          " - {stage: mcp, verdict: deny, " CLAUSE(
                              "$.n", "gt",
                              "9") "}\n"
                                   " - {stage: mcp, verdict: cap_cost, cap_cost_cents: 1}\n"
                                   " - {stage: mcp, tool_name_glob: a.*, verdict: deny}\n");
    assert_true(always_denies("a.all"));
    assert_false(always_denies("a.some") || always_denies("b.any"));
    for (enum call_stage stage = 0; stage < CALL_STAGE_COUNT; stage++)
        assert_int_equal(firewall_has_say(&fixture_policy->firewall, stage), stage == CALL_MCP);

    fixture_load("firewall: {default_verdict: deny}");
    assert_true(always_denies("b.any"));
    for (enum call_stage stage = 0; stage < CALL_STAGE_COUNT; stage++)
        assert_int_equal(firewall_has_say(&fixture_policy->firewall, stage), stage < CALL_RESULT);
}

#define DENIED_IF(path, op, value)                                                                 \
    " - {verdict: deny, args_match: {clauses: [{path: $." path ", op: " op ", value: " value       \
    "}]}}\n"

TEST(a_trial_reads_a_request_as_the_live_path_does)
{
    fixture_load(
        "autonomy: tight\n" RULES
        " - {verdict: allow, egress: {allow: [10.1.0.0/16, Wiki.Test], deny: [10.1.9.9]}}\n"
        " - {verdict: audit, egress: {deny: ['*.ads.test', '2001:db8::1'], allow: "
        "[ok.ads.test]}}\n" DENIED_IF("path", "eq", "/admin") DENIED_IF("query.page", "eq", "'a b'")
            DENIED_IF("body.a", "eq", "x") DENIED_IF("body", "contains", "rm")
                DENIED_IF("host", "eq", "b.test") DENIED_IF("port", "lt", "100"));
    static const char *const cases[][2] = {
        {"{\"host\": \"WIKI.test.\"}", "\"allow\",\"rule\":1,"},
        {"{\"host\": \"a.test\", \"ip\": \"10.1.2.3\"}", "\"allow\",\"rule\":1,"},
        {"{\"host\": \"wiki.test\", \"ip\": \"10.1.9.9\"}", "\"deny\",\"rule\":-201,"},
        {"{\"host\": \"169.254.169.254\"}", "\"code\":\"rule_denied\""},
        {"{\"ip\": \"::ffff:169.254.169.254\"}", "\"deny\",\"rule\":-201,"},
        {"{\"host\": \"[2001:DB8:0::1]\"}", "\"audit\",\"rule\":2,"},
        {"{\"host\": \"a.b.ads.test\"}", "\"audit\",\"rule\":2,"},
        {"{\"host\": \"ok.ads.test\"}", "\"allow\",\"rule\":null,"},
        {"{\"ip\": \"64:ff9b::a02:1\"}", "\"deny\",\"rule\":-201,"},
        {"{\"path\": \"//%61dmin\"}", "\"deny\",\"rule\":3,"},
        {"{\"query\": \"x=1&page=a+b\"}", "\"deny\",\"rule\":4,"},
        {"{\"query\": {\"page\": \"a b\"}}", "\"deny\",\"rule\":4,"},
        {"{\"query\": \"page=1&page=2\"}", "\"code\":\"query_not_allowed\""},
        {"{\"body\": \"a=%78\"}", "\"deny\",\"rule\":5,"},
        {"{\"body\": {\"a\": \"x\"}}", "\"deny\",\"rule\":5,"},
        {"{\"body\": {\"a\": \"rm\"}}", "\"deny\",\"rule\":6,"},
        {"{\"host\": \"B.test.\"}", "\"deny\",\"rule\":7,"},
        {"{\"port\": 80}", "\"deny\",\"rule\":8,"},
        {"[1]", "\"args\":[1],\"code\":null"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(document_release) yyjson_doc *arguments = parse(cases[i][0]);
        struct call call = {CALL_EGRESS, S("http.get"),
                            .arguments = yyjson_doc_get_root(arguments)};
        yyjson_mut_doc *findings = json_create();
        bool passes = trial_run(&fixture_policy->firewall, call, findings);
        struct slice text = json_finish(findings, 0, &fixture_arena);
        assert_slice_contains(text, cases[i][1]);
        assert_int_equal(passes, !slice_contains(text, S("\"deny\"")));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(globs_have_four_shapes),
        FIXTURE_TEST(the_index_finds_what_a_scan_would),
        FIXTURE_TEST(rules_run_by_priority_then_id_and_presets_last),
        FIXTURE_TEST(each_stage_has_its_own_rules_and_default),
        FIXTURE_TEST(a_tool_may_have_several_skills),
        FIXTURE_TEST(no_spelling_of_a_name_evades_a_rule),
        FIXTURE_TEST(a_key_in_another_case_evades_no_rule_and_earns_no_allow),
        FIXTURE_TEST(a_clause_holds_in_either_reading),
        FIXTURE_TEST(sanitizing_cleans_and_running_out_refuses),
        FIXTURE_TEST(shadow_mode_enforces_nothing),
        FIXTURE_TEST(caps_refuse_only_once_exceeded),
        FIXTURE_TEST(a_result_of_an_unknown_tool_gets_the_strictest_ruling),
        FIXTURE_TEST(what_is_certain_is_known_without_a_call),
        FIXTURE_TEST(a_trial_reads_a_request_as_the_live_path_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
