/* Seeded, so that a failure repeats. Each test also checks that its interesting case arose. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "policy/base/buffer.h"
#include "policy/query.h"
#include "tests/unit/policy/fixture.h"

enum {
    ROUNDS = 20000
};

static unsigned short seed[3] = {0x10c, 0x6a7e, 1};

static size_t below(size_t limit)
{
    return (size_t)nrand48(seed) / 16 % limit;
}

#define PICK(choices) ((choices)[below(COUNT_OF(choices))])
#define BABBLE(start, choices, most) babble(start, choices, COUNT_OF(choices), most)

static struct slice babble(const char *start, const char *const *choices, size_t count, size_t most)
{
    struct slice text = slice_of(start);
    for (size_t i = below(most + 1); i > 0; i--)
        text = ARENA_CONCAT(&fixture_arena, text, slice_of(choices[below(count)]));
    return arena_copy(&fixture_arena, text);
}

TEST(a_canonical_host_stays_as_it_is)
{
    static const char *const pieces[] = {"a", "B", ".",  ".",       "1", "0x", "-",
                                         "_", ":", "::", "1.2.3.4", "f", "%",  "test"};
    size_t accepted = 0;
    for (size_t round = 0; round < ROUNDS; round++, arena_release(&fixture_arena)) {
        struct origin origin = {(enum scheme)below(2), .port = (uint16_t)(1 + below(500))}, again;
        struct slice text = BABBLE("", pieces, 6), host, target;
        if (!host_canonicalise(text, &fixture_arena, &origin.host))
            continue;
        accepted++;
        assert_true(host_canonicalise(arena_lower(&fixture_arena, text), &fixture_arena, &host));
        assert_true(slice_equals(host, origin.host));
        struct error error;
        assert_true(url_parse(origin_text(&origin, &fixture_arena), &fixture_arena, &again, &target,
                              &error));
        assert_true(origin_equals(&origin, &again));

        struct in_addr number;
        struct address address;
        assert_true(!inet_aton(host.data, &number) || address_parse(host, &address));
    }
    assert_true(accepted > ROUNDS / 10);
}

static struct slice encode_some(struct slice text)
{
    struct slice encoded = S("");
    for (size_t i = 0; i < text.size; i++) {
        unsigned byte = (unsigned char)text.data[i];
        struct slice piece = slice_make(text.data + i, 1);
        if (below(2))
            piece = arena_format(&fixture_arena, below(2) ? "%%%02x" : "%%%02X", byte);
        encoded = ARENA_CONCAT(&fixture_arena, encoded, piece);
    }
    return encoded;
}

TEST(no_spelling_of_a_parent_segment_passes)
{
    static const char *const cores[] = {"/..", "/../b", "/..;x/b", "\\..\\b", "/..\\b", "/.. /b"};
    for (size_t round = 0; round < ROUNDS / 4; round++, arena_release(&fixture_arena)) {
        struct slice text = slice_of(PICK(cores));
        for (size_t layers = below(5); layers > 0; layers--)
            text = encode_some(text);
        text = ARENA_CONCAT(&fixture_arena, S("/a"), text);
        if (!path_find_fault(text, &fixture_arena))
            fail_msg("%s", text.data);
    }
}

/* An imagined server, which shares no code with ours: it takes these steps in any order. */
static void server_decode(char *path)
{
    char *end = path;
    for (const char *at = path; *at; at++) {
        if (*at == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2) {
            *end++ = (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        } else {
            *end++ = *at;
        }
    }
    *end = '\0';
}

static void erase(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

static void server_cut(char *path)
{
    for (char *at; (at = strchr(path, ';'));)
        erase(at, at + strcspn(at, "/"));
}

static void server_merge(char *path)
{
    for (char *at; (at = strstr(path, "//"));)
        erase(at, at + 1);
}

static void server_resolve_dots(char *path)
{
    for (char *at; (at = strstr(path, "/./"));)
        erase(at, at + 2);
    for (char *at; (at = strstr(path, "/../"));) {
        char *parent = memrchr(path, '/', (size_t)(at - path));
        erase(parent ? parent : at, at + 3);
    }
}

static struct slice server_read(struct slice text)
{
    static void (*const steps[])(char *) = {server_cut, server_merge, server_resolve_dots};
    char *path = (char *)ARENA_CONCAT(&fixture_arena, text, S("/")).data;
    for (size_t i = below(4); i > 0; i--)
        PICK(steps)(path);
    server_decode(path);
    for (size_t i = below(4); i > 0; i--)
        PICK(steps)(path);
    return slice_of(path);
}

static const char *const path_pieces[] = {"/", "/", "/",   "/c/", "/c",  "a",   "A",   "c",
                                          ".", ";", "%2F", "%2e", "%3b", "%63", "%25", "2e"};

TEST(what_a_prefix_permits_stays_under_it)
{
    fixture_load("grants: [{origin: 'https://a.test', path_prefix: '/a/{x}/c/', methods: GET}]");
    size_t allowed = 0;
    for (size_t round = 0; round < 4 * (size_t)ROUNDS; round++, arena_release(&fixture_arena)) {
        struct request request = fixture_request("GET https://a.test", NULL);
        request.target = BABBLE("/a/", path_pieces, 9);
        if (fixture_decide(request).verdict != VERDICT_ALLOW)
            continue;
        allowed++;
        for (size_t server = 0; server < 8; server++) {
            struct slice rest = server_read(request.target);
            assert_true(slice_starts_with(rest, S("/a/")));
            rest = slice_skip(rest, 3);
            if (!slice_cut(&rest, '/').size || !slice_starts_with(rest, S("c/")))
                fail_msg("%s", request.target.data);
        }
    }
    assert_true(allowed > 1000);
}

TEST(folding_twice_changes_nothing)
{
    for (size_t round = 0; round < ROUNDS; round++, arena_release(&fixture_arena)) {
        bool is_data = below(2);
        struct slice once = path_fold(BABBLE("/", path_pieces, 9), is_data, &fixture_arena);
        assert_true(slice_equals(path_fold(once, is_data, &fixture_arena), once));
    }
}

static void load_random_grants(void)
{
    static const char *const segments[] = {"/a", "/A", "/c", "/{x}", "/{p}", "/a{x}", "/a%2Fc"};
    static const char *const origins[] = {"x.a.test", "*.a.test", "y.a.test"};
    static const char *const agents[] = {"", "agents: a,", "agents: b,", "agents: [a, b],"};
    SCOPED(buffer_release) struct buffer yaml = {0};
    buffer_append(&yaml, S("grants:\n"));
    for (size_t i = 0; i < 40; i++) {
        struct slice path = BABBLE(PICK(segments), segments, 2);
        buffer_format(&yaml,
                      "- {name: g%zu, origin: 'https://%s', %s %s: '%s%s', %s methods: %s,\n"
                      "   rate: {requests: 1, per_seconds: 1}}\n",
                      i, PICK(origins), PICK(agents), below(3) ? "path" : "path_prefix", path.data,
                      below(4) ? "" : "/",
                      slice_contains(path, S("{p}")) ? "params: {p: [a, C]}," : "",
                      below(4) ? "GET" : "PUT");
    }
    buffer_append(&yaml, S("\0"));
    fixture_load(yaml.memory);
}

/* Whether the request was allowed. */
static bool compare_with_scan(struct request request)
{
    struct decision decision = fixture_decide(request);
    struct path path = path_read(request.target, &fixture_arena);
    const struct grant *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < fixture_policy->grant_count; i++) {
        const struct grant *grant = &fixture_policy->grants[i];
        if (!origin_covers(&grant->origin, &request.origin) ||
            !slice_list_has(grant->methods, request.method) ||
            (grant->agents.count && !slice_list_has(grant->agents, request.agent)))
            continue;
        if (!first && path_rule_permits(&grant->path, &path))
            first = grant;
        if (decision.verdict == VERDICT_ALLOW && path_rule_concerns(&grant->path, &path))
            assert_true(count < decision.rated.count && decision.rated.items[count++] == grant);
    }
    assert_ptr_equal(decision.verdict == VERDICT_ALLOW ? decision.grant : NULL, first);
    assert_int_equal(decision.rated.count, count);
    return first != NULL;
}

TEST(the_index_agrees_with_a_scan)
{
    static const char *const pieces[] = {"/a", "/a", "/c", "/A", "/C", "/ac", "/", "%2Fc", ";v"};
    size_t allowed = 0;
    for (size_t round = 0; round < ROUNDS; round++, arena_release(&fixture_arena)) {
        if (round % 200 == 0)
            load_random_grants();
        struct request request = fixture_request("GET https://x.a.test", NULL);
        request.target = BABBLE(pieces[below(7)], pieces, 3);
        allowed += compare_with_scan(request);
    }
    assert_in_range(allowed, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

TEST(removing_a_query_key_leaves_the_rest)
{
    static const char *const pieces[] = {"key", "K%65y", "&", "&", ";", "=", "a", "[]", "+", "%"};
    size_t removals = 0;
    for (size_t round = 0; round < ROUNDS; round++, arena_release(&fixture_arena)) {
        struct slice before = BABBLE("", pieces, 9), after = before;
        bool has_removed = query_remove(&after, S("key"), &fixture_arena);
        removals += has_removed;
        assert_true(has_removed != slice_equals(before, after));

        struct query old = query_parse(before, &fixture_arena),
                     new = query_parse(after, &fixture_arena);
        size_t kept = 0;
        for (size_t i = 0; i < old.count; i++) {
            if (!old.items[i].text.size || query_name_resembles(old.items[i].name, S("key")))
                continue;
            while (kept < new.count && !new.items[kept].text.size)
                kept++;
            assert_true(kept < new.count &&slice_equals(old.items[i].text, new.items[kept++].text));
        }
        assert_false(query_remove(&after, S("key"), &fixture_arena));
    }
    assert_true(removals > ROUNDS / 10);
}

/* Few and short values, so that bytes often move from one field to the next. */
TEST(only_equal_actions_hash_alike)
{
    static const char *const values[] = {"", "a", "aa"};
    SCOPED(table_release) struct table seen = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        struct slice parts[9];
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            parts[i] = slice_of(PICK(values));
        struct header header = {parts[4], parts[5]};
        struct action action = {
            parts[0], parts[1], parts[2], parts[3], {&header, parts[4].size || parts[5].size},
            parts[6], parts[7]};
        struct digest body = digest_of(parts[8]), hash = action_hash(&action, &body);
        struct slice text = fixture_join((struct slice_list){parts, COUNT_OF(parts)});
        const char *earlier = table_get(&seen, digest_view(&hash));
        if (earlier)
            assert_string_equal(earlier, text.data);
        table_put(&seen, arena_copy(&fixture_arena, digest_view(&hash)), (char *)text.data);
    }
    assert_in_range(seen.count, ROUNDS / 2, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_canonical_host_stays_as_it_is),
        FIXTURE_TEST(no_spelling_of_a_parent_segment_passes),
        FIXTURE_TEST(what_a_prefix_permits_stays_under_it),
        FIXTURE_TEST(folding_twice_changes_nothing),
        FIXTURE_TEST(the_index_agrees_with_a_scan),
        FIXTURE_TEST(removing_a_query_key_leaves_the_rest),
        FIXTURE_TEST(only_equal_actions_hash_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
