#include "gateway/cli/approvals.h"

#include <stdio.h>

#include "gateway/cli/commands.h"
#include "gateway/cli/listing.h"

static const char *text_at(yyjson_mut_val *view, const char *key)
{
    return yyjson_mut_get_str(yyjson_mut_obj_get(view, key));
}

static void print_text(yyjson_mut_val *view)
{
    SCOPED(buffer_release) struct buffer buffer = {0};
    petition_view_text(view, &buffer);
    struct slice text = buffer_view(&buffer);
    fwrite(text.data, 1, text.size, stdout);
    const char *id = text_at(view, "id"), *approver = text_at(view, "approver");
    if (yyjson_mut_is_true(yyjson_mut_obj_get(view, "shortened")))
        printf("\nThis is shortened: `lockgate approvals show %s --whole` has all of it.\n", id);
    printf("\nApproval %s is %s", id, text_at(view, "state"));
    if (approver)
        printf("; %s decided at %s.\n", approver, text_at(view, "decided"));
    else if (strcmp(text_at(view, "state"), approval_state_names[APPROVAL_PENDING]) == 0)
        printf(" until %s.%s\n", text_at(view, "expires"),
               yyjson_mut_is_true(yyjson_mut_obj_get(view, "waiting"))
                   ? ""
                   : " Its client has left, so a yes serves one retry.");
    else
        puts(".");
}

enum exit_status approval_print(const struct invocation *invocation, struct store *store,
                                struct slice id, enum view_extent extent)
{
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *view;
    struct error error;
    if (approval_view(store, id, extent, document, &view, &error) != STORE_OK)
        return command_fail(&error);
    (invocation->json ? listing_print_json : print_text)(view);
    return EXIT_YES;
}

enum exit_status approval_answer(const struct invocation *invocation, struct store *store,
                                 struct slice id, bool is_approved)
{
    struct change change = operator_change(invocation->arena);
    struct approval approval;
    struct error error;
    if (approval_decide(store, id, is_approved, invocation->arena, &approval, &change, &error) !=
        STORE_OK)
        return command_fail(&error);
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    if (invocation->json)
        listing_print_json(approval_json(document, &approval));
    else
        printf("%s: %s\n", is_approved ? "Approved" : "Denied", approval.sentence.data);
    return operator_publish(invocation, &change);
}

static enum exit_status run_show(const struct invocation *invocation)
{
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    enum view_extent extent = invocation_option(invocation, "whole") ? VIEW_WHOLE : VIEW_BRIEF;
    return store ? approval_print(invocation, store, slice_of(invocation->operands[0]), extent)
                 : EXIT_NO;
}

static enum exit_status run_decision(const struct invocation *invocation, bool is_approved)
{
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    return store
               ? approval_answer(invocation, store, slice_of(invocation->operands[0]), is_approved)
               : EXIT_NO;
}

static enum exit_status run_approve(const struct invocation *invocation)
{
    return run_decision(invocation, true);
}

static enum exit_status run_deny(const struct invocation *invocation)
{
    return run_decision(invocation, false);
}

static enum exit_status run_list(const struct invocation *invocation)
{
    static const struct column columns[] = {
        {"ID", "id"}, {"STATE", "state"}, {"ASKED", "asked"}, {"WHAT", "sentence"}, {0}};
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    if (!store)
        return EXIT_NO;
    struct approval_filter filter = {
        .states = invocation_option(invocation, "all") ? 0 : 1U << APPROVAL_PENDING,
        .agent = slice_of(invocation_option(invocation, "agent")),
        .session = slice_of(invocation_option(invocation, "session")),
    };
    struct approval_list approvals;
    struct error error;
    if (approvals_list(store, filter, invocation->arena, &approvals, &error) != STORE_OK)
        return command_fail(&error);
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *array = yyjson_mut_arr(document);
    for (size_t i = 0; i < approvals.count; i++)
        yyjson_mut_arr_append(array, approval_json(document, &approvals.items[i]));
    listing_print(invocation, array, columns,
                  filter.states ? "no approval is pending" : "there are no approvals");
    return EXIT_YES;
}

const struct command approvals_list_command = {
    .name = "approvals list",
    .summary = "List the requests that wait for a person",
    .example = "lockgate approvals list --json",
    .options =
        (const struct command_option[]){
            {"agent", "NAME", "only this agent's"},
            {"session", "ID", "only this session's"},
            {"all", NULL, "also those that are no longer pending"},
            {0},
        },
    .prints_data = true,
    .needs_state = true,
    .run = run_list,
};

const struct command approvals_show_command = {
    .name = "approvals show",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show a held request, and how it differs from the last",
    .description =
        "Characters that cannot be seen are named in angle brackets, and so is whatever\n"
        "was left out of a long value.",
    .example = "lockgate approvals show 3f9c0a1b22de",
    .options =
        (const struct command_option[]){
            {"whole", NULL, "shorten nothing"},
            {0},
        },
    .prints_data = true,
    .needs_state = true,
    .run = run_show,
};

const struct command approvals_approve_command = {
    .name = "approvals approve",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Let a held request go",
    .description = "If its client has left, the same request may be made once more within five\n"
                   "minutes.",
    .example = "lockgate approvals approve 3f9c0a1b22de",
    .prints_data = true,
    .needs_state = true,
    .run = run_approve,
};

const struct command approvals_deny_command = {
    .name = "approvals deny",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Refuse a held request",
    .example = "lockgate approvals deny 3f9c0a1b22de",
    .prints_data = true,
    .needs_state = true,
    .run = run_deny,
};
