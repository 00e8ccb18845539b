/* Short notes that workers leave for each other, in the ledger's memory: an MCP server may answer
 * on another connection than the one that asked.
 *
 * Each agent has a pad of its own, so none can push out another's notes. A note is kept for a day
 * after its last use. What may have been lost or contradicted reads as doubtful, never as found. */
#pragma once

#include "gateway/os/ledger.h"
#include "policy/base/arena.h"

enum {
    MEMO_MAX_SIZE = 360, /* of a value; a longer one is doubtful */
    MEMO_PAD_NOTES = 2048,
    MEMO_LIFE_MS = 24 * 60 * 60 * 1000,
};

struct memo_key {
    struct slice agent, name;
    int64_t now_ms; /* by a clock that all workers share */
};

enum memo_answer {
    MEMO_MISSING,
    MEMO_FOUND,
    MEMO_DOUBTFUL,
};

struct memo *ledger_memo(struct ledger *ledger);

/* For the ledger, which gives it zeroed memory. */
size_t memo_size(void);
void memo_init(struct memo *memo);

/* A note that stays until it is unpinned as often as it was pinned. A second value for one key
 * makes it doubtful for the rest of its life. */
void memo_pin(struct memo *memo, struct memo_key key, struct slice value);
void memo_unpin(struct memo *memo, struct memo_key key, struct slice value); /* if it has that */

/* A note that gives way when room is needed, and is then missing. */
void memo_jot(struct memo *memo, struct memo_key key, struct slice value);

/* `*value` is empty unless it is found, and lives in the arena. */
enum memo_answer memo_read(struct memo *memo, struct memo_key key, struct arena *arena,
                           struct slice *value);
