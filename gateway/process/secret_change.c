#include "gateway/process/secret_change.h"

#include "gateway/audit/chains.h"
#include "gateway/os/report.h"
#include "gateway/vault/vault.h"
#include "policy/base/arena.h"

static bool record(const char *folder, const struct secret_change *change, struct slice summary,
                   struct error *error)
{
    return audit_record_change_by(folder, change->user,
                                  change->value ? S("secret set") : S("secret rm"), summary,
                                  change->policy_version, error);
}

bool secret_change_make(const char *folder, struct secret_change change, struct error *error)
{
    if (!record(folder, &change, change.name, error))
        return error_add_context(error, "nothing was changed, as it cannot be recorded");
    if (change.value ? vault_set(folder, change.name, *change.value, error)
                     : vault_remove(folder, change.name, error))
        return true;

    SCOPED(arena_release) struct arena arena = {0};
    struct error audit_error;
    if (!record(folder, &change,
                arena_format(&arena, "%.*s failed: %s", SLICE_FORMAT(change.name), error->text),
                &audit_error))
        report("%s", audit_error.text);
    return false;
}
