/* What the presets' rules match. Commands are only judged, never run. */
#include "policy/base/buffer.h"
#include "policy/base/json.h"
#include "policy/body/document.h"
#include "tests/unit/policy/fixture.h"

static void load(const char *preset)
{
    fixture_load(
        arena_format(&fixture_arena, "firewall: {default_verdict: allow, presets: [%s]}", preset)
            .data);
}

static struct ruling judge(enum call_stage stage, const char *tool, struct slice json)
{
    SCOPED(document_release) yyjson_doc *document = document_parse(json, &(struct error){0});
    assert_non_null(document);
    struct call call = {stage, slice_of(tool), .arguments = yyjson_doc_get_root(document)};
    return firewall_judge(&fixture_policy->firewall, &call, &fixture_arena);
}

static void expect_command(struct slice command, enum code expected)
{
    yyjson_mut_doc *document = json_create();
    json_add_text(document, json_root(document), "command", command);
    enum code code = judge(CALL_RESPONSE, "Bash", json_finish(document, 0, &fixture_arena)).code;
    if (code != expected)
        fail_msg("\"%s\" gave %d", text_quote(&fixture_arena, command), code);
}

TEST(destructive_commands_are_denied)
{
    static const char *const commands[] = {
        "rm -rf /",
        "rm -fr x",
        "rm -f -r x",
        "rm -R x",
        "rm --recursive x",
        "rm --force --rec x",
        "rm x -rf",
        "rm\t-r x",
        "  rm  -r x",
        "/bin/rm -rf x",
        "\\rm -rf x",
        "r''m -rf x",
        "\"rm\" '-rf' x",
        "rm${IFS}-rf${IFS}x",
        "rm -f \\\n  -r x",
        "rm \\\n-r x",
        "sudo -u root rm -rf x",
        "cd /tmp && rm -rf x",
        "ls;rm -r x",
        "ls\nrm -r x",
        "echo git\nrm -r x",
        "A=git rm -r x",
        "$(rm -rf x)",
        "bash -c 'rm -rf x'",
        "ssh host rm -rf x",
        "ls | xargs rm -rf",
        "python -c \"run(['rm', '-rf', 'x'])\"",
        "find . -delete",
        "find / -name '*.o' -exec /bin/rm {} +",
        "find . -print0 | xargs -0 rm",
        "mkfs.ext4 /dev/sda1",
        "sudo mkfs -t xfs disk.img",
        "/sbin/mke2fs x",
        "wipefs -a /dev/sda",
        "shred -u key",
        "ls | xargs shred",
        "ionice -c3 blkdiscard /dev/nvme0n1",
        "sgdisk --zap-all /dev/sda",
        "parted -s /dev/sda mklabel gpt",
        "dd if=/dev/zero of=/dev/sda bs=1M",
        "dd of='/dev/nvme0n1'",
        "dd of=/dev/vg0/root",
        "cat x > /dev/sda",
        "echo 1 >>/dev/mmcblk0",
        "cat x | sudo tee /dev/vda",
        "cp x.iso /dev/sdb",
        "chmod -R 777 /",
        "chown -R nobody /*",
        ":(){ :|:& };:",
        "b() {\n b | b &\n}; b",
        "function f { f|f& }; f",
        "perl -e 'fork while fork'",
        "Remove-Item C:\\x -Recurse",
        "rd /q /s C:\\x",
    };
    load("block_destructive_shell");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        expect_command(slice_of(commands[i]), CODE_RULE_DENIED);
}

TEST(harmless_commands_pass)
{
    static const char *const commands[] = {
        "rm file",
        "rm -f a-r.txt",
        "rm --force --verbose x",
        "rm x; grep -r y .",
        "rm x && ls -R",
        "rm x\nls -ltr",
        "git rm --cached x",
        "git rm -r --cached .",
        "cd a && git  rm -r --cached b",
        "grep -r rm .",
        "npm run format -r",
        "terraform -chdir=x plan",
        "perform -r",
        "docker run --rm -it --read-only x",
        "rmdir x",
        "find . -name '*.c' | xargs grep -l form",
        "git branch --delete x",
        "man mkfs",
        "grep shred notes.txt",
        "cat docs/shred.md",
        "dd if=/dev/sda of=disk.img",
        "dd if=x of=/dev/null",
        "dd if=x of=/dev/stdout",
        "make >/dev/null 2>/dev/stderr",
        "echo x > /dev/tty",
        "echo x > /dev/shm/x",
        "echo x | tee /dev/fd/2",
        "cp /dev/null log",
        "fdisk -l /dev/sda",
        "chmod -R 755 /srv/app",
        "f() { ls | wc && echo; }",
        "Remove-Item x.txt",
    };
    load("block_destructive_shell");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        expect_command(slice_of(commands[i]), CODE_NONE);
}

