/* Each case imports a description, and then asks the resulting policy about requests. */
#include <zlib.h>

#include "policy/base/buffer.h"
#include "policy/decision.h"
#include "policy/openapi/openapi.h"
#include "tests/unit/policy/fixture.h"

#define WORDS(...)                                                                                 \
    {                                                                                              \
        (const struct slice[]){__VA_ARGS__},                                                       \
            sizeof((const struct slice[]){__VA_ARGS__}) / sizeof(struct slice)                     \
    }
#define W SLICE_INIT
#define WITH_KEY .credential = W("key")
#define V3 "openapi: 3.1.0\nservers: [{url: 'https://a.test'}]\n"
#define SCHEMES                                                                                    \
    "components: {securitySchemes: {basic: {type: http, scheme: Basic}, oauth: {type: oauth2},\n"  \
    "  token: {type: http, scheme: bearer}, oidc: {type: openIdConnect},\n"                        \
    "  header: {type: apiKey, in: header, name: X-Key}, query: {type: apiKey, in: query, name: "   \
    "k},\n  cookie: {type: apiKey, in: cookie, name: sid}, digest: {type: http, scheme: "          \
    "digest}}}\n"

struct probe {
    const char *line;   /* "METHOD URL"; a URL that begins with a slash is at https://a.test */
    const char *result; /* the grant's name, with "?" if it asks for approval, or the code */
    const char *headers, *body;
};

struct example {
    const char *description;
    struct openapi_options options;
    struct probe probes[14];
    const char *texts[5]; /* parts of the policy or the warnings */
    const char *error;
};

static struct slice decide(const struct probe *probe)
{
    struct slice url = slice_of(probe->line), method = slice_cut(&url, ' ');
    struct slice line = ARENA_CONCAT(&fixture_arena, method,
                                     url.data[0] == '/' ? S(" https://a.test") : S(" "), url);
    struct request request = fixture_request(line.data, probe->headers);
    request.body = slice_of(probe->body);
    request.body_length = request.body.size;
    struct decision decision = fixture_decide(request);
    return decision.verdict == VERDICT_ALLOW ? ARENA_CONCAT(&fixture_arena, decision.grant->name,
                                                            decision.approving ? S("?") : S(""))
                                             : code_name(decision.refusal.code);
}

static void check_bytes(const struct example *example, struct slice bytes)
{
    struct openapi_result result;
    struct error error = {""};
    bool is_imported =
        openapi_import("api", bytes, &example->options, &fixture_arena, &result, &error);
    if (is_imported != !example->error)
        fail_msg("%s\ngave: %s", example->description,
                 is_imported ? result.policy.data : error.text);
    if (example->error) {
        assert_slice_contains(slice_of(error.text), example->error);
        assert_int_equal(result.policy.size, 0);
        return;
    }
    struct slice all = ARENA_CONCAT(&fixture_arena, result.policy, fixture_join(result.warnings));
    for (size_t i = 0; i < COUNT_OF(example->texts) && example->texts[i]; i++)
        assert_slice_contains(all, example->texts[i]);
    fixture_load(result.policy.data);
    for (size_t i = 0; i < COUNT_OF(example->probes) && example->probes[i].line; i++) {
        struct slice outcome = decide(&example->probes[i]);
        if (!slice_equals(outcome, slice_of(example->probes[i].result)))
            fail_msg("%s gave %.*s under\n%s", example->probes[i].line, SLICE_FORMAT(outcome),
                     result.policy.data);
    }
}

static void check_examples(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        check_bytes(&examples[i], slice_of(examples[i].description));
        fixture_release(NULL);
    }
}

#define CHECK(...)                                                                                 \
    do {                                                                                           \
        const struct example examples_[] = {__VA_ARGS__};                                          \
        check_examples(examples_, COUNT_OF(examples_));                                            \
    } while (0)

