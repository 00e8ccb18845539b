/* Short notes that workers leave for each other, in the ledger's memory: an MCP server may answer
 * on another connection than the one that asked. */
#pragma once

#include "gateway/os/ledger.h"

struct memo *ledger_memo(struct ledger *ledger);