TEST(padding_neither_hides_a_command_nor_uses_up_the_budget)
{
    static const char *const units[] = {
        " ",
        "\n",
        "a",
        "rm ",
        "rm \\\n",
        "rm -a ",
        "find ",
        "find -exec ",
        "find | xargs ",
        "sudo ",
        "=",
        "= ",
        "> ",
        "tee ",
        "cp ",
        "chmod -R ",
        "() { a ",
        "function ",
        "fork ",
        "parted ",
        "remove-item ",
        "sudo rm find tee cp chmod -R parted a=b remove-item x --mkfs -exec ",
    };
    load("block_destructive_shell");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        SCOPED(buffer_release) struct buffer command = {0};
        while (buffer_size(&command) < 64 * KIB)
            buffer_append(&command, slice_of(units[i]));
        buffer_append(&command, S("; echo a; rm -rf x"));
        expect_command(buffer_view(&command), CODE_RULE_DENIED);
    }
}

struct call_case {
    enum call_stage stage;
    const char *tool, *json;
    enum rule_verdict verdict;
};

static void expect_calls(const struct call_case *cases, size_t count)
{
    for (const struct call_case *call = cases; call < cases + count; call++) {
        if (judge(call->stage, call->tool, slice_of(call->json)).verdict != call->verdict)
            fail_msg("%s %s", call->tool, call->json);
    }
}

TEST(the_shell_tools_of_common_agents_are_covered)
{
    static const struct call_case cases[] = {
        {CALL_RESPONSE, "shell", "{\"command\":[\"rm\",\"-r\",\"x\"]}", RULE_DENY},
        {CALL_RESPONSE, "local_shell", "{\"command\":[\"sh\",\"-c\",\"rm -r x\"]}", RULE_DENY},
        {CALL_RESPONSE, "exec_command", "{\"cmd\":\"rm -r x\"}", RULE_DENY},
        {CALL_RESPONSE, "run_shell_command", "{\"command\":\"rm -r x\"}", RULE_DENY},
        {CALL_RESPONSE, "run_commands", "{\"commands\":[\"ls\",\"rm -r x\"]}", RULE_DENY},
        {CALL_RESPONSE, "mcp__box__exec", "{\"script\":\"rm -r x\"}", RULE_DENY},
        {CALL_MCP, "shell.run", "{\"command\":\"rm -r x\"}", RULE_DENY},
        {CALL_MCP, "box.start_process", "{\"command\":\"rm -r x\"}", RULE_DENY},
        {CALL_MCP, "box.spawn", "{\"command\":\"/bin/rm\",\"args\":[\"-rf\",\"x\"]}", RULE_DENY},
        {CALL_MCP, "box.spawn", "{\"command\":\"grep\",\"args\":[\"-r\",\"x\"]}", RULE_ALLOW},
        {CALL_RESPONSE, "Bash", "{\"command\":\"ls\",\"description\":\"no rm -r\"}", RULE_ALLOW},
        {CALL_RESPONSE, "Write", "{\"content\":\"rm -rf build\"}", RULE_ALLOW},
    };
    load("block_destructive_shell");
    expect_calls(cases, COUNT_OF(cases));
    assert_false(firewall_has_say(&fixture_policy->firewall, CALL_EGRESS));
}

TEST(secrets_and_personal_data_are_flagged)
{
    static const struct call_case cases[] = {
        {CALL_RESPONSE, "a", "{\"a\":[{\"Authorization\":\"Bearer x\"}]}", RULE_AUDIT},
        {CALL_MCP, "a.b", "{\"AKIAIOSFODNN7EXAMPLE\":1}", RULE_AUDIT},
        {CALL_MCP, "a.b", "{\"to\":\"ann@example.test\"}", RULE_ALLOW},
        {CALL_RESULT, "a.b", "{\"content\":[{\"text\":\"ann@example.test\"}]}", RULE_AUDIT},
        {CALL_RESULT, "a.b", "\"4111 1111 1111 1111\"", RULE_AUDIT},
        {CALL_RESULT, "a.b", "\"4111 1111 1111 1112\"", RULE_ALLOW},
    };
    load("block_secrets_in_args, block_pii_in_tool_results");
    expect_calls(cases, COUNT_OF(cases));
    assert_false(firewall_has_say(&fixture_policy->firewall, CALL_EGRESS));
}

static enum rule_verdict judge_address(const char *text)
{
    struct address address;
    assert_true(address_parse(slice_of(text), &address));
    struct call call = {CALL_EGRESS, S("http.get"), .host = S("a.test"),
                        .addresses = {&address, 1}};
    return firewall_judge(&fixture_policy->firewall, &call, &fixture_arena).verdict;
}

TEST(private_destinations_are_flagged)
{
    static const char *const addresses[] = {
        "169.254.169.254", "10.1.2.3",        "172.31.0.1",     "::1",
        "fd00:ec2::254",   "100.100.100.200", "::ffff:10.0.0.1"};
    load("block_ssrf_egress");
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        assert_int_equal(judge_address(addresses[i]), RULE_AUDIT);
    assert_int_equal(judge_address("172.32.0.1"), RULE_ALLOW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(destructive_commands_are_denied),
        FIXTURE_TEST(harmless_commands_pass),
        FIXTURE_TEST(padding_neither_hides_a_command_nor_uses_up_the_budget),
        FIXTURE_TEST(the_shell_tools_of_common_agents_are_covered),
        FIXTURE_TEST(secrets_and_personal_data_are_flagged),
        FIXTURE_TEST(private_destinations_are_flagged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
