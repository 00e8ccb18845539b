#include "gateway/inspect/llm_route.h"

#include "gateway/inspect/llm_member.h"
#include "policy/base/text.h"

/* A path is matched by its last words, since clouds and proxies put their own in front. Words are
 * divided by slashes, and by the colon before one of Google's verbs; `*` is any one. */
static const struct endpoint_kind {
    const char *method, *ending;
    const struct format *format; /* NULL refuses */
    enum work work;
} endpoints[] = {
    {"POST", "chat/completions", &chat_format, WORK_GENERATES},
    {NULL, "chat/completions", NULL, WORK_FREE},
    {NULL, "chat/completions/*", NULL, WORK_FREE},
    {NULL, "chat/completions/*/messages", NULL, WORK_FREE},
    {"POST", "completions", &chat_format, WORK_GENERATES},
    {"POST", "embeddings", &chat_format, WORK_READS},
    {"POST", "moderations", &responses_format, WORK_FREE},

    {"POST", "responses", &responses_format, WORK_GENERATES},
    {"POST", "responses/compact", &responses_format, WORK_GENERATES},
    {"POST", "responses/input_tokens", &responses_format, WORK_FREE},
    {"POST", "responses/*/cancel", &responses_format, WORK_FREE},
    {"GET", "responses/*", &responses_format, WORK_FREE},
    {"GET", "responses/*/input_items", &responses_format, WORK_FREE},
    {"POST", "v1/conversations", &responses_format, WORK_FREE},
    {NULL, "conversations/*/items", &responses_format, WORK_FREE},
    {NULL, "conversations/*/items/*", &responses_format, WORK_FREE},

    {"POST", "messages", &anthropic_format, WORK_GENERATES},
    {"POST", "messages/count_tokens", &anthropic_format, WORK_FREE},

    {"POST", "generatecontent", &gemini_format, WORK_GENERATES},
    {"POST", "streamgeneratecontent", &gemini_format, WORK_GENERATES},
    {"POST", "counttokens", &gemini_format, WORK_FREE},
    {"POST", "computetokens", &gemini_format, WORK_FREE},
    {"POST", "embedcontent", &gemini_format, WORK_READS},
    {"POST", "batchembedcontents", &gemini_format, WORK_READS},
    {"POST", "cachedcontents", &gemini_format, WORK_READS},
    {"PATCH", "cachedcontents/*", &gemini_format, WORK_FREE},
};

/* Any of these in a path refuses it. */
static const struct family {
    const char *name;
    const char *const *words;
} families[] = {
    {"batches", (const char *const[]){"batches", "batchgeneratecontent", "asyncbatchembedcontent",
                                      "batchpredictionjobs", NULL}},
    {"agents that the vendor runs",
     (const char *const[]){"assistants", "threads", "chatkit", "agents", "sessions", "interactions",
                           "reasoningengines", NULL}},
    {"realtime sessions",
     (const char *const[]){"realtime", "bidigeneratecontent", "auth_tokens", NULL}},
    {"training and evaluation", (const char *const[]){"fine_tuning", "tuningjobs", "evals", NULL}},
    {"images, audio and video",
     (const char *const[]){"images", "audio", "videos", "predictlongrunning", NULL}},
    {"stored files", (const char *const[]){"files", "uploads", "containers", NULL}},
};

/* What follows one of these is a name that a user chose. */
static const char *const name_heads[] = {"models", "tunedmodels", "deployments", "projects", NULL};

/* Reads the path as the most lenient server would: decoded twice, in any case, and with dots,
 * parameters and empty segments dropped. */
static struct slice_list split_words(struct slice path, struct arena *arena)
{
    for (int round = 0; round < 2 && slice_has_byte(path, '%'); round++) {
        if (!text_percent_decode(arena, path, false, &path))
            break;
    }
    struct slice_list words = {0};
    while (path.size) {
        struct slice parameters = slice_cut(&path, '/');
        struct slice segment = slice_cut(&parameters, ';');
        while (segment.size) {
            struct slice word = slice_trim(slice_cut(&segment, ':'));
            if (word.size && !text_is(word, "."))
                slice_list_add(&words, arena, word);
        }
    }
    return words;
}

