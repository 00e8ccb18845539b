#include "policy/rules/sanitizer.h"

#include "policy/base/buffer.h"
#include "policy/body/document.h"
#include "tests/unit/check.h"

/* None of these is a real key. */
#define ACCESS_KEY                                                                                 \
    "AKIA"                                                                                         \
    "IOSFODNN7EXAMPLE"
#define SECRET_KEY                                                                                 \
    "wJalrXUtnFEMI/K7MDENG/"                                                                       \
    "bPxRfiCYEXAMPLEKEY"
#define RANDOM "Qx7Lm2Zp9Rt4Vb8Nc3Kd6Hf1Jg5Ws0YaTe2Ui7Oo4Pq9XzAB"
#define COMMIT "2377c4c9b4a069e347d2f1c2fbbcc3173d76e1c5"
#define ALL 0xff

static struct arena arena;
static struct pattern_set patterns;

static int release(void **state UNUSED)
{
    arena_release(&arena);
    pattern_set_release(&patterns);
    return 0;
}

/* `custom` is NULL, or patterns with a newline between them. */
static struct sanitizer sanitizer_of(uint32_t presets, const char *custom)
{
    struct sanitizer sanitizer = {presets, ARENA_NEW(&arena, const struct pattern *, 4)};
    for (struct slice rest = slice_of(custom); rest.size;) {
        struct error error;
        const struct pattern *pattern = pattern_compile(&patterns, slice_cut(&rest, '\n'), &error);
        assert_non_null(pattern);
        sanitizer.custom[sanitizer.custom_count++] = pattern;
    }
    return sanitizer;
}

/* The text ends where its memory does, so that a read past it is noticed. */
static void expect_text(struct sanitizer sanitizer, const char *text, const char *expected)
{
    struct slice input = slice_of(text), cleaned;
    input.data = memcpy(arena_allocate(&arena, input.size), text, input.size);
    enum match match = sanitizer_clean_text(&sanitizer, input, &arena, &cleaned);
    assert_int_not_equal(match, MATCH_OVER_BUDGET);
    assert_slice_equal(match == MATCH_YES ? cleaned : input, expected);
    assert_int_equal(match == MATCH_YES, strcmp(text, expected) != 0);
}

static struct slice repeat(const char *head, const char *unit, size_t size, const char *tail)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_append(&text, slice_of(head));
    for (struct slice piece = slice_of(unit); buffer_size(&text) < size;)
        buffer_append(&text, piece);
    buffer_append(&text, slice_of(tail));
    return arena_copy(&arena, buffer_view(&text));
}

static const char *const finds[][2] = {
    {"aws_access_key", ACCESS_KEY},
    {"aws_access_key", "ASIA"
                       "Y34FZKBOKMUTVV7A"},
    {"aws_secret_key", SECRET_KEY},
    {"openai_key", "sk-" RANDOM},
    {"openai_key", "sk-proj-" RANDOM "_x-" RANDOM},
    {"openai_key", "sk-svcacct-a_b-" RANDOM},
    {"anthropic_key", "sk-ant-api03-" RANDOM "-_" RANDOM "AA"},
    {"anthropic_key", "sk-ant-oat01-" RANDOM},
    {"email", "ann@example.test"},
    {"email", "ann%40example.test"},
    {"email", "ann.o'lee+tag@mail.example-one.test"},
    {"email", "jos\xc3\xa9@ex\xc3\xa4mple.test"},
    {"email", "a@example.xn--p1ai"},
    {"ssn_us", "123-45-6789"},
    {"credit_card", "4111111111111111"},
    {"credit_card", "4111 1111 1111 1111"},
    {"credit_card", "5555-5555-5555-4444"},
    {"credit_card", "3782 822463 10005"},
    {"credit_card", "2223003122003222"},
    {"credit_card", "4222222222222"},
    {"credit_card", "6011111111111117"},
    {"credit_card", "30569309025904"},
    {"credit_card", "6205 5000 0000 0000 004"},
};

