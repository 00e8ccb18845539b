#include <limits.h>
#include <sodium.h>
#include <stdio.h>

#include "gateway/audit/chains.h"
#include "gateway/audit/keys.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/init_ca.h"
#include "gateway/cli/init_templates.h"
#include "gateway/config/settings.h"
#include "gateway/os/file.h"
#include "gateway/os/report.h"
#include "gateway/os/state.h"
#include "gateway/vault/vault.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"

static const char *const state_files[] = {
    STATE_CA,
    STATE_CA_CHAIN,
    STATE_CA_KEY,
    STATE_VAULT,
    STATE_VAULT_KEY,
    STATE_SEALED_VAULT_KEY,
    STATE_AUDIT,
    STATE_AUDIT_PUBLIC_KEY,
    STATE_AUDIT_READER_KEY,
    STATE_AUDIT_SIGNING_KEY,
    STATE_ADMIN_TOKEN,
    STATE_POLICY,
    STATE_SETTINGS,
};

struct setup {
    const struct invocation *invocation;
    struct slice settings_text;
    bool is_import;
    struct authority_files imported;
    struct audit_public_keys reader; /* from --audit-public-key */
    struct authority *authority;
    struct slice_list created, kept;
};

static void setup_release(struct setup *setup)
{
    authority_files_release(&setup->imported);
    authority_destroy(setup->authority);
}

static const char *path_of(const struct setup *setup, const char *name)
{
    return state_path(setup->invocation->arena, setup->invocation->folder, name);
}

static struct slice_list present_files(const struct setup *setup, struct slice_list except)
{
    struct slice_list names = {0};
    for (size_t i = 0; i < COUNT_OF(state_files); i++) {
        struct slice name = slice_of(state_files[i]);
        if (file_exists(path_of(setup, name.data)) && !slice_list_has(except, name))
            slice_list_add(&names, setup->invocation->arena, name);
    }
    return names;
}

static bool create_if_absent(const struct setup *setup, const char *name, struct slice contents,
                             struct error *error)
{
    const char *path = path_of(setup, name);
    return file_exists(path) || file_create(path, contents, 0600, error);
}

static struct slice random_token(struct arena *arena)
{
    unsigned char token[32];
    randombytes_buf(token, sizeof token);
    return arena_format(arena, "%s\n", text_hex(arena, slice_make(token, sizeof token)).data);
}

static bool install_audit(const struct setup *setup, struct error *error)
{
    const char *folder = setup->invocation->folder;
    return (!invocation_option(setup->invocation, "audit-public-key") ||
            audit_keys_create_for(folder, &setup->reader, error)) &&
           audit_init(folder, error);
}

static bool install_vault(const struct setup *setup, struct error *error)
{
    const char *folder = setup->invocation->folder;
    return invocation_option(setup->invocation, "seal") ? vault_init_sealed(folder, error)
                                                        : vault_init(folder, error);
}

static bool fill_folder(struct setup *setup, struct error *error)
{
    const char *folder = setup->invocation->folder;
    struct arena *arena = setup->invocation->arena;
    if (!state_make_folder(folder, error))
        return false;
    /* Two runs at once would each write half of a different CA. */
    SCOPED(descriptor_close) int lock = state_lock(folder, error);
    if (lock < 0)
        return false;
    if (file_exists(path_of(setup, STATE_RESTORED)) && !file_exists(path_of(setup, STATE_SETTINGS)))
        return error_set(error, "a restore into %s was interrupted: run it again", folder);

    setup->kept = present_files(setup, (struct slice_list){0});
    setup->authority = init_ca_install(folder, setup->is_import ? &setup->imported : NULL, error);
    /* The settings come last: they are what marks a state folder as made. */
    bool is_filled = setup->authority && install_audit(setup, error) &&
                     install_vault(setup, error) &&
                     create_if_absent(setup, STATE_ADMIN_TOKEN, random_token(arena), error) &&
                     create_if_absent(setup, STATE_POLICY, init_policy_text(), error) &&
                     create_if_absent(setup, STATE_SETTINGS, setup->settings_text, error);
    setup->created = present_files(setup, setup->kept);
    return is_filled;
}

static yyjson_mut_val *json_names(yyjson_mut_doc *document, struct slice_list names)
{
    yyjson_mut_val *array = yyjson_mut_arr(document);
    for (size_t i = 0; i < names.count; i++)
        yyjson_mut_arr_add_str(document, array, names.items[i].data);
    return array;
}

static void print_json(const struct setup *setup)
{
    yyjson_mut_doc *document = memory_require(yyjson_mut_doc_new(NULL));
    yyjson_mut_val *root = yyjson_mut_obj(document);
    yyjson_mut_doc_set_root(document, root);
    struct slice fingerprint = authority_fingerprint(setup->authority);
    const char *reader_key = path_of(setup, STATE_AUDIT_READER_KEY);
    yyjson_mut_obj_add_str(document, root, "dir", setup->invocation->folder);
    yyjson_mut_obj_add_val(document, root, "created", json_names(document, setup->created));
    yyjson_mut_obj_add_val(document, root, "kept", json_names(document, setup->kept));
    yyjson_mut_obj_add_str(document, root, "ca", path_of(setup, STATE_CA));
    yyjson_mut_obj_add_strn(document, root, "ca_fingerprint", fingerprint.data, fingerprint.size);
    if (file_exists(reader_key))
        yyjson_mut_obj_add_str(document, root, "audit_reader_key", reader_key);
    command_print_json(document);
}

