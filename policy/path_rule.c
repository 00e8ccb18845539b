#include "policy/path.h"

#include "policy/phrase.h"

static bool has_brace(struct slice text)
{
    return slice_has_byte(text, '{') || slice_has_byte(text, '}');
}

static bool compile_values(const struct path_rule *rule, const struct path_parameter *parameter,
                           struct slice_list *values, struct arena *arena, struct error *error)
{
    const char *name = text_quote(arena, parameter->name);
    if (parameter->values.count == 0)
        return error_set(error, "`params` gives no value for {%s}", name);
    for (size_t i = 0; i < parameter->values.count; i++) {
        struct slice value = decode_leniently(arena, parameter->values.items[i], false);
        if (value.size == 0)
            return error_set(error, "a value of {%s} is empty", name);
        if (slice_has_byte(value, '/') && !rule->encoded_slash_is_data)
            return error_set(
                error, "a value of {%s} has a slash, which needs `encoded_slash: data`", name);
        slice_list_add(values, arena, value);
    }
    return true;
}

static bool compile_segment(const struct path_rule *rule, struct slice text,
                            struct path_segment_rule *segment, struct arena *arena,
                            struct error *error)
{
    struct slice rest = text;
    struct slice prefix = slice_cut(&rest, '{');
    bool is_closed = slice_has_byte(rest, '}');
    segment->name = slice_cut(&rest, '}');
    if (has_brace(text) && (!is_closed || !segment->name.size || has_brace(prefix) ||
                            has_brace(segment->name) || has_brace(rest)))
        return error_set(error, "the segment `%s` must have one whole {name} or no brace",
                         text_quote(arena, text));
    segment->prefix = decode_leniently(arena, prefix, false);
    segment->suffix = decode_leniently(arena, rest, false);

    for (size_t i = 0; segment->name.size && i < rule->parameter_count; i++) {
        if (slice_equals(rule->parameters[i].name, segment->name))
            return compile_values(rule, &rule->parameters[i], &segment->values, arena, error);
    }
    return true;
}

static bool compile_segments(struct path_rule *rule, struct arena *arena, struct error *error)
{
    struct slice_list texts = path_split(rule->text, arena);
    rule->has_final_slash = slice_ends_with(rule->text, S("/"));
    rule->segment_count = texts.count - rule->has_final_slash;
    if (rule->segment_count > PATH_RULE_MAX_SEGMENTS)
        return error_set(error, "the path has over %d segments", PATH_RULE_MAX_SEGMENTS);

    struct path_segment_rule *segments = ARENA_NEW(arena, struct path_segment_rule, texts.count);
    rule->segments = segments;
    for (size_t i = 0; i < rule->segment_count; i++) {
        if (!compile_segment(rule, texts.items[i], &segments[i], arena, error))
            return false;
    }
    return true;
}

static bool check_text(struct slice text, struct arena *arena, struct error *error)
{
    if (!slice_starts_with(text, S("/")))
        return error_set(error, "a path must begin with a slash");
    if (slice_has_byte(text, '?') || slice_has_byte(text, '#'))
        return error_set(error, "a path has no `?` or `#`; rules for the query go under `query`");
    if (slice_has_byte(text, '*'))
        return error_set(error, "a star is no wildcard in a path: use `path_prefix`, {name} for "
                                "one segment, or %%2A for a star itself");
    const char *fault = path_find_fault(text, arena);
    return !fault || error_set(error, "the path has %s, which no request may have", fault);
}

/* A misspelled parameter would leave its {name} open to every value. */
static bool check_parameters(const struct path_rule *rule, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < rule->parameter_count; i++) {
        struct slice name = rule->parameters[i].name;
        if (!slice_contains(rule->text, ARENA_CONCAT(arena, S("{"), name, S("}"))))
            return error_set(error, "`params` names {%s}, which is not in the path",
                             text_quote(arena, name));
    }
    return true;
}

bool path_rule_compile(struct path_rule *rule, struct arena *arena, struct error *error)
{
    rule->folded = NULL;
    if (!check_text(rule->text, arena, error) || !compile_segments(rule, arena, error) ||
        !check_parameters(rule, arena, error))
        return false;
    struct slice folded_text = path_fold(rule->text, rule->encoded_slash_is_data, arena);
    if (slice_equals(folded_text, rule->text))
        return true;

    struct path_rule *folded = ARENA_NEW(arena, struct path_rule, 1);
    *folded = *rule;
    folded->text = folded_text;
    rule->folded = folded;
    return compile_segments(folded, arena, error);
}

static bool same(struct slice a, struct slice b, bool ignores_case)
{
    return ignores_case ? slice_equals_caseless(a, b) : slice_equals(a, b);
}

bool path_segment_fits(const struct path_segment_rule *rule, struct slice segment,
                       bool ignores_case)
{
    if (!rule->name.size)
        return same(segment, rule->prefix, ignores_case);
    if (segment.size <= rule->prefix.size + rule->suffix.size)
        return false;
    size_t end = segment.size - rule->suffix.size;
    if (!same(slice_take(segment, rule->prefix.size), rule->prefix, ignores_case) ||
        !same(slice_skip(segment, end), rule->suffix, ignores_case))
        return false;

    struct slice value = slice_skip(slice_take(segment, end), rule->prefix.size);
    for (size_t i = 0; i < rule->values.count; i++) {
        if (same(value, rule->values.items[i], ignores_case))
            return true;
    }
    return rule->values.count == 0;
}

/* Whether a segment that the agent chose still fits once folded, and neither vanishes nor divides,
 * which would move the segments behind it. Then it does not matter which of the foldings a server
 * applies, or in what order. */
static bool segment_holds_its_place(const struct path_rule *rule, size_t at, struct slice segment)
{
    if (!rule->encoded_slash_is_data && slice_has_byte(segment, '/')) {
        if (!rule->is_prefix || at + 1 < rule->segment_count)
            return false;
        segment = slice_cut(&segment, '/');
    }
    segment = slice_cut(&segment, ';');
    return !slice_equals(segment, S(".")) && path_segment_fits(&rule->segments[at], segment, false);
}

bool path_rule_permits(const struct path_rule *rule, const struct path *path)
{
    struct slice_list written = path->readings[0];
    size_t count = rule->segment_count + rule->has_final_slash;
    if (rule->is_prefix ? written.count < count : written.count != count)
        return false;
    if (!rule->is_prefix && rule->has_final_slash && written.items[count - 1].size)
        return false;

    for (size_t i = 0; i < rule->segment_count; i++) {
        const struct path_segment_rule *segment = &rule->segments[i];
        bool is_open = segment->name.size && !segment->values.count;
        if (!path_segment_fits(segment, written.items[i], false) ||
            (is_open && !segment_holds_its_place(rule, i, written.items[i])))
            return false;
    }
    return true;
}

static bool reading_resembles(const struct path_rule *rule, struct slice_list reading)
{
    size_t count = rule->segment_count;
    if (reading.count < count)
        return false;
    bool ends_here =
        reading.count == count || (reading.count == count + 1 && !reading.items[count].size);
    if (!rule->is_prefix && !ends_here)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!path_segment_fits(&rule->segments[i], reading.items[i], true))
            return false;
    }
    return true;
}

bool path_rule_concerns(const struct path_rule *rule, const struct path *path)
{
    for (; rule; rule = rule->folded) {
        for (size_t i = 0; i < path->reading_count; i++) {
            if (reading_resembles(rule, path->readings[i]))
                return true;
        }
    }
    return false;
}
