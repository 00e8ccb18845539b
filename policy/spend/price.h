/* What the tokens of a model cost. All money is in nanodollars, and sums stop at UINT64_MAX. */
#pragma once

#include "policy/base/arena.h"

#define NANODOLLARS_PER_CENT UINT64_C(10000000)

struct usage {
    uint64_t input_tokens; /* all of them, the next two included */
    uint64_t cache_read_tokens, cache_write_tokens;
    uint64_t long_cache_write_tokens; /* those of the writes that are kept for an hour */
    uint64_t output_tokens;           /* reasoning included */
};

/* The policy's own `prices`, which come before the built-in ones. The zero value has none. */
struct price_list {
    const struct price *items;
    size_t count;
};

const struct price *price_find(struct price_list own, struct slice model); /* NULL if unknown */
uint64_t price_of_usage(const struct price *price, const struct usage *usage);

/* The most that so many tokens can cost, however they are cached. */
uint64_t price_ceiling(const struct price *price, uint64_t input_tokens, uint64_t output_tokens);

uint64_t money_add(uint64_t a, uint64_t b);
struct slice money_text(uint64_t nanodollars, struct arena *arena); /* "$1.25", "$0.0004" */
