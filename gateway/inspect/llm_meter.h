/* The tokens of one exchange with a model: as the reply states them, or estimated from what was
 * seen of it. The zero value has seen nothing. */
#pragma once

#include "gateway/inspect/inspection.h"

enum {
    METER_MAX_MODEL_SIZE = 256
};

struct meter {
    struct usage usage;
    bool is_final;      /* the vendor has said its last word on `usage` */
    bool is_background; /* the model runs on, whatever becomes of this reply */
    bool has_events;
    uint64_t seen_tokens; /* in the events so far, by estimate */
    char model[METER_MAX_MODEL_SIZE];
    size_t model_size;
};

void meter_name_model(struct meter *meter, struct slice model); /* ignores an empty one */

/* Counts the strings at and below `output` as written by the model. */
void meter_see(struct meter *meter, yyjson_val *output);

/* A count of tokens, small enough for sums; 0 if there is none. */
uint64_t meter_count(yyjson_val *value);
uint64_t meter_member(yyjson_val *object, const char *key);

/* Reads `model` and `usage`, as either of OpenAI's APIs spells them. Whether there was a usage. */
bool meter_read_openai(struct meter *meter, yyjson_val *reply);

struct bill meter_bill(const struct meter *meter, const struct inspection *inspection);
