#include "gateway/process/control.h"

#include <errno.h>

#include "gateway/net/channel.h"
#include "gateway/os/state.h"
#include "gateway/process/seat.h"

enum {
    PATIENCE_MS = 60 * SECONDS
};

/* To one keeper. */
struct control_leg {
    struct control_round *round;
    struct channel channel;
};

static void on_answer(struct channel *channel, struct channel_message *message)
{
    struct control_leg *leg = CONTAINER_OF(channel, struct control_leg, channel);
    struct control_round *round = leg->round;
    if (message->type != CONTROL_DONE) {
        round->result = CONTROL_FAILED;
        error_set(&round->error, "%.*s", SLICE_FORMAT(message->body));
        return;
    }
    if (round->result == CONTROL_NOT_RUNNING)
        round->result = CONTROL_DONE;
    if (leg == round->legs || buffer_size(&round->status_json) == 0) {
        buffer_clear(&round->status_json);
        buffer_append(&round->status_json, message->body);
    }
}

static void on_over(struct timer *timer)
{
    struct control_round *round = CONTAINER_OF(timer, struct control_round, timer);
    if (round->open_count) {
        round->result = CONTROL_FAILED;
        error_set(&round->error, "the gateway on %s did not answer", round->folder);
    }
    round->on_done(round);
}

/* A keeper hangs up without a word only as it ends, which runs do all the time. */
static void on_closed(struct channel *channel)
{
    struct control_round *round = CONTAINER_OF(channel, struct control_leg, channel)->round;
    if (--round->open_count == 0)
        timer_set(&round->timer, round->loop, 0, on_over);
}

static void call_keeper(struct control_round *round, const char *socket_name,
                        enum control_request request)
{
    struct control_leg *leg = &round->legs[round->leg_count++];
    *leg = (struct control_leg){round, {on_answer, on_closed}};
    int socket = channel_socket_connect(round->folder, socket_name);
    if (socket < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return;
    if (socket < 0 || !channel_open(&leg->channel, round->loop, socket)) {
        round->result = CONTROL_FAILED;
        error_from_errno(&round->error, "cannot reach the gateway on %s", round->folder);
        return;
    }
    round->open_count++;
    channel_send(&leg->channel, (struct channel_message){.type = request, .descriptor = -1});
}

void control_round_start(struct control_round *round, struct loop *loop, const char *folder,
                         enum control_request request)
{
    round->loop = loop;
    round->folder = folder;
    round->result = CONTROL_NOT_RUNNING;
    error_set(&round->error, "no gateway is running on %s", folder);

    struct slice_list names = {0};
    slice_list_add(&names, &round->arena, S(STATE_CONTROL_SOCKET));
    if (request != CONTROL_STATUS &&
        !seat_list_run_sockets(folder, &names, &round->arena, &round->error))
        round->result = CONTROL_FAILED;
    round->legs = ARENA_NEW(&round->arena, struct control_leg, names.count);
    for (size_t i = 0; i < names.count; i++)
        call_keeper(round, names.items[i].data, request);
    timer_set(&round->timer, loop, round->open_count ? PATIENCE_MS : 0, on_over);
}

void control_round_release(struct control_round *round)
{
    for (size_t i = 0; i < round->leg_count; i++)
        channel_close(&round->legs[i].channel);
    timer_release(&round->timer);
    buffer_release(&round->status_json);
    arena_release(&round->arena);
    round->leg_count = 0;
}

static void stop_loop(struct control_round *round)
{
    loop_stop(round->loop);
}

enum control_result control_call(const char *folder, enum control_request request,
                                 struct buffer *status_json, struct error *error)
{
    struct loop loop;
    if (!loop_init(&loop, error))
        return CONTROL_FAILED;
    struct control_round round = {stop_loop};
    control_round_start(&round, &loop, folder, request);
    loop_run(&loop);
    buffer_append(status_json, buffer_view(&round.status_json));
    *error = round.error;
    control_round_release(&round);
    loop_close(&loop);
    return round.result;
}
