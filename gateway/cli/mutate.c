/* lockgate mutate: which neighbours of the allowed tests would pass too. */
#include <stdio.h>

#include "gateway/cli/check_tests.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/test_call.h"
#include "gateway/os/state.h"
#include "gateway/prove/mutation.h"
#include "policy/base/json.h"
#include "policy/base/text.h"

static void print_unexpected(const struct survivor *survivor)
{
    const struct grant *grant = survivor->grant;
    printf("  UNEXPECTED  %s %s: ", aspect_names[survivor->aspect], survivor->change.data);
    if (survivor->survival == SURVIVAL_OPEN)
        printf("the same grant allows it, as %s\n", survivor->gap);
    else
        printf("another grant allows it, `%s` on line %u\n", grant->name.data, grant->line);
}

static bool share_a_line(const struct survivor *a, const struct survivor *b)
{
    return a->survival == b->survival && a->aspect == b->aspect && a->grant == b->grant;
}

/* Those of one aspect are neighbours in the list. */
static void print_expected(const struct mutated_test *mutated, enum survival survival)
{
    const struct survivor *last = NULL;
    for (size_t i = 0; i < mutated->survivor_count; i++) {
        const struct survivor *survivor = &mutated->survivors[i];
        if (survivor->survival != survival)
            continue;
        if (last && share_a_line(last, survivor))
            fputs(", ", stdout);
        else if (survivor->grant == mutated->grant)
            printf("%s  %-10s  %s ", last ? "\n" : "", survival_names[survival],
                   aspect_names[survivor->aspect]);
        else
            printf("%s  %-10s  by `%s`: %s ", last ? "\n" : "", survival_names[survival],
                   survivor->grant->name.data, aspect_names[survivor->aspect]);
        fputs(survivor->change.data, stdout);
        last = survivor;
    }
    if (last)
        putchar('\n');
}

static void print_text(const struct mutation *mutation, const char *path, struct arena *arena)
{
    path = text_printable(arena, slice_of(path), SIZE_MAX).data;
    for (size_t i = 0; i < mutation->test_count; i++) {
        const struct mutated_test *mutated = &mutation->tests[i];
        printf("%s:%u:%u: %s, allowed by `%s`\n", path, mutated->test->line, mutated->test->column,
               test_case_title(mutated->test, arena).data, mutated->grant->name.data);
        for (size_t n = 0; n < mutated->survivor_count; n++) {
            if (!survivor_is_expected(&mutated->survivors[n]))
                print_unexpected(&mutated->survivors[n]);
        }
        print_expected(mutated, SURVIVAL_TESTED);
        print_expected(mutated, SURVIVAL_MEANT);
    }
    printf("\n%s of %s: %zu stopped, %zu expected to pass, %zu unexpected\n",
           text_count(arena, mutation->variant_count, "variant"),
           text_count(arena, mutation->test_count, "test"),
           mutation->variant_count - mutation->survivor_count,
           mutation->survivor_count - mutation->unexpected_count, mutation->unexpected_count);
    if (mutation->unexpected_count)
        puts("Narrow those grants, or add a test that expects the variant.");
}

static yyjson_mut_val *survivor_json(const struct survivor *survivor, yyjson_mut_doc *document)
{
    yyjson_mut_val *object = yyjson_mut_obj(document);
    json_add_text(document, object, "aspect", slice_of(aspect_names[survivor->aspect]));
    json_add_text(document, object, "change", survivor->change);
    json_add_text(document, object, "grant", survivor->grant->name);
    json_add_text(document, object, "kind", slice_of(survival_names[survivor->survival]));
    json_add(document, object, "expected",
             yyjson_mut_bool(document, survivor_is_expected(survivor)));
    json_add_text_or_null(document, object, "cause", slice_of(survivor->gap));
    return object;
}

static void print_json(const struct mutation *mutation, struct arena *arena)
{
    yyjson_mut_doc *document = json_create();
    yyjson_mut_val *root = json_root(document);
    json_add(document, root, "variants", yyjson_mut_uint(document, mutation->variant_count));
    json_add(document, root, "passed", yyjson_mut_uint(document, mutation->survivor_count));
    json_add(document, root, "unexpected", yyjson_mut_uint(document, mutation->unexpected_count));
    yyjson_mut_val *tests = json_add(document, root, "tests", yyjson_mut_arr(document));
    for (size_t i = 0; i < mutation->test_count; i++) {
        const struct mutated_test *mutated = &mutation->tests[i];
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, tests);
        json_add_text(document, object, "test", test_case_title(mutated->test, arena));
        json_add(document, object, "line", yyjson_mut_uint(document, mutated->test->line));
        json_add(document, object, "column", yyjson_mut_uint(document, mutated->test->column));
        json_add_text(document, object, "grant", mutated->grant->name);
        yyjson_mut_val *passing = json_add(document, object, "passing", yyjson_mut_arr(document));
        for (size_t n = 0; n < mutated->survivor_count; n++)
            yyjson_mut_arr_append(passing, survivor_json(&mutated->survivors[n], document));
    }
    command_print_json(document);
}

/* Not EXIT_NO, which a script would take for a finding. */
static enum exit_status fail_unmutated(const struct error *error, struct arena *arena)
{
    fprintf(stderr, "%s\n", text_printable(arena, slice_of(error->text), SIZE_MAX).data);
    return EXIT_MISUSE;
}

static enum exit_status run_mutate(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const char *file = invocation->operands[0];
    const char *path = file ? file : state_path(arena, invocation->folder, STATE_POLICY);
    SCOPED(config_release) struct config config = {0};
    SCOPED(suite_release) struct suite suite = {0};
    struct error error;
    if (!test_read_config_at(invocation, file, &config, &error) ||
        !check_tests_run(&suite, &config, path, &error)) {
        check_tests_print(&suite, path, arena);
        return fail_unmutated(&error, arena);
    }
    struct mutation mutation = mutation_run(&suite.prober);
    if (mutation.test_count == 0) {
        error_set(&error,
                  "%s has no tests%s, so there is nothing to vary; add one such as "
                  "tests: [{request: GET https://api.example.test/v2/issues/7, expect: allow}]",
                  path, config.policy->tests.count ? " of an allowed request" : "");
        return fail_unmutated(&error, arena);
    }
    if (invocation->json)
        print_json(&mutation, arena);
    else
        print_text(&mutation, path, arena);
    return mutation.unexpected_count ? EXIT_NO : EXIT_YES;
}

const struct command mutate_command = {
    .name = "mutate",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "Vary the policy's allowed tests, and show what else would pass",
    .description =
        "Changes one thing at a time: host, port, scheme, address, redirect, credential, agent,\n"
        "method, content type, path, query or body. Nothing is sent or looked up. Exits 1 if a\n"
        "variant passes that neither the test's grant plainly means nor another test expects,\n"
        "and 2 if the policy is invalid, fails a test or has none to vary.",
    .example = "lockgate mutate new-policy.yaml",
    .prints_data = true,
    .run = run_mutate,
};
