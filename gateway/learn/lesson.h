/* The narrowest policy that allows what the log shows to have been sent.
 *
 * The log is gone through twice: a survey finds which paths have many siblings and which tokens
 * keep changing, and then each request is learnt. Memory is bounded whatever the log holds; what
 * does not fit, or no grant should allow, is left out and named. Of the policy in force, all is
 * kept that the log could not give again. */
#pragma once

#include <yyjson.h>

#include "gateway/audit/record.h"
#include "gateway/config/config.h"
#include "policy/destination.h"

/* It must outlive the lesson, with all that it points to. */
struct lesson_setup {
    const struct config *config;
    struct surroundings surroundings;
    struct slice_list agents; /* whose grants are learnt anew; none for all */
    int64_t now;              /* Unix seconds */
};

struct lesson *lesson_create(const struct lesson_setup *setup, struct error *error); /* or NULL */
void lesson_destroy(struct lesson **lesson); /* accepts a pointer to NULL */

/* First every record goes to the one, and then every record to the other. */
void lesson_survey(struct lesson *lesson, const struct audit_record *record);
void lesson_learn(struct lesson *lesson, const struct audit_record *record);

/* It lives in the lesson. */
struct lesson_result {
    struct slice yaml;                  /* which has been loaded, to be sure that it can be */
    uint64_t learnt, covered, left_out; /* of the requests; `covered` by a grant that is kept */
    size_t grant_count;
};

/* Once, at the end. */
MUST_USE bool lesson_finish(struct lesson *lesson, struct lesson_result *result,
                            struct error *error);
yyjson_mut_doc *lesson_json(const struct lesson *lesson, const struct lesson_result *result);
