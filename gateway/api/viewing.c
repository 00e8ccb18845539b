/* Showing an approval. A hostile body can take seconds to read and compare, so that is done on
 * another thread, one at a time, and the answer leaves in pieces. */
#include <stdlib.h>

#include "gateway/api/handlers.h"
#include "gateway/store/approval_view.h"
#include "policy/base/memory.h"

#define PIECE_SIZE (256 * KIB)

struct viewing {
    uv_work_t work;
    struct api *api;     /* NULL once it has closed */
    struct order *order; /* NULL once the client has left */
    bool is_working;

    /* The other thread's, while it works. */
    struct store *store;
    struct arena arena;
    struct slice id, unsent;
    enum view_extent extent;
    enum store_result result;
    struct error error;
};

static void start_next(struct api *api);

static void viewing_free(struct viewing *viewing)
{
    arena_release(&viewing->arena);
    free(viewing);
}

static void look(uv_work_t *work)
{
    struct viewing *viewing = CONTAINER_OF(work, struct viewing, work);
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *view;
    viewing->result = approval_view(viewing->store, viewing->id, viewing->extent, document, &view,
                                    &viewing->error);
    if (view)
        viewing->unsent = json_write(view, ORDER_JSON_FLAGS, &viewing->arena);
}

static void send_piece(struct timer *timer);

static void send_soon(struct order *order)
{
    timer_set(&order->timer, order->api->loop, 1, send_piece);
}

static void send_piece(struct timer *timer)
{
    struct order *order = CONTAINER_OF(timer, struct order, timer);
    struct viewing *viewing = order->work;
    leg_send_data(order->leg, slice_take(viewing->unsent, PIECE_SIZE));
    viewing->unsent = slice_skip(viewing->unsent, MIN(viewing->unsent.size, PIECE_SIZE));
    if (viewing->unsent.size == 0) {
        leg_send_end(order->leg, (struct header_list){0});
        order_finish(order);
    } else if (!leg_is_congested(order->leg)) {
        send_soon(order);
    }
}

static void answer(struct viewing *viewing, struct order *order)
{
    if (!order_check(order, viewing->result, &viewing->error))
        return;
    if (slice_equals(order->head.method, S("HEAD"))) {
        order_send(order, 200, S("application/json"), viewing->unsent);
        return;
    }
    order_send_head(order, 200, S("application/json"), viewing->unsent.size);
    order->on_drained = send_soon;
    send_piece(&order->timer);
}

static void on_looked(uv_work_t *work, UNUSED int status)
{
    struct viewing *viewing = CONTAINER_OF(work, struct viewing, work);
    struct api *api = viewing->api;
    viewing->is_working = false;
    if (viewing->order)
        answer(viewing, viewing->order);
    else
        viewing_free(viewing);
    if (api) {
        api->viewing = NULL;
        start_next(api);
    }
}

static void on_finished(struct order *order)
{
    struct viewing *viewing = order->work;
    viewing->order = NULL;
    if (!viewing->is_working)
        viewing_free(viewing);
}

static void start_next(struct api *api)
{
    if (api->viewing || list_is_empty(&api->viewers))
        return;
    api->viewing = CONTAINER_OF(list_shift(&api->viewers), struct order, queued)->work;
    api->viewing->is_working = true;
    uv_queue_work(&api->loop->uv, &api->viewing->work, look, on_looked);
}

void serve_approval(struct order *order)
{
    struct api *api = order->api;
    bool is_whole = false;
    if (!input_flag(order, "whole", &is_whole) || !order_store(order))
        return;
    struct viewing *viewing = NEW(struct viewing);
    *viewing = (struct viewing){.api = api,
                                .order = order,
                                .store = office_spare_store(api->office),
                                .extent = is_whole ? VIEW_WHOLE : VIEW_BRIEF};
    viewing->id = arena_copy(&viewing->arena, order->subject);
    order->work = viewing;
    order->on_finished = on_finished;
    list_append(&api->viewers, &order->queued);
    start_next(api);
}

void viewings_close(struct api *api)
{
    if (api->viewing)
        api->viewing->api = NULL;
}
