/* What a policy would make of a request that the log has.
 *
 * The log lacks values and bodies. So the request is made up twice, at its best and at its worst,
 * and put before the policy with every check of a value passing, and with every one failing. Only
 * what all those dry runs agree on is known. Report mode is ignored. */
#pragma once

#include "gateway/audit/record.h"
#include "gateway/config/config.h"
#include "policy/destination.h"

enum fate {
    FATE_SENT,
    FATE_HELD, /* for a person's approval */
    FATE_REFUSED,
};

enum comparison {
    REPLAY_SAME,
    REPLAY_DIFFERENT,
    REPLAY_UNKNOWN,
    REPLAY_UNJUDGED, /* no policy decided it: it was malformed, over a limit, or in quarantine */
};

/* It lives in the arena and the replayer. */
struct replayed {
    enum comparison comparison;
    enum fate before, after;
    enum code code;
    struct slice reason; /* for the difference, or of what is not known */
};

struct replayer {
    struct config hopeful;
    struct config wary; /* empty if no grant checks what is not logged */
    struct surroundings surroundings;
    int64_t now; /* Unix seconds */
    struct arena arena;
    struct table heirs; /* by fingerprint, the names of the credentials that have it */
    struct rule_list query_readers, body_readers;
    bool restrains; /* by some sequence */
};

/* Set `surroundings` and `now`, and leave the rest zero. Release it also after a failure. */
MUST_USE bool replayer_open(struct replayer *replayer, const struct config *config,
                            struct error *error);
void replayer_release(struct replayer *replayer);

struct replayed replayer_judge(const struct replayer *replayer, const struct audit_record *record,
                               struct arena *arena);

/* The grant that a request meets at its best, with the access that it had. Both may be NULL. */
struct encounter {
    const struct grant *fitting;
    const struct grant *objecting; /* to its headers, query or body */
};

struct encounter replayer_find_grant(const struct replayer *replayer,
                                     const struct audit_record *record, struct arena *arena);

/* Stands for each value that a grant requires, in the hopeful policy and in the requests. */
#define REPLAY_VALUE "x"
