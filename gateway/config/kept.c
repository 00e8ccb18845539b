#include "gateway/config/kept.h"

#include <errno.h>
#include <unistd.h>

#include "gateway/os/file.h"
#include "gateway/os/state.h"
#include "policy/base/digest.h"
#include "policy/base/text.h"

static struct slice seal_of(struct slice contents, struct arena *arena)
{
    struct digest digest = digest_of(contents);
    return text_hex(arena, digest_view(&digest));
}

bool kept_read(const char *folder, const char *name, struct buffer *contents, struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    SCOPED(buffer_release) struct buffer file = {0};
    const char *path = state_path(&arena, folder, name);
    if (!file_read(path, KEPT_MAX_SIZE + KIB, &file, error))
        return access(path, F_OK) != 0 && errno == ENOENT;
    struct slice rest = buffer_view(&file);
    struct slice seal = slice_cut(&rest, '\n');
    if (!slice_equals(seal, seal_of(rest, &arena)))
        return error_set(
            error,
            "%s is damaged; `lockgate serve` writes it anew as it starts, if the store "
            "works; otherwise bring it back from a backup, or remove it to go on "
            "without what it held",
            path);
    buffer_append(contents, rest);
    return true;
}

bool kept_write(const char *folder, const char *name, struct slice contents, struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    const char *path = state_path(&arena, folder, name);
    if (contents.size == 0)
        return !file_exists(path) || file_remove(path, error);
    return file_replace(path, ARENA_CONCAT(&arena, seal_of(contents, &arena), S("\n"), contents),
                        0600, error);
}