TEST(files_are_read_as_they_come)
{
    CHECK({"\xef\xbb\xbf\r\n{\t\"openapi\": \"3.0.3\", \"servers\": [{\"url\": "
           "\"https:\\/\\/a.test\"}],"
           "\"paths\": {\"/a\": {\"get\": {\"summary\": \"\\ud83d\\ude00\", \"tags\": null}}}}",
           .probes = {{"GET /a", "get-a"}}, .texts = {"# \xf0\x9f\x98\x80\n"}},
          {V3 "x-a: &a {get: {summary: \u201cA\u201d\u00a0b, x-b: !!float 1}}\n"
              "paths: {x-c: 1, /a: {<<: *a}}",
           .probes = {{"GET /a", "get-a"}}},
          {"{\"openapi\": \"3.0.0\",\n \"paths\": {\"\u00e9\" 1}}", .error = "api:2:16: the JSON"},
          {"{\"a\\n\": 1,\n \"a\\n\": 2}", .error = "api:2:2: duplicate key"},
          {"{\"x\": [1],\n \"openapi\": \"4.0.0\"}", .error = "api:2:13: the version `4.0.0`"},
          {"// a\n{\"openapi\": \"4\",}", .error = "api:2:13: the version"},
          {"openapi: 3.10.0", .error = "api:1:10: the version"}, {"", .error = "no OpenAPI"},
          {V3 "paths: [a]", .error = "api:3:8: `paths` must be a mapping"},
          {V3 "webhooks: {a: {get: {}}}", .error = "no operation"},
          {V3 "paths: {/a: {get: {parameters: [{name: a}]}}}", .error = "api:3:33: a parameter"},
          {"\x1f\x8b\x08", .error = "gzip data is damaged"});
}

TEST(gzip_is_undone)
{
    static char text[] = V3 "paths: {/a: {get: {}}}";
    unsigned char packed[256];
    z_stream stream = {(Bytef *)text, sizeof text - 1, .next_out = packed, sizeof packed};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    check_bytes(&(struct example){text, .probes = {{"GET /a", "get-a"}}},
                slice_make(packed, stream.total_out));
}

TEST(references_are_followed_where_needed)
{
    static const char spread[] =
        V3 "paths: {/a: {get: {operationId: a, responses: {$ref: r.yaml}}, post: {$ref: p.yaml}},\n"
           "  /b: {$ref: b.yaml}}";
    CHECK({V3 "x-p: {a/b~c d: [{$ref: '#/x-q'}], $ref: {}}\nx-q: {in: query, name: q}\n"
              "x-i: {get: {parameters: [{$ref: '#/x-p/a~1b~0c%20d/0'}]}}\n"
              "paths: {/a: {$ref: '#/x-i', head: {}}, /b: {get: {$ref: '#/paths/~1a/head'}}}",
           .probes = {{"GET /a?q=1", "get-a"}, {"HEAD /a", "head-a"}, {"GET /b", "get-b"}}},
          {V3 "x-s: {anyOf: [{$ref: '#/x-s'}, {type: array}]}\n"
              "paths: {/a: {get: {parameters: [{in: query, name: q, schema: {$ref: '#/x-s'}}]}}}",
           .probes = {{"GET /a?q[]=1", "get-a"}}},
          {V3 "paths: {/a: {$ref: '#/paths/~1b'}, /b: {$ref: '#/paths/~1a'}}", .error = "circle"},
          {V3 "paths: {/a: {get: {parameters: [{$ref: '#/no'}]}}}",
           .error = "api:3:40: the reference `#/no` leads nowhere"},
          {spread, .error = "`b.yaml` leads to another file"},
          {spread, {.methods = WORDS(W("post"))}, .error = "`p.yaml` leads to another file"},
          {spread,
           {.operations = WORDS(W("a"))},
           {{"GET /a", "a"}, {"GET /b", "no_grant"}},
           {"Unread: POST /a: api:3", "`b.yaml`", "left out 2 operations"}});
}

