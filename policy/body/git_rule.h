/* What a grant lets a git client do, over any transport. */
#pragma once

#include "policy/base/code.h"
#include "policy/body/git_protocol.h"

struct git_rule {
    bool services[GIT_PUSH + 1];
    struct slice_list allowed_refs, denied_refs; /* full names, as in wildcard.h */
    bool allows_deletes;
    struct slice_list options;
};

/* "fetch", "push". Ends with NULL. */
extern const char *const git_service_names[];

/* "git-upload-pack", "git-receive-pack". */
struct slice git_service_program(enum git_service service);

/* Gives a branch its refs/heads/. */
MUST_USE bool git_rule_complete_ref(struct slice *pattern, struct arena *arena,
                                    struct error *error);

struct refusal git_rule_check_service(const struct git_rule *rule, enum git_service service,
                                      struct arena *arena);

/* The refusal names the first ref or option that fails, and what would pass. */
struct refusal git_rule_check(const struct git_rule *rule, const struct git_request *request,
                              struct arena *arena);

/* Without ids or the values of options: push, refs/heads/a, delete:refs/heads/b, option:ci.skip. */
struct slice_list git_request_words(const struct git_request *request, struct arena *arena);
