/* A webhook has an outlet for each topic, so that a flood of approvals hides no sequence. */
#include "gateway/notify/announcement.h"
#include "gateway/notify/post.h"
#include "gateway/notify/signature.h"
#include "gateway/os/clock.h"
#include "gateway/store/approval_view.h"

enum {
    BURST = 10, /* messages; one more is allowed after each interval */
    INTERVAL_MS = 6000,
    MAX_AGE_MS = 3 * 24 * 60 * 60 * 1000,
    /* The message itself may be what the receiver fails at, and a summary quotes no agent. */
    FAILURES_BEFORE_SUMMARY = 3,
};

#define BURST_MS ((int64_t)BURST * INTERVAL_MS)

static const struct event_filter filters[] = {
    [TOPIC_APPROVAL] = {1U << EVENT_APPROVAL, .verdict = SLICE_INIT("pending")},
    [TOPIC_SEQUENCE] = {1U << EVENT_SEQUENCE},
    [TOPIC_CREDENTIAL] = {1U << EVENT_CREDENTIAL},
};

struct webhook {
    struct post post;
    const struct webhook_settings *settings;
    enum topic topic;
    struct slice key, console_url;
};

static const struct webhook *webhook_of(const struct outlet *outlet)
{
    return CONTAINER_OF(outlet, struct webhook, post.outlet);
}

static struct wording wording_of(const struct webhook *webhook, struct batch *batch)
{
    return (struct wording){&batch->arena, webhook->console_url, webhook->settings->shows_values};
}

static void put(const struct webhook *webhook, struct announcement announcement,
                struct batch *batch)
{
    batch->id = announcement.id;
    slice_list_add(&batch->parts, &batch->arena,
                   webhook->settings->format == WEBHOOK_SLACK
                       ? announcement_slack(&announcement, &batch->arena)
                       : announcement_json(&announcement, &batch->arena));
}

static struct slice approval_id(const struct stored_event *event)
{
    struct slice summary = event->event.record.summary;
    slice_cut(&summary, ' ');
    return summary;
}

/* STORE_MISSING once nobody needs to hear of it. */
static enum store_result find_pending(struct store *store, const struct stored_event *event,
                                      struct arena *arena, struct approval *approval)
{
    enum store_result result =
        approval_find(store, approval_id(event), arena, approval, &(struct error){0});
    return result == STORE_OK && approval->state != APPROVAL_PENDING ? STORE_MISSING : result;
}

/* Leaves in the page only the events that are still news. */
static bool sift(struct store *store, struct batch *batch)
{
    struct event_page *page = &batch->page;
    size_t kept = 0;
    for (size_t i = 0; i < page->count; i++) {
        const struct stored_event *event = &page->items[i];
        struct approval approval;
        enum store_result result = STORE_OK;
        if (event->event.kind == EVENT_APPROVAL)
            result = find_pending(store, event, &batch->arena, &approval);
        if (result == STORE_FAILED)
            return false;
        if (result == STORE_OK && event->event.record.time_ms < batch->now_ms - MAX_AGE_MS)
            batch->dropped++;
        else if (result == STORE_OK)
            page->items[kept++] = *event;
    }
    page->count = kept;
    return true;
}

static bool put_approval(const struct webhook *webhook, struct store *store, struct batch *batch)
{
    SCOPED(arena_release) struct arena arena = {0}; /* the body can be large */
    const struct stored_event *event = batch->page.items;
    struct approval approval;
    struct petition petition;
    if (approval_read_petition(store, approval_id(event), &arena, &approval, &petition,
                               &(struct error){0}) != STORE_OK)
        return false;
    put(webhook, announce_approval(wording_of(webhook, batch), event, &approval, &petition), batch);
    return true;
}

