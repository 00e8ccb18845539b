#include <stdio.h>
#include <unistd.h>

#include "gateway/cli/commands.h"
#include "gateway/cli/listing.h"
#include "gateway/cli/operator.h"
#include "gateway/os/report.h"
#include "gateway/store/users.h"

static void print_token(const struct invocation *invocation, enum role role, struct slice token)
{
    if (invocation->json) {
        yyjson_mut_doc *document = json_create();
        json_add_text(document, json_root(document), "name", slice_of(invocation->operands[0]));
        json_add_text(document, json_root(document), "role", slice_of(role_names[role]));
        json_add_text(document, json_root(document), "token", token);
        command_print_json(document);
    } else {
        puts(token.data);
    }
    fflush(stdout);
    if (isatty(STDOUT_FILENO))
        report("keep this token: it is not stored, and cannot be shown again");
}

static enum exit_status run_add(const struct invocation *invocation)
{
    enum role role;
    if (!role_parse(slice_of(invocation_option(invocation, "role")), &role))
        return command_misuse(invocation, "--role must be member, approver, developer or admin");
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    if (!store)
        return EXIT_NO;
    struct change change = operator_change(invocation->arena);
    struct slice token;
    struct error error;
    enum store_result result = user_add(store, slice_of(invocation->operands[0]), role,
                                        invocation->arena, &token, &change, &error);
    if (result != STORE_OK)
        return operator_fail(invocation, result, &error);
    print_token(invocation, role, token);
    return operator_publish(invocation, &change);
}

static enum exit_status run_rm(const struct invocation *invocation)
{
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    if (!store)
        return EXIT_NO;
    struct change change = operator_change(invocation->arena);
    struct error error;
    if (user_remove(store, slice_of(invocation->operands[0]), &change, &error) != STORE_OK)
        return command_fail(&error);
    printf("Removed %s.\n", invocation->operands[0]);
    return operator_publish(invocation, &change);
}

static enum exit_status run_list(const struct invocation *invocation)
{
    static const struct column columns[] = {
        {"NAME", "name"}, {"ROLE", "role"}, {"CREATED", "created"}, {"BY", "created_by"}, {0}};
    SCOPED(store_close) struct store *store = operator_open_store(invocation);
    if (!store)
        return EXIT_NO;
    struct user_list users;
    struct error error;
    if (users_list(store, invocation->arena, &users, &error) != STORE_OK)
        return command_fail(&error);
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *array = yyjson_mut_arr(document);
    for (size_t i = 0; i < users.count; i++)
        yyjson_mut_arr_append(array, user_json(document, &users.items[i]));
    listing_print(invocation, array, columns, "there are no users; `lockgate user add` makes one");
    return EXIT_YES;
}

const struct command user_add_command = {
    .name = "user add",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Add a user of the API and the console, and print the token",
    .description = "A member reads. An approver also decides approvals, a developer also edits\n"
                   "rules, and an admin also manages users and secrets. The token is shown once.",
    .example = "lockgate user add on-call --role approver",
    .options =
        (const struct command_option[]){
            {"role", "ROLE", "member, approver, developer or admin"},
            {0},
        },
    .prints_data = true,
    .needs_state = true,
    .run = run_add,
};

const struct command user_list_command = {
    .name = "user list",
    .summary = "List the users and their roles",
    .example = "lockgate user list --json",
    .prints_data = true,
    .needs_state = true,
    .run = run_list,
};

const struct command user_rm_command = {
    .name = "user rm",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Remove a user, whose token stops working at once",
    .description = "Once `admin` is removed, no token in admin.token works again.",
    .example = "lockgate user rm on-call",
    .needs_state = true,
    .run = run_rm,
};
