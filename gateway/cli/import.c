/* lockgate import openapi: a policy from the description of an API. */
#include <stdio.h>
#include <unistd.h>

#include "gateway/cli/commands.h"
#include "gateway/os/file.h"
#include "gateway/os/report.h"
#include "policy/base/text.h"
#include "policy/openapi/openapi.h"

static const struct command_option import_options[] = {
    {"credential", "NAME", "The credential to define; needed unless the API has no security"},
    {"tag", "TAG", "Choose the operations with this tag, writes too; repeatable"},
    {"method", "METHOD", "Choose the operations with this method; repeatable"},
    {"scope", "SCOPE", "Keep only the operations that these scopes allow; repeatable"},
    {"operation", "ID", "Add this operationId, or \"METHOD /path\"; repeatable"},
    {"origin", "URL", "The server, in place of the description's; it may have a base path"},
    {"network", "RANGE", "Private addresses that the server may have; repeatable"},
    {"scheme", "NAME", "The security scheme that the credential is for"},
    {"user", "NAME", "The user name, if that scheme is Basic"},
    {0},
};

/* As an unset shell variable gives, which must not pass for an option that is left out. */
static const char *find_empty_option(const struct invocation *invocation)
{
    for (const struct command_option *option = import_options; option->name; option++) {
        if (slice_list_has(invocation_option_values(invocation, option->name), S("")))
            return option->name;
    }
    return NULL;
}

static void report_result(const struct openapi_result *result, struct arena *arena)
{
    for (size_t i = 0; i < result->warnings.count; i++)
        report("warning: %s", result->warnings.items[i].data);
    if (result->skipped_count)
        report("warning: skipped %s; the comments that begin with `Skipped` say why",
               text_count(arena, result->skipped_count, "chosen operation"));
    report("imported %zu of %s as %s, %zu with approval", result->imported_count,
           text_count(arena, result->operation_count, "operation"),
           text_count(arena, result->grant_count, "grant"), result->approval_count);
    if (result->unchosen_write_count)
        report("left out %s; --tag, --operation and --method choose those",
               text_count(arena, result->unchosen_write_count, "write"));
}

static enum exit_status run_import(const struct invocation *invocation)
{
    const struct openapi_options options = {
        .credential = slice_of(invocation_option(invocation, "credential")),
        .origin = slice_of(invocation_option(invocation, "origin")),
        .scheme = slice_of(invocation_option(invocation, "scheme")),
        .user = slice_of(invocation_option(invocation, "user")),
        .networks = invocation_option_values(invocation, "network"),
        .operations = invocation_option_values(invocation, "operation"),
        .tags = invocation_option_values(invocation, "tag"),
        .methods = invocation_option_values(invocation, "method"),
        .scopes = invocation_option_values(invocation, "scope"),
    };
    struct error error;
    const char *empty = find_empty_option(invocation);
    if (empty)
        return command_misuse(invocation, "--%s needs a value", empty);
    if (!openapi_check_options(&options, &error))
        return command_misuse(invocation, "%s", error.text);

    bool is_piped = strcmp(invocation->operands[0], "-") == 0;
    const char *name = is_piped ? "standard input" : invocation->operands[0];
    SCOPED(buffer_release) struct buffer bytes = {0};
    struct openapi_result result;
    bool is_read =
        is_piped ? descriptor_read_all(STDIN_FILENO, name, OPENAPI_MAX_FILE_SIZE, &bytes, &error)
                 : file_read(name, OPENAPI_MAX_FILE_SIZE, &bytes, &error);
    if (!is_read ||
        !openapi_import(name, buffer_view(&bytes), &options, invocation->arena, &result, &error))
        return command_fail(&error);
    if (!descriptor_write_all(STDOUT_FILENO, &result.policy)) {
        error_from_errno(&error, "cannot write the policy");
        return command_fail(&error);
    }
    report_result(&result, invocation->arena);
    return EXIT_YES;
}

const struct command import_openapi_command = {
    .name = "import openapi",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print a policy for the API that an OpenAPI file describes",
    .description =
        "FILE is OpenAPI 2.0, 3.0 or 3.1, as YAML or JSON, gzipped or not; - is standard\n"
        "input. Only reads are granted, unless --tag, --operation or --method choose\n"
        "others. A GET whose name suggests a change asks for approval.",
    .example = "lockgate import openapi tracker.yaml --credential tracker > new-policy.yaml",
    .options = import_options,
    .run = run_import,
};
