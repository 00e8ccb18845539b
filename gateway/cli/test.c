/* lockgate test: what the gateway would decide, without sending the request. */
#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/cli/commands.h"
#include "gateway/cli/test_call.h"
#include "gateway/config/surroundings.h"
#include "gateway/dns/blocking.h"
#include "gateway/inject/injector.h"
#include "gateway/os/clock.h"
#include "gateway/os/file.h"
#include "gateway/os/report.h"
#include "gateway/os/state.h"
#include "gateway/vault/vault.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"
#include "policy/decision.h"

#define BODY_FILE_MAX_SIZE (1024 * MIB) /* the highest max_bytes that a grant can have */

struct dry_run {
    const struct invocation *invocation;
    struct arena *arena;
    struct config config; /* has no settings if the policy is tested alone */
    struct buffer body;
    struct request request;
    struct address_list addresses;
    const char *lookup_failure;
    struct error error;
};

static void dry_run_release(struct dry_run *run)
{
    config_release(&run->config);
    buffer_release(&run->body);
}

static bool read_url(struct dry_run *run)
{
    char *method = run->invocation->operands[0];
    for (char *letter = method; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    run->request.method = slice_of(method);

    struct slice url = slice_of(run->invocation->operands[1]);
    if (url_has_userinfo(url)) {
        run->request.target = url; /* for the policy to refuse */
        return true;
    }
    return url_parse(url, run->arena, &run->request.origin, &run->request.target, &run->error) ||
           error_add_context(&run->error, "the URL cannot be used");
}

static bool append_data(struct dry_run *run, struct slice data)
{
    if (slice_equals(data, S("@-")))
        return descriptor_read_all(STDIN_FILENO, "standard input", BODY_FILE_MAX_SIZE, &run->body,
                                   &run->error);
    if (slice_starts_with(data, S("@")))
        return file_read(data.data + 1, BODY_FILE_MAX_SIZE, &run->body, &run->error);
    buffer_append(&run->body, data);
    return true;
}

static bool read_body(struct dry_run *run)
{
    struct slice_list pieces = invocation_option_values(run->invocation, "data");
    for (size_t i = 0; i < pieces.count; i++) {
        buffer_append(&run->body, buffer_size(&run->body) ? S("&") : S(""));
        if (!append_data(run, pieces.items[i]))
            return false;
    }
    run->request.body = buffer_view(&run->body);
    run->request.body_length = run->request.body.size;
    return true;
}

/* As in curl, "Name:" sends no such header, and "Name;" an empty one. */
static bool read_header(struct dry_run *run, struct slice line, bool *sets_type)
{
    bool is_empty = !slice_has_byte(line, ':') && slice_ends_with(line, S(";"));
    bool has_separator = is_empty || slice_has_byte(line, ':');
    struct slice name = slice_cut(&line, is_empty ? ';' : ':');
    if (!has_separator || !header_is_token(name))
        return error_set(&run->error, "-H needs a header in the form 'Name: value'");
    *sets_type |= slice_equals_caseless(name, S("Content-Type"));
    if (is_empty || slice_trim(line).size)
        header_list_add(&run->request.headers, run->arena, name, slice_trim(line));
    return true;
}

static bool read_headers(struct dry_run *run)
{
    struct slice_list lines = invocation_option_values(run->invocation, "header");
    bool sets_type = false;
    for (size_t i = 0; i < lines.count; i++) {
        if (!read_header(run, lines.items[i], &sets_type))
            return false;
    }
    if (!sets_type && invocation_option(run->invocation, "data"))
        header_list_add(&run->request.headers, run->arena, S("Content-Type"),
                        S("application/x-www-form-urlencoded"));
    struct slice_list names = invocation_option_values(run->invocation, "credential");
    for (size_t i = 0; i < names.count; i++)
        header_list_add(&run->request.headers, run->arena, S("Lockgate-Credential"),
                        names.items[i]);
    return true;
}

static bool read_addresses(struct dry_run *run)
{
    struct slice_list texts = invocation_option_values(run->invocation, "resolve");
    struct address *addresses = ARENA_NEW(run->arena, struct address, texts.count);
    for (size_t i = 0; i < texts.count; i++) {
        if (!address_parse(texts.items[i], &addresses[i]))
            return error_set(&run->error, "--resolve needs an IPv4 or IPv6 address alone, not `%s`",
                             text_quote(run->arena, texts.items[i]));
    }
    run->addresses = (struct address_list){addresses, texts.count};
    return true;
}

/* The agents that may get different answers. Without a section, those that grants name. */
static struct slice_list list_agents(const struct dry_run *run)
{
    const struct policy *policy = run->config.policy;
    struct slice_list names = {0};
    for (size_t i = 0; i < policy->agent_count; i++)
        slice_list_add(&names, run->arena, policy->agents[i].name);
    for (size_t i = 0; !policy->names_agents && !names.count && i < policy->grant_count; i++)
        names = policy->grants[i].agents;
    return names;
}

static bool choose_agent(struct dry_run *run)
{
    const struct policy *policy = run->config.policy;
    const struct settings *settings = run->config.settings;
    struct slice *agent = &run->request.agent;
    const char *given = invocation_option(run->invocation, "agent");
    if (given) {
        bool is_stranger = !policy->names_agents && !invocation_option(run->invocation, "policy") &&
                           !config_knows_agent(&run->config, slice_of(given));
        if (is_stranger)
            report("the policy has no `agents`, and `%s` is not an intercepted interface", given);
        *agent = is_stranger ? S("") : slice_of(given);
        return true;
    }
    struct slice_list names = list_agents(run);
    bool has_one_interface = settings && settings->intercept.interfaces.count == 1 &&
                             !slice_ends_with(settings->intercept.interfaces.items[0], S("+"));
    if (names.count == 0)
        *agent = S("any");
    else if (policy->names_agents
                 ? names.count == 1
                 : has_one_interface && !slice_list_has(names, S(POLICY_RUN_AGENT)))
        *agent = names.items[0];
    else
        return error_set(&run->error, "the answer depends on the agent; name one, as in --agent %s",
                         text_quote(run->arena, names.items[0]));
    return true;
}

static bool look_up_with(struct dry_run *run, const struct settings *settings)
{
    struct resolution resolution;
    if (!resolve_and_wait(settings, run->request.origin.host, run->arena, &resolution, &run->error))
        return false;
    run->addresses = resolution.addresses;
    run->lookup_failure = resolution.addresses.count ? NULL : resolution.failure;
    return true;
}

static bool look_up(struct dry_run *run)
{
    if (run->config.settings)
        return look_up_with(run, run->config.settings);
    struct settings *defaults = settings_load(STATE_SETTINGS, S("{}"), &run->error);
    bool succeeded = defaults && look_up_with(run, defaults);
    settings_destroy(defaults);
    return succeeded;
}

/* As on the live path, a credential is no use without a secret that suits it. */
static bool check_secret(struct dry_run *run, struct decision *decision)
{
    const struct credential *credential = decision->credential;
    if (!credential || invocation_option(run->invocation, "policy"))
        return true;
    struct vault *vault = vault_open(run->invocation->folder, &run->error);
    if (!vault)
        return false;
    const struct vault_entry *entry = vault_find(vault, credential->name);
    error_set(&run->error, "it has no secret; run `lockgate secret set %s`", credential->name.data);
    struct injector *injector =
        entry ? injector_create(credential, entry->value, &run->error) : NULL;
    if (!injector) {
        decision->verdict = VERDICT_DENY;
        decision->refusal = refusal_make(run->arena, CODE_CREDENTIAL_UNKNOWN,
                                         "the credential %s cannot be used: %s",
                                         credential->name.data, run->error.text);
    }
    injector_destroy(injector);
    vault_close(vault);
    return true;
}

static bool check_destination(struct dry_run *run, struct decision *decision)
{
    /* The gateway never looks an address up, so --resolve cannot stand in for one. */
    struct address *literal = ARENA_NEW(run->arena, struct address, 1);
    if (address_parse(run->request.origin.host, literal))
        run->addresses = (struct address_list){literal, 1};
    if (run->addresses.count == 0 && !look_up(run))
        return false;

    struct surroundings surroundings = {0};
    if (run->config.settings) {
        struct interface_addresses own;
        if (!interfaces_read(run->arena, &own, &run->error))
            return false;
        surroundings = surroundings_of(own, run->config.settings, run->arena);
    }
    decision->refusal = destination_check(run->config.policy, decision->grant, &surroundings,
                                          run->addresses, run->arena);
    if (run->lookup_failure)
        decision->refusal.detail =
            arena_format(run->arena, "%s: %s", decision->refusal.detail.data, run->lookup_failure);
    if (decision->refusal.code)
        decision->verdict = VERDICT_DENY;
    return true;
}

/* An empty value is left out of the text, and is null in JSON. */
struct finding {
    const char *name;
    struct slice value;
};

static void print_text(const struct dry_run *run, const struct finding *findings, size_t count,
                       struct slice_list addresses)
{
    for (size_t i = 0; i < count; i++) {
        if (findings[i].value.size)
            printf("%s: %s\n", findings[i].name,
                   text_printable(run->arena, findings[i].value, SIZE_MAX).data);
    }
    if (addresses.count)
        printf("addresses: %s\n", arena_join(run->arena, addresses, S(", ")).data);
}

static void print_json(const struct finding *findings, size_t count, struct slice_list addresses)
{
    yyjson_mut_doc *document = memory_require(yyjson_mut_doc_new(NULL));
    yyjson_mut_val *root = yyjson_mut_obj(document);
    yyjson_mut_doc_set_root(document, root);
    for (size_t i = 0; i < count; i++) {
        struct slice value = findings[i].value;
        if (value.size)
            yyjson_mut_obj_add_strn(document, root, findings[i].name, value.data, value.size);
        else
            yyjson_mut_obj_add_null(document, root, findings[i].name);
    }
    yyjson_mut_val *array = yyjson_mut_obj_add_arr(document, root, "addresses");
    for (size_t i = 0; i < addresses.count; i++)
        yyjson_mut_arr_add_str(document, array, addresses.items[i].data);
    command_print_json(document);
}

static struct slice hash_text(const struct dry_run *run, const struct decision *decision)
{
    if (!decision->has_action || run->request.is_tunnel)
        return S("");
    struct digest body = digest_of(run->request.body);
    struct digest hash = action_hash(&decision->action, &body);
    return text_hex(run->arena, digest_view(&hash));
}

static void print_decision(const struct dry_run *run, const struct decision *decision)
{
    bool is_allowed = decision->verdict == VERDICT_ALLOW;
    struct slice why_allowed = run->request.is_tunnel
                                   ? S("the connection is tunnelled, so the request is not seen")
                                   : S("the request satisfies the grant");
    const struct finding findings[] = {
        {"verdict", is_allowed ? S("allow") : S("deny")},
        {"code", code_name(decision->refusal.code)},
        {"grant", decision->grant ? decision->grant->name : S("")},
        {"rule", S("")},
        {"reason", is_allowed ? why_allowed : decision->refusal.detail},
        {"action_hash", hash_text(run, decision)},
        {"credential", decision->credential ? decision->credential->name : S("")},
    };
    struct slice_list addresses = {0};
    for (size_t i = 0; i < run->addresses.count; i++)
        slice_list_add(&addresses, run->arena, address_text(&run->addresses.items[i], run->arena));
    if (run->invocation->json)
        print_json(findings, COUNT_OF(findings), addresses);
    else
        print_text(run, findings, COUNT_OF(findings), addresses);
}

/* Not EXIT_NO, which a script would take for a refusal. */
static enum exit_status fail_undecided(const struct dry_run *run)
{
    report("%s", run->error.text);
    return EXIT_MISUSE;
}

static enum exit_status run_test(const struct invocation *invocation)
{
    if (test_call_is_asked(invocation))
        return test_call_run(invocation);
    if (invocation->operand_count < 2)
        return command_misuse(invocation, "`test` needs METHOD URL, or --stage and --tool");
    SCOPED(dry_run_release) struct dry_run run = {invocation, invocation->arena};
    if (!read_url(&run) || !read_headers(&run) || !read_addresses(&run) || !read_body(&run))
        return command_misuse(invocation, "%s", run.error.text);
    if (!test_read_config(invocation, &run.config, &run.error))
        return fail_undecided(&run);
    if (!choose_agent(&run))
        return command_misuse(invocation, "%s", run.error.text);

    run.request.is_tunnel =
        policy_tunnels(run.config.policy, run.request.agent, &run.request.origin, run.arena);
    run.request.now = clock_wall_ms() / 1000;
    struct decision decision = policy_decide(run.config.policy, &run.request, run.arena);
    if (decision.verdict == VERDICT_ALLOW && !check_secret(&run, &decision))
        return fail_undecided(&run);
    if (decision.verdict == VERDICT_ALLOW && !check_destination(&run, &decision))
        return fail_undecided(&run);
    print_decision(&run, &decision);
    return decision.verdict == VERDICT_ALLOW ? EXIT_YES : EXIT_NO;
}

static const struct command_option options[] = {
    {"header", "'NAME: VALUE'", "add a header; may be repeated", 'H'},
    {"data", "DATA", "the body, or @FILE as it is; several are joined by &", 'd'},
    {"credential", "NAME", "name a credential, as Lockgate-Credential does"},
    {"agent", "NAME", "who asks; needed if agents differ"},
    {"resolve", "ADDRESS", "use this address and look nothing up; may be repeated"},
    {"policy", "FILE", "test this policy, which needs no state folder"},
    TEST_CALL_OPTIONS,
    {0},
};

const struct command test_command = {
    .name = "test",
    .operands = "METHOD URL",
    .max_operands = 2,
    .summary = "Show what the gateway would decide, without sending the request",
    .description =
        "Exits 0 if the request is allowed, 1 if it is denied, and 2 if it could not be judged.\n"
        "On a denial, `grant` is the one that came closest. The host is looked up only once a\n"
        "grant fits. As in curl, a body is a form unless -H gives another Content-Type.\n"
        "With --stage and --tool in place of METHOD URL, it judges one tool call by the rules.",
    .example = "lockgate test GET https://api.example.test/v2/issues/7 --credential issues-read",
    .options = options,
    .prints_data = true,
    .run = run_test,
};
