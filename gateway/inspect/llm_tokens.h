/* The tokens of one exchange with a model: as the reply states them, or estimated from what was
 * seen of it. The zero value has seen nothing. */
#pragma once

#include "gateway/inspect/inspection.h"

enum {
    TOKENS_MAX_MODEL_SIZE = 256
};

struct tokens {
    struct usage usage;
    bool is_final;      /* the vendor has said its last word on `usage` */
    bool is_background; /* the model runs on, whatever becomes of this reply */
    bool has_events;
    uint64_t seen_tokens; /* in the events so far, by estimate */
    char model[TOKENS_MAX_MODEL_SIZE];
    size_t model_size;
};

void tokens_name_model(struct tokens *tokens, struct slice model); /* ignores an empty one */

/* Counts the strings at and below `output` as written by the model. */
void tokens_see(struct tokens *tokens, yyjson_val *output);

/* A count of tokens, small enough for sums; 0 if there is none. */
uint64_t tokens_count(yyjson_val *value);
uint64_t tokens_member(yyjson_val *object, const char *key);

/* Reads `model` and `usage`, as either of OpenAI's APIs spells them. Whether there was a usage. */
bool tokens_read_openai(struct tokens *tokens, yyjson_val *reply);

struct bill tokens_bill(const struct tokens *tokens, const struct inspection *inspection);
