#include "tests/unit/gateway/inspect/llm_cases.h"

#include <inttypes.h>

#include "policy/body/document.h"
#include "policy/load/load.h"

static const char usual_rules[] =
    "rules:\n"
    "  - {id: 1, label: No rm, stage: response, verdict: deny,\n"
    "     args_match: {clauses: [{path: $, op: any_regex, value: 'rm -rf'}]}}\n"
    "  - {id: 2, stage: response, verdict: sanitize, sanitize: {presets: [email]},\n"
    "     args_match: {clauses: [{path: $, op: any_regex, value: '@'}]}}\n"
    "  - {id: 3, stage: inbound, tool_name_glob: crm.*, verdict: deny}\n"
    "  - {id: 4, stage: response, tool_name_glob: crm.*, verdict: deny}\n"
    "  - {id: 5, stage: response, tool_name_glob: wipe, verdict: deny}\n"
    "  - {id: 6, stage: result, tool_name_glob: payroll, verdict: deny}\n"
    "  - {id: 7, stage: result, verdict: deny,\n"
    "     args_match: {clauses: [{path: $.salary, op: gt, value: 5}]}}\n"
    "  - {id: 8, stage: result, verdict: sanitize, sanitize: {presets: [email]},\n"
    "     args_match: {clauses: [{path: $.content, op: any_regex, value: '@'}]}}\n";

struct run {
    const struct llm_case *given;
    struct arena arena;
    struct inspection_setup setup;
    struct slice request, reply;
    yyjson_val *root;
};

struct outcome {
    struct buffer output, refusal, judged, bounds, bill;
};

static void outcome_release(struct outcome *outcome)
{
    buffer_release(&outcome->output);
    buffer_release(&outcome->refusal);
    buffer_release(&outcome->judged);
    buffer_release(&outcome->bounds);
    buffer_release(&outcome->bill);
}

static struct slice with_quotes(struct slice text, struct arena *arena)
{
    SCOPED(buffer_release) struct buffer json = {0};
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        buffer_append(&json, c == '\'' ? S("\"") : c == '`' ? S("\\\"") : slice_make(&c, 1));
    }
    return arena_copy(arena, buffer_view(&json));
}

static struct slice as_events(struct slice lines, struct arena *arena)
{
    SCOPED(buffer_release) struct buffer stream = {0};
    while (lines.size) {
        struct slice data = slice_cut(&lines, '\n'), name = S("");
        struct slice type = slice_skip(data, strlen("{\"type\":\""));
        if (slice_starts_with(data, S("{\"type\":\"")))
            name = slice_cut(&type, '"');
        else if (data.data[0] != '{' && data.data[0] != '[')
            name = slice_cut(&data, ' ');
        if (name.size)
            buffer_format(&stream, "event: %.*s\n", SLICE_FORMAT(name));
        buffer_format(&stream, "data: %.*s\n\n", SLICE_FORMAT(data));
    }
    return arena_copy(arena, buffer_view(&stream));
}

static void note_findings(struct outcome *outcome, struct finding_list findings)
{
    for (size_t i = 0; i < findings.count; i++) {
        const struct ruling *ruling = &findings.items[i].ruling;
        buffer_format(&outcome->judged, "%s%.*s:%s", buffer_size(&outcome->judged) ? " " : "",
                      SLICE_FORMAT(ruling->tool), rule_verdict_names[ruling->verdict]);
    }
}

static void note_request(struct outcome *outcome, const struct run *run,
                         const struct request_report *report)
{
    const struct inference *inference = &report->inference;
    note_findings(outcome, report->findings);
    if (report->refusal.code)
        buffer_format(&outcome->refusal, "%u %.*s", report->refusal.status,
                      SLICE_FORMAT(report->error_body));
    else
        buffer_append(&outcome->output, report->is_changed ? report->body : run->request);

    uint64_t input = inference->max_input_tokens;
    buffer_format(&outcome->bounds, "%.*s ", SLICE_FORMAT(inference->model));
    if (input > run->request.size && input < run->request.size + 4 * KIB)
        buffer_append(&outcome->bounds, S("text"));
    else
        buffer_append_decimal(&outcome->bounds, input);
    buffer_format(&outcome->bounds, " %" PRIu64, inference->max_output_tokens);
    if (!inference->is_billed) {
        buffer_clear(&outcome->bounds);
        buffer_append(&outcome->bounds, S("free"));
    }
}