TEST(each_preset_finds_its_own_wherever_it_stands)
{
    static const char *const surroundings[][2] = {
        {"", ""},
        {"It is ", "."},
        {"key=", "&x=1"},
        {"'", "'"},
        {"a\\n", "\\nb"},
        {"x?a%3D", "%26"},
        {"\\u0022", "\\u0022"},
        {"\xe4\xb8\xad", "\xe6\x96\x87"},
        {"a: b%20", ""},
    };
    for (size_t i = 0; i < COUNT_OF(finds); i++) {
        uint32_t own = detector_bit(slice_of(finds[i][0]));
        for (size_t j = 0; j < COUNT_OF(surroundings); j++) {
            const char *before = surroundings[j][0], *after = surroundings[j][1];
            const char *text = arena_format(&arena, "%s%s%s", before, finds[i][1], after).data;
            const char *cleaned =
                arena_format(&arena, "%s[redacted:%s]%s", before, finds[i][0], after).data;
            expect_text(sanitizer_of(ALL, NULL), text, cleaned);
            expect_text(sanitizer_of(own, NULL), text, cleaned);
            expect_text(sanitizer_of(ALL & ~own, NULL), text, text);
            expect_text(sanitizer_of(ALL, NULL), cleaned, cleaned);
        }
    }
}

