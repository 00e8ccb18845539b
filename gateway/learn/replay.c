#include "gateway/learn/replay.h"

#include "gateway/learn/likeness.h"
#include "gateway/screen/dry_run.h"
#include "policy/base/text.h"
#include "policy/egress.h"

/* One dry run's answer. */
struct answer {
    enum fate fate;
    enum code code;
    struct slice reason;
    struct slice credential;
    bool sends_cookie;
    const struct grant *grant; /* that it fits */
    const char *doubt;         /* why the answer may be wrong, or NULL */
    const struct grant *objecting;
};

struct rerun {
    const struct replayer *replayer;
    const struct audit_record *record;
    bool is_hopeful; /* only the grant is wanted, of the first dry run that finds one */
    struct likeness likeness;
    struct arena *arena;
};

static bool has_code(const struct audit_record *record, enum code code)
{
    return slice_equals(record->code, code_name(code));
}

static enum fate fate_of(const struct audit_record *record)
{
    if (audit_record_was_waived(record))
        return FATE_SENT;
    if (record->approver.size || has_code(record, CODE_APPROVAL_PENDING))
        return FATE_HELD;
    bool is_refused = record->outcome == OUTCOME_POLICY_DENIED ||
                      (record->outcome == OUTCOME_RESPONSE_BLOCKED && record->status < 500) ||
                      (record->outcome == OUTCOME_ABORTED && record->code.size);
    return is_refused ? FATE_REFUSED : FATE_SENT;
}

static bool was_judged(const struct audit_record *record)
{
    bool is_quarantined = has_code(record, CODE_RULE_DENIED) &&
                          slice_starts_with(record->detail, S("this agent's session is in"));
    bool lacked_secret = has_code(record, CODE_CREDENTIAL_UNKNOWN) && record->credential.size;
    return record->policy_version.size && record->method.size && !is_quarantined &&
           !lacked_secret && !has_code(record, CODE_REQUEST_AMBIGUOUS) &&
           !has_code(record, CODE_AUDIT_UNAVAILABLE) && !has_code(record, CODE_ADMIN_UNAVAILABLE) &&
           (record->path.size || !has_code(record, CODE_RATE_LIMITED));
}

static bool any_applies(struct rule_list rules, struct slice tool)
{
    for (size_t i = 0; i < rules.count; i++) {
        if (glob_matches(&rules.items[i]->tool, tool))
            return true;
    }
    return false;
}

/* Of a request that the grants allow. */
static const char *doubt_request(const struct rerun *rerun, const struct decision *decision)
{
    const struct replayer *replayer = rerun->replayer;
    const struct audit_record *record = rerun->record;
    const struct body_rule *body = &decision->grant->body;
    struct slice tool = egress_tool_name(decision->grant, record->method, rerun->arena);
    bool is_streamed = body->kind == BODY_ANY || (body->kind == BODY_GIT && !body->limits_stream);
    if (decision->inspect.dialect)
        return "its tool calls would be inspected, and bodies are not logged";
    if (record->body_type.size && any_applies(replayer->body_readers, tool))
        return "a rule reads the body, which is not logged";
    if (record->summary.size && any_applies(replayer->query_readers, tool))
        return "a rule reads the query, whose values are not logged";
    if (record->request_bytes > body->max_bytes && (!is_streamed || decision->approving) &&
        record->body_type.size)
        return "its body may be over the limit";
    if (decision->rated.count || replayer->restrains)
        return "a rate or a sequence decides by what else the agent sends";
    return NULL;
}

static void judge_reply(const struct audit_record *record, struct answer *answer)
{
    const struct grant *grant = answer->grant;
    if (logged_was_redirected(record) && grant->redirects == REDIRECTS_DENY)
        *answer = (struct answer){FATE_REFUSED, CODE_REDIRECT_BLOCKED,
                                  S("the origin redirected it, which the grant does not allow")};
    else if (logged_was_redirected(record))
        answer->doubt = "the origin redirected it, and the target is not logged";
    else if (grant->response.types.count || record->response_bytes > grant->response.max_bytes ||
             has_code(record, CODE_RESPONSE_NOT_ALLOWED))
        answer->doubt = "the grant checks the response, which is not logged";
}

