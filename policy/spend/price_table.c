/* List prices in US dollars for a million tokens. docs/spend.md names their source and date.
 *
 * A row also serves a model's dated snapshots, so one needs its own only if its price differs.
 * Models that put out audio, images or video have none: they charge several rates for output. */
#include "policy/spend/price_table.h"

// clang-format off
#define FLAT(model, input, output) {SLICE_INIT(model), {input, output, input, input, input}}

/* Writing to the cache costs nothing extra. */
#define CACHED_RATES(input, output, cache_read) {input, output, cache_read, input, input}
#define CACHED(model, ...) {SLICE_INIT(model), CACHED_RATES(__VA_ARGS__)}

/* Reading the cache costs a tenth, and writing a quarter more, or twice as much for an hour. */
#define PREMIUM_RATES(input, output, hour) {input, output, (input) * 0.1, (input) * 1.25, (input) * (hour)}
#define CLAUDE(model, input, output) {SLICE_INIT(model), PREMIUM_RATES(input, output, 2)}

/* Past so many tokens, input costs twice as much and output half as much again. */
#define CACHED_LONG(model, input, output, cache_read, tokens) \
    {SLICE_INIT(model), CACHED_RATES(input, output, cache_read), \
     tokens, CACHED_RATES((input) * 2, (output) * 1.5, (cache_read) * 2)}
#define PREMIUM_LONG(model, input, output, hour, tokens) \
    {SLICE_INIT(model), PREMIUM_RATES(input, output, hour), \
     tokens, PREMIUM_RATES((input) * 2, (output) * 1.5, hour)}

