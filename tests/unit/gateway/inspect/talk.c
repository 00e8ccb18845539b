#include "tests/unit/gateway/inspect/talk.h"

#include <unistd.h>

#include "gateway/os/memo.h"
#include "policy/body/document.h"
#include "policy/load/load.h"

static const char usual_rules[] =
    "rules:\n"
    "  - {id: 1, stage: mcp, tool_name_glob: crm.wipe, verdict: deny}\n"
    "  - {id: 2, tool_name_glob: '*', verdict: deny,\n"
    "     args_match: {clauses: [{path: $.command, op: contains, value: rm -rf}]}}\n"
    "  - {id: 3, stage: mcp, tool_name_glob: crm.mail, verdict: sanitize,\n"
    "     sanitize: {presets: [email]}}\n"
    "  - {id: 4, stage: mcp, tool_name_glob: crm.pay, verdict: pending_approval}\n"
    "  - {id: 5, stage: result, tool_name_glob: crm.payroll, verdict: deny}\n"
    "  - {id: 6, stage: result, verdict: deny,\n"
    "     args_match: {clauses: [{path: $.salary, op: gt, value: 5}]}}\n"
    "  - {id: 7, stage: result, tool_name_glob: crm.contact, verdict: sanitize,\n"
    "     sanitize: {presets: [email]}}\n"
    "  - {id: 8, stage: result, tool_name_glob: crm.ledger, verdict: pending_approval}\n";

struct arena talk_arena;
static struct policy *policy;
static struct ledger *ledger;
static struct talk **talks;
static size_t talk_count;

void talk_use_rules(const char *yaml)
{
    struct error error;
    policy_destroy(policy);
    policy = policy_load("policy", arena_format(&talk_arena, "firewall:\n %s", yaml),
                         &(struct load_options){0}, &error);
    if (!policy)
        fail_msg("%s", error.text);
}

int talk_set_up(void **state UNUSED)
{
    struct error error;
    talk_use_rules(usual_rules);
    int descriptor = ledger_create(1, &error);
    ledger = ledger_map(descriptor, 1, &error);
    return close(descriptor);
}

void talk_close(struct talk *talk)
{
    inspection_destroy(talk->inspection);
    talk->inspection = NULL;
    buffer_release(&talk->output);
    buffer_release(&talk->judged);
}

int talk_tear_down(void **state UNUSED)
{
    while (talk_count)
        talk_close(talks[--talk_count]);
    policy_destroy(policy);
    policy = NULL;
    ledger_unmap(ledger);
    arena_release(&talk_arena);
    return 0;
}

struct slice talk_text(const char *text)
{
    char *json = arena_allocate(&talk_arena, 2 * strlen(text) + 1), *end = json;
    for (; *text; text++) {
        if (*text == '`')
            *end++ = '\\';
        *end++ = *text == '\'' || *text == '`' ? '"' : *text;
    }
    *end = '\0';
    return slice_of(json);
}

static void list_findings(struct talk *talk, struct finding_list findings)
{
    for (const struct finding *each = findings.items; findings.count--; each++) {
        buffer_append(&talk->judged, buffer_size(&talk->judged) ? S(" ") : S(""));
        buffer_append(&talk->judged,
                      ARENA_CONCAT(&talk_arena, each->call.tool, S(":"),
                                   slice_of(rule_verdict_names[each->ruling.verdict])));
    }
}

static struct header_list read_headers(struct slice lines)
{
    struct header_list headers = {0};
    while (lines.size) {
        struct slice value = slice_cut(&lines, '\n'), name = slice_cut(&value, ':');
        header_list_add(&headers, &talk_arena, name, slice_trim(value));
    }
    return headers;
}

struct talk *talk_open(enum dialect_name dialect, const char *line, const char *headers,
                       const char *body)
{
    struct inspect_duty *duty = ARENA_NEW(&talk_arena, struct inspect_duty, 1);
    *duty = (struct inspect_duty){dialect, S("crm")};
    struct slice target = slice_of(line), method = slice_cut(&target, ' '), json = talk_text(body);
    struct talk *talk = ARENA_NEW(&talk_arena, struct talk, 1);
    talks = arena_grow(&talk_arena, talks, talk_count, sizeof *talks);
    talks[talk_count++] = talk;
    talk->inspection = inspection_create(&(struct inspection_setup){
        &policy->firewall, duty, S("agent"), S("https://crm.example.test"), method, target,
        read_headers(slice_of(headers)), .memo = ledger_memo(ledger)});

    struct error error;
    SCOPED(document_release) yyjson_doc *document = json.size ? document_parse(json, &error) : NULL;
    if (json.size && !document)
        fail_msg("%s: %s", body, error.text);
    talk->report = inspection_judge_request(talk->inspection, json, yyjson_doc_get_root(document),
                                            &talk_arena);
    list_findings(talk, talk->report.findings);
    if (!talk->report.refusal.code && !talk->report.answer.size)
        inspection_note_sending(talk->inspection);
    return talk;
}

struct talk *talk_post(const char *headers, const char *body)
{
    return talk_open(DIALECT_MCP, "POST /mcp", headers, body);
}

void talk_plan(struct talk *talk, unsigned status, const char *type)
{
    struct header header = {S("Content-Type"), slice_of(type)};
    talk->plan =
        inspection_plan_reply(talk->inspection, status, (struct header_list){&header, type != NULL},
                              type != NULL, &talk_arena);
}

struct slice talk_feed(struct talk *talk, struct slice input, bool is_at_end)
{
    for (bool has_moved = true; has_moved && !talk->cut;) {
        size_t left = input.size, written = buffer_size(&talk->output);
        talk->cut = inspection_read(talk->inspection, &input, is_at_end, &talk->output);
        list_findings(talk, inspection_take_findings(talk->inspection));
        has_moved = left != input.size || written != buffer_size(&talk->output);
    }
    return buffer_view(&talk->output);
}

struct slice talk_reply(struct talk *talk, const char *json)
{
    talk_plan(talk, 200, JSON_TYPE);
    return talk_feed(talk, talk_text(json), true);
}

struct slice talk_event(struct talk *talk, const char *text)
{
    if (!talk->plan.is_read)
        talk_plan(talk, 200, EVENTS_TYPE);
    buffer_clear(&talk->output);
    return talk_feed(talk, talk_text(text), false);
}
