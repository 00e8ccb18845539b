#include "tests/unit/gateway/admin/stage.h"

#include <sodium.h>
#include <unistd.h>

#include "gateway/admin/briefing.h"
#include "gateway/admin/protocol.h"
#include "gateway/net/timer.h"
#include "gateway/os/parcel.h"
#include "tests/unit/check.h"

enum {
    PATIENCE_MS = 60 * SECONDS
};

struct stage stage;
static struct timer pulse;
static uint64_t deadline;

static void on_pulse(UNUSED struct timer *timer)
{
}

void stage_turn(void)
{
    assert_true(loop_now(&stage.loop) < deadline);
    timer_set(&pulse, &stage.loop, 2, on_pulse);
    uv_run(&stage.loop.uv, UV_RUN_ONCE);
}

static void tell(enum to_admin type, uint64_t number, int descriptor)
{
    SCOPED(buffer_release) struct buffer body = {0};
    buffer_put_number(&body, number, 8);
    channel_send(&stage.channel, (struct channel_message){type, buffer_view(&body), descriptor});
    if (descriptor >= 0)
        close(descriptor);
}

void stage_confirm_bulletin(void)
{
    for (size_t i = 0; i < WORKER_COUNT; i++)
        assert_true(liaison_set_roster(stage.workers[i], buffer_view(&stage.roster)));
    tell(TO_ADMIN_IN_FORCE, stage.bulletin, -1);
}

static void on_message(UNUSED struct channel *channel, struct channel_message *message)
{
    struct cursor body = {.rest = message->body};
    uint64_t first = cursor_number(&body, 8);
    if (message->type == FROM_ADMIN_NONSENSE)
        stage.nonsense_line = first;
    if (message->type != FROM_ADMIN_BULLETIN)
        return;
    stage.bulletin = cursor_number(&body, 8);
    buffer_clear(&stage.roster);
    assert_true(parcel_open(message->descriptor, MIB, &stage.roster, &stage.error));
    buffer_consume(&stage.roster,
                   4 + cursor_sized(&(struct cursor){buffer_view(&stage.roster)}).size);
    if (!stage.holds_back_bulletins)
        stage_confirm_bulletin();
}

static void on_closed(UNUSED struct channel *channel)
{
}

static void on_standings_changed(UNUSED void *owner)
{
}

int stage_open_line(void)
{
    int sockets[2];
    assert_true(channel_socket_pair(sockets));
    tell(TO_ADMIN_WORKER, ++stage.last_line, sockets[0]);
    return sockets[1];
}

void stage_announce(void)
{
    tell(TO_ADMIN_REFRESH, ++stage.refresh, -1);
}

static void brief(void)
{
    tell(TO_ADMIN_CONFIGURE, 0,
         briefing_write(&stage.config, buffer_view(&stage.roster), S(""), NULL, &stage.error));
}

void stage_configure(const char *settings, const char *policy)
{
    config_release(&stage.config);
    buffer_append(&stage.config.settings_text, slice_of(settings));
    buffer_append(&stage.config.policy_text, slice_of(policy));
    if (!config_parse(&stage.config, &stage.error))
        fail_msg("%s", stage.error.text);
    brief();
}

void stage_start_office(void)
{
    int sockets[2];
    stage.channel = (struct channel){on_message, on_closed};
    assert_true(channel_socket_pair(sockets) &&
                channel_open(&stage.channel, &stage.loop, sockets[0]));
    struct office_order order = {sockets[1], -1};
    order.store = store_open(stage.folder, (struct store_options){0}, &order.store_error);
    stage.office = office_open(&order, &stage.loop, &stage.error);
    assert_non_null(stage.office);
    brief();
    for (size_t i = 0; i < WORKER_COUNT; i++)
        assert_true(liaison_connect(stage.workers[i], stage_open_line()));
    stage_announce();
}

void stage_stop_office(void)
{
    assert_true(office_close(stage.office));
    stage.office = NULL;
    channel_close(&stage.channel);
}

static struct liaison *create_worker(void)
{
    return liaison_create(&stage.loop, (struct liaison_hooks){on_standings_changed});
}

void stage_replace_worker(size_t index)
{
    liaison_destroy(stage.workers[index]);
    stage.workers[index] = create_worker();
    assert_true(liaison_connect(stage.workers[index], stage_open_line()));
}

void stage_open(const char *folder, const char *settings, const char *policy)
{
    stage = (struct stage){folder};
    assert_true(sodium_init() >= 0 && loop_init(&stage.loop, &stage.error));
    deadline = loop_now(&stage.loop) + PATIENCE_MS;
    stage.store = store_open(folder, (struct store_options){0}, &stage.error);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        stage.workers[i] = create_worker();
    stage_configure(settings, policy);
    stage_start_office();
}

void stage_close(void)
{
    for (size_t i = 0; i < WORKER_COUNT; i++)
        liaison_destroy(stage.workers[i]);
    if (stage.office)
        stage_stop_office();
    timer_release(&pulse);
    loop_close(&stage.loop);
    store_close(&stage.store);
    config_release(&stage.config);
    buffer_release(&stage.roster);
    arena_release(&stage.arena);
}

static void on_answer(struct question *question, const struct answer *answer)
{
    struct probe *probe = CONTAINER_OF(question, struct probe, question);
    probe->kind = (int)answer->kind;
    probe->spend = answer->spend;
    probe->approval = arena_copy(&stage.arena, answer->approval);
    probe->approver = arena_copy(&stage.arena, answer->approver);
}

struct probe *probe_create(void)
{
    struct probe *probe = ARENA_NEW(&stage.arena, struct probe, 1);
    probe->question.on_answer = on_answer;
    probe->kind = NO_ANSWER;
    randombytes_buf(probe->id, sizeof probe->id);
    return probe;
}

struct party probe_party(const struct probe *probe)
{
    return (struct party){S(AGENT), S(SESSION), probe->id};
}

int probe_await(struct probe *probe)
{
    TURN_UNTIL(probe->kind != NO_ANSWER);
    return probe->kind;
}

/* Twice, as what one worker has said may call for an answer to the other. */
void stage_settle(void)
{
    for (size_t i = 0; i < (size_t)2 * WORKER_COUNT; i++) {
        struct probe *probe = probe_create();
        liaison_ask_cap(stage.workers[i % WORKER_COUNT], &probe->question, probe_party(probe),
                        (struct cap_query){0});
        probe_await(probe);
    }
}
