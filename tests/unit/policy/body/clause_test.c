#include "tests/unit/policy/body/fixture.h"

TEST(each_path_and_operator_decides)
{
    static const struct {
        const char *clause, *holds, *does_not;
    } cases[] = {
        {"$ eq 1", "1.0", "'1'"},
        {"$ eq 0", "-0.0", "false"},
        {"$ eq true", "true", "1"},
        {"$ eq 'a'", "'\\u0061'", "'a\\u0000'"},
        {"$ eq 'a'", "'a'", "['a']"},
        {"$.a eq null", "{'a':null}", "{}"},
        {"$ eq 9007199254740993", "9007199254740993", "9007199254740992"},
        {"$ eq 18446744073709551615", "18446744073709551615", "-1"},
        {"$ lt 18446744073709551615", "18446744073709551614", "18446744073709551616"},
        {"$ gt -9223372036854775808", "-9223372036854775807", "-9223372036854775808"},
        {"$ gt 9007199254740992.0", "9007199254740993", "9007199254740992"},
        {"$ gt 5", "5.5", "'6'"},
        {"$ lt 5", "-1e3", "null"},
        {"$.a[1].k eq 1", "{'a':[0,{'k':1}]}", "{'a':{'1':{'k':1}}}"},
        {"$[0][1] eq 1", "[[0,1]]", "[[1]]"},
        {"$.0 eq 1", "{'0':1}", "[1]"},
        {"$.a\\.b eq 1", "{'a.b':1}", "{'a':{'b':1}}"},
        {"$ in ['a',2,null]", "2.0", "'2'"},
        {"$ contains 'bc'", "'a\\u0000bcd'", "['bc']"},
        {"$ contains ''", "''", "1"},
        {"$ regex '^1*$'", "'11'", "11"},
        {"$ any_regex 'rm'", "{'a':[1,{'b':'rm'}]}", "{'rm':1}"},
        {"$.a any_regex '^rm$'", "{'a':'rm'}", "{'b':'rm'}"},
        {"$ any_regex '^rm -rf$'", "{'a':['rm','-rf']}", "{'a':'rm','b':'-rf'}"},
        {"$ any_regex 'rm -rf'", "['rm',0,'-rf']", "[['rm'],['-rf']]"},
        {"$ cidr_match '10.0.0.0/8'", "'10.1.2.3'", "'11.0.0.0'"},
        {"$ cidr_match '10.0.0.0/8'", "'::ffff:10.1.2.3'", "'10.1.2.3.example.test'"},
        {"$ cidr_match 'fd00::/8'", "'FD12::1'", "'fe00::1'"},
        {"$ detects 'email'", "{'a':['a@b.test']}", "'123-45-6789'"},
        {"$.a detects ['email','ssn_us']", "{'a':{'123-45-6789':1}}", "{'b':'a@b.test'}"},
    };
    SCOPED(fixture_release) struct fixture fixture = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct clause *clause = fixture_clause(&fixture, cases[i].clause);
        if (!clause ||
            clause_evaluate(clause, fixture_json(&fixture, cases[i].holds)) != MATCH_YES ||
            clause_evaluate(clause, fixture_json(&fixture, cases[i].does_not)) != MATCH_NO ||
            clause_evaluate(clause, NULL) != MATCH_NO)
            fail_msg("%s", cases[i].clause);
    }
}

TEST(a_bad_clause_names_its_part)
{
    static const struct {
        const char *clause;
        enum clause_part culprit;
        const char *cause;
    } cases[] = {
        {"a eq 1", CLAUSE_PATH, "begins with $"},
        {"$a eq 1", CLAUSE_PATH, "each step"},
        {"$. eq 1", CLAUSE_PATH, "key is missing"},
        {"$..a eq 1", CLAUSE_PATH, "descent"},
        {"$.* eq 1", CLAUSE_PATH, "wildcard"},
        {"$.a[*] eq 1", CLAUSE_PATH, "one index"},
        {"$.a[-1] eq 1", CLAUSE_PATH, "one index"},
        {"$.a[0:2] eq 1", CLAUSE_PATH, "one index"},
        {"$.a[0 eq 1", CLAUSE_PATH, "one index"},
        {"$ equals 1", CLAUSE_OP, "eq, contains"},
        {"$ eq [1]", CLAUSE_VALUE, "a string, a number"},
        {"$ in 'a'", CLAUSE_VALUE, "a list"},
        {"$ in []", CLAUSE_VALUE, "one or more"},
        {"$ in [[1]]", CLAUSE_VALUE, "a list"},
        {"$ gt '5'", CLAUSE_VALUE, "without quotes"},
        {"$ contains 5", CLAUSE_VALUE, "a string"},
        {"$ any_regex '('", CLAUSE_VALUE, "never closed"},
        {"$ cidr_match '10.0.0.0/33'", CLAUSE_VALUE, "a range"},
        {"$ detects ['email','phone']", CLAUSE_VALUE, "one or more of aws_access_key"},
        {"$ detects []", CLAUSE_VALUE, "one or more of aws_access_key"},
    };
    SCOPED(fixture_release) struct fixture fixture = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(fixture_clause(&fixture, cases[i].clause));
        assert_int_equal(fixture.culprit, cases[i].culprit);
        assert_slice_contains(slice_of(fixture.error.text), cases[i].cause);
    }
}

TEST(the_strings_of_any_regex_share_one_budget)
{
    SCOPED(fixture_release) struct fixture fixture = {0};
    const struct clause *clause = fixture_clause(&fixture, "$ any_regex '(a+)+$'");
    struct slice one = fixture_repeat(&fixture, "[", "['aaaaaaaaaaaa!'],", 1, "0]");
    struct slice many = fixture_repeat(&fixture, "[", "['aaaaaaaaaaaa!'],", 1000, "0]");
    assert_int_equal(clause_evaluate(clause, fixture_json(&fixture, one.data)), MATCH_NO);
    assert_int_equal(clause_evaluate(clause, fixture_json(&fixture, many.data)), MATCH_OVER_BUDGET);
}

TEST(a_list_needs_every_clause)
{
    SCOPED(fixture_release) struct fixture fixture = {0};
    const struct clause *items[] = {fixture_clause(&fixture, "$ gt 1"),
                                    fixture_clause(&fixture, "$ lt 3")};
    const struct clause *decisive = NULL;
    struct clause_list both = {items, 2}, none = {0};
    assert_int_equal(clause_list_evaluate(none, NULL, &decisive), MATCH_YES);
    assert_int_equal(clause_list_evaluate(both, fixture_json(&fixture, "2"), &decisive), MATCH_YES);
    assert_int_equal(clause_list_evaluate(both, fixture_json(&fixture, "3"), &decisive), MATCH_NO);
    assert_slice_equal(clause_text(decisive), "$ lt 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_path_and_operator_decides),
        cmocka_unit_test(a_bad_clause_names_its_part),
        cmocka_unit_test(the_strings_of_any_regex_share_one_budget),
        cmocka_unit_test(a_list_needs_every_clause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
