/* lockgate schema: the JSON Schema of either file, for editors. */
#include <stdio.h>

#include "gateway/cli/commands.h"
#include "gateway/config/settings.h"
#include "policy/load/json_schema.h"

static enum exit_status run_schema(const struct invocation *invocation)
{
    const char *file = invocation->operands[0] ? invocation->operands[0] : "policy";
    if (strcmp(file, "policy") == 0)
        puts(json_schema_write(&policy_type, "Lockgate policy", invocation->arena).data);
    else if (strcmp(file, "settings") == 0)
        puts(json_schema_write(&settings_type, "Lockgate settings", invocation->arena).data);
    else
        return command_misuse(invocation, "`schema` takes `policy` or `settings`");
    return EXIT_YES;
}

const struct command schema_command = {
    .name = "schema",
    .operands = "[policy|settings]",
    .max_operands = 1,
    .summary = "Print the JSON Schema of the policy or of the settings, for editors",
    .description = "It knows keys, types and keywords. Only `lockgate check` knows all the rules.",
    .example = "lockgate schema > policy.schema.json",
    .run = run_schema,
};