static const struct price prices[] = {
    /* OpenAI */
    PREMIUM_LONG("gpt-5.6", 5, 30, 1.25, 272000),
    PREMIUM_LONG("gpt-5.6-sol", 5, 30, 1.25, 272000),
    PREMIUM_LONG("gpt-5.6-terra", 2, 12, 1.25, 272000),
    PREMIUM_LONG("gpt-5.6-luna", 0.2, 1.2, 1.25, 272000),
    CACHED_LONG("gpt-5.4", 2.5, 15, 0.25, 272000),
    CACHED_LONG("gpt-5.4-pro", 30, 180, 30, 272000),
    CACHED("gpt-5.5", 5, 30, 0.5),
    CACHED("gpt-5.5-chat-latest", 5, 30, 0.5),
    CACHED("gpt-5.5-codex", 5, 30, 0.5),
    CACHED("gpt-chat-latest", 5, 30, 0.5),
    CACHED("gpt-5.4-mini", 0.75, 4.5, 0.075),
    CACHED("gpt-5.4-nano", 0.2, 1.25, 0.02),
    CACHED("gpt-5.3", 1.75, 14, 0.175),
    CACHED("gpt-5.3-chat-latest", 1.75, 14, 0.175),
    CACHED("gpt-5.3-codex", 1.75, 14, 0.175),
    CACHED("gpt-5.2", 1.75, 14, 0.175),
    CACHED("gpt-5.2-chat-latest", 1.75, 14, 0.175),
    CACHED("gpt-5.2-codex", 1.75, 14, 0.175),
    CACHED("gpt-5.1", 1.25, 10, 0.125),
    CACHED("gpt-5.1-chat-latest", 1.25, 10, 0.125),
    CACHED("gpt-5.1-codex", 1.25, 10, 0.125),
    CACHED("gpt-5.1-codex-max", 1.25, 10, 0.125),
    CACHED("gpt-5", 1.25, 10, 0.125),
    CACHED("gpt-5-chat-latest", 1.25, 10, 0.125),
    CACHED("gpt-5-codex", 1.25, 10, 0.125),
    CACHED("gpt-5.1-codex-mini", 0.25, 2, 0.025),
    CACHED("gpt-5-mini", 0.25, 2, 0.025),
    CACHED("gpt-5-nano", 0.05, 0.4, 0.005),
    CACHED("gpt-4.1", 2, 8, 0.5),
    CACHED("gpt-4.1-mini", 0.4, 1.6, 0.1),
    CACHED("gpt-4.1-nano", 0.1, 0.4, 0.025),
    CACHED("gpt-4o", 2.5, 10, 1.25),
    CACHED("gpt-4o-mini", 0.15, 0.6, 0.075),
    CACHED("gpt-4o-mini-search-preview", 0.15, 0.6, 0.075),
    CACHED("codex-mini-latest", 1.5, 6, 0.375),
    CACHED("o4-mini", 1.1, 4.4, 0.275),
    CACHED("o4-mini-deep-research", 2, 8, 0.5),
    CACHED("o3", 2, 8, 0.5),
    CACHED("o3-deep-research", 10, 40, 2.5),
    CACHED("o3-mini", 1.1, 4.4, 0.55),
    CACHED("o1-mini", 1.1, 4.4, 0.55),
    CACHED("o1", 15, 60, 7.5),
    CACHED("o1-preview", 15, 60, 7.5),
    FLAT("gpt-5.5-pro", 30, 180),
    FLAT("gpt-5.2-pro", 21, 168),
    FLAT("gpt-5-pro", 15, 120),
    FLAT("o3-pro", 20, 80),
    FLAT("o1-pro", 150, 600),
    FLAT("computer-use-preview", 3, 12),
    FLAT("gpt-4o-2024-05-13", 5, 15),
    FLAT("chatgpt-4o-latest", 5, 15),
    FLAT("gpt-4o-search-preview", 2.5, 10),
    FLAT("gpt-4-turbo", 10, 30),
    FLAT("gpt-4-turbo-preview", 10, 30),
    FLAT("gpt-4-0125-preview", 10, 30),
    FLAT("gpt-4-1106-preview", 10, 30),
    FLAT("gpt-4", 30, 60),
    FLAT("gpt-4-0613", 30, 60),
    FLAT("gpt-3.5-turbo", 0.5, 1.5),
    FLAT("gpt-3.5-turbo-0125", 0.5, 1.5),
    FLAT("gpt-3.5-turbo-1106", 1, 2),
    FLAT("gpt-3.5-turbo-instruct", 1.5, 2),
    FLAT("gpt-3.5-turbo-16k", 3, 4),
    FLAT("text-embedding-3-large", 0.13, 0),
    FLAT("text-embedding-3-small", 0.02, 0),
    FLAT("text-embedding-ada-002", 0.1, 0),

    /* Anthropic */
    CLAUDE("claude-fable-5", 10, 50),
    CLAUDE("claude-opus-5", 5, 25),
    CLAUDE("claude-opus-4-8", 5, 25),
    CLAUDE("claude-opus-4-7", 5, 25),
    CLAUDE("claude-opus-4-6", 5, 25),
    CLAUDE("claude-opus-4-5", 5, 25),
    CLAUDE("claude-opus-4-1", 15, 75),
    CLAUDE("claude-opus-4-0", 15, 75),
    CLAUDE("claude-opus-4", 15, 75),
    CLAUDE("claude-3-opus", 15, 75),
    CLAUDE("claude-3-opus-latest", 15, 75),
    CLAUDE("claude-sonnet-5", 3, 15),
    CLAUDE("claude-sonnet-4-6", 3, 15),
    CLAUDE("claude-sonnet-4-0", 3, 15),
    CLAUDE("claude-sonnet-4", 3, 15),
    CLAUDE("claude-3-7-sonnet", 3, 15),
    CLAUDE("claude-3-7-sonnet-latest", 3, 15),
    CLAUDE("claude-3-5-sonnet", 3, 15),
    CLAUDE("claude-3-5-sonnet-latest", 3, 15),
    CLAUDE("claude-haiku-4-5", 1, 5),
    CLAUDE("claude-3-5-haiku", 0.8, 4),
    CLAUDE("claude-3-5-haiku-latest", 0.8, 4),
    PREMIUM_LONG("claude-sonnet-4-5", 3, 15, 2, 200000),
    {SLICE_INIT("claude-3-haiku"), {0.25, 1.25, 0.03, 0.3, 0.5}},

    /* Google */
    CACHED_LONG("gemini-3.1-pro-preview", 2, 12, 0.2, 200000),
    CACHED_LONG("gemini-3.1-pro-preview-customtools", 2, 12, 0.2, 200000),
    CACHED_LONG("gemini-3-pro-preview", 2, 12, 0.2, 200000),
    CACHED_LONG("gemini-2.5-pro", 1.25, 10, 0.125, 200000),
    CACHED("gemini-3.7-flash", 1.5, 7.5, 0.15),
    CACHED("gemini-3.6-flash", 1.5, 7.5, 0.15),
    CACHED("gemini-3.5-flash", 1.5, 9, 0.15),
    CACHED("gemini-3.5-flash-lite", 0.3, 2.5, 0.03),
    CACHED("gemini-2.5-flash", 0.3, 2.5, 0.03),
    CACHED("gemini-2.5-flash-preview-09-2025", 0.3, 2.5, 0.03),
    CACHED("gemini-3.1-flash-lite", 0.25, 1.5, 0.025),
    CACHED("gemini-3.1-flash-lite-preview", 0.25, 1.5, 0.025),
    CACHED("gemini-3-flash-preview", 0.5, 3, 0.05),
    CACHED("gemini-2.5-flash-lite", 0.1, 0.4, 0.01),
    CACHED("gemini-2.5-flash-lite-preview-09-2025", 0.1, 0.4, 0.01),
    CACHED("gemini-2.0-flash", 0.1, 0.4, 0.025),
    CACHED("gemini-2.0-flash-001", 0.1, 0.4, 0.025),
    CACHED("gemini-2.0-flash-exp", 0.1, 0.4, 0.025),
    FLAT("gemini-2.0-flash-lite", 0.075, 0.3),
    FLAT("gemini-2.0-flash-lite-001", 0.075, 0.3),
    FLAT("gemini-embedding-001", 0.15, 0),

    /* Others, at the prices of their own APIs: DeepSeek, xAI, Mistral, Moonshot and Groq */
    CACHED("deepseek-v4-pro", 0.435, 0.87, 0.003625),
    CACHED("deepseek-v4-flash", 0.14, 0.28, 0.0028),
    CACHED("deepseek-chat", 0.27, 1.1, 0.07),
    CACHED("deepseek-reasoner", 0.55, 2.19, 0.14),
    CACHED("grok-4.5", 2, 6, 0.5),
    CACHED("grok-4.3", 1.25, 2.5, 0.2),
    CACHED("grok-4.20", 1.25, 2.5, 0.2),
    CACHED("grok-4", 3, 15, 0.75),
    CACHED("grok-4-0709", 3, 15, 0.75),
    CACHED("grok-3", 3, 15, 0.75),
    CACHED("grok-4-1-fast", 0.2, 0.5, 0.05),
    CACHED("grok-4-1-fast-reasoning", 0.2, 0.5, 0.05),
    CACHED("grok-4-1-fast-non-reasoning", 0.2, 0.5, 0.05),
    CACHED("grok-4-fast", 0.2, 0.5, 0.05),
    CACHED("grok-4-fast-reasoning", 0.2, 0.5, 0.05),
    CACHED("grok-4-fast-non-reasoning", 0.2, 0.5, 0.05),
    CACHED("grok-3-mini", 0.3, 0.5, 0.075),
    CACHED("grok-code-fast-1", 0.2, 1.5, 0.02),
    CACHED("mistral-large-2512", 0.5, 1.5, 0.05),
    CACHED("mistral-small-2603", 0.15, 0.6, 0.015),
    CACHED("devstral-2512", 0.4, 2, 0.04),
    CACHED("codestral-2508", 0.3, 0.9, 0.03),
    CACHED("kimi-k3", 3, 15, 0.3),
    CACHED("kimi-k2.7-code", 0.95, 4, 0.19),
    CACHED("kimi-k2.6", 0.95, 4, 0.16),
    CACHED("kimi-k2.5", 0.6, 3, 0.1),
    CACHED("kimi-k2-thinking", 0.6, 2.5, 0.15),
    CACHED("openai/gpt-oss-120b", 0.15, 0.6, 0.075),
    CACHED("openai/gpt-oss-20b", 0.075, 0.3, 0.0375),
    FLAT("mistral-large-latest", 2, 6),
    FLAT("mistral-medium-latest", 0.4, 2),
    FLAT("codestral-latest", 0.3, 0.9),
    FLAT("llama-3.3-70b-versatile", 0.59, 0.79),
    FLAT("llama-3.1-8b-instant", 0.05, 0.08),
};
// clang-format on

const struct price_list built_in_prices = {prices, COUNT_OF(prices)};
