/* The operators' chain. Each change has a writer of its own, which appends under a lock. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "gateway/audit/chains.h"
#include "gateway/audit/checkpoint_file.h"
#include "gateway/audit/handover.h"
#include "gateway/audit/tail.h"
#include "gateway/audit/writer.h"
#include "gateway/os/clock.h"
#include "gateway/os/file.h"
#include "gateway/os/state.h"

/* Each change may have to read the last file to find its end, so files stay small. */
#define FULL_FILE_SIZE MIB

static bool find_tail(const char *log, const struct audit_public_keys *keys, struct tail *tail,
                      struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct checkpoint last;
    if (!checkpoint_file_read_last(log, keys, &arena, &last, error))
        return false;
    *tail = (struct tail){.checkpoint = last.number};
    if (last.head_count && last.heads[0].chain == CHAIN_ADMIN)
        tail->head = last.heads[0].position;
    return tail_refresh(tail, log, CHAIN_ADMIN, error);
}

static int open_tail(const char *log, struct tail *tail, struct error *error)
{
    if (!tail->ends_its_file || tail->head.file != tail->last_file ||
        tail->head.offset >= FULL_FILE_SIZE)
        return tail_create_file(tail, log, CHAIN_ADMIN, error);

    SCOPED(arena_release) struct arena arena = {0};
    const char *path = log_path(&arena, log, CHAIN_ADMIN, tail->last_file);
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        error_from_errno(error, "cannot write %s", path);
    return descriptor;
}

static bool start_writer(struct audit_writer *writer, const char *log,
                         const struct audit_public_keys *keys, struct error *error)
{
    struct tail tail;
    int descriptor = find_tail(log, keys, &tail, error) ? open_tail(log, &tail, error) : -1;
    if (descriptor < 0)
        return false;
    struct file_description file = {.start = {.format = AUDIT_FORMAT,
                                              .chain = CHAIN_ADMIN,
                                              .file = tail.last_file,
                                              .is_new_writer = true,
                                              .checkpoint = tail.checkpoint,
                                              .previous = tail.head,
                                              .torn_size = tail.torn_size}};
    memcpy(file.encrypting_key, keys->encrypting, sizeof file.encrypting_key);
    SCOPED(buffer_release) struct buffer description = {0};
    file_description_put(&description, &file);
    return audit_writer_use_file(writer, descriptor, buffer_view(&description), error);
}

static bool append_record(const char *log, const struct audit_public_keys *keys,
                          const struct audit_record *record, struct error *error)
{
    struct audit_writer *writer = audit_writer_create();
    audit_writer_add(writer, record);
    bool written = start_writer(writer, log, keys, error);
    if (written && (!audit_writer_flush(writer) || fdatasync(audit_writer_descriptor(writer)) != 0))
        written = error_from_errno(error, "cannot write to the audit log in %s", log);
    audit_writer_destroy(writer);
    return written;
}

bool audit_record_change_by(const char *folder, struct slice user, struct slice change,
                            struct slice summary, struct slice policy_version, struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct audit_public_keys keys;
    if (!audit_public_keys_load(state_path(&arena, folder, STATE_AUDIT_PUBLIC_KEY), &keys, error) ||
        !checkpoint_file_prepare(folder, error))
        return false;

    const char *log = state_path(&arena, folder, STATE_AUDIT);
    SCOPED(descriptor_close) int lock = log_lock(log, error);
    if (lock < 0)
        return false;

    struct audit_record record = {
        .kind = AUDIT_ADMIN,
        .time_ms = clock_wall_ms(),
        .method = change,
        .summary = summary,
        .policy_version = policy_version,
        .approver = user,
        .sent = SENT_NO,
        .outcome = OUTCOME_OK,
    };
    randombytes_buf(record.id, sizeof record.id);
    return append_record(log, &keys, &record, error);
}

bool audit_record_change(const char *folder, struct slice change, struct slice summary,
                         struct slice policy_version, struct error *error)
{
    return audit_record_change_by(folder, S(""), change, summary, policy_version, error);
}
