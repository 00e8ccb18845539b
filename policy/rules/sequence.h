/* Follows the calls of one session through the sequence rules, in bounded memory. */
#pragma once

#include "policy/rules/firewall.h"

/* A call that was let through. */
struct sighting {
    enum call_stage stage; /* CALL_RESPONSE, CALL_MCP or CALL_EGRESS */
    struct slice tool;     /* as the rules read it */
    uint64_t fingerprint;  /* by which one call is known again at a later stage; 0 for none */
};

struct sighting_list {
    const struct sighting *items;
    size_t count;
};

/* The same for equal JSON, whatever the order of its keys. NULL counts as an empty object. */
uint64_t sighting_fingerprint(yyjson_val *arguments);

enum sequence_interest {
    SEQUENCE_IGNORES,
    SEQUENCE_WATCHES,   /* the call fits a step of some sequence */
    SEQUENCE_RESTRAINS, /* and that sequence's follow-up restrains the session */
};

enum sequence_interest sequence_interest_in(const struct firewall *firewall,
                                            const struct sighting *sighting);

struct tracker *tracker_create(void);
void tracker_destroy(struct tracker *tracker); /* accepts NULL */

/* Returns the rules whose chains the call completes; each then starts afresh. The firewall may be
 * another each time: progress is kept for a rule whose id and sequence are unchanged. */
struct rule_list tracker_see(struct tracker *tracker, const struct firewall *firewall,
                             const struct sighting *sighting, int64_t now_ms, struct arena *arena);

/* So that a restart forgets no progress. Bytes that cannot be read give an empty tracker. */
struct slice tracker_save(const struct tracker *tracker, struct arena *arena);
struct tracker *tracker_restore(struct slice saved);
