/* Every detector and pattern searches the original text, and their finds are merged in order. So
 * none sees another's marker, and none cuts a secret in two before another has seen it whole. */
#include "policy/rules/sanitizer.h"

#include "policy/base/buffer.h"
#include "policy/base/json.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"
#include "policy/base/utf8.h"
#include "policy/body/scan.h"

#define MARKER_OPENING "[redacted:"

enum {
    FREE_GROWTH = MIB,
    GROWTH_PER_BYTE = 4,
};

/* One detector or pattern on its way through a text, or the search for markers already there. */
struct source {
    enum {
        SOURCE_MARKERS,
        SOURCE_DETECTOR,
        SOURCE_PATTERN
    } kind;
    enum detector detector;
    struct pattern_scan scan;
    size_t start, end; /* of its next find; SIZE_MAX once there is none */
};

struct cleaning {
    const struct sanitizer *sanitizer;
    struct source *sources;
    size_t source_count;
    struct passage passage;
    struct buffer output, mended;
    struct arena scratch;
    struct pattern_budget *budget;
    bool has_redacted, is_over_budget;
};

static struct cleaning cleaning_make(const struct sanitizer *sanitizer,
                                     struct pattern_budget *budget)
{
    struct cleaning cleaning = {sanitizer, .budget = budget};
    struct source *source = cleaning.sources =
        ARENA_NEW(&cleaning.scratch, struct source, 1 + DETECTOR_COUNT + sanitizer->custom_count);
    if (sanitizer->custom_count) /* no detector finds anything in a marker */
        *source++ = (struct source){SOURCE_MARKERS};
    for (unsigned i = 0; i < DETECTOR_COUNT; i++) {
        if (sanitizer->presets >> i & 1)
            *source++ = (struct source){SOURCE_DETECTOR, i};
    }
    for (size_t i = 0; i < sanitizer->custom_count; i++)
        *source++ = (struct source){SOURCE_PATTERN, .scan.pattern = sanitizer->custom[i]};
    cleaning.source_count = (size_t)(source - cleaning.sources);
    return cleaning;
}

static void cleaning_release(struct cleaning *cleaning)
{
    buffer_release(&cleaning->output);
    buffer_release(&cleaning->mended);
    arena_release(&cleaning->scratch);
}

static enum match cleaning_result(const struct cleaning *cleaning)
{
    if (cleaning->is_over_budget)
        return MATCH_OVER_BUDGET;
    return cleaning->has_redacted ? MATCH_YES : MATCH_NO;
}

/* Only our own names make a marker, or a secret could hide in one. */
static struct slice find_marker(struct slice rest)
{
    for (struct slice before; scan_until(&rest, S(MARKER_OPENING), &before);) {
        const char *start = before.data + before.size;
        struct slice name = scan_among(&rest, S("abcdefghijklmnopqrstuvwxyz_"), SIZE_MAX);
        if (scan_take(&rest, S("]")) && (detector_bit(name) || slice_equals(name, S("custom"))))
            return slice_make(start, (size_t)(rest.data - start));
    }
    return S("");
}

static void source_advance(struct source *source, struct cleaning *cleaning)
{
    struct slice text = cleaning->passage.text, found = {0};
    if (source->kind == SOURCE_DETECTOR) {
        found = detector_find(source->detector, &cleaning->passage, source->end);
    } else if (source->kind == SOURCE_MARKERS) {
        found = find_marker(slice_skip(text, source->end));
    } else {
        text = source->scan.text;
        cleaning->is_over_budget |= pattern_scan_next(&source->scan, &found) == MATCH_OVER_BUDGET;
    }
    source->start = found.size ? (size_t)(found.data - text.data) : SIZE_MAX;
    source->end = source->start + found.size;
}

static void cleaning_begin(struct cleaning *cleaning, struct passage passage)
{
    /* Patterns need UTF-8. Each stray byte becomes one that is valid, so that positions stay. */
    struct slice readable = cleaning->sanitizer->custom_count
                                ? utf8_mend(passage.text, S("\x1a"), &cleaning->mended)
                                : S("");
    cleaning->passage = passage;
    cleaning->budget->bytes_earned += GROWTH_PER_BYTE * passage.text.size;
    buffer_clear(&cleaning->output);
    for (size_t i = 0; i < cleaning->source_count && !cleaning->is_over_budget; i++) {
        struct source *source = &cleaning->sources[i];
        source->scan = (struct pattern_scan){source->scan.pattern, readable, cleaning->budget};
        source->end = 0;
        source_advance(source, cleaning);
    }
}

/* The source whose find begins first, and of those the longest; NULL if none begins before `end`.
 */
static struct source *first_source(const struct cleaning *cleaning, size_t end)
{
    struct source *first = NULL;
    for (size_t i = 0; i < cleaning->source_count && !cleaning->is_over_budget; i++) {
        struct source *source = &cleaning->sources[i];
        if (source->start < end && (!first || source->start < first->start ||
                                    (source->start == first->start && source->end > first->end)))
            first = source;
    }
    return first;
}

/* Takes the first find and all that overlap it. The result is of the kind SOURCE_MARKERS only if
 * they all lie inside one marker. */