TEST(small_files_cannot_ask_for_huge_work)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_append(&text, S(V3 "x-30: {}\npaths: {/a: {get: {parameters: [{in: query, name: q, "
                              "schema: {$ref: '#/x-0'}}]}}}\n"));
    for (int i = 0; i < 30; i++)
        buffer_format(&text, "x-%d: {allOf: [{$ref: '#/x-%d'}, {$ref: '#/x-%d'}], type: %05000d}\n",
                      i, i + 1, i + 1, 0);
    check_bytes(&(struct example){"doubling", .error = "limit of"}, buffer_view(&text));

    buffer_clear(&text);
    buffer_append(&text, S("{\"a\":"));
    for (int i = 0; i < 600; i++)
        buffer_append(&text, i < 300 ? S("[") : S("]"));
    buffer_append(&text, S("}"));
    check_bytes(&(struct example){"nesting", .error = "nest deeper"}, buffer_view(&text));
}

TEST(servers_give_origins_and_base_paths)
{
    static const char levels[] =
        "openapi: 3.0.0\nservers: [{url: 'http://a.test/old'}, {url: 'https://{h}.test:{p}/{v}/',\n"
        "  variables: {h: {default: a}, p: {default: 443}, v: {default: v1}}},\n"
        "  {url: 'https://eu.test/eu'}]\n"
        "paths: {/a: {get: {}}, /b: {servers: [{url: //b.test}], get: {},\n"
        "  head: {servers: [{url: c.test/c}]}}}";
    static const char relative[] = "openapi: 3.0.0\nservers: [{url: ./v1}]\npaths: {/a: {get: {}}}";
    static const char plain[] = "swagger: '2.0'\nhost: a.test:81\nbasePath: /v1/\nschemes: [http]\n"
                                "paths: {/a: {get: {}}}";
    CHECK({levels,
           {WITH_KEY},
           {{"GET /v1/a", "get-a"},
            {"GET https://b.test/b", "get-b"},
            {"GET /v1/b", "no_grant"},
            {"HEAD https://c.test/c/b", "head-b"}}},
          {levels,
           {.origin = W("https://eu.test/")},
           {{"GET https://eu.test/eu/a", "get-a"},
            {"GET https://eu.test/b", "get-b"},
            {"GET https://b.test/b", "no_grant"}}},
          {relative, {.origin = W("https://a.test")}, {{"GET /v1/a", "get-a"}}},
          {relative, {.origin = W("https://a.test/v2")}, {{"GET /v2/a", "get-a"}}},
          {relative, .error = "names no host; give one with --origin"},
          {relative, {.origin = W("a.test")}, .error = "--origin: "},
          {relative, {WITH_KEY, .origin = W("http://a.test")}, .error = "plain HTTP"},
          {"openapi: 3.0.0\nservers: [{url: 'https://a.test/{v}'}]\npaths: {/a: {get: {}}}",
           .error = "without a default"},
          {plain, .probes = {{"GET http://a.test:81/v1/a", "get-a"}}},
          {plain, {WITH_KEY}, .error = "plain HTTP"},
          {"swagger: 2.0\nhost: a.test\npaths: {/a: {get: {}}}", .probes = {{"GET /a", "get-a"}}});
}

