/* Rules back into JSON, under the keys that rules.c and rule_parts.c read. */
#include "policy/base/json.h"
#include "policy/base/memory.h"
#include "policy/load/rule_json.h"
#include "policy/load/rules.h"
#include "policy/rules/destinations.h"
#include "policy/rules/sanitizer.h"

static yyjson_mut_val *add_object(yyjson_mut_doc *document, yyjson_mut_val *parent, const char *key)
{
    return json_add(document, parent, key, yyjson_mut_obj(document));
}

static yyjson_mut_val *add_array(yyjson_mut_doc *document, yyjson_mut_val *parent, const char *key)
{
    return json_add(document, parent, key, yyjson_mut_arr(document));
}

static void add_number(yyjson_mut_doc *document, yyjson_mut_val *parent, const char *key,
                       int64_t number)
{
    json_add(document, parent, key, yyjson_mut_sint(document, number));
}

static void add_stated(yyjson_mut_doc *document, yyjson_mut_val *parent, const char *key,
                       struct slice text)
{
    if (text.size)
        json_add_text(document, parent, key, text);
}

static void write_clauses(yyjson_mut_doc *document, yyjson_mut_val *match,
                          struct clause_list clauses)
{
    yyjson_mut_val *array = add_array(document, match, "clauses");
    for (size_t i = 0; i < clauses.count; i++) {
        struct clause_source source = clause_source_of(clauses.items[i]);
        yyjson_mut_val *clause = yyjson_mut_arr_add_obj(document, array);
        json_add_text(document, clause, "path", source.path);
        json_add_text(document, clause, "op", source.op);
        json_add(document, clause, "value", yyjson_val_mut_copy(document, source.value));
    }
}

static void write_destinations(yyjson_mut_doc *document, yyjson_mut_val *egress, const char *key,
                               struct destination_list list)
{
    yyjson_mut_val *array = list.count ? add_array(document, egress, key) : NULL;
    for (size_t i = 0; i < list.count; i++)
        yyjson_mut_arr_append(array, json_string(document, list.items[i].text));
}

static void write_egress(yyjson_mut_doc *document, yyjson_mut_val *egress,
                         const struct egress_lists *lists)
{
    write_destinations(document, egress, "deny", lists->deny);
    write_destinations(document, egress, "allow", lists->allow);
}

static void write_sanitize(yyjson_mut_doc *document, yyjson_mut_val *sanitize,
                           const struct rule *rule)
{
    uint32_t presets = rule->sanitizer->presets;
    yyjson_mut_val *names = presets ? add_array(document, sanitize, "presets") : NULL;
    for (size_t i = 0; sanitizer_preset_names[i]; i++) {
        if (presets & 1U << i)
            yyjson_mut_arr_add_str(document, names, sanitizer_preset_names[i]);
    }
    struct slice_list patterns = rule->custom_patterns;
    yyjson_mut_val *custom = patterns.count ? add_array(document, sanitize, "custom") : NULL;
    for (size_t i = 0; i < patterns.count; i++)
        yyjson_mut_arr_append(custom, json_string(document, patterns.items[i]));
}

static void write_sequence(yyjson_mut_doc *document, yyjson_mut_val *object,
                           const struct sequence *sequence)
{
    add_number(document, object, "window_seconds", sequence->window_seconds);
    yyjson_mut_val *steps = add_array(document, object, "steps");
    for (size_t i = 0; i < sequence->step_count; i++) {
        yyjson_mut_val *step = yyjson_mut_arr_add_obj(document, steps);
        json_add_text(document, step, "match", sequence->steps[i].match.text);
        add_number(document, step, "min_count", sequence->steps[i].min_count);
        if (sequence->steps[i].is_egress)
            json_add(document, step, "egress", yyjson_mut_true(document));
    }
    json_add_text(document, object, "then", slice_of(rule_follow_up_names[sequence->then]));
}

yyjson_mut_val *rule_json_write(const struct rule *rule, yyjson_mut_doc *document)
{
    yyjson_mut_val *object = memory_require(yyjson_mut_obj(document));
    add_number(document, object, "id", rule->id);
    add_number(document, object, "priority", rule->priority);
    add_stated(document, object, "label", rule->label);
    add_stated(document, object, "stage",
               slice_of(rule->has_stage ? call_stage_names[rule->stage] : ""));
    add_stated(document, object, "tool_name_glob", rule->tool.text);
    add_stated(document, object, "skill_name_glob", rule->skill.text);
    if (rule->clauses.count)
        write_clauses(document, add_object(document, object, "args_match"), rule->clauses);
    if (rule->egress)
        write_egress(document, add_object(document, object, "egress"), rule->egress);
    add_stated(document, object, "verdict", slice_of(rule_verdict_names[rule->verdict]));
    if (rule->sanitizer)
        write_sanitize(document, add_object(document, object, "sanitize"), rule);
    if (rule->verdict == RULE_CAP_COST)
        add_number(document, object, "cap_cost_cents", (int64_t)(rule->cap / NANODOLLARS_PER_CENT));
    if (rule->sequence.step_count)
        write_sequence(document, add_object(document, object, "sequence"), &rule->sequence);
    add_stated(document, object, "notes", rule->notes);
    add_stated(document, object, "source", slice_of(rule_source_names[rule->source]));
    add_stated(document, object, "preset", rule->preset);
    return object;
}

static void write_preset(yyjson_mut_doc *document, yyjson_mut_val *object, enum preset_name name,
                         const struct firewall *firewall)
{
    struct policy *holder = policy_create();
    struct preset preset;
    struct error error;
    if (!preset_load(name, firewall->is_tight, holder, &preset, &error))
        preset = (struct preset){.description = slice_of(error.text)};
    json_add_text(document, object, "name", slice_of(preset_names[name]));
    json_add_text(document, object, "description", preset.description);
    json_add(document, object, "enabled",
             yyjson_mut_bool(document, firewall->presets & 1U << name));
    yyjson_mut_val *rules = add_array(document, object, "rules");
    for (size_t i = 0; i < preset.rules.count; i++)
        yyjson_mut_arr_append(rules, rule_json_write(preset.rules.items[i], document));
    policy_destroy(holder);
}

yyjson_mut_val *rule_json_write_presets(const struct firewall *firewall, yyjson_mut_doc *document)
{
    yyjson_mut_val *array = memory_require(yyjson_mut_arr(document));
    for (enum preset_name name = 0; name < PRESET_COUNT; name++)
        write_preset(document, yyjson_mut_arr_add_obj(document, array), name, firewall);
    return array;
}
