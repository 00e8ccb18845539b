#include "policy/body/git_rule.h"

#include "policy/base/text.h"
#include "policy/body/wildcard.h"

const char *const git_service_names[] = {[GIT_FETCH] = "fetch", [GIT_PUSH] = "push", NULL};

struct slice git_service_program(enum git_service service)
{
    return service == GIT_PUSH ? S("git-receive-pack") : S("git-upload-pack");
}

bool git_rule_complete_ref(struct slice *pattern, struct arena *arena, struct error *error)
{
    const char *written = text_quote(arena, *pattern);
    if (slice_starts_with(*pattern, S("heads/")) || slice_starts_with(*pattern, S("tags/")))
        return error_set(error,
                         "`%s` is ambiguous: write refs/%s, or refs/heads/%s for a branch "
                         "of that name",
                         written, written, written);
    if (!slice_starts_with(*pattern, S("refs/")))
        *pattern = ARENA_CONCAT(arena, S("refs/heads/"), *pattern);
    struct slice sample = *pattern;
    if (wildcard_take_star(&sample))
        sample = ARENA_CONCAT(arena, sample, S("x"));
    return git_ref_is_valid(sample) ||
           error_set(error, "`%s` is not a ref's name, with at most a `*` at its end", written);
}

/* Gerrit reads options behind a "%", and file systems fold and drop Unicode's characters. */
static bool is_uncertain(struct slice text, size_t at)
{
    return at < text.size && (text.data[at] == '%' || (unsigned char)text.data[at] >= 0x80);
}

/* A server may keep its refs as files, on a system that ignores case. */
static bool may_be_taken_for(struct slice pattern, struct slice ref)
{
    ref = wildcard_subject(&pattern, ref);
    size_t at = 0;
    while (at < MIN(pattern.size, ref.size) &&
           ascii_lower(pattern.data[at]) == ascii_lower(ref.data[at]))
        at++;
    return at == MAX(pattern.size, ref.size) || is_uncertain(pattern, at) || is_uncertain(ref, at);
}

static bool allows_ref(const struct git_rule *rule, struct slice ref)
{
    for (size_t i = 0; i < rule->denied_refs.count; i++) {
        if (may_be_taken_for(rule->denied_refs.items[i], ref))
            return false;
    }
    return wildcard_list_has(rule->allowed_refs, ref);
}

static struct refusal check_command(const struct git_rule *rule, struct git_command command,
                                    struct arena *arena)
{
    if (!allows_ref(rule, command.ref))
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                            "a push to %s is not allowed; the grant allows %s%s%s",
                            text_quote(arena, command.ref), phrase_list(arena, rule->allowed_refs),
                            rule->denied_refs.count ? ", but nothing that could be taken for " : "",
                            phrase_list(arena, rule->denied_refs));
    if (command.is_delete && !rule->allows_deletes)
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                            "deleting %s is not allowed; the grant only lets refs be created and "
                            "updated",
                            text_quote(arena, command.ref));
    return refusal_none();
}

static struct slice option_name(struct slice option)
{
    return slice_cut(&option, '=');
}

static struct refusal check_option(const struct git_rule *rule, struct slice option,
                                   struct arena *arena)
{
    if (wildcard_list_has(rule->options, option))
        return refusal_none();
    return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                        "the option \"%s\" is not allowed; the grant allows %s",
                        text_quote(arena, option_name(option)),
                        rule->options.count ? phrase_list(arena, rule->options) : "none");
}

struct refusal git_rule_check_service(const struct git_rule *rule, enum git_service service,
                                      struct arena *arena)
{
    if (rule->services[service])
        return refusal_none();
    return refusal_make(arena, CODE_BODY_NOT_ALLOWED, "the grant allows git to %s, but not to %s",
                        git_service_names[service == GIT_PUSH ? GIT_FETCH : GIT_PUSH],
                        git_service_names[service]);
}

struct refusal git_rule_check(const struct git_rule *rule, const struct git_request *request,
                              struct arena *arena)
{
    struct refusal refusal = git_rule_check_service(rule, request->service, arena);
    for (size_t i = 0; !refusal.code && i < request->command_count; i++)
        refusal = check_command(rule, request->commands[i], arena);
    for (size_t i = 0; !refusal.code && i < request->options.count; i++)
        refusal = check_option(rule, request->options.items[i], arena);
    return refusal;
}

struct slice_list git_request_words(const struct git_request *request, struct arena *arena)
{
    struct slice_list words = {0};
    slice_list_add(&words, arena, slice_of(git_service_names[request->service]));
    for (size_t i = 0; i < request->command_count; i++) {
        struct git_command command = request->commands[i];
        slice_list_add(&words, arena,
                       ARENA_CONCAT(arena, command.is_delete ? S("delete:") : S(""), command.ref));
    }
    for (size_t i = 0; i < request->options.count; i++)
        slice_list_add(&words, arena,
                       ARENA_CONCAT(arena, S("option:"), option_name(request->options.items[i])));
    return words;
}
