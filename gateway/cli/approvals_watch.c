/* The agent chooses when a request appears, so no key that was meant for one may decide another:
 * input is thrown away until the prompt is shown, and that is a moment after the request. */
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "gateway/cli/approvals.h"
#include "gateway/cli/commands.h"
#include "policy/base/table.h"

enum {
    POLL_MS = 200,
    PAUSE_MS = 500,
    MAX_ANSWER_SIZE = 64,
};

enum reply {
    REPLY_YES,
    REPLY_NO,
    REPLY_SKIP,
    REPLY_WHOLE,
    REPLY_QUIT,
    REPLY_UNCLEAR,
    REPLY_TOO_LATE,
};

static const char *const reply_words[] = {"yes", "no", "skip", "whole", "quit"};

struct vigil {
    const struct invocation *invocation;
    struct store *store;
    struct table seen;
    bool is_over;
};

static void discard_input(void)
{
    char ignored[BUFSIZ];
    int waiting = 0;
    if (tcflush(STDIN_FILENO, TCIFLUSH) != 0)
        ioctl(STDIN_FILENO, FIONREAD, &waiting);
    for (ssize_t got = 1; waiting > 0 && got > 0; waiting -= (int)got)
        got = read(STDIN_FILENO, ignored, MIN((size_t)waiting, sizeof ignored));
}

static bool input_is_ready(void)
{
    return fflush(stdout) != 0 || poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, POLL_MS) > 0;
}

static enum reply reply_of(struct slice line)
{
    line = slice_trim(slice_cut(&line, '\r'));
    for (enum reply reply = REPLY_YES; reply <= REPLY_QUIT; reply++) {
        struct slice word = slice_of(reply_words[reply]);
        if (slice_equals_caseless(line, word) || slice_equals_caseless(line, slice_take(word, 1)))
            return reply;
    }
    return REPLY_UNCLEAR;
}

static bool is_pending(const struct vigil *vigil, struct slice id)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct approval approval;
    if (approval_find(vigil->store, id, &arena, &approval, &(struct error){0}) != STORE_OK ||
        approval.state == APPROVAL_PENDING)
        return true;
    printf("\nToo late: it is %s.\n", approval_state_names[approval.state]);
    return false;
}

static enum reply read_reply(const struct vigil *vigil, struct slice id)
{
    char line[MAX_ANSWER_SIZE];
    for (size_t size = 0; size < sizeof line; size++) {
        while (!input_is_ready()) {
            if (!is_pending(vigil, id))
                return REPLY_TOO_LATE;
        }
        if (ferror(stdout) || read(STDIN_FILENO, &line[size], 1) != 1)
            return REPLY_QUIT;
        if (line[size] == '\n')
            return reply_of(slice_make(line, size));
    }
    return REPLY_UNCLEAR;
}

/* The sentence comes again, as a long body may have pushed it off the screen. */
static enum reply prompt(const struct vigil *vigil, const struct approval *approval)
{
    printf("%s\n", approval->sentence.data);
    fflush(stdout);
    poll(NULL, 0, PAUSE_MS);
    discard_input();
    printf("Approve %s? [y]es, [n]o, [s]kip, [w]hole, [q]uit: ", approval->id.data);
    return read_reply(vigil, approval->id);
}

static void attend(struct vigil *vigil, const struct approval *approval)
{
    puts("\n----------------------------------------");
    if (approval_print(vigil->invocation, vigil->store, approval->id, VIEW_BRIEF) != EXIT_YES)
        return;
    enum reply reply;
    while ((reply = prompt(vigil, approval)) == REPLY_WHOLE || reply == REPLY_UNCLEAR) {
        if (reply == REPLY_WHOLE)
            approval_print(vigil->invocation, vigil->store, approval->id, VIEW_WHOLE);
    }
    if (reply == REPLY_YES || reply == REPLY_NO)
        approval_answer(vigil->invocation, vigil->store, approval->id, reply == REPLY_YES);
    vigil->is_over = reply == REPLY_QUIT;
}

static bool attend_next(struct vigil *vigil, struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct approval_filter filter = {1U << APPROVAL_PENDING,
                                     slice_of(invocation_option(vigil->invocation, "agent"))};
    struct approval_list pending;
    if (approvals_list(vigil->store, filter, &arena, &pending, error) != STORE_OK)
        return false;
    for (size_t i = 0; i < pending.count; i++) {
        if (table_get(&vigil->seen, pending.items[i].id))
            continue;
        table_put(&vigil->seen, arena_copy(vigil->invocation->arena, pending.items[i].id), vigil);
        attend(vigil, &pending.items[i]);
        return true;
    }
    char ignored[BUFSIZ];
    vigil->is_over =
        input_is_ready() && (ferror(stdout) || read(STDIN_FILENO, ignored, sizeof ignored) <= 0);
    return true;
}

static enum exit_status run(const struct invocation *invocation)
{
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    if (!store)
        return EXIT_NO;
    struct vigil vigil = {invocation, store};
    struct error error;
    bool is_well = true;
    puts("Waiting for requests to decide. Ctrl-D ends.");
    while (is_well && !vigil.is_over)
        is_well = attend_next(&vigil, &error);
    table_release(&vigil.seen);
    return is_well ? EXIT_YES : command_fail(&error);
}

const struct command approvals_watch_command = {
    .name = "approvals watch",
    .summary = "Show each held request as it comes, and ask",
    .description = "What is typed before a prompt appears does not answer it.",
    .example = "lockgate approvals watch --agent builder",
    .options =
        (const struct command_option[]){
            {"agent", "NAME", "only this agent's"},
            {0},
        },
    .needs_state = true,
    .run = run,
};
