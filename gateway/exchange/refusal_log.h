/* Records refusals, in the log and the feed. They cost an agent nothing, so no flood of them may
 * fill the disk: past a few that are equal, or very many of any kind, they are counted in one
 * record. */
#pragma once

#include "gateway/exchange/journal.h"
#include "gateway/liaison/liaison.h"

struct refusal_log *refusal_log_create(struct loop *loop, struct journal *journal,
                                       struct ledger *ledger, struct liaison *liaison);
void refusal_log_destroy(struct refusal_log *log); /* records what it has counted */

/* False if it is only counted; `record->id` then becomes that of the record that counts it. */
bool refusal_log_add(struct refusal_log *log, struct audit_record *record);
