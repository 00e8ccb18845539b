#include "policy/trial.h"

#include "policy/base/json.h"
#include "policy/body/document.h"
#include "policy/egress.h"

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
    struct ruling ruling =
        (call.stage == CALL_EGRESS ? egress_try : firewall_judge)(firewall, &call, &arena);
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