static const char *shown(const struct setup *setup, const char *path)
{
    return text_printable(setup->invocation->arena, slice_of(path), PATH_MAX).data;
}

static void print_next_steps(const struct setup *setup)
{
    printf("\nNext%s:\n", invocation_option(setup->invocation, "dir")
                              ? ", each with the same --dir (or set LOCKGATE_DIR)"
                              : "");
    puts("  lockgate add anthropic    allow a service and store its key; `lockgate add` lists all\n"
         "  lockgate add github       read-only, unless you say --access write\n"
         "  lockgate run -- AGENT     run a command behind the gateway\n"
         "\n"
         "For other services, edit policy.yaml. For agents in VMs:");
    if (!invocation_option(setup->invocation, "interface"))
        puts("  edit lockgate.yaml        list the agents' interfaces");
    puts("  lockgate netfilter apply  send the agents' traffic to the gateway\n"
         "  lockgate serve            run it");
}

static void print_text(const struct setup *setup)
{
    const char *folder = shown(setup, setup->invocation->folder);
    if (setup->kept.count == 0)
        printf("Made the state folder %s.\n", folder);
    else if (setup->created.count == 0)
        printf("%s is already set up; kept every file as it is.\n", folder);
    else
        printf("Kept what was in %s, and added %s.\n", folder,
               arena_join(setup->invocation->arena, setup->created, S(", ")).data);

    printf("\nAgents must trust %s, whose SHA-256 fingerprint is\n  %.*s\n",
           shown(setup, path_of(setup, STATE_CA)),
           SLICE_FORMAT(authority_fingerprint(setup->authority)));
    if (!authority_has_root(setup->authority))
        puts("It is an intermediate: give agents the root above it too, as some clients need one.");
    if (file_exists(path_of(setup, STATE_AUDIT_READER_KEY)))
        printf("\nMove %s off this machine, and keep it safe.\n"
               "Only that key can read the audit log, and the gateway does not need it.\n",
               shown(setup, path_of(setup, STATE_AUDIT_READER_KEY)));
    if (slice_list_has(setup->created, S(STATE_SEALED_VAULT_KEY)))
        puts("\nThe vault's key is sealed to this machine. To outlive it, run `lockgate backup`.");
    if (slice_list_has(setup->created, S(STATE_SETTINGS)))
        print_next_steps(setup);
}

/* The cause, without the position in a file that was never written; or NULL if there is none. */
static const char *settings_fault(struct slice text, struct error *error)
{
    struct settings *settings = settings_load(STATE_SETTINGS, text, error);
    if (!settings)
        return strchrnul(error->text, ' ');
    settings_destroy(settings);
    return NULL;
}

static enum exit_status run_init(const struct invocation *invocation)
{
    const char *chain_path = invocation_option(invocation, "ca-cert");
    const char *key_path = invocation_option(invocation, "ca-key");
    const char *reader_path = invocation_option(invocation, "audit-public-key");
    if (!chain_path != !key_path)
        return command_misuse(invocation, "--ca-cert and --ca-key go together");

    struct error error;
    struct slice_list interfaces = invocation_option_values(invocation, "interface");
    SCOPED(setup_release)
    struct setup setup = {invocation, init_settings_text(interfaces, invocation->arena),
                          .is_import = chain_path != NULL};
    const char *fault = settings_fault(setup.settings_text, &error);
    if (fault)
        return command_misuse(invocation, "--interface:%s", fault);
    if ((chain_path && !init_ca_import(chain_path, key_path, &setup.imported, &error)) ||
        (reader_path && !audit_encrypting_key_load(reader_path, &setup.reader, &error)) ||
        !fill_folder(&setup, &error))
        return command_fail(&error);

    if (interfaces.count && slice_list_has(setup.kept, S(STATE_SETTINGS)))
        report("--interface was not applied, as %s exists; edit intercept.interfaces there",
               path_of(&setup, STATE_SETTINGS));
    if (invocation->json)
        print_json(&setup);
    else
        print_text(&setup);
    return EXIT_YES;
}

static const struct command_option init_options[] = {
    {"interface", "NAME", "where agents are; repeat it for several"},
    {"ca-cert", "FILE", "import this CA, with the certificates above it (PEM)"},
    {"ca-key", "FILE", "the imported CA's key (PEM, not encrypted)"},
    {"audit-public-key", "FILE", "encrypt the log to this key from `audit keygen`"},
    {"seal", NULL, "keep the vault's key only as a systemd credential"},
    {0},
};

const struct command init_command = {
    .name = "init",
    .summary = "Make the state folder: CA, vault, audit keys and an empty policy",
    .description = "Overwrites nothing. Run again, it adds only what is missing.",
    .example = "lockgate init --interface eth1",
    .options = init_options,
    .prints_data = true,
    .run = run_init,
};
