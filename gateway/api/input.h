/* An order's query and body. Each function that returns false has answered with 400, and each that
 * reads something optional leaves its result as it was if that is absent. */
#pragma once

#include "gateway/api/order.h"

/* Parses both, and checks their keys and types against the route. */
MUST_USE bool input_read(struct order *order);

/* Of the query. */
struct slice input_parameter(const struct order *order, const char *name); /* empty if absent */
MUST_USE bool input_number(struct order *order, const char *name, uint64_t min, uint64_t max,
                           uint64_t *number);
MUST_USE bool input_flag(struct order *order, const char *name, bool *flag);

/* Of the body, in which a null is a field left out. */
yyjson_val *input_field(const struct order *order, const char *name); /* NULL if absent */
struct slice input_text(const struct order *order, const char *name);
MUST_USE bool input_spend(struct order *order, uint64_t *nanodollars);

/* The place of `word` among `choices`, which end with NULL. */
MUST_USE bool input_choice(struct order *order, const char *field, struct slice word,
                           const char *const *choices, unsigned *choice);