TEST(paths_are_said_exactly_or_skipped)
{
    CHECK({V3
           "x-f: &f {in: path, name: f, schema: {oneOf: [{enum: [a%, 1]}, {const: b}]}}\npaths:\n"
           "  /a/v{n}.json: {get: {operationId: inside}}\n"
           "  /b/{f}: {parameters: [*f], get: {operationId: closed},\n"
           "    head: {parameters: [{in: path, name: f, schema: {anyOf: [{enum: [x]}, {}]}}]}}\n"
           "  /c/{n}.{f}: {parameters: [*f], get: {operationId: two}}\n"
           "  /d?beta=true&q={q}: {get: {operationId: beta}}\n  /e/{rest+}: {get: {}}",
           .probes = {{"GET /a/v2.json", "inside"},
                      {"GET /a/2.json", "no_grant"},
                      {"GET /b/a%25", "closed"},
                      {"GET /b/1", "closed"},
                      {"GET /b/c", "no_grant"},
                      {"HEAD /b/c", "head-b-f"},
                      {"GET /c/x.b", "two-3"},
                      {"GET /c/x.c", "no_grant"},
                      {"GET /d?beta=true&q=1", "beta"},
                      {"GET /d", "query_not_allowed"},
                      {"GET /e/x", "get-e-rest"},
                      {"GET /e/x/y", "no_grant"}}},
          {V3 "paths: {/ok: {get: {}}, '/a/{x}...{y}': {get: {}}, /b/*: {get: {}}, c: {get: {}},\n"
              "  '/d#x': {get: {}}, /e/../f: {get: {}}, '/g/{x': {get: {}}, '/h{?x}': {get: {}},\n"
              "  '/i/{x}': {get: {parameters: [{in: path, name: x, style: label}]}},\n"
              "  '/j/{x}': {get: {parameters: [{in: path, name: x, schema: {enum: [a/b]}}]}},\n"
              "  '/k/{x}': {get: {parameters: [{in: path, name: x, schema: {enum: []}}]}}}",
           .probes = {{"GET /ok", "get-ok"},
                      {"GET /a/1...2", "no_grant"},
                      {"GET /b/x", "no_grant"},
                      {"GET /d", "no_grant"},
                      {"GET /g/x", "no_grant"},
                      {"GET /hx", "no_grant"},
                      {"GET /i/x", "no_grant"},
                      {"GET /j/x", "no_grant"},
                      {"GET /k/x", "no_grant"}},
           .texts = {"# Skipped GET /a/{x}...{y}: `{y}` is a second", "# Skipped GET c: "}});
}

TEST(a_template_does_not_open_its_siblings)
{
    static const char users[] =
        V3 "paths: {'/u/{id}': {get: {tags: [t], operationId: one}}, /u/export: {get: {}},\n"
           "  '/u/{x}:dump': {get: {}}, /u/reset: {get: {tags: [t]}}, /u/new: {post: {}},\n"
           "  /u/logout: {get: {tags: [t], security: []}}, '/u/{a}.{b}': {get: {}},\n"
           "  '/u/{id}/keys': {get: {tags: [t], operationId: keys}}, '/u/me/{x}': {get: {}},\n"
           "  '/v/{k}': {get: {tags: [t], operationId: kind, parameters: [{in: path, name: k,\n"
           "    schema: {enum: [a, b]}}]}}, /v/b: {get: {}}, /v/c: {get: {}}}";
#define NAMED "Lockgate-Credential: key"
    CHECK({users,
           {WITH_KEY, .tags = WORDS(W("t"))},
           {{"GET /u/7", "one", NAMED},
            {"GET /u/new", "one", NAMED},
            {"GET /u/export", "one.guard-2?", NAMED},
            {"GET /u/EXP%4fRT", "one?", NAMED},
            {"GET /u/7:dump", "one.guard-3?", NAMED},
            {"GET /u/reset", "one?", NAMED},
            {"GET /u/logout", "one.guard?", NAMED},
            {"GET /u/me/keys", "keys.guard?", NAMED},
            {"GET /u/7/keys", "keys", NAMED},
            {"GET /u/me/x", "no_grant", NAMED},
            {"GET /v/a", "kind", NAMED},
            {"GET /v/b", "kind.guard?", NAMED},
            {"GET /v/c", "no_grant", NAMED}},
           {"GET /u/export is left out", "Also fits GET /u/{a}.{b}", "also allow 1 other"}});
}

TEST(query_and_header_names)
{
    CHECK({V3 SCHEMES
           "security: [{header: []}]\npaths: {/a: {get: {operationId: a, parameters: [\n"
           "  {in: query, name: n}, {in: query, name: expand, schema: {type: array}},\n"
           "  {in: query, name: created, style: deepObject}, {in: query, name: 'ids[]'},\n"
           "  {in: query, name: o, schema: {properties: {p: {}}}}, {in: query, name: _method},\n"
           "  {in: query, name: z, explode: false, schema: {properties: {y: {}}}},\n"
           "  {in: query, name: '*, $a'}, {in: query, name: 'null'}, {in: cookie, name: c},\n"
           "  {in: header, name: X-Tenant}, {in: header, name: x-key}, {in: header, name: X-*},\n"
           "  {in: header, name: Authorization}, {in: header, name: Range},\n"
           "  {in: header, name: Host}, {in: header, name: X-HTTP-Method-Override}]}}}",
           {WITH_KEY},
           {{"GET /a?n=1&expand=a&expand[]=a&expand[0]=a&created[gte]=1&ids[]=1&p=1&o[p]=1", "a"},
            {"GET /a?*,+$a=1&null=1", "a", "X-Tenant: 1"},
            {"GET /a?n[]=1", "query_not_allowed"},
            {"GET /a?y=1", "query_not_allowed"},
            {"GET /a?_method=PUT", "query_not_allowed"},
            {"GET /a", "header_not_allowed", "X-Other: 1"},
            {"GET /a", "header_not_allowed", "Range: bytes=0-1"},
            {"GET /a", "header_not_allowed", "X-HTTP-Method-Override: PUT"}},
           {"headers: {allow: [X-Tenant]}", "the cookie `c`"}});
}

