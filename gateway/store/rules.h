/* The rules that were made through the API, as JSON. The caller validates a rule before it is
 * stored. Ids begin at RULE_FIRST_STORED_ID, and none is used twice. */
#pragma once

#include "gateway/store/store.h"

#define STORED_RULES_MAX_COUNT 10000
#define STORED_RULES_MAX_SIZE (8 * MIB) /* all together */

/* A JSON array of them all, each with its `id`, in the order of the ids. A NUL follows it. */
MUST_USE enum store_result stored_rules_read(struct store *store, struct arena *arena,
                                             struct slice *json, struct error *error);

/* `json` is one object. Any `id` in it is ignored. */
MUST_USE enum store_result stored_rule_add(struct store *store, struct slice json, int64_t *id,
                                           struct change *change, struct error *error);
MUST_USE enum store_result stored_rule_replace(struct store *store, int64_t id, struct slice json,
                                               struct change *change, struct error *error);
MUST_USE enum store_result stored_rule_remove(struct store *store, int64_t id,
                                              struct change *change, struct error *error);

/* Takes the rules of stored_rules_read with their ids, if the store has never had one: so that a
 * store made afresh, after the old one was lost, drops none. Otherwise it does nothing. */
MUST_USE enum store_result stored_rules_restore(struct store *store, struct slice json,
                                                struct error *error);