static struct answer ask(const struct rerun *rerun, const struct policy *policy,
                         struct request request)
{
    request.now = rerun->replayer->now;
    struct dry_run run = {
        policy,           rerun->replayer->surroundings,          request,
        .enforces = true, .addresses = rerun->likeness.addresses, .lookup_failure = "not logged"};
    struct dry_result result = dry_run_judge(&run, rerun->arena);
    const struct decision *decision = &result.decision;
    struct answer answer = {FATE_REFUSED, result.code, result.reason, decision->action.credential,
                            header_list_find(decision->headers, S("cookie")) != NULL};
    bool checks_operation = result.grant && result.grant->body.kind >= BODY_GIT;
    if (checks_operation && rerun->likeness.hides_operation &&
        (request.body.size || result.grant->body.kind == BODY_GRAPHQL) &&
        (decision->verdict == VERDICT_ALLOW || result.code == CODE_BODY_NOT_ALLOWED))
        answer.doubt = "the log does not have all of its git or GraphQL operation";
    if (result.code == CODE_HEADER_NOT_ALLOWED || result.code == CODE_QUERY_NOT_ALLOWED ||
        result.code == CODE_BODY_NOT_ALLOWED)
        answer.objecting = result.grant;
    if (decision->verdict != VERDICT_ALLOW)
        return answer;

    answer.grant = decision->grant;
    if (rerun->is_hopeful)
        return answer;
    answer.doubt = answer.doubt ? answer.doubt : doubt_request(rerun, decision);
    if (result.code == CODE_UPSTREAM_UNREACHABLE) {
        answer = (struct answer){decision->approving ? FATE_HELD : FATE_SENT,
                                 CODE_NONE,
                                 S("a grant fits it, though its address was never looked up"),
                                 answer.credential,
                                 answer.sends_cookie,
                                 answer.grant,
                                 answer.doubt};
        if (firewall_has_say(&policy->firewall, CALL_EGRESS))
            answer.doubt = "a grant fits it, but the rules need its address, which is not logged";
    } else if (result.verdict != RULE_DENY) {
        answer.fate = dry_result_passes(&result) ? FATE_SENT : FATE_HELD;
        judge_reply(rerun->record, &answer);
    }
    return answer;
}

/* Whichever is the more hopeful, with a doubt unless both are sure of the same. */
static struct answer combine(struct answer first, struct answer second, const char *doubt)
{
    struct answer better = second.fate < first.fate ? second : first;
    better.doubt = first.doubt ? first.doubt : second.doubt;
    if (!better.doubt && first.fate != second.fate)
        better.doubt = doubt;
    return better;
}

static struct answer ask_both_policies(const struct rerun *rerun, struct request request)
{
    struct answer answer = ask(rerun, rerun->replayer->hopeful.policy, request);
    if (!rerun->replayer->wary.policy || !answer.grant || rerun->is_hopeful)
        return answer;
    return combine(answer, ask(rerun, rerun->replayer->wary.policy, request),
                   "a grant checks values or fields, which are not logged");
}

static struct answer ask_as(struct rerun *rerun, struct slice credential)
{
    if (!likeness_make(rerun->record, credential, rerun->arena, &rerun->likeness))
        return (struct answer){FATE_REFUSED, .doubt = "the log does not have all of its names"};
    struct answer answer = ask_both_policies(rerun, rerun->likeness.best);
    if (!rerun->likeness.varies || (rerun->is_hopeful && answer.grant))
        return answer;
    if (rerun->is_hopeful)
        return ask_both_policies(rerun, rerun->likeness.worst);
    return combine(answer, ask_both_policies(rerun, rerun->likeness.worst),
                   rerun->record->body_type.size
                       ? "a grant checks the body, which is not logged"
                       : "a grant checks git's service, whose value is not logged");
}

/* Records from before `token_form` show a name only by the header that was removed. */
static struct slice name_given(const struct audit_record *record)
{
    bool is_implied = record->token.size ||
                      slice_starts_with(record->token_form, S(TOKEN_FORM_IMPLIED)) ||
                      (record->credential.size && !record->stripped.size);
    return is_implied ? S("") : logged_credential(record);
}

