#include "policy/rules/trial.h"

#include "policy/base/json.h"
#include "policy/body/document.h"

/* People type a host as they see it, and the gateway knows it in its canonical form. */
static struct slice host_as_known(struct slice host, struct arena *arena)
{
    if (slice_starts_with(host, S("[")) && slice_ends_with(host, S("]")))
        host = slice_skip(slice_take(host, host.size - 1), 1);
    host.size -= slice_ends_with(host, S("."));
    return arena_lower(arena, host);
}

static void find_destination(struct call *call, struct arena *arena)
{
    struct address *addresses = ARENA_NEW(arena, struct address, 2);
    call->host = host_as_known(document_string(yyjson_obj_get(call->arguments, "host")), arena);
    size_t count = address_parse(call->host, &addresses[0]);
    count +=
        address_parse(document_string(yyjson_obj_get(call->arguments, "ip")), &addresses[count]);
    call->addresses = (struct address_list){addresses, count};
}

static yyjson_mut_val *arguments_after(const struct call *call, const struct ruling *ruling,
                                       yyjson_mut_doc *document)
{
    SCOPED(document_release) yyjson_doc *cleaned = NULL;
    if (ruling->cleaned.size)
        cleaned =
            yyjson_read(ruling->cleaned.data, ruling->cleaned.size, YYJSON_READ_BIGNUM_AS_RAW);
    yyjson_val *arguments = ruling->cleaned.size ? yyjson_doc_get_root(cleaned) : call->arguments;
    return arguments ? yyjson_val_mut_copy(document, arguments) : yyjson_mut_null(document);
}

bool trial_run(const struct firewall *firewall, struct call call, yyjson_mut_doc *document)
{
    SCOPED(arena_release) struct arena arena = {0};
    if (call.stage == CALL_EGRESS)
        find_destination(&call, &arena);
    struct ruling ruling = firewall_judge(firewall, &call, &arena);
    enum code code = ruling.verdict == RULE_PENDING_APPROVAL ? CODE_APPROVAL_PENDING : ruling.code;

    yyjson_mut_val *root = json_root(document);
    json_add_text(document, root, "verdict", slice_of(rule_verdict_names[ruling.verdict]));
    json_add(document, root, "rule",
             ruling.rule ? yyjson_mut_sint(document, ruling.rule->id) : yyjson_mut_null(document));
    json_add_text(document, root, "reason", ruling.reason);
    json_add(document, root, "args", arguments_after(&call, &ruling, document));
    json_add_text_or_null(document, root, "code", code_name(code));
    return code == CODE_NONE;
}
