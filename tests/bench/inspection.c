/* How long it takes to parse and inspect a request to a model. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "gateway/inspect/inspection.h"
#include "policy/body/document.h"
#include "policy/load/load.h"

enum {
    TOOL_COUNT = 12,
    LINES_PER_RESULT = 30,
    MAX_SAMPLES = 2000,
};
#define BYTES_PER_CASE (500 * MIB)

#define CALL_RULES                                                                                 \
    "firewall:\n presets: [block_destructive_shell]\n rules:\n"                                    \
    "  - {id: 1, stage: inbound, tool_name_glob: crm.*, verdict: deny}\n"                          \
    "  - {id: 2, verdict: cap_cost, cap_cost_cents: 500}\n"

static const struct {
    const char *title, *text;
} policies[] = {
    {"offers and calls", CALL_RULES},
    {"also each result",
     CALL_RULES "  - {id: 3, stage: result, verdict: deny, args_match: {clauses:\n"
                "     [{path: '$.content[0].text', op: contains, value: BEGIN PRIVATE KEY}]}}\n"},
};

/* In the texts, `#` stands for a number and `@` for the output of a tool. */
static const struct api {
    const char *title, *path;
    enum dialect_name dialect;
    const char *tool, *history_key, *turn;
} apis[] = {
    {"Chat completions", "/v1/chat/completions", DIALECT_OPENAI,
     "{'type':'function','function':{'name':'tool#','description':'Reads a file.'}}", "messages",
     "{'role':'assistant','content':'Next file.','tool_calls':[{'id':'call#','type':'function',"
     "'function':{'name':'tool1','arguments':'{\\'path\\':\\'src/#.c\\'}'}}]},"
     "{'role':'tool','tool_call_id':'call#','content':'@'}"},
    {"Responses", "/v1/responses", DIALECT_OPENAI,
     "{'type':'function','name':'tool#','description':'Reads a file.'}", "input",
     "{'role':'assistant','content':[{'type':'output_text','text':'Next file.'}]},"
     "{'type':'function_call','call_id':'call#','name':'tool1',"
     "'arguments':'{\\'path\\':\\'src/#.c\\'}'},"
     "{'type':'function_call_output','call_id':'call#','output':'@'}"},
    {"Anthropic", "/v1/messages", DIALECT_ANTHROPIC,
     "{'name':'tool#','description':'Reads a file.'}", "messages",
     "{'role':'assistant','content':[{'type':'text','text':'Next file.'},"
     "{'type':'tool_use','id':'call#','name':'tool1','input':{'path':'src/#.c'}}]},"
     "{'role':'user','content':[{'type':'tool_result','tool_use_id':'call#','content':'@'}]}"},
    {"Gemini", "/v1beta/models/m:generateContent", DIALECT_GEMINI,
     "{'functionDeclarations':[{'name':'tool#','description':'Reads a file.'}]}", "contents",
     "{'role':'model','parts':[{'text':'Next file.'},"
     "{'functionCall':{'name':'tool1','args':{'path':'src/#.c'}}}]},"
     "{'role':'user','parts':[{'functionResponse':{'name':'tool1','response':{'output':'@'}}}]}"},
};

static void expand(struct buffer *body, const char *text, unsigned number)
{
    buffer_append(body, number ? S(",") : S(""));
    for (; *text; text++) {
        for (unsigned line = 0; *text == '@' && line < LINES_PER_RESULT; line++)
            buffer_format(body, "%u\\t    report(stream, \\\"item %u\\\", count + 1);\\n", line,
                          number);
        if (*text == '#')
            buffer_append_decimal(body, number);
        else if (*text != '@')
            buffer_append(body, *text == '\'' ? S("\"") : slice_make(text, 1));
    }
}

static void write_request(struct buffer *body, const struct api *api, size_t size)
{
    buffer_append(body, S("{\"model\":\"m\",\"tools\":["));
    for (unsigned i = 0; i < TOOL_COUNT; i++)
        expand(body, api->tool, i);
    buffer_format(body, "],\"%s\":[", api->history_key);
    for (unsigned i = 0; buffer_size(body) < size; i++)
        expand(body, api->turn, i);
    buffer_append(body, S("]}"));
}

static bool inspect(const struct inspection_setup *setup, struct slice body)
{
    struct error error;
    SCOPED(arena_release) struct arena arena = {0};
    SCOPED(document_release) yyjson_doc *document = document_parse(body, &error);
    struct inspection *inspection = inspection_create(setup);
    struct request_report report =
        inspection_judge_request(inspection, body, yyjson_doc_get_root(document), &arena);
    inspection_destroy(inspection);
    return !report.refusal.code && report.inference.is_billed;
}

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool measure(const struct firewall *firewall, const struct api *api, size_t size)
{
    static double times[MAX_SAMPLES];
    SCOPED(buffer_release) struct buffer body = {0};
    write_request(&body, api, size);
    struct inspection_setup setup = {firewall, &(struct inspect_duty){.dialect = api->dialect},
                                     .method = S("POST"), .target = slice_of(api->path)};
    size_t count = MIN(BYTES_PER_CASE / size, MAX_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        double start = cpu_ms();
        if (!inspect(&setup, buffer_view(&body)))
            return false;
        times[i] = cpu_ms() - start;
    }
    qsort(times, count, sizeof *times, compare_times);
    printf(" %.3f |", times[count / 2]);
    return true;
}

static bool measure_apis(const char *title, const struct firewall *firewall)
{
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        printf("| %s | %s |", apis[i].title, title);
        if (!measure(firewall, &apis[i], 10 * KIB) || !measure(firewall, &apis[i], MIB) ||
            !measure(firewall, &apis[i], 10 * MIB))
            return false;
        printf("\n");
    }
    return true;
}

int main(void)
{
    printf("Median ms of CPU, parse included, for a history of tool calls and their results.\n\n"
           "| API | Rules on | 10 KiB | 1 MiB | 10 MiB |\n|---|---|--:|--:|--:|\n");
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct error error = {"a request was refused"};
        struct policy *policy =
            policy_load("policy", slice_of(policies[i].text), &(struct load_options){0}, &error);
        if (!policy || !measure_apis(policies[i].title, &policy->firewall)) {
            fprintf(stderr, "%s\n", error.text);
            return EXIT_FAILURE;
        }
        policy_destroy(policy);
    }
    return EXIT_SUCCESS;
}
