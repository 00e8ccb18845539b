/* The results of a replay, in groups. The zero value is empty, and its size is bounded. */
#pragma once

#include <yyjson.h>

#include "gateway/learn/replay.h"

struct replay_tally {
    struct arena arena;
    struct table by_key;
    struct replay_group **groups;
    size_t group_count;
    uint64_t totals[REPLAY_UNJUDGED + 1];
    uint64_t ungrouped; /* those that came when there was no room for another group */
};

void replay_tally_release(struct replay_tally *tally);

void replay_tally_add(struct replay_tally *tally, const struct audit_record *record,
                      const struct replayed *replayed, struct arena *scratch);

/* The largest groups come first. The text is printable. */
void replay_tally_write(struct replay_tally *tally, struct buffer *text);
yyjson_mut_doc *replay_tally_json(struct replay_tally *tally);
