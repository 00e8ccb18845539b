#include "tests/unit/policy/fixture.h"

static const char policy[] =
    "grants:\n"
    "- {name: any, origin: https://a.test, path: /any, methods: GET}\n"
    "- {name: deny, origin: https://a.test, path: /deny, methods: GET, query: {deny: all_rows}}\n"
    "- {name: allow, origin: https://a.test, path: /allow, methods: GET, query: {allow: [a, "
    "_method]}}\n"
    "- {name: nested, origin: https://a.test, path: /nested, methods: GET,\n"
    "   query: {nested: [a, _], deny: 'a[secret]'}}\n"
    "- {name: none, origin: https://a.test, path: /none, methods: GET, query: {allow: []}}\n"
    "- {name: fixed, origin: https://a.test, path: /fixed, methods: GET, query: {require: {s: a "
    "b}}}\n"
    "- {name: body, origin: https://a.test, path: /body, methods: GET,\n"
    "   body: {type: json, fields: {allow: x}}}\n";

#define REFUSED NULL, "query_not_allowed"

TEST(deny_sees_through_spellings)
{
    fixture_load(policy);
    EXPECT({"GET https://a.test/deny?all_rows2=1&x=all_rows&x=%", NULL, "deny"},
           {"GET https://a.test/deny?all_rows", REFUSED, "`all_rows`"},
           {"GET https://a.test/deny?ALL%5frows=1", REFUSED},
           {"GET https://a.test/deny?all_rows%5B%5D=1", REFUSED},
           {"GET https://a.test/deny?all_rows[x]=1", REFUSED},
           {"GET https://a.test/deny?a=1;all_rows=1", REFUSED},
           {"GET https://a.test/deny?;all_rows;a", REFUSED},
           {"GET https://a.test/deny?+all.rows=1", REFUSED},
           {"GET https://a.test/deny?%u0061ll_rows=1", REFUSED});
}

TEST(allow_lists_exact_names)
{
    fixture_load(policy);
    EXPECT({"GET https://a.test/allow?a=1&%61=2;3&&", NULL, "allow"},
           {"GET https://a.test/allow?A=1&b", REFUSED, ": A, b; the grant allows a, _method"},
           {"GET https://a.test/allow?a=1;b=2", REFUSED}, {"GET https://a.test/allow?a;b", REFUSED},
           {"GET https://a.test/none?", NULL, "none"}, {"GET https://a.test/none?=1", REFUSED},
           {"GET https://a.test/body", NULL, "body"}, {"GET https://a.test/body?y=1", REFUSED});
}

TEST(nested_names_take_whole_subscripts)
{
    fixture_load(policy);
    EXPECT({"GET https://a.test/nested?a=1&a[]=1&a%5B0%5D=1&a[b][c.d][]=1", NULL, "nested"},
           {"GET https://a.test/nested?b=1", REFUSED, "the grant allows a[...]"},
           {"GET https://a.test/nested?ab=1", REFUSED}, {"GET https://a.test/nested?A[]", REFUSED},
           {"GET https://a.test/nested?a[b=1", REFUSED}, {"GET https://a.test/nested?a]", REFUSED},
           {"GET https://a.test/nested?a[b]c=1", REFUSED},
           {"GET https://a.test/nested?a[[b]]=1", REFUSED},
           {"GET https://a.test/nested?a[b=1]=1", REFUSED},
           {"GET https://a.test/nested?a[;b=1]=1", REFUSED},
           {"GET https://a.test/nested?a[secret]=1", REFUSED},
           {"GET https://a.test/nested?_method=PUT", REFUSED},
           {"GET https://a.test/allow?a[]=1", REFUSED});
}

TEST(a_fixed_value_comes_once)
{
    fixture_load(policy);
    EXPECT({"GET https://a.test/fixed?s=a+b&page=2", NULL, "fixed"},
           {"GET https://a.test/fixed?s=a%20b", NULL, "fixed"},
           {"GET https://a.test/fixed", REFUSED, "`a b`"},
           {"GET https://a.test/fixed?s=c", REFUSED}, {"GET https://a.test/fixed?S=a+b", REFUSED},
           {"GET https://a.test/fixed?s=a+b;c", REFUSED},
           {"GET https://a.test/fixed?x=1;s=a+b", REFUSED},
           {"GET https://a.test/fixed?s=a+b&s=a+b", REFUSED},
           {"GET https://a.test/fixed?S[]=c&s=a+b", REFUSED},
           {"GET https://a.test/fixed?x=1;s=c&s=a+b", REFUSED});
}

TEST(method_override_needs_its_name)
{
    fixture_load(policy);
    EXPECT({"GET https://a.test/any?_method=PUT", REFUSED},
           {"GET https://a.test/any?a=1;.METHOD=PUT", REFUSED},
           {"GET https://a.test/any?method=PUT", NULL, "any"},
           {"GET https://a.test/allow?_method=PUT", NULL, "allow"});
}

TEST(the_summary_has_only_fixed_values)
{
    fixture_load(policy);
    struct decision decision =
        fixture_decide(fixture_request("GET https://a.test/fixed?s=a+b&t=x;y&%1b=z", NULL));
    assert_slice_equal(decision.path, "/fixed");
    assert_slice_equal(decision.summary, "?s=a b&t;&\\x1b");
    assert_slice_equal(
        fixture_decide(fixture_request("GET https://a.test/fixed?s=x", NULL)).summary, "?s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(deny_sees_through_spellings),
        FIXTURE_TEST(allow_lists_exact_names),
        FIXTURE_TEST(nested_names_take_whole_subscripts),
        FIXTURE_TEST(a_fixed_value_comes_once),
        FIXTURE_TEST(method_override_needs_its_name),
        FIXTURE_TEST(the_summary_has_only_fixed_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