TEST(what_is_near_a_find_decides)
{
    static const char *const cases[][2] = {
        {"Bearer " RANDOM ".a-b_c~d+e/f==", "Bearer [redacted:bearer_token]"},
        {"use BEARER\t abc123def.", "use BEARER\t [redacted:bearer_token]."},
        {"Authorization: bearer x", "Authorization: bearer [redacted:bearer_token]"},
        {"a=Bearer%20" RANDOM, "a=Bearer%20[redacted:bearer_token]"},
        {"Bearer sk-ant-api03-" RANDOM, "Bearer [redacted:anthropic_key]"},
        {"\033[1msk-proj-" RANDOM, "\033[1m[redacted:openai_key]"},
        {"aws_secret_access_key = " COMMIT, "aws_secret_access_key = [redacted:aws_secret_key]"},
        {ACCESS_KEY "," SECRET_KEY, "[redacted:aws_access_key],[redacted:aws_secret_key]"},
        {"SSN: 123456789", "SSN: [redacted:ssn_us]"},
        {"social security no. 123 45 6789", "social security no. [redacted:ssn_us]"},
        {"7 4111 1111 1111 1111 12 29", "7 [redacted:credit_card] 12 29"},
        {"123-45-6789 4111 1111 1111 1111", "[redacted:ssn_us] [redacted:credit_card]"},
        {"no. 6789 4111 1111 1111 1111", "no. [redacted:credit_card]"},
        {"4111111111111111 4111111111111111", "[redacted:credit_card] [redacted:credit_card]"},
        {"4111111111111111@example.test", "[redacted:email]"},
        {"<a@b.test>,c@d.test", "<[redacted:email]>,[redacted:email]"},
        {"a@b.test@c.test", "[redacted:email]@c.test"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(sanitizer_of(ALL, NULL), cases[i][0], cases[i][1]);
}

TEST(ordinary_text_is_left_alone)
{
    static const char *const texts[] = {
        "",
        COMMIT,
        "52908400098527886E0F7030069857D2E4169eeF aAbBcCdDeEfF0a1B2c3D4e5F6aA7bB8cC9dDeEfF",
        "AbstractSingletonProxyFactoryBeanHandler getHTTPResponseCodeFromURLConnectionImpl",
        "/Users/Bob/Library/Caches/Google/Chrome1 src/UI/Form/Tab/Nav/Bar/Item/View/Row/Id",
        RANDOM,
        RANDOM "0123456789abcdef\n" SECRET_KEY "\n",
        "ab-" SECRET_KEY " ey." SECRET_KEY ".x",
        "ASIAPACIFICREGIONOFFICE EURASIA1234567890123456 AKIA123",
        "task-proj-management-system-overview-for-the-team disk-0123456789abcdef0123456789",
        "sk-learn-is-a-library-for-machine-learning sk-ant-",
        "the bearer of news, Bearer authentication, a bearer token-based scheme, Bearer $TOKEN",
        "react@18.2.0 @types/node a@b root@localhost git@git.test:o/r icon@2x.png @ a@.test",
        "000-12-3456 666-12-3456 123-00-4567 123-45-0000 1-123-45-6789 123-45-67890 2024-01-15",
        "123456789, 123 45 6789, 555-123-4567",
        "4111111111111112, 4111 1111 1111 1112, 1700000000004, 0000000000000000",
        "0.4111111111111111 4111111111111111.5 a4111111111111111 41111111111111110000",
        "41111111-1111-1111-1111-111111111111",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_text(sanitizer_of(ALL, NULL), texts[i], texts[i]);
}

TEST(a_text_may_end_anywhere)
{
    struct sanitizer sanitizer = sanitizer_of(ALL, "\\d+");
    for (size_t i = 0; i < COUNT_OF(finds); i++) {
        struct slice whole = arena_format(&arena, "%%\\u Bearer %s", finds[i][1]), cleaned;
        for (size_t size = 1; size <= whole.size; size++) {
            char *copy = memcpy(arena_allocate(&arena, size), whole.data, size);
            assert_int_not_equal(
                sanitizer_clean_text(&sanitizer, slice_make(copy, size), &arena, &cleaned),
                MATCH_OVER_BUDGET);
        }
    }
}

TEST(nearly_every_random_secret_key_is_found_unannounced)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint64_t seed = 1;
    unsigned missed = 0;
    for (unsigned i = 0; i < 20000; i++) {
        char key[40];
        for (size_t j = 0; j < sizeof key; j++)
            key[j] = alphabet[(seed = seed * 6364136223846793005U + 1442695040888963407U) >> 58];
        missed += !detector_find(DETECTOR_AWS_SECRET_KEY, &(struct passage){{key, 40}}, 0).size;
    }
    assert_in_range(missed, 0, 20);
}

/* Anything quadratic would take hours here. */
TEST(padding_hides_nothing_from_the_presets)
{
    static const char *const units[] = {"4",   "4444 ", "1-",        "@",    "a@",      "a.",
                                        "@a.", "sk-",   "A",         "AKIA", "Bearer ", "bearer",
                                        " ",   "%20",   "a%40b.cc ", "\\u",  "123-45-"};
    struct sanitizer sanitizer = sanitizer_of(ALL, NULL);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct slice text = repeat("", units[i], MIB / 2, ", " ACCESS_KEY), cleaned;
        assert_int_equal(sanitizer_clean_text(&sanitizer, text, &arena, &cleaned), MATCH_YES);
        assert_true(slice_ends_with(cleaned, S(", [redacted:aws_access_key]")));
    }
}

TEST(custom_patterns_redact_whole_matches)
{
    static const char *const cases[][3] = {
        {"ACME-\\d+", "a ACME-123, ACME-4", "a [redacted:custom], [redacted:custom]"},
        {"x*", "axxb", "a[redacted:custom]b"},
        {"x*\n\\b", "ab", "ab"},
        {"abc\ncde", "-abcde-", "-[redacted:custom]-"},
        {"abcde\nbc", "abcde", "[redacted:custom]"},
        {"@example", "ann@example.test", "[redacted:email]"},
        {"to ann", "to ann@example.test!", "[redacted:custom]!"},
        {"redacted|email|custom", "a@b.test email", "[redacted:email] [redacted:custom]"},
        {"[a-z]+", "[redacted:email][redacted:custom]", "[redacted:email][redacted:custom]"},
        {"hunter", "[redacted:hunter]", "[redacted:[redacted:custom]]"},
        {"\\]\\w+", "[redacted:email]pin", "[redacted:custom]"},
        {"a.b", "\xff a\377b \xff", "\xff [redacted:custom] \xff"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(sanitizer_of(ALL, cases[i][0]), cases[i][1], cases[i][2]);
}

static enum match clean_json(struct sanitizer sanitizer, struct slice text, struct slice *cleaned)
{
    struct error error;
    SCOPED(document_release) yyjson_doc *document = document_parse(text, &error);
    assert_non_null(document);
    return sanitizer_clean_json(&sanitizer, yyjson_doc_get_root(document), &arena, cleaned);
}

TEST(json_keeps_its_shape_and_its_numbers)
{
    static const char *const cases[][2] = {
        {"\"a\\u0040b.test\"", "\"[redacted:email]\""},
        {"{\"a\":[{\"b\":\"\\\"a@b.test\\n\\u0000\"},null,true]}",
         "{\"a\":[{\"b\":\"\\\"[redacted:email]\\n\\u0000\"},null,true]}"},
        {"[4111111111111111,18446744073709551615,-123456789012345678901234567890,0.1,1.0,\"PIN7\"]",
         "[4111111111111111,18446744073709551615,-123456789012345678901234567890,0.1,1.0,"
         "\"[redacted:custom]\"]"},
        {"{\"SecretAccessKey\":\"" COMMIT "\",\"ssn\":[\"123456789\"],\"sha\":\"" COMMIT "\"}",
         "{\"SecretAccessKey\":\"[redacted:aws_secret_key]\",\"ssn\":[\"[redacted:ssn_us]\"],"
         "\"sha\":\"" COMMIT "\"}"},
        {"{\"a@b.test\":1,\"[redacted:email]#2\":2,\"c@d.test\":3,\"PIN1\":4}",
         "{\"[redacted:email]\":1,\"[redacted:email]#2\":2,\"[redacted:email]#3\":3,"
         "\"[redacted:custom]\":4}"},
    };
    struct slice cleaned;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sanitizer sanitizer = sanitizer_of(ALL, "PIN\\d");
        assert_int_equal(clean_json(sanitizer, slice_of(cases[i][0]), &cleaned), MATCH_YES);
        assert_slice_equal(cleaned, cases[i][1]);
        assert_int_equal(clean_json(sanitizer, cleaned, &cleaned), MATCH_NO);
    }
    assert_int_equal(clean_json(sanitizer_of(ALL, NULL), S("{\"a@b.test\":1}"), &cleaned),
                     MATCH_YES);
    assert_int_equal(clean_json(sanitizer_of(ALL, NULL), S("{\"a\":\"b\"}"), &cleaned), MATCH_NO);
    assert_null(document_parse(S("[1e999]"), &(struct error){0}));
}

TEST(custom_patterns_have_one_budget_for_a_value)
{
    struct sanitizer explosive = sanitizer_of(0, "(a+)+$");
    struct slice cleaned;
    assert_int_equal(clean_json(explosive, S("[\"aaaaaaaaaaaa!\"]"), &cleaned), MATCH_NO);
    struct slice many = repeat("[", "\"aaaaaaaaaaaa!\",", 10000, "\"a\"]");
    assert_int_equal(clean_json(explosive, many, &cleaned), MATCH_OVER_BUDGET);

    struct slice run = repeat("\"", "a", 100 * KIB, "\"");
    assert_int_equal(clean_json(sanitizer_of(0, "a.*b|aaaaaaaa"), run, &cleaned),
                     MATCH_OVER_BUDGET);
    assert_int_equal(clean_json(sanitizer_of(0, "aaaaaaaa"), run, &cleaned), MATCH_YES);
    assert_int_equal(clean_json(sanitizer_of(0, "a"), run, &cleaned), MATCH_OVER_BUDGET);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_preset_finds_its_own_wherever_it_stands),
        cmocka_unit_test(what_is_near_a_find_decides),
        cmocka_unit_test(ordinary_text_is_left_alone),
        cmocka_unit_test(a_text_may_end_anywhere),
        cmocka_unit_test(nearly_every_random_secret_key_is_found_unannounced),
        cmocka_unit_test(padding_hides_nothing_from_the_presets),
        cmocka_unit_test(custom_patterns_redact_whole_matches),
        cmocka_unit_test(json_keeps_its_shape_and_its_numbers),
        cmocka_unit_test(custom_patterns_have_one_budget_for_a_value),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
