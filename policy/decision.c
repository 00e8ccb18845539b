#include "policy/decision.h"

#include "policy/inquiry.h"

/* How far a request got with a grant. The furthest explains a refusal. */
enum progress {
    PROGRESS_NONE,
    PROGRESS_UPGRADE,
    PROGRESS_HEADERS,
    PROGRESS_QUERY,
    PROGRESS_UNWANTED_BODY,
    PROGRESS_BODY,
};

struct trial {
    const struct grant *grant;
    enum progress progress;
    enum verdict verdict;
    struct refusal refusal;
    size_t body_limit;
    struct head_outcome head;
};

bool method_is_safe(struct slice method)
{
    return slice_equals(method, S("GET")) || slice_equals(method, S("HEAD")) ||
           slice_equals(method, S("OPTIONS"));
}

static bool body_is_complete(const struct request *request)
{
    return request->body_state == BODY_COMPLETE || (!request->body_length && !request->body.size);
}

/* The size that the body is known to reach. */
static uint64_t body_least_size(const struct request *request)
{
    if (body_is_complete(request) || request->body_length == LENGTH_UNKNOWN)
        return request->body.size;
    return MAX(request->body_length, request->body.size);
}

static struct refusal check_body(const struct inquiry *inquiry, const struct body_rule *rule,
                                 struct header_list headers)
{
    const struct request *request = inquiry->request;
    uint64_t size = body_least_size(request);
    if (request->body_state == BODY_STREAMED && rule->kind != BODY_ANY)
        return refusal_make(inquiry->arena, CODE_BODY_NOT_ALLOWED,
                            "the grant does not allow a body that has not been checked");
    if (rule->kind == BODY_FORBIDDEN && size)
        return refusal_make(inquiry->arena, CODE_BODY_NOT_ALLOWED,
                            "the grant allows no request body; send the request without one");
    if (rule->kind == BODY_FORBIDDEN || rule->kind == BODY_ANY)
        return refusal_none();

    /* In `methods: [GET, POST]`, a body rule that only sets limits is about the POST. */
    if (body_is_complete(request) && !size && method_is_safe(request->method) &&
        !rule->require.count)
        return refusal_none();
    if (body_is_complete(request) && size <= rule->max_bytes)
        return body_check(rule, headers, request->body, inquiry->arena);

    struct refusal refusal = body_check_head(rule, headers, inquiry->arena);
    if (!refusal.code && size > rule->max_bytes)
        return refusal_make(inquiry->arena, CODE_BODY_TOO_LARGE,
                            "the body is over the grant's limit of %zu bytes", rule->max_bytes);
    return refusal;
}

static struct refusal check_upgrade(const struct inquiry *inquiry, const struct grant *grant)
{
    const struct request *request = inquiry->request;
    if (!inquiry->head.asks_for_websocket)
        return refusal_none();
    if (!grant->allows_websocket) {
        struct refusal refusal = refusal_make(inquiry->arena, CODE_NO_GRANT,
                                              "the grant allows no WebSocket; use plain requests");
        refusal.status = 426; /* on which clients fall back at once */
        return refusal;
    }
    if (!slice_equals(request->method, S("GET")) || !body_is_complete(request) ||
        request->body.size)
        return refusal_make(inquiry->arena, CODE_REQUEST_AMBIGUOUS,
                            "a WebSocket handshake is a GET without a body");
    return refusal_none();
}

static struct trial try_grant(const struct inquiry *inquiry, const struct grant *grant)
{
    struct trial trial = {grant, PROGRESS_UPGRADE, VERDICT_DENY};
    trial.head = head_judge(&inquiry->head, &grant->headers, grant->credential, inquiry->arena);
    trial.refusal = check_upgrade(inquiry, grant);
    if (trial.refusal.code)
        return trial;

    trial.progress = PROGRESS_HEADERS;
    trial.refusal = trial.head.refusal;
    if (trial.refusal.code)
        return trial;

    trial.progress = PROGRESS_QUERY;
    trial.refusal = query_check(grant, inquiry->query, inquiry->arena);
    if (trial.refusal.code)
        return trial;

    bool is_forbidden = grant->body.kind == BODY_FORBIDDEN;
    trial.progress = is_forbidden ? PROGRESS_UNWANTED_BODY : PROGRESS_BODY;
    trial.refusal = check_body(inquiry, &grant->body, trial.head.sent);
    if (trial.refusal.code)
        return trial;

