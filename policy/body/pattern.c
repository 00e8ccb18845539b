/* PCRE2's match limit starts afresh at each position, and misses the scanning inside a repeat. So
 * a callout stands behind each choice in the pattern, and charges one budget for the whole search.
 *
 * Callouts also keep `a.*b` linear. Without back-references, what can follow a repeat depends on
 * the position alone, so entering it inside a stretch where it has already failed is futile. Such
 * repeats are made lazy, so that later ones are entered from left to right, and remembering one
 * stretch for each is enough. */
#include "policy/body/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "policy/base/buffer.h"
#include "policy/base/memory.h"
#include "policy/base/utf8.h"
#include "policy/body/pattern_syntax.h"

/* A step is the scanning of one byte, about a nanosecond. */
enum {
    FREE_STEPS = 1000 * 1000,
    MIN_STEPS_PER_BYTE = 64,
    MAX_STEPS_PER_BYTE = 512,
    STEPS_PER_CALLOUT = 8,
    STACK_PER_BYTE = 64,
    MAX_STACK_SIZE = 128 * MIB,
};

/* Callout 0 only charges. Stretch n is entered at callout 2n + 1, and left at 2n + 2. */
enum {
    MAX_STRETCHES = 127
};

struct pattern {
    struct pattern *next;
    pcre2_code *code;
    unsigned stretch_count;
    uint64_t steps_per_byte;
};

struct search {
    struct pattern_budget *budget;
    size_t position;
    struct stretch {
        size_t start, end; /* the end is exclusive */
    } stretches[MAX_STRETCHES];
};

void pattern_set_release(struct pattern_set *set)
{
    while (set->first) {
        struct pattern *pattern = set->first;
        set->first = pattern->next;
        pcre2_code_free(pattern->code);
        free(pattern);
    }
}

static void write_count(struct buffer *text, const struct token *token)
{
    if (token->max == REPEAT_UNBOUNDED)
        buffer_format(text, "{%u,}", token->min);
    else if (token->min != 1 || token->max != 1)
        buffer_format(text, "{%u,%u}", token->min, token->max);
}

static void write_token(struct buffer *text, const struct token *token, struct pattern *pattern)
{
    bool is_charged = token->kind == TOKEN_CHARACTER &&
                      (token->min != token->max || token->min > STEPS_PER_CALLOUT);
    bool is_stretch = is_charged && token->max == REPEAT_UNBOUNDED && !token->in_repeated_group &&
                      pattern->stretch_count < MAX_STRETCHES;
    if (is_stretch)
        buffer_format(text, "(?C%u)", 2 * pattern->stretch_count + 1);
    else if (token->kind == TOKEN_BAR || token->kind == TOKEN_CLOSE)
        buffer_append(text, S("(?C)"));

    buffer_append(text, token->text);
    write_count(text, token);

    if (is_stretch)
        buffer_format(text, "?(?C%u)", 2 * pattern->stretch_count++ + 2);
    else if (is_charged)
        buffer_append(text, S("(?C)"));
}

/* What a repeat may honestly cost at each position of the text. */
static uint64_t steps_for(const struct token *token)
{
    if (token->max == REPEAT_UNBOUNDED)
        return token->in_repeated_group ? 0 : 2 * (STEPS_PER_CALLOUT + 1);
    return token->max > 1 || token->min == 0 ? token->max * (STEPS_PER_CALLOUT + 1) : 0;
}