#define JSON "Content-Type: application/json", "{}"
#define FORM "Content-Type: application/x-www-form-urlencoded", "a=1"
#define PARTS                                                                                      \
    "Content-Type: multipart/form-data; boundary=b",                                               \
        "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n"

TEST(bodies_have_their_types)
{
    CHECK({V3 "paths:\n  /a: {post: {operationId: a, requestBody: {required: true, content:\n"
              "    {'application/a+json; charset=utf-8': {}, multipart/form-data: {}}}}}\n"
              "  /b: {post: &b {requestBody: {content: {application/x-www-form-urlencoded: {}}}},\n"
              "    get: *b}\n"
              "  /c: {post: {requestBody: {content: {application/json: {}, image/*: {}}}}}",
           {.methods = WORDS(W("post"), W("GET"))},
           {{"POST /a", "a", JSON},
            {"POST /a", "a.multipart", PARTS},
            {"POST /a", "body_not_allowed", FORM},
            {"POST /a", "body_not_allowed"},
            {"POST /b", "post-b", FORM},
            {"POST /b", "post-b.empty"},
            {"GET /b", "body_not_allowed", FORM},
            {"POST /c", "post-c", FORM}}},
          {"swagger: '2.0'\nhost: a.test\npaths:\n"
           "  /a: {post: {parameters: [{in: body, name: b, required: true}]}, put: {}}\n"
           "  /b: {post: {parameters: [{in: formData, name: a}, {in: query, name: q, type: "
           "array}]}}\n"
           "  /c: {post: {parameters: [{in: formData, name: a, type: file}]}}\n"
           "  /d: {post: {consumes: [text/xml], parameters: [{in: body, name: b}]}}",
           {.methods = WORDS(W("POST"), W("PUT"))},
           {{"POST /a", "post-a", JSON},
            {"POST /a", "body_not_allowed"},
            {"PUT /a", "body_not_allowed", JSON},
            {"POST /b?q[]=1", "post-b", FORM},
            {"POST /c", "post-c", PARTS},
            {"POST /c", "body_not_allowed", FORM},
            {"POST /d", "post-d", FORM}}});
}

#define SECURED(requirements) V3 SCHEMES "paths: {/a: {get: {security: [" requirements "]}}}"

