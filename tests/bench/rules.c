/* How long the firewall takes to decide one call among 1,000 rules. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "policy/base/buffer.h"
#include "policy/body/document.h"
#include "policy/load/load.h"

enum {
    RULE_COUNT = 1000,
    SKILL_COUNT = 50,
    SAMPLE_COUNT = 100 * 1000,
};

static const char arguments_text[] = "{\"command\": \"git log --oneline -n 20 -- src/parser.c\", "
                                     "\"directory\": \"/home/agent/app\", "
                                     "\"timeout\": 30, \"options\": {\"color\": false}}";

/* What stands before and after the number of a rule. */
static const char *const conditions[][2] = {
    {"tool_name_glob: app", ".run"},     {"tool_name_glob: app", ".run"},
    {"tool_name_glob: app", ".*"},       {"tool_name_glob: app", ".*"},
    {"tool_name_glob: '*.verb", "'"},    {"tool_name_glob: '*.verb", "'"},
    {"tool_name_glob: '*.group", ".*'"}, {"skill_name_glob: skill", ""},
    {"skill_name_glob: vendor", ".*"},   {"tool_name_glob: app", ".get"},
};

static const char *const clauses[] = {
    "{path: $.command, op: regex, value: '\\b(rm|shred)\\s+-[a-z]*f'}",
    "{path: $.directory, op: contains, value: /etc}",
    "{path: $.timeout, op: gt, value: 600}",
    "{path: $.options.color, op: in, value: [true, always]}",
};

/* None of the clauses holds, so each that is reached is paid for and the search goes on. */
static void write_rule(struct buffer *text, unsigned number)
{
    bool is_general = number % 50 == 49;
    const char *const *condition = conditions[number % COUNT_OF(conditions)];
    buffer_format(text, " - {priority: %u, verdict: deny", number * 37 % 101);
    if (!is_general)
        buffer_format(text, ", %s%u%s", condition[0], number, condition[1]);
    if (is_general || number % 3 == 0)
        buffer_format(text, ", args_match: {clauses: [%s]}",
                      clauses[number / 50 % COUNT_OF(clauses)]);
    buffer_append(text, S("}\n"));
}

static struct policy *load_policy(struct error *error)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_append(&text, S("skills:\n"));
    for (unsigned i = 0; i < SKILL_COUNT; i++)
        buffer_format(&text, " skill%u: [app%u.*]\n", 10 * i + 7, 10 * i + 7);
    buffer_append(&text, S("firewall:\n rules:\n"));
    for (unsigned i = 0; i < RULE_COUNT; i++)
        write_rule(&text, i);
    return policy_load("rules", buffer_view(&text), &(struct load_options){0}, error);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* A sample includes a fresh arena and one reading of the clock. */
static void measure(const struct firewall *firewall, yyjson_val *arguments, const char *before,
                    const char *after)
{
    static int64_t times[SAMPLE_COUNT];
    size_t decided = 0;
    for (unsigned i = 0; i < SAMPLE_COUNT; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s%u%s", before, i * 7919 % RULE_COUNT, after);
        struct call call = {CALL_RESPONSE, slice_of(name), .arguments = arguments};
        struct arena arena = {0};
        int64_t start = now_ns();
        decided += firewall_judge(firewall, &call, &arena).rule != NULL;
        arena_release(&arena);
        times[i] = now_ns() - start;
    }
    qsort(times, SAMPLE_COUNT, sizeof *times, compare_times);
    int64_t median = times[SAMPLE_COUNT / 2], high = times[SAMPLE_COUNT - SAMPLE_COUNT / 100];
    printf("| `%sN%s` | %zu%% | %.2f | %.2f |\n", before, after, 100 * decided / SAMPLE_COUNT,
           (double)median / 1000, (double)high / 1000);
}

int main(void)
{
    struct error error;
    SCOPED(document_release)
    yyjson_doc *arguments = document_parse(slice_of(arguments_text), &error);
    struct policy *policy = arguments ? load_policy(&error) : NULL;
    if (!policy) {
        fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    printf("%d rules; over a third have a clause, and %d of those apply to every call.\n\n"
           "| Tool | Decided by a rule | Median, µs | 99th percentile, µs |\n|---|---|---|---|\n",
           RULE_COUNT, RULE_COUNT / 50);
    static const char *const tools[][2] = {
        {"app", ".run"}, {"mcp__app", "__run"}, {"cloud.group", ".list.all"}, {"unknown", ".tool"}};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        measure(&policy->firewall, yyjson_doc_get_root(arguments), tools[i][0], tools[i][1]);
    policy_destroy(policy);
    return EXIT_SUCCESS;
}