static pcre2_code *compile_text(struct slice text, struct error *error)
{
    int status;
    PCRE2_SIZE offset;
    pcre2_compile_context *context = memory_require(pcre2_compile_context_create(NULL));
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)(text.size ? text.data : ""), text.size,
                                     PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX,
                                     &status, &offset, context);
    pcre2_compile_context_free(context);
    if (!code) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(status, cause, sizeof cause);
        error_set(error, "in the pattern: %s", (const char *)cause);
        return NULL;
    }
    /* Where executable memory is denied, the interpreter runs it under the same budget. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

const struct pattern *pattern_compile(struct pattern_set *set, struct slice source,
                                      struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct token_list tokens;
    if (!pattern_tokenize(source, &arena, &tokens, error))
        return NULL;

    SCOPED(buffer_release) struct buffer text = {0};
    struct pattern pattern = {.next = set->first, .steps_per_byte = MIN_STEPS_PER_BYTE};
    for (size_t i = 0; i < tokens.count; i++) {
        write_token(&text, &tokens.items[i], &pattern);
        pattern.steps_per_byte += steps_for(&tokens.items[i]);
    }
    pattern.steps_per_byte = MIN(pattern.steps_per_byte, MAX_STEPS_PER_BYTE);
    pattern.code = compile_text(buffer_view(&text), error);
    if (!pattern.code)
        return NULL;
    set->first = NEW(struct pattern);
    *set->first = pattern;
    return set->first;
}

/* Zero goes on, a positive result backtracks, and a negative one ends the search. */
static int on_callout(pcre2_callout_block *callout, void *data)
{
    struct search *search = data;
    size_t position = callout->current_position;
    search->budget->spent += STEPS_PER_CALLOUT + position - MIN(position, search->position);
    search->position = position;
    if (search->budget->spent > search->budget->earned + FREE_STEPS)
        return PCRE2_ERROR_CALLOUT;
    if (callout->callout_number == 0)
        return 0;

    struct stretch *stretch = &search->stretches[(callout->callout_number - 1) / 2];
    bool is_entry = callout->callout_number % 2;
    if (is_entry && position >= stretch->start && position < stretch->end)
        return 1;
    *stretch = (struct stretch){is_entry ? position : stretch->start, position + 1};
    return 0;
}

/* Without a stack of its own, the search has 32 KiB of the thread's. */
static int run(const struct pattern *pattern, struct slice text, struct pattern_budget *budget,
               pcre2_jit_stack *stack)
{
    static _Thread_local pcre2_match_context *context;
    static _Thread_local pcre2_match_data *data;
    if (!context) {
        context = memory_require(pcre2_match_context_create(NULL));
        data = memory_require(pcre2_match_data_create(1, NULL));
        pcre2_set_match_limit(context, UINT32_MAX);
        pcre2_set_heap_limit(context, MAX_STACK_SIZE / KIB);
    }
    struct search search;
    search.budget = budget;
    search.position = 0;
    memset(search.stretches, 0, pattern->stretch_count * sizeof *search.stretches);
    pcre2_set_callout(context, on_callout, &search);
    pcre2_jit_stack_assign(context, NULL, stack);
    return pcre2_match(pattern->code, (PCRE2_SPTR)(text.size ? text.data : ""), text.size, 0, 0,
                       data, context);
}

static int run_on_large_stack(const struct pattern *pattern, struct slice text,
                              struct pattern_budget *budget)
{
    size_t size = MIN(MIB + STACK_PER_BYTE * text.size, MAX_STACK_SIZE);
    pcre2_jit_stack *stack = memory_require(pcre2_jit_stack_create(size, size, NULL));
    int status = run(pattern, text, budget, stack);
    pcre2_jit_stack_free(stack);
    return status;
}

static struct slice replace_invalid_bytes(struct slice text, struct buffer *result)
{
    while (text.size) {
        struct slice rest = text;
        uint32_t character;
        while (utf8_next(&rest, &character))
            continue;
        buffer_append(result, slice_take(text, text.size - rest.size));
        buffer_append(result, rest.size ? S("\xef\xbf\xbd") : S(""));
        text = slice_skip(rest, 1);
    }
    return buffer_view(result);
}

enum match pattern_match(const struct pattern *pattern, struct slice text,
                         struct pattern_budget *budget)
{
    SCOPED(buffer_release) struct buffer repaired = {0};
    budget->earned += (text.size + 1) * pattern->steps_per_byte;
    int status = run(pattern, text, budget, NULL);
    if (status <= PCRE2_ERROR_UTF8_ERR1 && status >= PCRE2_ERROR_UTF8_ERR21) {
        text = replace_invalid_bytes(text, &repaired);
        status = run(pattern, text, budget, NULL);
    }
    if (status == PCRE2_ERROR_JIT_STACKLIMIT)
        status = run_on_large_stack(pattern, text, budget);
    if (status == PCRE2_ERROR_NOMATCH)
        return MATCH_NO;
    return status >= 0 ? MATCH_YES : MATCH_OVER_BUDGET;
}