static bool put_first(const struct webhook *webhook, struct store *store, struct batch *batch)
{
    const struct stored_event *event = batch->page.items;
    batch->count = 1;
    batch->pace_ms += INTERVAL_MS;
    if (batch->page.count > 1)
        batch->last = batch->page.items[1].cursor - 1;
    if (webhook->topic == TOPIC_APPROVAL)
        return put_approval(webhook, store, batch);
    put(webhook,
        webhook->topic == TOPIC_SEQUENCE ? announce_sequence(wording_of(webhook, batch), event)
                                         : announce_credential(wording_of(webhook, batch), event),
        batch);
    return true;
}

/* `pace_ms` is when a whole burst will be allowed again. */
static bool compose(const struct outlet *outlet, struct store *store, struct batch *batch)
{
    const struct webhook *webhook = webhook_of(outlet);
    if (batch->pace_ms < batch->now_ms || batch->pace_ms > batch->now_ms + BURST_MS)
        batch->pace_ms = batch->now_ms; /* the second is a clock that was set back */
    int64_t credit_ms = batch->now_ms + BURST_MS - batch->pace_ms;
    if (credit_ms < INTERVAL_MS) {
        batch->wait_ms = (uint64_t)(INTERVAL_MS - credit_ms);
        return true;
    }
    if (!sift(store, batch))
        return false;
    size_t count = batch->page.count;
    if (count <= (batch->failures < FAILURES_BEFORE_SUMMARY ? (size_t)credit_ms / INTERVAL_MS : 1))
        return count == 0 || put_first(webhook, store, batch);
    batch->count = count;
    batch->pace_ms = batch->now_ms + BURST_MS;
    put(webhook,
        announce_summary(wording_of(webhook, batch), webhook->topic, batch->page.items, count),
        batch);
    return true;
}

static void compose_test(const struct outlet *outlet, struct batch *batch)
{
    const struct webhook *webhook = webhook_of(outlet);
    put(webhook, announce_test(wording_of(webhook, batch), batch->now_ms), batch);
}

static void send_batch(struct outlet *outlet, const struct batch *batch)
{
    struct webhook *webhook = CONTAINER_OF(outlet, struct webhook, post.outlet);
    struct header_list headers = {0};
    struct slice body = batch->parts.items[0];
    if (webhook->key.size)
        signature_add(&headers, &webhook->post.arena, webhook->key, batch->id, clock_wall_ms(),
                      body);
    post_send(&webhook->post, headers, body);
}

static void judge(const struct fetch_result *reply, struct delivery *delivery)
{
    if (reply->status == 410)
        delivery->fate = FATE_UNWANTED;
    else if (reply->status == 413 || reply->status == 422)
        delivery->fate = FATE_REJECTED;
}

static struct slice read_key(struct outlets *outlets, struct destination *destination,
                             struct slice name)
{
    struct slice key = {0};
    struct error error;
    if (name.size && !signature_read_key(outlets_take_secret(outlets, destination, name),
                                         &outlets->arena, &key, &error))
        outlets_note_fault(outlets, destination, "the secret `%s` cannot sign: %s", name.data,
                           error.text);
    if (key.size)
        slice_list_add(&outlets->secrets, &outlets->arena, key);
    return key;
}

void webhook_add(struct outlets *outlets, const struct webhook_settings *settings, size_t number)
{
    static const struct outlet_methods methods = {compose, compose_test, send_batch, post_stop};
    struct arena *arena = &outlets->arena;
    struct post post =
        post_make(outlets, &settings->receiver, arena_format(arena, "webhook %zu", number));
    post.outlet.methods = &methods;
    post.judge = judge;
    struct slice key = read_key(outlets, post.outlet.destination, settings->secret);
    struct slice console_url = announcement_console_url(outlets->settings, arena);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (!(settings->topics >> topic & 1))
            continue;
        struct webhook *webhook = ARENA_NEW(arena, struct webhook, 1);
        *webhook = (struct webhook){post, settings, topic, key, console_url};
        webhook->post.outlet.query.filter = filters[topic];
        webhook->post.outlet.bookmark =
            arena_format(arena, "webhook %s %s", topic_names[topic], post.outlet.bookmark.data);
        outlets_add(outlets, &webhook->post.outlet);
    }
}
