/* The time and memory that `learn` and `replay` take for a million requests in a real log. */
#include <ftw.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gateway/audit/chains.h"
#include "gateway/audit/writer.h"
#include "gateway/cli/commands.h"
#include "gateway/os/clock.h"
#include "gateway/os/state.h"
#include "policy/base/code.h"

enum {
    REQUEST_COUNT = 1000 * 1000,
    BATCH_COUNT = 32,
    ROUTE_COUNT = 200,
};

#define GUARDED                                                                                    \
    "credentials: {api: {origins: https://api.example.test, inject: bearer,\n"                     \
    "                    fingerprint: 0123456789ab}}\n"                                            \
    "grants: {credential: api, origin: https://api.example.test, path_prefix: /v2/,\n"             \
    "         methods: GET, networks: 10.0.0.7, headers: {require: {X-Api-Version: two}}}\n"

static struct error error;

static void require(bool has_succeeded)
{
    if (has_succeeded)
        return;
    fprintf(stderr, "the benchmark failed: %s\n", error.text);
    exit(1);
}

static const char *word_for(unsigned number, struct arena *arena)
{
    char letters[7] = "w";
    for (size_t i = 1; i + 1 < sizeof letters; i++, number /= 26)
        letters[i] = (char)('a' + number % 26);
    return arena_copy(arena, slice_of(letters)).data;
}

static struct slice path_with_id(unsigned number, struct arena *arena)
{
    return arena_format(arena, "/v2/%s/%u/notes", word_for(number % ROUTE_COUNT, arena), number);
}

static struct slice path_with_name(unsigned number, struct arena *arena)
{
    return arena_format(arena, "/v2/users/%s/keys", word_for(number, arena));
}

static struct slice path_with_tenant(unsigned number, struct arena *arena)
{
    return arena_format(arena, "/v2/orgs/%s/members/%u", word_for(number, arena), number);
}

static const struct scenario {
    const char *title;
    struct slice (*path)(unsigned number, struct arena *arena);
    const char *rest_of_policy;
} scenarios[] = {
    {"200 routes, every id different", path_with_id, ""},
    {"the same, under a guarded grant", path_with_id, GUARDED},
    {"every name different", path_with_name, ""},
    {"every tenant different", path_with_tenant, ""},
};

static void add_request(struct audit_writer *writer, struct slice path, int64_t time_ms)
{
    struct audit_record intent = {
        .kind = AUDIT_INTENT,
        .time_ms = time_ms,
        .agent = S("builder"),
        .session = S("standing-builder"),
        .origin = S("https://api.example.test:443"),
        .address = S("10.0.0.7"),
        .method = S("GET"),
        .path = path,
        .summary = S("?page&per_page"),
        .policy_version = S("0123456789abcdef"),
        .action_hash = S("0123456789abcdef0123456789abcdef"),
        .code = code_name(CODE_NO_GRANT),
        .detail = S(SHADOW_WOULD_DENY "this agent has no grant for the origin"),
        .verdict = S("audit"),
        .headers = S("X-Api-Version"),
        .token = S("0123456789ab"),
        .token_form = S("bearer"),
    };
    memcpy(intent.id, &time_ms, sizeof time_ms);
    struct audit_record outcome = {AUDIT_OUTCOME, .status = 200, .sent = SENT_YES,
                                   .outcome = OUTCOME_OK};
    memcpy(outcome.id, intent.id, sizeof intent.id);
    audit_writer_add(writer, &intent);
    audit_writer_add(writer, &outcome);
}

static void write_log(const char *folder, const struct scenario *scenario)
{
    SCOPED(buffer_release) struct buffer description = {0};
    struct audit_chains *chains = audit_chains_open(folder, &error);
    require(chains);
    struct audit_writer *writer = audit_writer_create();
    int descriptor = audit_chains_open_file(chains, 0, true, &description, &error);
    require(descriptor >= 0 &&
            audit_writer_use_file(writer, descriptor, buffer_view(&description), &error));
    int64_t start_ms = clock_wall_ms() - REQUEST_COUNT;
    for (unsigned i = 0; i < REQUEST_COUNT; i++) {
        SCOPED(arena_release) struct arena arena = {0};
        add_request(writer, scenario->path(i, &arena), start_ms + i);
        require((i + 1) % BATCH_COUNT || audit_writer_flush(writer));
    }
    audit_writer_destroy(writer);
    audit_chains_close(chains);
}

/* In a process of its own, whose peak is then the command's. */
static struct rusage run(const char *folder, const char *output, const char *command,
                         const char *operand)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        char *words[] = {(char *)command, (char *)"--dir", (char *)folder, (char *)operand, NULL};
        require(freopen(output, "w", stdout));
        exit(commands_dispatch(operand ? 4 : 3, words));
    }
    int status;
    struct rusage usage;
    error_set(&error, "`%s` did not end well", command);
    require(wait4(child, &status, 0, &usage) == child && WIFEXITED(status) &&
            (WEXITSTATUS(status) == EXIT_YES || (operand && WEXITSTATUS(status) == EXIT_NO)));
    return usage;
}

static void print_usage(const char *command, const char *title, struct rusage usage)
{
    struct timeval sum;
    timeradd(&usage.ru_utime, &usage.ru_stime, &sum);
    printf("%-7s %-32s %5.1f s of CPU %5ld MiB\n", command, title,
           (double)sum.tv_sec + (double)sum.tv_usec / 1e6, usage.ru_maxrss / 1024);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static void measure(const struct scenario *scenario, struct arena *arena)
{
    char root[] = "/tmp/lockgate-bench-XXXXXX";
    require(mkdtemp(root));
    const char *folder = state_path(arena, root, "state"),
               *draft = state_path(arena, root, "new.yaml");
    run(folder, draft, "init", NULL);
    FILE *policy = fopen(state_path(arena, folder, STATE_POLICY), "w");
    require(policy &&
            fprintf(policy, "agents: {builder: {mode: report}}\n%s", scenario->rest_of_policy) >
                0 &&
            !fclose(policy));
    write_log(folder, scenario);
    print_usage("learn", scenario->title, run(folder, draft, "learn", NULL));
    print_usage("replay", scenario->title, run(folder, "/dev/null", "replay", draft));
    require(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

int main(void)
{
    SCOPED(arena_release) struct arena arena = {0};
    require(sodium_init() >= 0);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        measure(&scenarios[i], &arena);
    return 0;
}
