/* An approval as JSON, for the terminal, the API, the console and webhooks alike. */
#pragma once

#include "gateway/feed/petition_view.h"
#include "gateway/store/approvals.h"

/* id, state, cause (grant, exception, rule, restraint, result), agent, session, request_id,
 * sentence, asked, expires, decided, approver, waiting, covers_session */
yyjson_mut_val *approval_json(yyjson_mut_doc *document, const struct approval *approval);

/* The same, and beside them the keys of petition_view_add. */
MUST_USE enum store_result approval_view(struct store *store, struct slice id,
                                         enum view_extent extent, yyjson_mut_doc *document,
                                         yyjson_mut_val **view, struct error *error);
