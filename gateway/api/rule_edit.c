/* A rule is stored only once the whole policy has loaded with it. That can take a while, so it runs
 * on another thread; and one at a time, so that each is tried beside all that were stored before.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "gateway/api/admission.h"
#include "gateway/api/handlers.h"
#include "gateway/store/rules.h"
#include "policy/base/memory.h"
#include "policy/body/document.h"
#include "policy/load/rule_json.h"

struct rule_edit {
    uv_work_t work;
    struct api *api;     /* NULL once it has closed */
    struct order *order; /* NULL once the client has left */
    int64_t id;          /* for a new rule, one that is free */

    /* The other thread's, while it works. */
    struct config config;
    bool has_loaded;
    struct error error;
};

static void start_next(struct api *api);

static bool is_new(const struct order *order)
{
    return slice_equals(order->head.method, S("POST"));
}

static void set_id(yyjson_mut_doc *document, yyjson_mut_val *rule, int64_t id)
{
    yyjson_mut_obj_put(rule, yyjson_mut_str(document, "id"), yyjson_mut_sint(document, id));
}

/* The stored rules as they would be. */
static bool write_draft(struct rule_edit *edit, yyjson_val *stored)
{
    struct order *order = edit->order;
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *draft = yyjson_mut_arr(document);
    edit->id = is_new(order) ? RULE_FIRST_STORED_ID : yyjson_get_sint(input_field(order, "id"));
    size_t index, count;
    yyjson_val *other;
    yyjson_arr_foreach (stored, index, count, other) {
        int64_t id = yyjson_get_sint(yyjson_obj_get(other, "id"));
        if (is_new(order))
            edit->id = MAX(edit->id, id + 1);
        if (id != edit->id)
            yyjson_mut_arr_append(draft, yyjson_val_mut_copy(document, other));
    }
    if (!is_new(order) && yyjson_mut_arr_size(draft) == yyjson_arr_size(stored))
        return order_fail(order, PROBLEM_NOT_FOUND, "there is no rule %" PRId64, edit->id);

    yyjson_mut_val *rule = yyjson_val_mut_copy(document, yyjson_doc_get_root(order->input));
    set_id(document, rule, edit->id);
    yyjson_mut_arr_append(draft, rule);
    buffer_append(&edit->config.stored_rules, json_write(draft, 0, &order->arena));
    return true;
}

static bool prepare(struct rule_edit *edit)
{
    struct order *order = edit->order;
    struct store *store = order_store(order);
    struct slice json;
    if (!store || !order_check(order, stored_rules_read(store, &order->arena, &json, &edit->error),
                               &edit->error))
        return false;
    SCOPED(document_release) yyjson_doc *stored = document_parse(json, &edit->error);
    if (!stored)
        return order_fail(order, PROBLEM_UNAVAILABLE, "the stored rules: %s", edit->error.text);
    buffer_append(&edit->config.settings_text, buffer_view(&order_config(order)->settings_text));
    buffer_append(&edit->config.policy_text, buffer_view(&order_config(order)->policy_text));
    return write_draft(edit, yyjson_doc_get_root(stored));
}

static void load(uv_work_t *work)
{
    struct rule_edit *edit = CONTAINER_OF(work, struct rule_edit, work);
    edit->has_loaded = config_parse(&edit->config, &edit->error);
}

static void commit(struct rule_edit *edit, struct order *order)
{
    struct store *store = admission_renew(order) ? order_store(order) : NULL;
    if (!store)
        return;
    struct slice json = json_write_parsed(yyjson_doc_get_root(order->input), 0, &order->arena);
    int64_t id = edit->id;
    enum store_result result =
        is_new(order) ? stored_rule_add(store, json, &id, &order->change, &edit->error)
                      : stored_rule_replace(store, id, json, &order->change, &edit->error);
    if (!order_check(order, result, &edit->error))
        return;

    /* The answer outlives the policy that it is written from. */
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *rule = rule_json_write(rule_with_id(edit->config.policy, edit->id), document);
    set_id(document, rule, id);
    order_set_answer(order, yyjson_mut_val_mut_copy(order->document, rule));
    order_announce(order);
}

static void edit_free(struct rule_edit *edit)
{
    config_release(&edit->config);
    free(edit);
}

static void on_loaded(uv_work_t *work, UNUSED int status)
{
    struct rule_edit *edit = CONTAINER_OF(work, struct rule_edit, work);
    struct api *api = edit->api;
    struct order *order = edit->order;
    if (order)
        order->on_finished = NULL;
    if (order && edit->has_loaded)
        commit(edit, order);
    else if (order)
        order_reject(order, S("body"), "the policy does not load with this rule: %s",
                     edit->error.text);
    edit_free(edit);
    if (api) {
        api->edit = NULL;
        start_next(api);
    }
}

static void on_client_left(struct order *order)
{
    order->api->edit->order = NULL;
}

static void start_next(struct api *api)
{
    while (!api->edit && !list_is_empty(&api->edits)) {
        struct rule_edit *edit = NEW(struct rule_edit);
        edit->api = api;
        edit->order = CONTAINER_OF(list_shift(&api->edits), struct order, queued);
        if (!prepare(edit)) {
            edit_free(edit);
            continue;
        }
        api->edit = edit;
        edit->order->on_finished = on_client_left;
        uv_queue_work(&api->loop->uv, &edit->work, load, on_loaded);
    }
}

void rule_edit_queue(struct order *order)
{
    list_append(&order->api->edits, &order->queued);
    start_next(order->api);
}

void rule_edits_close(struct api *api)
{
    if (api->edit)
        api->edit->api = NULL;
}
