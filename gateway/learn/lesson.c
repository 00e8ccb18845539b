#include <stdlib.h>

#include "gateway/learn/lesson_internal.h"
#include "gateway/learn/logged.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"
#include "policy/body_shape.h"

enum {
    MAX_PATH_SIZE = 2048,
    MAX_EXAMPLE_SIZE = 200,
    MAX_MODE_FIELDS = 16,
};

struct lesson *lesson_create(const struct lesson_setup *setup, struct error *error)
{
    struct lesson *lesson = NEW(struct lesson);
    lesson->setup = setup;
    lesson->policy = setup->config->policy;
    if (!inheritance_open(lesson, error))
        lesson_destroy(&lesson);
    return lesson;
}

/* All but what the result is made of. */
static void release_tables(struct lesson *lesson)
{
    replayer_release(&lesson->replayer);
    path_census_release(&lesson->paths);
    table_release(&lesson->token_spots);
    table_release(&lesson->identities_by_token);
    table_release(&lesson->identities_by_name);
    table_release(&lesson->sites);
    table_release(&lesson->kept_origins);
    table_release(&lesson->routes_by_key);
    buffer_release(&lesson->key);
}

void lesson_destroy(struct lesson **lesson)
{
    if (!*lesson)
        return;
    release_tables(*lesson);
    arena_release(&(*lesson)->arena);
    free(*lesson);
    *lesson = NULL;
}

struct slice lesson_key(struct lesson *lesson, struct slice_list parts)
{
    buffer_clear(&lesson->key);
    for (size_t i = 0; i < parts.count; i++)
        buffer_put_sized(&lesson->key, parts.items[i]);
    return buffer_view(&lesson->key);
}

void lesson_add_once(struct lesson *lesson, struct slice_list *list, struct slice item)
{
    if (!slice_list_has(*list, item))
        slice_list_add(list, &lesson->arena, arena_copy(&lesson->arena, item));
}

static bool was_sent(const struct audit_record *record)
{
    return (record->kind == AUDIT_INTENT || record->kind == AUDIT_OUTCOME) &&
           record->sent != SENT_NO && record->agent.size;
}

static struct sighted_path sight(struct lesson *lesson, const struct audit_record *record,
                                 struct slice path)
{
    return (struct sighted_path){LESSON_KEY(lesson, record->agent, record->origin, record->method),
                                 path, method_is_safe(record->method)};
}

void lesson_survey(struct lesson *lesson, const struct audit_record *record)
{
    if (!was_sent(record) || record->path.size > MAX_PATH_SIZE)
        return;
    identities_survey(lesson, record);
    /* Paths that an agent only makes up must not open a template. */
    if (record->status == 0 || record->status >= 400)
        return;
    SCOPED(arena_release) struct arena arena = {0};
    path_census_add(&lesson->paths, sight(lesson, record, proposal_path(record->path, &arena)));
}

static void leave_out(struct lesson *lesson, const struct audit_record *record, const char *reason)
{
    size_t at = 0;
    if (lesson->omission_count >= MAX_OMISSIONS - 1)
        reason = "for other reasons";
    while (at < lesson->omission_count && strcmp(lesson->omissions[at].reason.data, reason) != 0)
        at++;
    if (at == lesson->omission_count)
        lesson->omissions[lesson->omission_count++] =
            (struct omission){text_printable(&lesson->arena, slice_of(reason), SIZE_MAX),
                              ARENA_CONCAT(&lesson->arena, record->method, S(" "), record->origin,
                                           slice_take(record->path, MAX_EXAMPLE_SIZE))};
    lesson->omissions[at].count++;
    lesson->left_out++;
}

static struct slice_list without(struct slice_list list, struct slice item, struct arena *arena)
{
    struct slice_list rest = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (!slice_equals(list.items[i], item))
            slice_list_add(&rest, arena, list.items[i]);
    }
    return rest;
}

static void add_mode_field(struct lesson *lesson, struct route *route, struct slice name)
{
    if (name_is_mode_field(name) && route->mode_fields.count < MAX_MODE_FIELDS)
        lesson_add_once(lesson, &route->mode_fields, name);
}

static void count_request(struct lesson *lesson, struct route *route,
                          const struct audit_record *record, struct slice_list query)
{
    lesson->learnt++;
    route->count++;
    route->failures += record->status >= 400;
    route->challenges += record->status == 401;
    route->proposal.relays_redirects |= logged_was_redirected(record);
    for (size_t i = 0; i < query.count; i++)
        add_mode_field(lesson, route, query.items[i]);
    for (struct slice rest = record->body_shape; rest.size;)
        add_mode_field(lesson, route, slice_cut(&rest, ' '));
    /* Where a grant fitted and a detail did not, someone may have meant to refuse this. */
    if (audit_record_was_waived(record) && record->outcome != OUTCOME_NETWORK_ERROR &&
        !slice_equals(record->code, code_name(CODE_NO_GRANT)) &&
        !slice_starts_with(record->code, S("credential_")))
        lesson_add_once(lesson, &route->codes, record->code);
}

static bool learn(struct lesson *lesson, const struct audit_record *record, struct arena *arena,
                  struct error *error)
{
    struct access access;
    struct proposal proposal;
    if (!config_knows_agent(lesson->setup->config, record->agent))
        return error_set(error, "the policy in force does not know the agent");
    if (record->path.size > MAX_PATH_SIZE)
        return error_set(error, "the path is over %d bytes", MAX_PATH_SIZE);
    if (!identities_find(lesson, record, arena, &access, error))
        return false;
    struct audit_record view = *record;
    view.credential = access.identity ? access.identity->name : S("");
    view.grant = S(""); /* what a grant fixes is kept with that grant */
    if (!proposal_read(&view, lesson->policy, &lesson->setup->surroundings, arena, &proposal,
                       error))
        return false;

    proposal.injects_basic = access.is_basic;
    if (access.query_key.size)
        proposal.query = without(proposal.query, access.query_key, arena);
    if (!proposal.is_tunnel)
        proposal.path = path_template(&lesson->paths, sight(lesson, record, proposal.path), arena);
    struct route *route = routes_absorb(lesson, &proposal, access.identity, arena, error);
    if (route)
        count_request(lesson, route, record, proposal.query);
    return route != NULL;
}

void lesson_learn(struct lesson *lesson, const struct audit_record *record)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct error error;
    if (!was_sent(record))
        return;
    enum inherited inherited = inheritance_judge(lesson, record, &arena);
    if (inherited == INHERITED_GRANT)
        lesson->covered++;
    else if (inherited == INHERITED_REFUSAL)
        leave_out(lesson, record,
                  "a grant that is kept refuses its refs or GraphQL fields; widen that one if it "
                  "should not");
    else if (!learn(lesson, record, &arena, &error))
        leave_out(lesson, record, error.text);
}

bool lesson_finish(struct lesson *lesson, struct lesson_result *result, struct error *error)
{
    routes_settle(lesson);
    advice_gather(lesson);
    release_tables(lesson);
    struct inheritance inheritance;
    if (!inheritance_write(lesson, &inheritance, error))
        return false;

    SCOPED(config_release) struct config config = {0};
    buffer_append(&config.settings_text, buffer_view(&lesson->setup->config->settings_text));
    lesson_write(lesson, &inheritance, &config.policy_text);
    *result = (struct lesson_result){arena_copy(&lesson->arena, buffer_view(&config.policy_text)),
                                     lesson->learnt, lesson->covered, lesson->left_out,
                                     lesson->route_count};
    return config_parse(&config, error) ||
           error_add_context(error, "what was learnt does not go with the policy in force");
}