static struct source take_finds(struct cleaning *cleaning, struct source *first)
{
    struct source merged = *first;
    for (struct source *next = first; next; next = first_source(cleaning, merged.end)) {
        if (next->end > merged.end && merged.kind == SOURCE_MARKERS)
            merged.kind = SOURCE_PATTERN;
        merged.end = MAX(merged.end, next->end);
        source_advance(next, cleaning);
    }
    return merged;
}

static void write_marker(struct cleaning *cleaning, const struct source *find)
{
    struct slice name = find->kind == SOURCE_DETECTOR
                            ? slice_of(sanitizer_preset_names[find->detector])
                            : S("custom");
    buffer_append(&cleaning->output, S(MARKER_OPENING));
    buffer_append(&cleaning->output, name);
    buffer_append(&cleaning->output, S("]"));
    cleaning->has_redacted = true;
    struct pattern_budget *budget = cleaning->budget;
    budget->bytes_spent += sizeof MARKER_OPENING + name.size;
    cleaning->is_over_budget |= budget->bytes_spent > budget->bytes_earned + FREE_GROWTH;
}

/* The cleaned text, good until the next call. Empty if it is unchanged. */
static struct slice clean_passage(struct cleaning *cleaning, struct passage passage)
{
    cleaning_begin(cleaning, passage);
    size_t copied = 0;
    for (struct source *first; (first = first_source(cleaning, SIZE_MAX));) {
        struct source find = take_finds(cleaning, first);
        if (find.kind == SOURCE_MARKERS)
            continue;
        buffer_append(&cleaning->output, slice_skip(slice_take(passage.text, find.start), copied));
        write_marker(cleaning, &find);
        copied = find.end;
    }
    if (copied)
        buffer_append(&cleaning->output, slice_skip(passage.text, copied));
    return buffer_view(&cleaning->output);
}

enum match sanitizer_clean_part(const struct sanitizer *sanitizer, struct slice text,
                                struct pattern_budget *budget, struct arena *arena,
                                struct slice *cleaned)
{
    SCOPED(cleaning_release) struct cleaning cleaning = cleaning_make(sanitizer, budget);
    struct slice output = clean_passage(&cleaning, (struct passage){text});
    if (cleaning_result(&cleaning) == MATCH_YES)
        *cleaned = arena_copy(arena, output);
    return cleaning_result(&cleaning);
}

enum match sanitizer_clean_text(const struct sanitizer *sanitizer, struct slice text,
                                struct arena *arena, struct slice *cleaned)
{
    return sanitizer_clean_part(sanitizer, text, &(struct pattern_budget){0}, arena, cleaned);
}

static struct slice string_of(yyjson_mut_val *string)
{
    return slice_make(yyjson_mut_get_str(string), yyjson_mut_get_len(string));
}

static void string_set(yyjson_mut_val *string, struct slice text)
{
    yyjson_mut_set_strn(string, text.data, text.size);
}

static bool clean_string(struct cleaning *cleaning, yyjson_mut_val *string, struct slice key)
{
    struct slice output = clean_passage(cleaning, (struct passage){string_of(string), key});
    if (output.size)
        string_set(string, arena_copy(&cleaning->scratch, output));
    return output.size > 0;
}

/* Parsers differ on a repeated key, and all of them drop a value. */
static void make_keys_distinct(yyjson_mut_val *object, struct arena *arena)
{
    SCOPED(table_release) struct table uses = {0}; /* of each name, a count */
    size_t index, count;
    yyjson_mut_val *key, *value;
    yyjson_mut_obj_foreach(object, index, count, key, value)
    {
        struct slice name = string_of(key);
        uint64_t *number = table_get(&uses, name);
        while (number && table_get(&uses, name)) {
            ++*number;
            name = ARENA_CONCAT(arena, string_of(key), S("#"), text_decimal(arena, *number + 1));
        }
        table_put(&uses, name, ARENA_NEW(arena, uint64_t, 1));
        string_set(key, name);
    }
}

static void clean_value(struct cleaning *cleaning, yyjson_mut_val *value, struct slice name)
{
    if (yyjson_mut_is_str(value))
        clean_string(cleaning, value, name);
    size_t index, count;
    yyjson_mut_val *key, *child;
    yyjson_mut_arr_foreach(value, index, count, child) clean_value(cleaning, child, name);
    bool has_new_key = false;
    yyjson_mut_obj_foreach(value, index, count, key, child)
    {
        clean_value(cleaning, child, string_of(key));
        has_new_key |= clean_string(cleaning, key, S(""));
    }
    if (has_new_key)
        make_keys_distinct(value, &cleaning->scratch);
}

enum match sanitizer_clean_json(const struct sanitizer *sanitizer, yyjson_val *value,
                                struct arena *arena, struct slice *cleaned)
{
    /* Most calls hold nothing, and then need no copy. */
    if (!value || (!sanitizer->custom_count && !detector_finds_in(sanitizer->presets, value)))
        return MATCH_NO;
    struct pattern_budget budget = {0};
    SCOPED(cleaning_release) struct cleaning cleaning = cleaning_make(sanitizer, &budget);
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *copy = memory_require(yyjson_val_mut_copy(document, value));
    clean_value(&cleaning, copy, S(""));
    if (cleaning_result(&cleaning) == MATCH_YES)
        *cleaned = json_write(copy, 0, arena);
    return cleaning_result(&cleaning);
}
