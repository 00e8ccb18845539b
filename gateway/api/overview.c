#include "gateway/api/handlers.h"
#include "gateway/feed/event_view.h"
#include "gateway/feed/visible.h"
#include "gateway/os/clock.h"
#include "gateway/store/usage.h"

#define MINUTE_MS INT64_C(60000)

static const char *const range_names[] = {"1h", "6h", "24h", "7d", "30d", NULL};

static const struct range {
    int64_t step_ms, steps;
} ranges[] = {
    {MINUTE_MS, 60},       {5 * MINUTE_MS, 72},   {30 * MINUTE_MS, 48},
    {120 * MINUTE_MS, 84}, {720 * MINUTE_MS, 60},
};

/* Takes one agent's points off the series, and fills the steps that it leaves out. */
static yyjson_mut_val *take_agent(struct order *order, struct usage_series *series,
                                  const struct range *range, int64_t start_ms)
{
    struct slice agent = series->items[0].agent;
    struct usage_point *steps = ARENA_NEW(&order->arena, struct usage_point, (size_t)range->steps);
    for (; series->count && slice_equals(series->items->agent, agent);
         series->items++, series->count--) {
        int64_t step = (series->items->time_ms - start_ms) / range->step_ms;
        if (step >= 0 && step < range->steps)
            steps[step] = *series->items;
    }

    yyjson_mut_doc *document = order->document;
    yyjson_mut_val *object = yyjson_mut_obj(document);
    json_add_text_or_null(document, object, "agent", visible_text(&order->arena, agent, SIZE_MAX));
    yyjson_mut_val *requests = yyjson_mut_obj_add_arr(document, object, "requests");
    yyjson_mut_val *refusals = yyjson_mut_obj_add_arr(document, object, "refusals");
    yyjson_mut_val *spend = yyjson_mut_obj_add_arr(document, object, "spend_cents");
    for (int64_t i = 0; i < range->steps; i++) {
        yyjson_mut_arr_add_uint(document, requests, steps[i].requests);
        yyjson_mut_arr_add_uint(document, refusals, steps[i].refusals);
        yyjson_mut_arr_append(spend, json_cents(document, steps[i].spend));
    }
    return object;
}

void serve_overview(struct order *order)
{
    struct slice name = input_parameter(order, "range");
    unsigned choice;
    if (!input_choice(order, "range", name.size ? name : S("24h"), range_names, &choice))
        return;
    const struct range *range = &ranges[choice];
    int64_t start_ms = (clock_wall_ms() / range->step_ms - range->steps + 1) * range->step_ms;
    struct usage_query query = {input_parameter(order, "agent"), start_ms, range->step_ms};
    struct store *store = order_store(order);
    struct usage_series series;
    struct error error;
    if (!store ||
        !order_check(order, usage_read(store, query, &order->arena, &series, &error), &error))
        return;

    yyjson_mut_doc *document = order->document;
    order_add(order, "range", yyjson_mut_str(document, range_names[choice]));
    order_add(order, "start", json_time(document, start_ms));
    order_add(order, "step_seconds", yyjson_mut_sint(document, range->step_ms / 1000));
    order_add(order, "steps", yyjson_mut_sint(document, range->steps));
    yyjson_mut_val *agents = order_add(order, "agents", yyjson_mut_arr(document));
    while (series.count)
        yyjson_mut_arr_append(agents, take_agent(order, &series, range, start_ms));
    order_answer(order);
}
