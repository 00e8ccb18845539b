#include "policy/base/json.h"
#include "policy/body/document.h"
#include "policy/load/rule_json.h"
#include "tests/unit/policy/load/cases.h"

/* The start of a rule on line 3, whose further keys begin on line 4, in column 4. */
#define RULE(verdict) "firewall:\n rules:\n - verdict: " verdict "\n   "
#define SEQUENCE RULE("audit") "sequence: {steps: [{match: a}], then: notify}\n   "
#define CLAUSE(text) "args_match: {clauses: [" text "]}"

static struct arena arena;

static int release_arena(void **state UNUSED)
{
    arena_release(&arena);
    return 0;
}

/* With ' for ". */
static struct slice json_text(const char *text)
{
    struct slice copy = arena_copy(&arena, slice_of(text));
    for (char *quote = (char *)copy.data; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static yyjson_doc *parse(const char *text)
{
    struct error error;
    yyjson_doc *document = document_parse(json_text(text), &error);
    if (!document)
        fail_msg("%s: %s", text, error.text);
    return document;
}

static struct policy *load_with(const char *text, const char *stored, struct error *error)
{
    return policy_load("p", slice_of(text),
                       &(struct load_options){.stored_rules = json_text(stored)}, error);
}

/* Destroys the policy. */
static struct slice ids_of(struct policy *policy)
{
    struct slice_list ids = {0};
    assert_non_null(policy);
    for (size_t i = 0; i < policy->firewall.rules.count; i++)
        slice_list_add(&ids, &arena,
                       arena_format(&arena, "%d", (int)policy->firewall.rules.items[i]->id));
    policy_destroy(policy);
    return arena_join(&arena, ids, S(" "));
}

TEST(bad_rules_are_refused_where_they_stand)
{
    static const struct bad_case cases[] = {
        {"firewall: {default_verdict: sanitize}", "1:29", "allow, audit, deny"},
        {"firewall: {presets: [block_destructive_shel]}", "1:22", "did you mean"},
        {"firewall: {rules: [{id: 1}]}", "1:20", "`verdict` is missing"},
        {"firewall: {skills: {}}", "1:12", "beside `firewall`"},
        {"autonomy: loose", "1:11", "tight"},
        {"skills: {a: []}", "1:13", "at least one"},
        {"skills: {a: [mcp__crm]}", "1:14", "matches no tool"},
        {RULE("block"), "3:13", "unknown value `block`"},
        {RULE("deny") "id: 0", "4:8", "from 1 to 999999"},
        {RULE("deny") "id: 1000000", "4:8", "from 1 to 999999"},
        {RULE("deny") "id: 1\n - {id: 1, verdict: deny}", "5:9", "an earlier rule"},
        {RULE("deny") "id: 999999\n - {verdict: deny}", "5:4", "`id` is missing"},
        {RULE("deny") "priority: high", "4:14", "a whole number"},
        {RULE("deny") "stage: respons", "4:11", "did you mean `response`"},
        {RULE("deny") "tool_name: a", "4:4", "did you mean `tool_name_glob`"},
        {RULE("deny") "tool_name_glob: a, b", "4:20", "several values"},
        {RULE("deny") "tool_name_glob: [a]", "4:20", "must be text"},
        {RULE("deny") "tool_name_glob: mcp__*", "4:20", "matches no tool"},
        {RULE("deny") "tool_name_glob: mcp__crm__get*", "4:20", "matches no tool"},
        {RULE("deny") CLAUSE("{path: $..a, op: eq, value: 1}"), "4:34", "bad path"},
        {RULE("deny") CLAUSE("{path: $, op: in, value: a}"), "4:52", "a list"},
        {RULE("deny") CLAUSE("{path: $, op: regex, value: (?=a)}"), "4:55", ""},
        {RULE("deny") "egress: {deny: [10.0.0.0/33]}", "4:20", "a range"},
        {RULE("deny") "egress: {deny: [10.0.0.256]}", "4:20", "host names"},
        {RULE("deny") "egress: {deny: ['https://a.test']}", "4:20", "without scheme"},
        {RULE("deny") "egress: {allow: [a.test]}", "4:12", "covers nothing"},
        {RULE("allow") "egress: {deny: [a.test]}", "4:12", "covers nothing"},
        {RULE("deny") "egress: {deny: a.test}\n   stage: mcp", "4:12", "`stage: egress`"},
        {RULE("pending_approval") "stage: response", "3:13", "cannot be pending_approval"},
        {RULE("pending_approval") "stage: egress", "3:13", "cannot be pending_approval"},
        {RULE("pending_approval") "egress: {deny: a.test}", "3:13", "cannot be pending_approval"},
        {RULE("cap_cost"), "3:4", "`cap_cost_cents` is missing"},
        {RULE("cap_cost") "cap_cost_cents: -1", "4:20", "from 0"},
        {RULE("deny") "cap_cost_cents: 1", "4:20", "needs `verdict: cap_cost`"},
        {RULE("sanitize"), "3:4", "`sanitize` is missing"},
        {RULE("sanitize") "sanitize: {presets: []}", "4:14", "at least one"},
        {RULE("sanitize") "sanitize: {presets: [mail]}", "4:25", "did you mean `email`"},
        {RULE("sanitize") "sanitize: {custom: [a, '(']}", "4:27", ""},
        {RULE("deny") "sanitize: {presets: email}", "4:14", "needs `verdict: sanitize`"},
        {RULE("deny") "then: quarantine", "4:10", "needs a `sequence`"},
        {RULE("audit") "sequence: {steps: []}", "4:22", "at least one"},
        {RULE("audit") "sequence: {steps: [{match: a, min_count: 0}]}", "4:45", "from 1"},
        {SEQUENCE "then: quarantine", "5:10", "keep one"},
        {SEQUENCE "tool_name_glob: a", "5:20", "does not go with a sequence"},
    };
    assert_refused(cases);
}

TEST(rules_without_ids_keep_their_order)
{
    struct policy *policy = load_valid("x-r: &r {verdict: deny}\nfirewall: {rules: [*r, *r, {<<: "
                                       "*r, id: 50}, *r, {<<: *r, id: 2}, *r]}");
    assert_slice_equal(ids_of(policy), "1 2 3 4 50 51");
}

TEST(stored_rules_join_the_order_and_the_version)
{
    static const char text[] = RULE("deny") "priority: 5\n   label:\n   stage:";
    static const char *const stored[] = {"", "[]", "[{'id': 1000001, 'verdict': 'deny'}]",
                                         "[{'id': 1000001, 'verdict': 'deny', 'priority': 5}]"};
    static const char *const orders[] = {"1", "1", "1000001 1", "1 1000001"};
    struct slice versions[COUNT_OF(stored)];
    struct error error;
    for (size_t i = 0; i < COUNT_OF(stored); i++) {
        struct policy *policy = load_with(text, stored[i], &error);
        assert_non_null(policy);
        versions[i] = arena_copy(&arena, policy->version);
        assert_slice_equal(ids_of(policy), orders[i]);
    }
    assert_true(slice_equals(versions[0], versions[1]));
    assert_false(slice_equals(versions[1], versions[2]) || slice_equals(versions[2], versions[3]));

    assert_null(load_with(text, "[{'verdict': 'deny'}, {'id': 1, 'verdict': 'deny'}]", &error));
    assert_slice_contains(slice_of(error.text), "the stored rules: rules[1].id: `id` must be");
    assert_null(load_with(text, "[", &error));
}

TEST(a_fault_in_json_names_its_field)
{
    static const char *const cases[][3] = {
        {"[]", "", "must be a mapping"},
        {"{'label': 'a'}", "verdict", "is missing"},
        {"{'verdict': 'deny', 'notes': null, 'stag': {'a': 1}}", "stag", "did you mean `stage`"},
        {"{'verdict': 'deny', 'priority': 1.5}", "priority", "a whole number"},
        {"{'verdict': 'deny', 'label': 'a\\u001b'}", "label", "control characters"},
        {"{'args_match': {'clauses': [{'path': '$', 'op': 'eq', 'value': [1]}]}, 'verdict': "
         "'deny'}",
         "args_match.clauses[0].value", "must be"},
        {"{'args_match': {'clauses': [{'path': '$', 'op': 'eq', 'value': null}, {'op': 'x', "
         "'path': '$', 'value': 1}]}}",
         "args_match.clauses[1].op", "unknown operator"},
        {"{'sequence': {'steps': [{'match': 'a'}, {}]}}", "sequence.steps[1].match", "is missing"},
        {"{'verdict': 'sanitize', 'sanitize': {'custom': ['a', '(', 'b']}}", "sanitize.custom[1]",
         ""},
        {"{'verdict': 'pending_approval', 'stage': 'response'}", "verdict", "cannot be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(document_release) yyjson_doc *rule = parse(cases[i][0]);
        struct rule_fault fault;
        assert_false(rule_json_check(yyjson_doc_get_root(rule), &arena, &fault));
        assert_slice_equal(fault.field, cases[i][1]);
        assert_slice_contains(fault.message, cases[i][2]);
    }
}

TEST(what_is_written_loads_again)
{
#define STORED(fields) "{'id':1000001,'priority':-3," fields ",'source':'store'}"
    static const char *const rules[] = {
        STORED("'label':'null','stage':'mcp','tool_name_glob':'mcp__a__*','skill_name_glob':'a b',"
               "'args_match':{'clauses':[{'path':'$.a\\\\.b','op':'in','value':['1',1,-2.5,1e300,"
               "null,true]}]},"
               "'verdict':'deny','notes':'two\\nlines'"),
        STORED("'egress':{'deny':['10.0.0.0/8','*.A.test'],'allow':['b.test']},'verdict':'audit'"),
        STORED("'verdict':'sanitize','sanitize':{'presets':['email','ssn_us'],'custom':['a+']}"),
        STORED("'verdict':'cap_cost','cap_cost_cents':500"),
        STORED("'verdict':'audit','sequence':{'window_seconds':60,'steps':[{'match':'a.*','min_"
               "count':3},"
               "{'match':'*','min_count':1,'egress':true}],'then':'quarantine'}"),
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct error error;
        struct policy *policy = load_with("", arena_format(&arena, "[%s]", rules[i]).data, &error);
        if (!policy) {
            fail_msg("%s", error.text);
            return;
        }
        SCOPED(json_release) yyjson_mut_doc *document = json_create();
        yyjson_mut_val *written = rule_json_write(policy->firewall.rules.items[0], document);
        policy_destroy(policy);
        assert_slice_equal(json_write(written, 0, &arena), json_text(rules[i]).data);
    }
}

TEST(presets_are_ordinary_rules)
{
    struct policy *policy = load_valid("firewall: {presets: block_ssrf_egress}");
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    struct slice text = json_write(rule_json_write_presets(&policy->firewall, document), 0, &arena);
    assert_int_equal(policy->firewall.rules.items[0]->verdict, RULE_AUDIT);
    policy_destroy(policy);

    SCOPED(document_release) yyjson_doc *presets = yyjson_read(text.data, text.size, 0);
    assert_int_equal(yyjson_arr_size(yyjson_doc_get_root(presets)), 4);
    for (size_t i = 0; i < 4; i++) {
        yyjson_val *preset = yyjson_arr_get(yyjson_doc_get_root(presets), i);
        yyjson_val *rules = yyjson_obj_get(preset, "rules");
        assert_int_equal(yyjson_get_bool(yyjson_obj_get(preset, "enabled")), i == 1);
        assert_int_equal(yyjson_get_sint(yyjson_obj_get(yyjson_arr_get(rules, 0), "id")),
                         -101 - 100 * (int)i);
        for (size_t n = 0; n < yyjson_arr_size(rules); n++)
            assert_true(rule_json_check(yyjson_arr_get(rules, n), &arena, &(struct rule_fault){0}));
    }
}

TEST(unsaved_rules_are_laid_over_the_saved)
{
    struct error error;
    struct rule_fault fault;
    struct policy *base = load_with(RULE("deny"), "[{'id': 1000007, 'verdict': 'deny'}]", &error);
    SCOPED(document_release)
    yyjson_doc *good = parse("[{'id': 1, 'priority': 1, 'verdict': 'allow'}, {'verdict': 'deny'}]");
    SCOPED(document_release) yyjson_doc *bad = parse("[{'verdict': 'deny'}, {'verdict': 'no'}]");
    assert_slice_equal(
        ids_of(rule_json_load_draft(base, yyjson_doc_get_root(good), &arena, &fault)),
        "1000007 1000008 1");
    assert_null(rule_json_load_draft(base, yyjson_doc_get_root(bad), &arena, &fault));
    assert_slice_equal(fault.field, "rules[1].verdict");
    assert_slice_equal(ids_of(base), "1 1000007");
}

TEST(rules_that_cannot_work_are_noticed)
{
    static const char *const cases[][2] = {
        {RULE("deny") "tool_name_glob: shell*", "stands for itself"},
        {RULE("deny") "stage: inbound\n   " CLAUSE("{path: $.a, op: eq, value: 1}"),
         "no arguments"},
        {RULE("deny") "stage: egress\n   " CLAUSE("{path: $.url, op: eq, value: 1}"),
         "has only host"},
        {RULE("cap_cost") "stage: response\n   cap_cost_cents: 1", "inert"},
        {RULE("deny") "sequence: {steps: [{match: a}]}", "stops no call"},
        {RULE("deny") "stage: egress\n   " CLAUSE("{path: $.body.a, op: eq, value: 1}"), NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct policy *policy = load_valid(cases[i][0]);
        const char *oddity = rule_find_oddity(policy->firewall.rules.items[0]);
        policy_destroy(policy);
        assert_int_equal(oddity != NULL, cases[i][1] != NULL);
        assert_slice_contains(slice_of(oddity), cases[i][1] ? cases[i][1] : "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_rules_are_refused_where_they_stand),
        cmocka_unit_test(rules_without_ids_keep_their_order),
        cmocka_unit_test(stored_rules_join_the_order_and_the_version),
        cmocka_unit_test(a_fault_in_json_names_its_field),
        cmocka_unit_test(what_is_written_loads_again),
        cmocka_unit_test(presets_are_ordinary_rules),
        cmocka_unit_test(unsaved_rules_are_laid_over_the_saved),
        cmocka_unit_test(rules_that_cannot_work_are_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, release_arena);
}
