#include <stdio.h>

#include "gateway/cli/commands.h"
#include "gateway/cli/listing.h"
#include "gateway/cli/operator.h"
#include "gateway/config/agents.h"
#include "gateway/os/report.h"
#include "gateway/store/sessions.h"
#include "policy/base/text.h"

struct desk {
    const struct invocation *invocation;
    struct arena *arena;
    struct store *store;
    struct config config;
    bool has_config; /* a policy that does not load must not stand in the way of a quarantine */
    struct change change;
    struct error error;
};

static void desk_release(struct desk *desk)
{
    store_close(&desk->store);
    config_release(&desk->config);
}

static bool desk_open(struct desk *desk, const struct invocation *invocation)
{
    *desk = (struct desk){invocation, invocation->arena, operator_open_store(invocation),
                          .change = operator_change(invocation->arena)};
    desk->has_config = config_read(&desk->config, invocation->folder, NULL, &desk->error);
    return desk->store != NULL;
}

static struct slice option(const struct desk *desk, const char *name)
{
    return slice_of(invocation_option(desk->invocation, name));
}

static struct slice_list known_agents(struct desk *desk)
{
    return desk->has_config ? config_agent_names(&desk->config, desk->arena)
                            : (struct slice_list){0};
}

static bool check_agent(struct desk *desk, struct slice agent)
{
    if (!desk->has_config || config_knows_agent(&desk->config, agent))
        return true;
    struct slice names = arena_join(desk->arena, known_agents(desk), S(", "));
    return error_set(&desk->error, "there is no agent %s%s%s", text_quote(desk->arena, agent),
                     names.size ? ", only " : "", names.data);
}

static enum exit_status print_session(struct desk *desk, const struct session *session)
{
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    if (desk->invocation->json)
        listing_print_json(session_json(document, session));
    else
        puts(session->id.data);
    return operator_publish(desk->invocation, &desk->change);
}

static enum exit_status run_open(const struct invocation *invocation)
{
    SCOPED(desk_release) struct desk desk;
    if (!desk_open(&desk, invocation))
        return EXIT_NO;
    if (!desk.has_config)
        return command_fail(&desk.error);
    struct slice agent = option(&desk, "agent");
    agent = agent.size ? agent : config_only_agent(&desk.config);
    if (agent.size == 0)
        return command_misuse(invocation, "say whose session it is, with --agent");
    if (!check_agent(&desk, agent))
        return command_fail(&desk.error);
    struct session session;
    enum store_result result = session_open(desk.store, agent, option(&desk, "label"), desk.arena,
                                            &session, &desk.change, &desk.error);
    return result == STORE_OK ? print_session(&desk, &session)
                              : operator_fail(invocation, result, &desk.error);
}

static bool find_current(struct desk *desk, struct slice agent, struct slice *id)
{
    struct session_list live;
    if (sessions_list(desk->store, (struct session_filter){agent}, desk->arena, &live,
                      &desk->error) != STORE_OK)
        return false;
    *id = ARENA_CONCAT(desk->arena, S(SESSION_STANDING_PREFIX), agent);
    for (size_t i = 0; i < live.count; i++) {
        if (live.items[i].kind == SESSION_OPENED)
            *id = live.items[i].id;
    }
    return true;
}

/* Every name has a standing session, so a slip of the hand would seem to succeed. */
static bool choose(struct desk *desk, struct session *session)
{
    struct slice id = slice_of(desk->invocation->operands[0]);
    return (id.size || find_current(desk, option(desk, "agent"), &id)) &&
           session_find(desk->store, id, desk->arena, session, &desk->error) == STORE_OK &&
           (session->opened_ms || check_agent(desk, session->agent));
}

static void note_other_sessions(struct desk *desk, const struct session *session)
{
    struct session_list live;
    if (sessions_list(desk->store, (struct session_filter){session->agent}, desk->arena, &live,
                      &desk->error) != STORE_OK)
        return;
    for (size_t i = 0; i < live.count; i++) {
        if (live.items[i].kind != SESSION_STANDING &&
            live.items[i].restraint != RESTRAINT_QUARANTINE)
            report("note: %s is also in session %s, which goes on", session->agent.data,
                   live.items[i].id.data);
    }
}

static enum store_result quarantine(struct desk *desk, const struct session *session)
{
    enum store_result result = session_quarantine(desk->store, session->id, option(desk, "reason"),
                                                  &desk->change, &desk->error);
    if (result == STORE_OK)
        note_other_sessions(desk, session);
    return result;
}

static enum store_result release(struct desk *desk, const struct session *session)
{
    return session_release(desk->store, session->id, &desk->change, &desk->error);
}

static enum store_result end(struct desk *desk, const struct session *session)
{
    return session_end(desk->store, session->id, &desk->change, &desk->error);
}

