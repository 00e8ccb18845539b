/* Runs a policy's `tests`. They are of the file alone, so rules in the store have no say. */
#pragma once

#include <yyjson.h>

#include "gateway/config/config.h"
#include "gateway/prove/probe.h"

struct test_failure {
    const struct test_case *test;
    struct slice agent; /* if the test names none, and agents may differ */
    struct probe_result result;
};

/* It points into the policy that it was opened with. The zero value may be released. */
struct suite {
    struct prober prober;
    struct config file_alone; /* if the configuration has stored rules */
    struct test_failure *failures;
    size_t failure_count;
};

/* Both run every test. */
void suite_run(struct suite *suite, const struct policy *policy, int64_t now);
MUST_USE bool suite_run_config(struct suite *suite, const struct config *config,
                               struct error *error);
void suite_release(struct suite *suite);

/* For `serve`, `reload` and `run`: fails if the policy lets through what one of its tests says that
 * it stops. A policy that refuses too much is safe, and time alone can make it so. */
MUST_USE bool suite_check_no_leak(const struct config *config, const char *folder,
                                  struct error *error);

/* Its name, or else its request or call. Printable. */
struct slice test_case_title(const struct test_case *test, struct arena *arena);

/* "FILE:line:column: the test ... expects ..., but gets ...". */
struct slice test_failure_text(const struct test_failure *failure, const char *file_name,
                               struct arena *arena);
yyjson_mut_val *test_failure_json(const struct test_failure *failure, yyjson_mut_doc *document);