static bool word_is_among(struct slice word, const char *const *words)
{
    while (*words && !slice_equals_caseless(word, slice_of(*words)))
        words++;
    return *words != NULL;
}

static const char *find_family(struct slice_list words)
{
    for (size_t i = 0; i < words.count; i++) {
        struct slice extension = words.items[i], word = slice_cut(&extension, '.');
        for (size_t k = 0; k < COUNT_OF(families); k++) {
            if (word_is_among(word, families[k].words))
                return families[k].name;
        }
        i += word_is_among(word, name_heads);
    }
    return NULL;
}

static bool ends_with(struct slice_list words, struct slice ending)
{
    size_t count = 1;
    for (size_t i = 0; i < ending.size; i++)
        count += ending.data[i] == '/';
    if (count > words.count)
        return false;
    for (size_t i = words.count - count; i < words.count; i++) {
        struct slice word = slice_cut(&ending, '/');
        if (!text_is(word, "*") && !slice_equals_caseless(word, words.items[i]))
            return false;
    }
    return true;
}

static const struct endpoint_kind *find_endpoint(struct slice method, struct slice_list words)
{
    for (const struct endpoint_kind *at = endpoints; at < endpoints + COUNT_OF(endpoints); at++) {
        if ((!at->method || text_is(method, at->method)) && ends_with(words, slice_of(at->ending)))
            return at;
    }
    return NULL;
}

static struct slice find_model(struct slice_list words)
{
    for (size_t i = 1; i < words.count; i++) {
        if (slice_equals_caseless(words.items[i - 1], S("models")))
            return words.items[i];
    }
    return S("");
}

static const struct format *guess_format(enum dialect_name dialect, yyjson_val *root)
{
    if (!root)
        return &responses_format; /* nothing is run, and the reply is read by its shape */
    /* With the keys of two APIs, the agent would choose which one is inspected. */
    bool has_other = yyjson_obj_get(root, "messages") || yyjson_obj_get(root, "input");
    if (yyjson_obj_get(root, "contents"))
        return has_other ? NULL : &gemini_format;
    bool is_anthropic = dialect == DIALECT_ANTHROPIC || yyjson_obj_get(root, "anthropic_version");
    if (yyjson_obj_get(root, "input"))
        return yyjson_obj_get(root, "messages") ? NULL : &responses_format;
    return !has_other ? NULL : is_anthropic ? &anthropic_format : &chat_format;
}

static struct refusal refuse(struct slice path, const char *what, struct arena *arena)
{
    return refusal_make(arena, CODE_NO_GRANT,
                        "%s is under a grant with `inspect`, which cannot see into %s; it needs a "
                        "grant without `inspect`, on a path that no inspecting grant covers",
                        text_quote(arena, path), what);
}

struct refusal llm_route_find(const struct inspection_setup *setup, yyjson_val *root,
                              struct arena *arena, struct llm_route *route)
{
    struct slice query = setup->target, path = slice_cut(&query, '?');
    struct slice_list words = split_words(path, arena);
    const char *family = find_family(words);
    if (family)
        return refuse(path, family, arena);

    const struct endpoint_kind *endpoint = find_endpoint(setup->method, words);
    bool is_writing = !text_is_among(
        setup->method, (const char *const[]){"GET", "HEAD", "OPTIONS", "DELETE", NULL});
    *route = (struct llm_route){.model = find_model(words)};
    if (!endpoint) {
        route->format = is_writing && !root ? NULL : guess_format(setup->duty->dialect, root);
        route->work = root ? WORK_GENERATES : WORK_FREE;
        route->is_guessed = root != NULL;
        return route->format ? refusal_none() : refuse(path, "a request of this shape", arena);
    }
    /* Another server may read such a path as one that costs more. */
    bool is_odd = is_writing && (slice_has_byte(path, '%') || slice_has_byte(path, ';'));
    route->format = endpoint->format;
    route->work = is_odd ? WORK_GENERATES : endpoint->work;
    return route->format ? refusal_none() : refuse(path, "stored completions", arena);
}
