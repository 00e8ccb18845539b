/* Git's smart HTTP protocol (gitprotocol-http). */
#include "policy/operation_internal.h"

#define PACK_SIGNATURE S("PACK")

enum {
    FIRST_INFLATED_SIZE = 4 * KIB
};

static const struct slice media_types[] = {
    [GIT_FETCH] = SLICE_INIT("application/x-git-upload-pack-request"),
    [GIT_PUSH] = SLICE_INIT("application/x-git-receive-pack-request"),
};

static bool has_type(const struct request *request, enum git_service service)
{
    return slice_equals(header_list_value(request->headers, S("content-type")),
                        media_types[service]);
}

bool operation_seems_git(const struct request *request)
{
    return has_type(request, GIT_FETCH) || has_type(request, GIT_PUSH);
}

static struct refusal refuse(const struct operation_request *asked, const char *cause)
{
    return refusal_make(asked->arena, CODE_BODY_NOT_ALLOWED, "%s", cause);
}

/* A client says in `?service=` what it is about to do, and some servers route by that. */
static struct refusal check_query(const struct git_rule *rule,
                                  const struct operation_request *asked)
{
    struct query query = query_parse(asked->query, asked->arena);
    struct refusal refusal = refusal_none();
    for (size_t i = 0; !refusal.code && i < query.count; i++) {
        if (!query_name_resembles(query.items[i].name, S("service")))
            continue;
        struct slice program = query.items[i].value;
        enum git_service service = slice_equals(program, git_service_program(GIT_PUSH));
        refusal = slice_equals(program, git_service_program(service))
                      ? git_rule_check_service(rule, service, asked->arena)
                      : refuse(asked, "`service` must be git-upload-pack or git-receive-pack");
    }
    return refusal;
}

static struct refusal check_head(enum git_service service, const struct operation_request *asked)
{
    struct slice program = git_service_program(service);
    if (!has_type(asked->request, service) ||
        !slice_ends_with(asked->path, ARENA_CONCAT(asked->arena, S("/"), program)))
        return refuse(asked, "the grant is for git: the path must end in /git-upload-pack or "
                             "/git-receive-pack, and Content-Type must be that service's");
    enum coding coding = coding_of_message(asked->request->headers);
    if (coding != CODING_IDENTITY && coding != CODING_GZIP)
        return refuse(asked, "a git request may have no Content-Encoding but gzip");
    return refusal_none();
}

/* If a server could take what follows for more options or commands, it would go unjudged. */
static enum git_reading read_up_to_pack(struct slice bytes, bool is_all, struct git_request *push,
                                        struct arena *arena, struct error *error)
{
    enum git_reading reading = git_read_push(bytes, push, arena, error);
    struct slice rest = slice_skip(bytes, push->size);
    if (reading != GIT_READ || (is_all && rest.size == 0) ||
        (push->command_count && slice_starts_with(rest, PACK_SIGNATURE)))
        return reading;
    error_set(error, "the git request has something other than a pack behind its commands");
    return rest.size < PACK_SIGNATURE.size ? GIT_UNFINISHED : GIT_MALFORMED;
}

/* No more is inflated than twice what the commands take, however large the pack. */
static enum git_reading read_compressed_push(const struct operation_request *asked,
                                             size_t max_bytes, struct buffer *plain,
                                             struct git_request *push, struct error *error)
{
    struct decoder *decoder = decoder_create(CODING_GZIP);
    struct slice input = asked->request->body;
    enum git_reading reading = GIT_UNFINISHED;
    size_t room = 0, produced = 0;
    while (reading == GIT_UNFINISHED && produced == room && buffer_size(plain) <= max_bytes) {
        size_t size = buffer_size(plain);
        room = MIN(MAX(size, FIRST_INFLATED_SIZE), max_bytes - size + 1);
        if (!decoder_run(decoder, &input, buffer_reserve(plain, room), room, &produced)) {
            error_set(error, "the body is not compressed as Content-Encoding says");
            reading = GIT_MALFORMED;
            break;
        }
        buffer_commit(plain, produced);
        bool is_all = asked->is_whole && produced < room && decoder_is_complete(decoder);
        reading = read_up_to_pack(buffer_view(plain), is_all, push, asked->arena, error);
    }
    decoder_destroy(decoder);
    return reading;
}

/* These two leave `git` unread if more of the body is needed. */
static struct refusal read_push(const struct body_rule *rule, const struct operation_request *asked,
                                struct buffer *plain, struct git_request *git, bool *is_read)
{
    struct error error;
    struct slice body = asked->request->body;
    enum git_reading reading =
        coding_of_message(asked->request->headers) == CODING_GZIP
            ? read_compressed_push(asked, rule->max_bytes, plain, git, &error)
            : read_up_to_pack(body, asked->is_whole, git, asked->arena, &error);
    size_t size = reading == GIT_READ ? git->size : MAX(body.size, buffer_size(plain));
    if (reading != GIT_MALFORMED && size > rule->max_bytes)
        return refusal_make(asked->arena, CODE_BODY_TOO_LARGE,
                            "the push's commands are over the limit of %zu bytes", rule->max_bytes);
    *is_read = reading == GIT_READ;
    bool may_go_on = reading == GIT_UNFINISHED && !asked->is_whole;
    return *is_read || may_go_on ? refusal_none() : refuse(asked, error.text);
}

static struct refusal read_fetch(const struct body_rule *rule,
                                 const struct operation_request *asked, struct buffer *plain,
                                 struct git_request *git, bool *is_read)
{
    if (!asked->is_whole)
        return refusal_none();
    struct error error;
    struct slice body = asked->request->body;
    struct refusal refusal = body_decode(coding_of_message(asked->request->headers), &body,
                                         rule->max_bytes, plain, asked->arena);
    if (refusal.code)
        return refusal;
    *is_read = git_read_fetch(body, git, asked->arena, &error) == GIT_READ;
    return *is_read ? refusal_none() : refuse(asked, error.text);
}

static void check_request(const struct body_rule *rule, const struct operation_request *asked,
                          enum git_service service, struct operation *operation)
{
    SCOPED(buffer_release) struct buffer plain = {0};
    struct git_request git = {service};
    operation->refusal = (service == GIT_PUSH ? read_push : read_fetch)(rule, asked, &plain, &git,
                                                                        &operation->is_read);
    operation->needs_more = !operation->is_read && !operation->refusal.code;
    if (!operation->is_read)
        return;
    operation->words = git_request_words(&git, asked->arena);
    operation->refusal = git_rule_check(&rule->git, &git, asked->arena);
    operation->is_probe = slice_equals(asked->request->body, S("0000"));
}

struct operation operation_check_git(const struct body_rule *rule,
                                     const struct operation_request *asked)
{
    const struct request *request = asked->request;
    struct operation operation = {check_query(&rule->git, asked)};
    if (operation.refusal.code ||
        (asked->is_whole && request->body.size == 0 && method_is_safe(request->method)))
        return operation;

    enum git_service service = has_type(request, GIT_PUSH) ? GIT_PUSH : GIT_FETCH;
    operation.refusal = check_head(service, asked);
    if (operation.refusal.code)
        return operation;
    operation.kind = BODY_GIT;
    operation.words = git_request_words(&(struct git_request){service}, asked->arena);
    operation.refusal = git_rule_check_service(&rule->git, service, asked->arena);
    operation.is_near = !operation.refusal.code;
    if (operation.is_near)
        check_request(rule, asked, service, &operation);
    return operation;
}
