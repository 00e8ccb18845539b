#include "gateway/cli/add_write.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gateway/audit/chains.h"
#include "gateway/os/file.h"
#include "gateway/os/report.h"

static bool replace(const struct policy_write *write, struct error *error)
{
    char path[PATH_MAX];
    struct stat old;
    if (!realpath(write->path, path) || stat(path, &old) != 0)
        return error_from_errno(error, "cannot find %s", write->path);
    if (!file_replace(path, write->text, old.st_mode & ACCESSPERMS, error))
        return false;
    if (lchown(path, old.st_uid, old.st_gid) != 0)
        report("warning: %s has a new owner", path);
    return true;
}

bool policy_write_make(const struct policy_write *write, struct error *error)
{
    if (!audit_record_change(write->folder, S("add"), write->summary, write->version, error))
        return error_add_context(error, "nothing was added, as it cannot be recorded");
    if (replace(write, error))
        return true;

    SCOPED(arena_release) struct arena arena = {0};
    struct error audit_error;
    if (!audit_record_change(write->folder, S("add"),
                             arena_format(&arena, "failed: %s", error->text), write->version,
                             &audit_error))
        report("%s", audit_error.text);
    return false;
}