    bool waits = grant->body.kind != BODY_ANY && !body_is_complete(inquiry->request);
    trial.verdict = waits ? VERDICT_NEEDS_BODY : VERDICT_ALLOW;
    trial.body_limit = waits && !is_forbidden ? grant->body.max_bytes : 0;
    return trial;
}

/* The first grant that is or may yet be satisfied, or else the one that came closest. */
static struct trial try_candidates(const struct inquiry *inquiry)
{
    struct trial best = {0};
    struct grant_list grants = inquiry->candidates.grants;
    for (size_t i = 0; i < grants.count; i++) {
        if (!inquiry_reaches(inquiry, grants.items[i]))
            continue;
        struct trial trial = try_grant(inquiry, grants.items[i]);
        if (trial.verdict != VERDICT_DENY)
            return trial;
        if (trial.progress > best.progress)
            best = trial;
    }
    if (!best.grant)
        best.refusal = inquiry_explain_miss(inquiry, &best.grant);
    return best;
}

static struct grant_list find_obligations(const struct inquiry *inquiry, struct arena *arena)
{
    struct grant_list obligations = {0};
    for (size_t i = 0; i < inquiry->candidates.grants.count; i++) {
        const struct grant *grant = inquiry->candidates.grants.items[i];
        if (grant->rate.requests && slice_list_has(grant->methods, inquiry->request->method))
            grant_list_add(&obligations, arena, grant);
    }
    return obligations;
}

static struct slice keep_text(struct slice text, struct arena *arena)
{
    return text.size ? arena_copy(arena, text) : S("");
}

/* Names and values belong to the request, so only the list is copied. */
static struct header_list keep_headers(struct header_list headers, struct arena *arena)
{
    struct header_list kept = {0};
    for (size_t i = 0; i < headers.count; i++)
        header_list_add(&kept, arena, headers.items[i].name, headers.items[i].value);
    return kept;
}

static void describe_action(struct decision *decision, const struct inquiry *inquiry,
                            const struct head_outcome *head, struct arena *arena)
{
    const struct credential *credential = inquiry->credential;
    decision->has_action = true;
    decision->action = (struct action){
        .credential = credential ? credential->name : S(""),
        .origin = origin_text(&inquiry->request->origin, arena),
        .method = inquiry->request->method,
        .target = keep_text(inquiry->target, arena),
        .headers = keep_headers(head->governed, arena),
        .content_type = head->content_type,
        .content_encoding = head->content_encoding,
    };
    for (size_t i = 0; i < head->stripped.count; i++)
        slice_list_add(&decision->stripped, arena, head->stripped.items[i]);
    if (credential && inquiry->has_lost_query_key)
        slice_list_add(&decision->stripped, arena, credential->injection.name);
}

static struct decision conclude(const struct inquiry *inquiry, const struct trial *trial,
                                struct arena *arena)
{
    struct decision decision = {
        .verdict = trial->verdict,
        .refusal = trial->refusal,
        .body_limit = trial->body_limit,
        .credential = inquiry->credential,
        .grant = trial->grant,
        .path = keep_text(inquiry->path_text, arena),
        .summary = keep_text(query_summary(trial->grant, inquiry->query, inquiry->arena), arena),
    };
    decision.refusal.detail = keep_text(trial->refusal.detail, arena);
    if (inquiry->is_canonical)
        describe_action(&decision, inquiry, &trial->head, arena);
    if (trial->verdict == VERDICT_ALLOW) {
        decision.headers = keep_headers(trial->head.sent, arena);
        decision.is_websocket = inquiry->head.asks_for_websocket;
        decision.rated = find_obligations(inquiry, arena);
    }
    return decision;
}

struct decision policy_decide(const struct policy *policy, const struct request *request,
                              struct arena *arena)
{
    if (request->is_tunnel)
        return tunnel_decide(policy, request, arena);

    /* A head of tiny pieces is a hundred times larger once taken apart. The caller's arena lasts
     * as long as the exchange, so it gets only the result. */
    SCOPED(arena_release) struct arena scratch = {0};
    struct inquiry inquiry = {policy, request, &scratch};
    struct trial trial = {.refusal = inquiry_open(&inquiry)};
    if (!trial.refusal.code)
        trial = try_candidates(&inquiry);
    if (inquiry.is_canonical && trial.progress == PROGRESS_NONE)
        trial.head =
            head_judge(&inquiry.head, &(struct name_rules){0}, inquiry.credential, &scratch);
    return conclude(&inquiry, &trial, arena);
}
