/* What the audit log and the feed are told of the tool calls in an exchange. */
#include <inttypes.h>

#include "gateway/exchange/exchange_internal.h"
#include "gateway/os/clock.h"
#include "policy/base/text.h"

enum {
    /* Room for the largest batch, with the longest names. */
    MAX_CALLS_SIZE = 128 * KIB,
    MAX_TOOL_SIZE = 400,
};

struct slice findings_rule_text(const struct rule *rule, struct arena *arena)
{
    return rule ? arena_format(arena, "%" PRId64, rule->id) : S("");
}

static struct slice verdict_text(const struct ruling *ruling)
{
    return slice_of(rule_verdict_names[ruling->code ? RULE_DENY : ruling->verdict]);
}

/* An origin may have put the secret into a name. */
static struct slice tool_text(const struct exchange *exchange, const struct finding *finding,
                              struct arena *arena)
{
    struct slice tool = arena_copy(arena, finding->call.tool);
    exchange_mask(exchange, tool);
    return tool;
}

static void note(struct exchange *exchange, const struct finding *finding)
{
    struct review *review = exchange->review;
    const struct ruling *ruling = &finding->ruling;
    if (ruling_weight(ruling) > review->weight) {
        review->weight = ruling_weight(ruling);
        review->verdict = verdict_text(ruling);
        review->rule = findings_rule_text(ruling->rule, &exchange->arena);
    }
    if (buffer_size(&review->calls) > MAX_CALLS_SIZE)
        return;
    SCOPED(arena_release) struct arena arena = {0};
    buffer_format(&review->calls, "%s %s %s %s\n", call_stage_names[finding->call.stage],
                  verdict_text(ruling).data,
                  ruling->rule ? findings_rule_text(ruling->rule, &arena).data : "-",
                  text_printable(&arena, tool_text(exchange, finding, &arena), MAX_TOOL_SIZE).data);
}

static void report(struct exchange *exchange, const struct finding *finding)
{
    SCOPED(arena_release) struct arena arena = {0};
    const struct decision *decision = &exchange->decision;
    struct event event = {
        .kind = EVENT_CALL,
        .record = {.time_ms = clock_wall_ms(),
                   .agent = exchange->request.agent,
                   .session = exchange->standing.session,
                   .credential = decision->action.credential,
                   .origin = decision->action.origin,
                   .method = decision->action.method,
                   .path = decision->path,
                   .grant = decision->grant->name,
                   .rule = findings_rule_text(finding->ruling.rule, &arena),
                   .verdict = verdict_text(&finding->ruling),
                   .code = code_name(finding->ruling.code),
                   .detail = arena_copy(&arena, finding->ruling.reason)},
        .stage = slice_of(call_stage_names[finding->call.stage]),
        .tool = tool_text(exchange, finding, &arena),
    };
    exchange_mask(exchange, event.record.detail);
    memcpy(event.record.id, exchange->id, sizeof exchange->id);
    liaison_report(exchange->services->liaison, &event);
}

/* Of a request that does not leave, only the calls that stopped it are of interest. */
static bool is_telling(const struct finding *finding, bool is_leaving)
{
    return is_leaving || finding->ruling.code || finding->ruling.verdict == RULE_PENDING_APPROVAL;
}

void findings_note_request(struct exchange *exchange, bool is_leaving)
{
    struct review *review = exchange->review;
    buffer_clear(&review->calls);
    review->weight = 0;
    review->verdict = review->rule = S("");
    for (size_t i = 0; i < review->screening.findings.count; i++) {
        if (is_telling(&review->screening.findings.items[i], is_leaving))
            note(exchange, &review->screening.findings.items[i]);
    }
}

void findings_report_request(struct exchange *exchange, bool is_leaving)
{
    struct finding_list findings = exchange->review->screening.findings;
    for (size_t i = 0; i < findings.count; i++) {
        if (is_telling(&findings.items[i], is_leaving))
            report(exchange, &findings.items[i]);
    }
}

void findings_take_from_reply(void *owner, struct finding_list findings)
{
    struct exchange *exchange = owner;
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *finding = &findings.items[i];
        note(exchange, finding);
        report(exchange, finding);
        if (finding->call.stage == CALL_RESPONSE && !finding->ruling.code)
            session_show_calls(exchange, (struct sighting_list){&finding->call, 1});
    }
}