static const char *feed(struct inspection *inspection, struct slice input, bool is_at_end,
                        struct outcome *outcome)
{
    for (;;) {
        size_t left = input.size, written = buffer_size(&outcome->output);
        const char *cut = inspection_read(inspection, &input, is_at_end, &outcome->output);
        note_findings(outcome, inspection_take_findings(inspection));
        if (cut || (left == input.size && written == buffer_size(&outcome->output)))
            return cut;
    }
}

static void read_reply(struct inspection *inspection, const struct run *run, size_t first,
                       size_t step, struct outcome *outcome)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct header type = {S("Content-Type"), run->given->reply[0] == '=' ? S("application/json")
                                                                         : S("text/event-stream")};
    unsigned status = run->given->status ? run->given->status : 200;
    assert_true(
        inspection_plan_reply(inspection, status, (struct header_list){&type, 1}, true, &arena)
            .is_read);
    const char *cut = NULL;
    for (size_t at = 0, size = first; !cut && at < run->reply.size; at += size, size = step)
        cut = feed(inspection, slice_take(slice_skip(run->reply, at), size), false, outcome);
    buffer_append(&outcome->refusal, slice_of(cut ? cut : feed(inspection, S(""), true, outcome)));

    struct bill bill = inspection_bill(inspection);
    buffer_format(&outcome->bill,
                  "%.*s %" PRIu64 "/%" PRIu64 "/%" PRIu64 "/%" PRIu64 " %" PRIu64 "%s",
                  SLICE_FORMAT(bill.model), bill.usage.input_tokens, bill.usage.cache_read_tokens,
                  bill.usage.cache_write_tokens, bill.usage.long_cache_write_tokens,
                  bill.usage.output_tokens, bill.is_estimate ? " estimate" : "");
}

/* The reply comes as `first` bytes, and then in steps. */
static struct outcome run_once(const struct run *run, size_t first, size_t step)
{
    struct outcome outcome = {0};
    struct inspection *inspection = inspection_create(&run->setup);
    struct arena arena = {0};
    struct request_report report =
        inspection_judge_request(inspection, run->request, run->root, &arena);
    if (!run->given->reply)
        note_request(&outcome, run, &report);
    else if (report.refusal.code)
        fail_msg("%s: %.*s", run->given->title, SLICE_FORMAT(report.refusal.detail));
    arena_release(&arena);
    if (run->given->reply)
        read_reply(inspection, run, first, step, &outcome);
    inspection_destroy(inspection);
    return outcome;
}

static bool expect(const struct run *run, bool holds, const char *what, struct slice wanted,
                   const struct buffer *actual)
{
    if (!holds)
        print_error("%s: %s <%.*s>, but it is\n%.*s\n", run->given->title, what,
                    SLICE_FORMAT(wanted), SLICE_FORMAT(buffer_view(actual)));
    return holds;
}

static bool expect_text(const struct run *run, const char *wanted, const struct buffer *actual)
{
    return !wanted || expect(run, slice_equals(buffer_view(actual), slice_of(wanted)), "wanted",
                             slice_of(wanted), actual);
}

static bool expect_pieces(struct run *run, const char *text, const struct buffer *actual)
{
    struct slice pieces = with_quotes(slice_of(text), &run->arena), rest = buffer_view(actual);
    while (pieces.size) {
        struct slice piece = slice_cut(&pieces, '~');
        const char *found = rest.size ? memmem(rest.data, rest.size, piece.data, piece.size) : NULL;
        if (!expect(run, found, "it should show", piece, actual))
            return false;
        rest = slice_skip(rest, (size_t)(found - rest.data) + piece.size);
    }
    return true;
}

