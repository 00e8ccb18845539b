/* Objects, printed as a line of JSON each or as a table. Their text must be fit for a terminal. */
#pragma once

#include "gateway/cli/command.h"
#include "policy/base/json.h"

struct column {
    const char *title, *key;
};

/* `columns` ends with a NULL title. `if_empty` goes to standard error in place of a table. */
void listing_print(const struct invocation *invocation, yyjson_mut_val *array,
                   const struct column *columns, const char *if_empty);

void listing_print_json(yyjson_mut_val *object);
