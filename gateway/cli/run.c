#include "gateway/cli/commands.h"
#include "gateway/os/report.h"
#include "gateway/sandbox/sandbox.h"
#include "policy/base/text.h"
#include "policy/shadow.h"

enum {
    MAX_LISTED_AGENTS = 10
};

static const char *list_agents(const struct policy *policy, struct arena *arena)
{
    struct slice_list names = {0};
    for (size_t i = 0; i < MIN(policy->agent_count, MAX_LISTED_AGENTS); i++)
        slice_list_add(&names, arena, policy->agents[i].name);
    if (policy->agent_count > names.count)
        slice_list_add(&names, arena, S("..."));
    return arena_join(arena, names, S(", ")).data;
}

static bool choose_agent(const struct invocation *invocation, const struct config *config,
                         struct slice *agent, struct error *error)
{
    const struct policy *policy = config->policy;
    struct arena *arena = invocation->arena;
    const char *given = invocation_option(invocation, "agent");
    if (policy->names_agents && policy->agent_count == 0)
        return error_set(error, "the policy's `agents` is empty; add one, as in `builder: {}`");
    if (!given && policy->agent_count > 1)
        return error_set(error, "the policy has several agents (%s); name one with --agent",
                         list_agents(policy, arena));
    if (given)
        *agent = slice_of(given);
    else
        *agent = policy->names_agents ? policy->agents[0].name : S(POLICY_RUN_AGENT);
    if (config_knows_agent(config, *agent))
        return true;
    if (policy->names_agents)
        return error_set(error, "there is no agent `%s`; the policy has %s",
                         text_quote(arena, *agent), list_agents(policy, arena));
    return error_set(error,
                     "there is no agent `%s`; define it under `agents` in the policy, or leave out "
                     "--agent to be `" POLICY_RUN_AGENT "`",
                     text_quote(arena, *agent));
}

static enum exit_status run_run(const struct invocation *invocation)
{
    SCOPED(config_release) struct config config = {0};
    struct sandbox_order order = {
        .folder = invocation->folder, .config = &config, .command = invocation->operands};
    struct error error;
    if (!config_read(&config, invocation->folder, NULL, &error))
        return command_fail(&error);
    if (!choose_agent(invocation, &config, &order.agent, &error))
        return command_misuse(invocation, "%s", error.text);
    struct slice warning = shadow_warning(config.policy, order.agent, invocation->arena);
    if (warning.size)
        report("warning: %s", warning.data);
    int status = sandbox_run(&order);
    return status < 0 ? EXIT_NO : (enum exit_status)status;
}

const struct command run_command = {
    .name = "run",
    .operands = "-- COMMAND [ARGUMENTS]",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Run one command, with the gateway as its only network",
    .description = "It needs no root and no `lockgate serve`. The command trusts the CA, finds "
                   "placeholders in\n"
                   "the variables that credentials name, and cannot reach the state folder. It can "
                   "still read\n"
                   "and change your other files. The exit status is the command's.",
    .example = "lockgate run -- curl https://api.example.test/v2/issues/1",
    .options =
        (const struct command_option[]){
            {"agent", "NAME", "whose grants apply; needed if the policy has several"}, {0}},
    .needs_state = true,
    .wraps_command = true,
    .run = run_run,
};

static enum exit_status run_sandbox_init(const struct invocation *invocation)
{
    uint64_t line;
    if (!slice_to_number(slice_of(invocation->operands[0]), INT32_MAX, &line))
        return command_misuse(invocation, "this is started by `lockgate run`");
    sandbox_init((int)line, invocation->operands + 1);
}

const struct command sandbox_init_command = {
    .name = "sandbox-init",
    .operands = "DESCRIPTOR COMMAND [ARGUMENTS]",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Be process 1 in the sandbox of `lockgate run`, which starts it",
    .example = "lockgate run -- true",
    .wraps_command = true,
    .is_internal = true,
    .run = run_sandbox_init,
};