static enum exit_status act(const struct invocation *invocation, const char *done,
                            enum store_result (*step)(struct desk *, const struct session *))
{
    bool has_id = invocation->operand_count && *invocation->operands[0];
    if (has_id == (slice_of(invocation_option(invocation, "agent")).size > 0))
        return command_misuse(invocation, "give either a session's id or --agent");
    SCOPED(desk_release) struct desk desk;
    struct session session;
    if (!desk_open(&desk, invocation))
        return EXIT_NO;
    if (!choose(&desk, &session))
        return command_fail(&desk.error);
    enum store_result result = step(&desk, &session);
    if (result != STORE_OK)
        return operator_fail(invocation, result, &desk.error);
    enum exit_status status = operator_publish(invocation, &desk.change);
    if (status == EXIT_YES)
        printf("%s %s.\n", done, text_quote(desk.arena, session.id));
    return status;
}

static enum exit_status run_end(const struct invocation *invocation)
{
    return act(invocation, "Ended", end);
}

static enum exit_status run_quarantine(const struct invocation *invocation)
{
    return act(invocation, "Quarantined", quarantine);
}

static enum exit_status run_release(const struct invocation *invocation)
{
    return act(invocation, "Released", release);
}

static enum exit_status run_list(const struct invocation *invocation)
{
    static const struct column columns[] = {
        {"ID", "id"},
        {"AGENT", "agent"},
        {"OPENED", "opened"},
        {"ENDED", "ended"},
        {"REQUESTS", "requests"},
        {"CENTS", "spend_cents"},
        {"RESTRAINT", "restraint"},
        {"LABEL", "label"},
        {0},
    };
    SCOPED(desk_release) struct desk desk;
    if (!desk_open(&desk, invocation))
        return EXIT_NO;
    struct session_filter filter = {
        option(&desk, "agent"), invocation_option(invocation, "all") != NULL, known_agents(&desk)};
    struct session_list sessions;
    if (sessions_list(desk.store, filter, desk.arena, &sessions, &desk.error) != STORE_OK)
        return command_fail(&desk.error);
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *array = yyjson_mut_arr(document);
    for (size_t i = 0; i < sessions.count; i++)
        yyjson_mut_arr_append(array, session_json(document, &sessions.items[i]));
    listing_print(invocation, array, columns, "there are no sessions");
    return EXIT_YES;
}

#define AGENT_OPTION "agent", "NAME", "in place of ID: the session that this agent is in"

static const struct command_option choice_options[] = {{AGENT_OPTION}, {0}};

const struct command session_open_command = {
    .name = "session open",
    .summary = "Start a session for an agent, and print its id",
    .description =
        "Spend, sequences and approvals count for it until it ends. It takes the place of\n"
        "the agent's standing session, and ends any that was opened before.",
    .example = "lockgate session open --agent builder --label 'nightly upgrade'",
    .options =
        (const struct command_option[]){
            {"agent", "NAME", "whose it is, if there are several"},
            {"label", "TEXT", "what it is for"},
            {0},
        },
    .prints_data = true,
    .needs_state = true,
    .run = run_open,
};

const struct command session_end_command = {
    .name = "session end",
    .operands = "[ID]",
    .max_operands = 1,
    .summary = "End a session, and void its approvals",
    .description = "The agent returns to its standing session. To end that one starts it afresh.",
    .example = "lockgate session end --agent builder",
    .options = choice_options,
    .needs_state = true,
    .run = run_end,
};

const struct command session_list_command = {
    .name = "session list",
    .summary = "List the sessions, with their spend and restraints",
    .example = "lockgate session list --all --json",
    .options =
        (const struct command_option[]){
            {"agent", "NAME", "only this agent's"},
            {"all", NULL, "also those that ended in the last week"},
            {0},
        },
    .prints_data = true,
    .needs_state = true,
    .run = run_list,
};

const struct command session_quarantine_command = {
    .name = "session quarantine",
    .operands = "[ID]",
    .max_operands = 1,
    .summary = "Refuse all that a session asks, from now on",
    .description = "It is in force when the command returns, and lasts until the session is\n"
                   "released or ends. The session's approvals become void.",
    .example = "lockgate session quarantine --agent builder --reason 'reads too much'",
    .options =
        (const struct command_option[]){
            {AGENT_OPTION},
            {"reason", "TEXT", "for the other operators"},
            {0},
        },
    .needs_state = true,
    .run = run_quarantine,
};

const struct command session_release_command = {
    .name = "session release",
    .operands = "[ID]",
    .max_operands = 1,
    .summary = "Lift a session's quarantine, or its need for approval",
    .example = "lockgate session release standing-builder",
    .options = choice_options,
    .needs_state = true,
    .run = run_release,
};
