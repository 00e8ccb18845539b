#include "gateway/store/rules.h"

#include <inttypes.h>

#include "gateway/api/handlers.h"
#include "policy/load/rule_json.h"

const struct rule *rule_with_id(const struct policy *policy, int64_t id)
{
    struct rule_list rules = policy->firewall.rules;
    for (size_t i = 0; i < rules.count; i++) {
        if (rules.items[i]->id == id)
            return rules.items[i];
    }
    return NULL;
}

void serve_rules(struct order *order)
{
    struct rule_list rules = order_config(order)->policy->firewall.rules;
    yyjson_mut_val *array = yyjson_mut_arr(order->document);
    for (size_t i = 0; i < rules.count; i++)
        yyjson_mut_arr_append(array, rule_json_write(rules.items[i], order->document));
    order_answer_with(order, array);
}

void serve_presets(struct order *order)
{
    order_answer_with(
        order, rule_json_write_presets(&order_config(order)->policy->firewall, order->document));
}

static bool check_rule(struct order *order)
{
    struct rule_fault fault;
    return rule_json_check(yyjson_doc_get_root(order->input), &order->arena, &fault) ||
           order_reject(order, fault.field, "%.*s", SLICE_FORMAT(fault.message));
}

static bool check_editable(struct order *order, int64_t id)
{
    const struct rule *rule = rule_with_id(order_config(order)->policy, id);
    return !rule || rule->source == RULE_FROM_STORE ||
           order_fail(order, PROBLEM_CONFLICT, "rule %" PRId64 " is read-only, as it comes from %s",
                      id, rule->source == RULE_FROM_FILE ? "the policy file" : "a preset");
}

void serve_rule_add(struct order *order)
{
    if (check_rule(order))
        rule_edit_queue(order);
}

void serve_rule_replace(struct order *order)
{
    yyjson_val *id = input_field(order, "id");
    if (!yyjson_is_int(id) || (yyjson_is_uint(id) && yyjson_get_uint(id) > INT64_MAX))
        order_reject(order, S("id"), "must be the id of the rule to replace");
    else if (check_editable(order, yyjson_get_sint(id)) && check_rule(order))
        rule_edit_queue(order);
}

static bool read_id(struct order *order, int64_t *id)
{
    bool is_negative = slice_starts_with(order->subject, S("-"));
    uint64_t size = 0;
    bool is_valid = slice_to_number(slice_skip(order->subject, is_negative), INT64_MAX, &size);
    *id = is_negative ? -(int64_t)size : (int64_t)size;
    return is_valid || order_reject(order, S("id"), "must be a whole number");
}

/* No rule depends on another, so a policy loads no worse for losing one. */
void serve_rule_remove(struct order *order)
{
    int64_t id;
    struct store *store =
        read_id(order, &id) && check_editable(order, id) ? order_store(order) : NULL;
    struct error error;
    if (store && order_check(order, stored_rule_remove(store, id, &order->change, &error), &error))
        order_announce(order);
}
