/* The vendor's stored copy of a response keeps a denied call, and the vendor refuses to go on from
 * it until that call has an output. The agent never saw the call, so the gateway gives the output.
 */
#include "gateway/inspect/responses.h"
#include "gateway/os/clock.h"
#include "gateway/os/memo.h"

#define BLOCKED "\"Lockgate blocked this call.\""

/* A note has a line for each denied call: one of these letters, then its id. */
static const struct {
    char letter;
    const char *type, *members;
} debts[] = {
    {'f', "function_call", "\"output\":" BLOCKED},
    {'c', "custom_tool_call", "\"output\":" BLOCKED},
    {'l', "local_shell_call", "\"output\":" BLOCKED},
    {'p', "apply_patch_call", "\"status\":\"failed\",\"output\":" BLOCKED},
    {'s', "shell_call", "\"output\":" SHELL_OUTPUT_START BLOCKED SHELL_OUTPUT_END},
};

static struct memo_key key_of(struct llm *llm, struct slice response_id)
{
    const struct inspection_setup *setup = &llm->inspection->setup;
    return (struct memo_key){
        setup->agent,
        ARENA_CONCAT(llm_scratch(llm), S("denied "), setup->origin, S("\n"), response_id),
        clock_steady_ms()};
}

void debt_add(struct llm *llm, struct buffer *note, yyjson_val *item)
{
    struct slice id = llm_text(llm, item, "call_id");
    for (size_t i = 0; i < COUNT_OF(debts); i++) {
        if (text_is(llm_text(llm, item, "type"), debts[i].type) && !slice_has_byte(id, '\n') &&
            buffer_size(note) + id.size + 2 <= MEMO_MAX_SIZE)
            buffer_format(note, "%c%.*s\n", debts[i].letter, SLICE_FORMAT(id));
    }
}

void debt_record(struct llm *llm, struct slice response_id, struct slice note)
{
    if (llm->inspection->setup.memo && response_id.size && note.size)
        memo_jot(llm->inspection->setup.memo, key_of(llm, response_id), note);
}

static bool is_answered(yyjson_val *input, struct slice id)
{
    for (struct each item = each_of(input); each_next(&item);) {
        if (slice_equals(member_text(item.value, "call_id"), id))
            return true;
    }
    return false;
}

static struct slice_list write_outputs(struct slice note, yyjson_val *input, struct arena *arena)
{
    struct slice_list outputs = {0};
    while (note.size) {
        struct slice line = slice_cut(&note, '\n'), id = slice_skip(line, 1);
        for (size_t i = 0; i < COUNT_OF(debts); i++) {
            if (line.data[0] == debts[i].letter && !is_answered(input, id))
                slice_list_add(&outputs, arena,
                               arena_format(arena, "{\"type\":\"%s_output\",\"call_id\":%s,%s}",
                                            debts[i].type, draft_quote(id, arena).data,
                                            debts[i].members));
        }
    }
    return outputs;
}

void debt_pay(struct llm *llm, struct draft *request)
{
    struct arena *scratch = llm_scratch(llm);
    struct memo *memo = llm->inspection->setup.memo;
    struct slice previous = llm_text(llm, request->root, "previous_response_id"), note;
    if (!memo || !previous.size ||
        memo_read(memo, key_of(llm, previous), scratch, &note) != MEMO_FOUND)
        return;
    yyjson_val *input = llm_member(llm, request->root, "input");
    struct slice_list items = write_outputs(note, input, scratch);
    if (items.count == 0)
        return;
    for (struct each item = each_of(input); each_next(&item);) {
        struct slice json = draft_write(request, item.value, scratch);
        if (yyjson_is_str(input))
            json = ARENA_CONCAT(scratch, S("{\"role\":\"user\",\"content\":"), json, S("}"));
        slice_list_add(&items, scratch, json);
    }
    draft_set(request, request->root, "input",
              ARENA_CONCAT(scratch, S("["), arena_join(scratch, items, S(",")), S("]")));
}