/* An origin that answers 401 has done nothing, and clients ask that way before they sign in. */
static struct slice find_change_of_access(const struct audit_record *record,
                                          const struct answer *answer, struct arena *arena)
{
    struct slice before = logged_credential(record);
    bool had_own = record->token.size && !before.size;
    if (!slice_equals(before, answer->credential) && (before.size || record->status != 401))
        return answer->credential.size
                   ? arena_format(arena, "it would get the credential %s", answer->credential.data)
                   : S("it would go without a credential");
    if (had_own && !answer->credential.size && !slice_starts_with(record->token_form, S("query ")))
        return S("it would lose its own token, whose fingerprint no credential has");
    bool had_cookie = slice_contains(
        arena_lower(arena, ARENA_CONCAT(arena, S(","), record->headers, S(","))), S(",cookie,"));
    return had_cookie && !answer->sends_cookie && !answer->credential.size
               ? S("it would lose its cookie")
               : S("");
}

static struct answer ask_with_access(struct rerun *rerun, struct slice *change)
{
    const struct audit_record *record = rerun->record;
    const struct slice_list *heirs = table_get(&rerun->replayer->heirs, record->token);
    if (!heirs || record->credential.size) {
        struct answer answer = ask_as(rerun, name_given(record));
        if ((answer.grant || (rerun->is_hopeful && !answer.credential.size)) &&
            fate_of(record) != FATE_REFUSED)
            *change = find_change_of_access(record, &answer, rerun->arena);
        return answer;
    }
    struct answer best = ask_as(rerun, heirs->items[0]);
    for (size_t i = 1; i < heirs->count && (best.fate != FATE_SENT || best.doubt); i++) {
        if (rerun->is_hopeful && best.grant)
            break;
        struct answer other = ask_as(rerun, heirs->items[i]);
        best = other.fate < best.fate || (rerun->is_hopeful && (other.grant || other.objecting)) ||
                       (other.doubt && best.fate == FATE_REFUSED)
                   ? other
                   : best;
    }
    return best;
}

struct replayed replayer_judge(const struct replayer *replayer, const struct audit_record *record,
                               struct arena *arena)
{
    if (!was_judged(record))
        return (struct replayed){REPLAY_UNJUDGED};
    struct rerun rerun = {replayer, record, .arena = arena};
    struct slice change = S("");
    struct answer answer = ask_with_access(&rerun, &change);
    struct replayed result = {REPLAY_SAME, fate_of(record), answer.fate, answer.code,
                              answer.reason};
    if (record->kind == AUDIT_REFUSAL &&
        (has_code(record, CODE_CREDENTIAL_UNKNOWN) || has_code(record, CODE_CREDENTIAL_AMBIGUOUS)))
        answer.doubt = "the log does not say which credential it named";
    else if (!record->path.size && !logged_is_tunnel(record))
        answer.doubt = "the log does not have its path";
    else if (logged_is_tunnel(record) && !(answer.grant && answer.grant->is_tunnel))
        answer.doubt = "it would no longer be tunnelled, and what was inside is not logged";

    bool is_same_policy = slice_equals(record->policy_version, replayer->hopeful.policy->version) &&
                          !audit_record_was_waived(record);
    if (answer.doubt && !is_same_policy) {
        result.comparison = REPLAY_UNKNOWN;
        result.reason = slice_of(answer.doubt);
    } else if (!answer.doubt && result.before != result.after) {
        result.comparison = REPLAY_DIFFERENT;
    } else if (change.size && result.after != FATE_REFUSED) {
        result.comparison = REPLAY_DIFFERENT;
        result.reason = change;
    }
    return result;
}

struct encounter replayer_find_grant(const struct replayer *replayer,
                                     const struct audit_record *record, struct arena *arena)
{
    struct rerun rerun = {replayer, record, .is_hopeful = true, .arena = arena};
    struct slice change = S("");
    struct answer answer = ask_with_access(&rerun, &change);
    return change.size ? (struct encounter){0} : (struct encounter){answer.grant, answer.objecting};
}
