/* Who may call what. Both functions answer the order when they return false. */
#pragma once

#include "gateway/api/order.h"

/* Sets the route and the user. It needs only the head, so no stranger's body is ever kept. */
MUST_USE bool admission_judge(struct order *order);

/* Whether the user is still there. */
MUST_USE bool admission_renew(struct order *order);
