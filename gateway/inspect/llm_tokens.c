#include "gateway/inspect/llm_tokens.h"

#include "gateway/inspect/dialect.h"

enum {
    BYTES_PER_TOKEN = 3, /* prose has about four, so an estimate errs on the high side */
};
#define MAX_COUNT 1e12

static uint64_t tokens_in(uint64_t bytes)
{
    return (bytes + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
}

void tokens_name_model(struct tokens *tokens, struct slice model)
{
    if (model.size == 0 || model.size > sizeof tokens->model)
        return;
    memcpy(tokens->model, model.data, model.size);
    tokens->model_size = model.size;
}

void tokens_see(struct tokens *tokens, yyjson_val *output)
{
    tokens->seen_tokens += tokens_in(document_string(output).size);
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_arr_foreach (output, index, count, value)
        tokens_see(tokens, value);
    yyjson_obj_foreach (output, index, count, key, value) {
        if (!yyjson_equals_str(key, "type"))
            tokens_see(tokens, value);
    }
}

uint64_t tokens_count(yyjson_val *value)
{
    double count = yyjson_get_num(value);
    return count > 0 ? (uint64_t)MIN(count, MAX_COUNT) : 0;
}

uint64_t tokens_member(yyjson_val *object, const char *key)
{
    return tokens_count(yyjson_obj_get(object, key));
}

bool tokens_read_openai(struct tokens *tokens, yyjson_val *reply)
{
    tokens_name_model(tokens, member_text(reply, "model"));
    yyjson_val *usage = yyjson_obj_get(reply, "usage");
    if (!yyjson_is_obj(usage))
        return false;
    bool is_chat = yyjson_obj_get(usage, "prompt_tokens") != NULL;
    yyjson_val *details =
        yyjson_obj_get(usage, is_chat ? "prompt_tokens_details" : "input_tokens_details");
    uint64_t input = tokens_member(usage, is_chat ? "prompt_tokens" : "input_tokens");
    uint64_t output = tokens_member(usage, is_chat ? "completion_tokens" : "output_tokens");
    /* Some compatible servers count reasoning in the total alone. */
    uint64_t total = MAX(tokens_member(usage, "total_tokens"), input + output);
    tokens->usage = (struct usage){
        .input_tokens = input,
        .cache_read_tokens = tokens_member(details, "cached_tokens"),
        .cache_write_tokens = tokens_member(details, "cache_write_tokens"),
        .output_tokens = total - input,
    };
    return true;
}

static struct usage estimate(const struct tokens *tokens, const struct inspection *inspection)
{
    const struct inference *inference = &inspection->report.inference;
    struct usage usage = tokens->usage;
    if (usage.input_tokens == 0)
        usage.input_tokens = MAX(tokens_in(inspection->request_size), 1);
    uint64_t seen = tokens->has_events ? tokens->seen_tokens : tokens_in(inspection->reply_size);
    /* What a background response goes on to write is never billed later, so it pays for all. */
    if (tokens->is_background)
        seen = inference->max_output_tokens;
    seen = MIN(MAX(seen, 1), inference->max_output_tokens);
    usage.output_tokens = MAX(usage.output_tokens, seen);
    return usage;
}

struct bill tokens_bill(const struct tokens *tokens, const struct inspection *inspection)
{
    struct bill bill = {.model = slice_make(tokens->model, tokens->model_size)};
    if (inspection->status >= 300)
        return bill;
    /* No request is made of no tokens: a usage of zeroes comes from a server that does not count.
     */
    bill.is_estimate =
        !tokens->is_final || tokens->usage.input_tokens + tokens->usage.output_tokens == 0;
    bill.usage = bill.is_estimate ? estimate(tokens, inspection) : tokens->usage;
    return bill;
}
