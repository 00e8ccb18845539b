/* The policy's tests, as `check` and `mutate` report them. */
#pragma once

#include "gateway/prove/suite.h"

/* Runs them, and fails with "FILE: 2 of 5 tests failed" unless all hold. */
MUST_USE bool check_tests_run(struct suite *suite, const struct config *config,
                              const char *file_name, struct error *error);

/* A line for each failure on standard error, without a prefix, so that editors can jump there. */
void check_tests_print(const struct suite *suite, const char *file_name, struct arena *arena);

/* Adds `tests`, their count, and `failed_tests`, if they were run. */
void check_tests_add_json(const struct suite *suite, yyjson_mut_doc *document);