static bool check_outcome(struct run *run, const struct outcome *outcome)
{
    const struct llm_case *given = run->given;
    struct slice output = buffer_view(&outcome->output);
    bool holds = given->refusal ? expect_pieces(run, given->refusal, &outcome->refusal)
                                : expect_text(run, "", &outcome->refusal);
    if (given->shows)
        holds &= expect_pieces(run, given->shows, &outcome->output);
    else if (!given->refusal)
        holds &=
            expect_text(run, (given->reply ? run->reply : run->request).data, &outcome->output);
    for (struct slice pieces = with_quotes(slice_of(given->hides), &run->arena); pieces.size;) {
        struct slice piece = slice_cut(&pieces, '~');
        holds &=
            expect(run, !slice_contains(output, piece), "it should hide", piece, &outcome->output);
    }
    holds &= expect_text(run, given->judged, &outcome->judged);
    holds &= expect_text(run, given->bounds, &outcome->bounds);
    return expect_text(run, given->bill, &outcome->bill) && holds;
}

static bool is_same(const struct run *run, const struct buffer *whole, const struct buffer *split)
{
    return expect(run, slice_equals(buffer_view(whole), buffer_view(split)),
                  "when split it should be", buffer_view(whole), split);
}

static bool check_run(struct run *run)
{
    SCOPED(outcome_release) struct outcome whole = run_once(run, run->reply.size, 1);
    bool holds = check_outcome(run, &whole);
    for (size_t at = 0; holds && at < run->reply.size; at++) {
        SCOPED(outcome_release)
        struct outcome split = at ? run_once(run, at, run->reply.size) : run_once(run, 1, 1);
        holds = is_same(run, &whole.output, &split.output) &&
                is_same(run, &whole.refusal, &split.refusal) &&
                is_same(run, &whole.judged, &split.judged);
    }
    return holds;
}

static struct grant_list make_grants(struct slice text, struct arena *arena)
{
    const struct grant **grants = ARENA_NEW(arena, const struct grant *, 2);
    size_t count = 0;
    do {
        struct grant *grant = ARENA_NEW(arena, struct grant, 1);
        grant->name = count ? S("second") : S("first");
        for (struct slice names = slice_cut(&text, '/'); names.size;)
            slice_list_add(&grant->server_tools, arena, slice_cut(&names, ' '));
        grants[count++] = grant;
    } while (text.size && count < 2);
    return (struct grant_list){grants, count};
}

static bool check_case(enum dialect_name dialect, const char *line, const struct llm_case *given,
                       struct memo *memo)
{
    struct run run = {given};
    struct error error;
    struct slice yaml =
        arena_format(&run.arena, "firewall:\n %s", given->firewall ? given->firewall : usual_rules);
    struct policy *policy = policy_load("policy", yaml, &(struct load_options){0}, &error);
    run.request = with_quotes(slice_of(given->request ? given->request : "{}"), &run.arena);
    SCOPED(document_release)
    yyjson_doc *document = run.request.size ? document_parse(run.request, &error) : NULL;
    if (!policy || (run.request.size && !document)) {
        print_error("%s: %s\n", given->title, error.text);
        return false;
    }
    run.root = yyjson_doc_get_root(document);
    run.reply = with_quotes(slice_of(given->reply), &run.arena);
    run.reply = slice_starts_with(run.reply, S("=")) ? slice_skip(run.reply, 1)
                                                     : as_events(run.reply, &run.arena);

    struct inspect_duty duty = {dialect,
                                .grants = make_grants(slice_of(given->server_tools), &run.arena)};
    struct slice target = slice_of(given->line ? given->line : line),
                 method = slice_cut(&target, ' ');
    run.setup = (struct inspection_setup){
        &policy->firewall, &duty, S("agent"), S("https://llm.example.test"), method, target,
        .memo = memo};
    bool holds = check_run(&run);
    policy_destroy(policy);
    arena_release(&run.arena);
    return holds;
}

void llm_check_cases(enum dialect_name dialect, const char *line, const struct llm_case *cases,
                     size_t count, struct memo *memo)
{
    size_t failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += !check_case(dialect, line, &cases[i], memo);
    assert_int_equal(failures, 0);
}