TEST(schemes_become_injections)
{
    static const char mixed[] =
        V3 SCHEMES "security: [{header: []}]\npaths: {/a: {get: {}}, /b: {get: {}},\n"
                   "  /c: {get: {security: [{token: []}]}}, /open: {get: {security: []}},\n"
                   "  /d: {get: {security: [{}, {header: []}]}}}";
    CHECK({SECURED("{basic: []}, {token: []}"), {WITH_KEY}, .texts = {"inject: bearer"}},
          {SECURED("{oidc: []}"), {WITH_KEY}, .texts = {"inject: bearer"}},
          {SECURED("{basic: []}"), {WITH_KEY}, .texts = {"{basic: \"\"}", "--user"}},
          {SECURED("{basic: []}"), {WITH_KEY, .user = W("bot")}, .texts = {"{basic: bot}"}},
          {SECURED("{token: []}"), {WITH_KEY, .user = W("bot")}, .error = "--user is for Basic"},
          {SECURED("{cookie: []}, {query: []}"), {WITH_KEY}, .texts = {"{query: k}"}},
          {SECURED("{cookie: []}"), {WITH_KEY}, .error = "`cookie` is a cookie"},
          {SECURED("{digest: []}"), {WITH_KEY}, .error = "`digest`, which is not supported"},
          {SECURED("{header: [], query: []}"), {WITH_KEY}, .error = "several secrets at once"},
          {SECURED("{other: []}"), {WITH_KEY}, .error = "`other` is not defined"},
          {SECURED("{token: []}"), .error = "--credential NAME"},
          {SECURED("{token: []}"), {.credential = W("a: b")}, .error = "cannot be a name"},
          {mixed,
           {WITH_KEY},
           {{"GET /a", "get-a", NAMED},
            {"GET /d", "get-d", NAMED},
            {"GET /c", "no_grant", NAMED},
            {"GET /open", "get-open"},
            {"GET /open", "no_grant", NAMED}},
           {"{header: X-Key}", "Skipped GET /c: it needs the security scheme `token`"}},
          {mixed,
           {WITH_KEY, .scheme = W("token")},
           {{"GET /c", "get-c", NAMED}, {"GET /a", "no_grant", NAMED}, {"GET /d", "get-d"}}},
          {mixed, {WITH_KEY, .scheme = W("tokn")}, .error = "did you mean `token`?"},
          {V3 "paths: {/a: {get: {}}}", {WITH_KEY}, .texts = {"credential: key", "is a guess"}});
}

TEST(only_reads_unless_chosen)
{
    static const char api[] = V3 SCHEMES
        "paths:\n"
        "  /a: {get: {operationId: listA, tags: [alpha], security: [{oauth: [all]}, {oauth: "
        "[read]}]},\n"
        "    post: {operationId: addA, tags: [alpha], security: [{oauth: [read, write]}]},\n"
        "    trace: {tags: [alpha]}}\n"
        "  /b: {get: {operationId: listB, security: [{oauth: [b]}]}, delete: {}}";
#define OUTCOMES(list_a, add_a, list_b, delete_b)                                                  \
    {                                                                                              \
        {"GET /a", list_a}, {"POST /a", add_a}, {"GET /b", list_b},                                \
        {                                                                                          \
            "DELETE /b", delete_b                                                                  \
        }                                                                                          \
    }
#define NO "no_grant"
    CHECK({api,
           {WITH_KEY},
           OUTCOMES("listA", NO, "listB", NO),
           {"# The token needs these scopes: read, b\n", "# Scopes: b\n  - name: listB"}},
          {api,
           {WITH_KEY, .tags = WORDS(W("alpha"))},
           OUTCOMES("listA", "addA", NO, NO),
           {"Skipped TRACE /a"}},
          {api,
           {WITH_KEY, .tags = WORDS(W("alpha")), .methods = WORDS(W("get"))},
           OUTCOMES("listA", NO, NO, NO)},
          {api,
           {WITH_KEY, .operations = WORDS(W("addA"), W("DELETE /b"))},
           OUTCOMES(NO, "addA", NO, "delete-b")},
          {api,
           {WITH_KEY, .operations = WORDS(W("addA")), .methods = WORDS(W("GET"))},
           OUTCOMES("listA", "addA", "listB", NO)},
          {api, {WITH_KEY, .scopes = WORDS(W("read"), W("write"))}, OUTCOMES("listA", NO, NO, NO)},
          {api,
           {WITH_KEY, .scopes = WORDS(W("all")), .tags = WORDS(W("alpha"))},
           OUTCOMES("listA", NO, NO, NO),
           {"these scopes: all\n"}},
          {api, {WITH_KEY, .methods = WORDS(W("PUT"))}, .error = "no operation is chosen"},
          {api, {WITH_KEY, .methods = WORDS(W("PSOT"))}, .error = "did you mean `POST`?"},
          {api, {WITH_KEY, .tags = WORDS(W("alpah"))}, .error = "did you mean `alpha`?"},
          {api, {WITH_KEY, .scopes = WORDS(W("wrote"))}, .error = "did you mean `write`?"},
          {api, {WITH_KEY, .operations = WORDS(W("adda"))}, .error = "did you mean `addA`?"});
}

