/* What the keeper has of the store: the stored rules, as part of its configuration, and the roster.
 * That of `serve` keeps both in files, for a start at which the store has nothing to say. */
#include "gateway/liaison/roster.h"
#include "gateway/os/report.h"
#include "gateway/os/state.h"
#include "gateway/process/keeper_internal.h"
#include "gateway/store/sessions.h"

/* The command has its session even if the store never hears of it. */
static void open_guest_session(struct keeper *keeper)
{
    keeper->session = arena_copy(&keeper->arena, run_session_id(&keeper->arena));
    roster_encode_entry(&(struct roster_entry){keeper->charge->agent, {keeper->session}},
                        &keeper->roster);
    struct error error;
    keeper->session_lock = run_session_hold(keeper->folder, keeper->session, &error);
    if (keeper->session_lock < 0)
        report("%s", error.text);
}

void keeper_recall_store(struct keeper *keeper)
{
    struct error *damage = &keeper->kept_damage;
    bool is_whole =
        kept_read(keeper->folder, STATE_KEPT_RULES, &keeper->config.stored_rules, damage);
    if (keeper->charge)
        open_guest_session(keeper);
    else
        is_whole &= kept_read(keeper->folder, STATE_KEPT_ROSTER, &keeper->roster, damage);
    keeper->is_kept = is_whole;
    if (is_whole)
        damage->text[0] = '\0';
}

static bool follow_rules(struct keeper *keeper, struct slice rules, struct error *error)
{
    if (slice_equals(rules, buffer_view(&keeper->config.stored_rules)))
        return true;
    SCOPED(config_release) struct config config = {0};
    if (!config_derive(&config, &keeper->config, rules, error) ||
        !keeper_hand_out(keeper, &config, error))
        return error_add_context(error, "the stored rules stay as they were");
    keeper->is_kept = false;
    return true;
}

static void follow_roster(struct keeper *keeper, struct slice roster)
{
    if (slice_equals(roster, buffer_view(&keeper->roster)))
        return;
    buffer_clear(&keeper->roster);
    buffer_append(&keeper->roster, roster);
    keeper->is_kept = false;
    if (keeper->has_heard_of_store)
        crew_post_roster(keeper);
}

static bool keep(struct keeper *keeper, struct error *error)
{
    keeper->is_kept =
        keeper->is_kept || keeper->charge ||
        (kept_write(keeper->folder, STATE_KEPT_RULES, buffer_view(&keeper->config.stored_rules),
                    error) &&
         kept_write(keeper->folder, STATE_KEPT_ROSTER, buffer_view(&keeper->roster), error));
    return keeper->is_kept ||
           error_add_context(error, "the change is in force, but the keeper has no copy of it");
}

/* A quarantine takes effect whatever else fails. */
bool keeper_follow_store(struct keeper *keeper, struct slice rules, struct slice roster,
                         struct error *error)
{
    bool has_rules = follow_rules(keeper, rules, error);
    follow_roster(keeper, roster);
    if (has_rules)
        keeper->kept_damage.text[0] = '\0';
    bool is_followed = !keeper->kept_damage.text[0] && keep(keeper, error) && has_rules;
    if (!is_followed && !keeper->has_reported_lag)
        report("%s", error->text);
    keeper->has_reported_lag = !is_followed;
    return is_followed;
}

void keeper_on_store_heard(struct keeper *keeper, const struct error *failure)
{
    if (keeper->has_heard_of_store || keeper->is_stopping)
        return;
    if (failure && keeper->kept_damage.text[0]) {
        *keeper->error = keeper->kept_damage;
        keeper_fail(keeper);
        return;
    }
    keeper->has_heard_of_store = true;
    crew_post_roster(keeper);
}
