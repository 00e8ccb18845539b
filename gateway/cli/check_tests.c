#include "gateway/cli/check_tests.h"

#include <stdio.h>

#include "policy/base/json.h"
#include "policy/base/text.h"

bool check_tests_run(struct suite *suite, const struct config *config, const char *file_name,
                     struct error *error)
{
    return suite_run_config(suite, config, error) &&
           (suite->failure_count == 0 ||
            error_set(error, "%s: %zu of %s failed", file_name, suite->failure_count,
                      text_count(&suite->prober.arena, config->policy->tests.count, "test")));
}

void check_tests_print(const struct suite *suite, const char *file_name, struct arena *arena)
{
    for (size_t i = 0; i < suite->failure_count; i++) {
        struct slice text = test_failure_text(&suite->failures[i], file_name, arena);
        fprintf(stderr, "%s\n", text_printable(arena, text, SIZE_MAX).data);
    }
}

void check_tests_add_json(const struct suite *suite, yyjson_mut_doc *document)
{
    if (!suite->prober.policy)
        return;
    yyjson_mut_val *root = json_root(document);
    json_add(document, root, "tests", yyjson_mut_uint(document, suite->prober.policy->tests.count));
    yyjson_mut_val *failures = json_add(document, root, "failed_tests", yyjson_mut_arr(document));
    for (size_t i = 0; i < suite->failure_count; i++)
        yyjson_mut_arr_append(failures, test_failure_json(&suite->failures[i], document));
}