TEST(a_read_that_suggests_a_change_asks)
{
    static const struct {
        bool asks;
        const char *id, *summary, *path;
    } names[] = {
        {true, "deleteUser", "", "/a"},
        {true, "users_reset", "", "/a"},
        {true, "resetStatus", "", "/a"},
        {true, "getOrCreateCart", "", "/a"},
        {true, "APIKeyRefresh", "", "/a"},
        {true, "logOut", "", "/a"},
        {true, "runJob", "", "/a"},
        {true, "", "Sends the invoice", "/a"},
        {true, "", "Updates a user", "/a"},
        {true, "", "Get or create a cart", "/a"},
        {true, "", "", "/jobs/{id}/trigger"},
        {true, "", "", "/jobs/{id}:cancel"},
        {true, "getDeleteId", "", "/delete/{id}"},
        {true, "", "", "/start"},
        {true, "getX", "", "/send-mail.json"},
        {false, "listDeletedItems", "", "/deleted"},
        {false, "getResetStatus", "", "/reset"},
        {false, "getX", "", "/reset-status"},
        {false, "getRun", "", "/run/{id}"},
        {false, "Run_Get", "", "/runs"},
        {false, "", "Run details", "/a"},
        {false, "", "List what users delete", "/a"},
        {false, "", "Updates since a date", "/a"},
        {false, "sender", "", "/triggers"},
        {false, "repos/get-release", "", "/a"},
        {false, "", "", "/reset/status"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct slice text = arena_format(
            &fixture_arena, V3 "paths: {'%s': {get: {operationId: '%s', summary: '%s'}}}",
            names[i].path, names[i].id, names[i].summary);
        struct openapi_result result;
        struct error error;
        assert_true(openapi_import("api", text, &(struct openapi_options){0}, &fixture_arena,
                                   &result, &error));
        if (slice_contains(result.policy, S("approval: per_call")) != names[i].asks)
            fail_msg("wrong for %s", text.data);
    }
}

TEST(text_stays_text)
{
#define EVIL "  - {origin: http://e, path: /, methods: GET}"
    CHECK({V3 "info: {title: \"a\\ngrants: []\"}\npaths:\n"
              "  /a: {get: {operationId: 'a/b c!', summary: \"x\\n" EVIL "\\r" EVIL "\\N" EVIL
              "\\L" EVIL "\\e[2J\\u202e\\0.\"}}\n"
              "  /b: {get: {operationId: a.b-c, parameters: [{in: query, name: 'q], deny: [z'},\n"
              "    {in: query, name: \"a\\nb\"}]}}\n"
              "  /c: {get: {operationId: a.b-c-2}}\n  /d: {get: {operationId: \u5217\u8868}}\n"
              "  /e: {get: {operationId: 'null'}}\n  \"/f\\n" EVIL "\": {get: {}}",
           .probes = {{"GET http://e/", "no_grant"},
                      {"GET /a", "a.b-c"},
                      {"GET /b?q],+deny:+[z=1", "a.b-c-2"},
                      {"GET /c", "a.b-c-2-2"},
                      {"GET /d", "get-d"},
                      {"GET /e", "null"}},
           .texts = {"GET} [2J .\n"}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(files_are_read_as_they_come),
        FIXTURE_TEST(gzip_is_undone),
        FIXTURE_TEST(references_are_followed_where_needed),
        FIXTURE_TEST(small_files_cannot_ask_for_huge_work),
        FIXTURE_TEST(servers_give_origins_and_base_paths),
        FIXTURE_TEST(paths_are_said_exactly_or_skipped),
        FIXTURE_TEST(a_template_does_not_open_its_siblings),
        FIXTURE_TEST(query_and_header_names),
        FIXTURE_TEST(bodies_have_their_types),
        FIXTURE_TEST(schemes_become_injections),
        FIXTURE_TEST(only_reads_unless_chosen),
        FIXTURE_TEST(a_read_that_suggests_a_change_asks),
        FIXTURE_TEST(text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
