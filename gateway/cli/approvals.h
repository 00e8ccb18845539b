/* What `approvals watch` shares with the other commands for approvals. Both say why they fail. */
#pragma once

#include "gateway/cli/operator.h"
#include "gateway/store/approval_view.h"

enum exit_status approval_print(const struct invocation *invocation, struct store *store,
                                struct slice id, enum view_extent extent);
enum exit_status approval_answer(const struct invocation *invocation, struct store *store,
                                 struct slice id, bool is_approved);
