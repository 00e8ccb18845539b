/* The built-in prices. */
#pragma once

#include "policy/spend/price.h"

extern const struct price_list built_in_prices;
