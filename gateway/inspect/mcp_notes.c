/* Which request a response answers, when it comes on another connection or an id is used twice.
 *
 * The agent chooses ids, so it could try to pass one tool's result off as another's. A request is
 * therefore pinned under its session and id until it is answered, and a second one with that id
 * leaves both unknown. A resumed stream is known by the server's own event id, not by the agent's.
 */
#include <ctype.h>
#include <sodium.h>

#include "gateway/inspect/mcp.h"
#include "gateway/os/clock.h"
#include "gateway/os/memo.h"
#include "policy/body/scan.h"

enum topic {
    TOPIC_ENDPOINT = 'e', /* the channel is that of an open stream of the old transport */
    TOPIC_REQUEST = 'r',
    TOPIC_NOTICE = 'n',
    TOPIC_EVENT = 'v',
    /* These two are of the whole origin. */
    TOPIC_TASK = 't',
    /* A request that went to no known endpoint, and is not yet seen to be answered where it was
     * asked. The server may know it for another spelling of one, and answer on its stream. */
    TOPIC_STRAY = 's',
};

static struct memo_key key_of(struct inspection *inspection, enum topic topic, struct slice id)
{
    const struct mcp *mcp = inspection->state;
    char letter = (char)topic;
    struct slice channel =
        topic == TOPIC_TASK || topic == TOPIC_STRAY ? S("") : buffer_view(&mcp->channel);
    return (struct memo_key){inspection->setup.agent,
                             ARENA_CONCAT(inspection->scratch, slice_make(&letter, 1),
                                          inspection->setup.origin, S("\n"), channel, S("\n"), id),
                             clock_steady_ms()};
}

static enum memo_answer look_up(struct inspection *inspection, enum topic topic, struct slice id,
                                struct slice *value)
{
    *value = S("");
    if (!inspection->setup.memo)
        return MEMO_MISSING;
    return memo_read(inspection->setup.memo, key_of(inspection, topic, id), inspection->scratch,
                     value);
}

static void put(struct inspection *inspection,
                void (*write)(struct memo *, struct memo_key, struct slice), enum topic topic,
                struct slice id, struct slice value)
{
    if (inspection->setup.memo)
        write(inspection->setup.memo, key_of(inspection, topic, id), value);
}

struct purpose purpose_make(unsigned kind, struct slice name, bool is_any_tool)
{
    name = slice_take(name, INSPECT_MAX_TOOL_NAME);
    struct purpose purpose = {0, kind, is_any_tool, (uint16_t)name.size};
    memcpy(purpose.name, name.size ? name.data : "", name.size);
    return purpose;
}

static struct slice bytes_of(const struct purpose *purpose)
{
    return slice_make(purpose, sizeof *purpose);
}

/* Unknown unless it is found. */
static enum memo_answer read_purpose(struct inspection *inspection, enum topic topic,
                                     struct slice id, struct purpose *purpose)
{
    struct slice value;
    enum memo_answer answer = look_up(inspection, topic, id, &value);
    *purpose = (struct purpose){0};
    if (value.size == sizeof *purpose)
        memcpy(purpose, value.data, sizeof *purpose);
    return answer;
}

static bool judges_results(const struct inspection *inspection)
{
    return firewall_has_say(inspection->setup.firewall, CALL_RESULT);
}

/* A server may read a UUID in either case, and with or without its dashes. */
static void append_session(struct buffer *channel, struct slice session)
{
    buffer_append(channel, session.size ? S("#") : S(""));
    for (size_t i = 0; i < session.size; i++) {
        char letter = ascii_lower(session.data[i]);
        buffer_append(channel, slice_make(&letter, isalnum((unsigned char)letter) != 0));
    }
}

void mcp_find_channel(struct inspection *inspection)
{
    struct mcp *mcp = inspection->state;
    struct header_list headers = inspection->setup.headers;
    struct slice session = header_list_value(headers, S("Mcp-Session-Id")), unused;
    buffer_append(&mcp->channel, inspection->setup.target);
    mcp->is_old_post = !session.size && slice_equals(inspection->setup.method, S("POST")) &&
                       look_up(inspection, TOPIC_ENDPOINT, S(""), &unused) == MEMO_FOUND;
    if (mcp->is_old_post)
        return;
    buffer_clear(&mcp->channel);
    append_session(&mcp->channel, session);
    struct slice last_event = header_list_value(headers, S("Last-Event-ID"));
    if (last_event.size)
        read_purpose(inspection, TOPIC_EVENT, last_event, &mcp->resumed);
}

void mcp_note_sending(struct inspection *inspection)
{
    struct mcp *mcp = inspection->state;
    if (!mcp->is_old_post && !judges_results(inspection))
        return;
    for (size_t i = 0; i < mcp->request_count; i++) {
        struct mcp_request *request = &mcp->requests[i];
        if (request->notice.size) {
            put(inspection, memo_jot, TOPIC_NOTICE, request->id,
                slice_take(request->notice, MEMO_MAX_SIZE));
            continue;
        }
        randombytes_buf(&request->purpose.nonce, sizeof request->purpose.nonce);
        request->is_pinned = inspection->setup.memo && buffer_size(&mcp->channel);
        if (request->is_pinned)
            put(inspection, memo_pin, TOPIC_REQUEST, request->id, bytes_of(&request->purpose));
        request->is_stray = !mcp->is_old_post;
        if (request->is_stray)
            put(inspection, memo_pin, TOPIC_STRAY, request->id, S(""));
    }
}

static void end_straying(struct inspection *inspection, struct mcp_request *request)
{
    if (request->is_stray)
        put(inspection, memo_unpin, TOPIC_STRAY, request->id, S(""));
    request->is_stray = false;
}

void mcp_note_reply(struct inspection *inspection, struct slice media_type)
{
    struct mcp *mcp = inspection->state;
    bool is_turned_down = inspection->status / 100 == 4;
    for (size_t i = 0; i < mcp->request_count; i++) {
        struct mcp_request *request = &mcp->requests[i];
        if (is_turned_down || slice_equals(media_type, S("text/event-stream")))
            end_straying(inspection, request);
        if (is_turned_down && request->is_pinned) {
            put(inspection, memo_unpin, TOPIC_REQUEST, request->id, bytes_of(&request->purpose));
            request->is_pinned = false;
        }
    }
}

void mcp_note_event_id(struct inspection *inspection, struct slice id)
{
    const struct mcp *mcp = inspection->state;
    const struct purpose *purpose =
        mcp->request_count == 1 ? &mcp->requests->purpose : &mcp->resumed;
    if (purpose->kind != PURPOSE_UNKNOWN && mcp->request_count <= 1 && judges_results(inspection))
        put(inspection, memo_jot, TOPIC_EVENT, id, bytes_of(purpose));
}

/* The request target that a client makes of a URL reference. */
static void append_resolved(struct buffer *target, struct slice base, struct slice reference)
{
    struct slice path = slice_cut(&base, '?'), authority;
    reference = slice_cut(&reference, '#');
    if (scan_take(&reference, S("https://")) || scan_take(&reference, S("http://")) ||
        scan_take(&reference, S("//"))) {
        path = scan_until(&reference, S("/"), &authority) ? S("/") : S("");
    } else if (slice_starts_with(reference, S("/"))) {
        path = S("");
    } else if (!slice_starts_with(reference, S("?"))) {
        while (path.size && !slice_ends_with(path, S("/")))
            path.size--;
        scan_take(&reference, S("./"));
    }
    buffer_append(target, path);
    buffer_append(target, reference);
}

static void close_endpoint(struct inspection *inspection)
{
    struct mcp *mcp = inspection->state;
    if (mcp->is_old_stream)
        put(inspection, memo_unpin, TOPIC_ENDPOINT, S(""), S(""));
}

void mcp_note_endpoint(struct inspection *inspection, struct slice reference)
{
    struct mcp *mcp = inspection->state;
    if (!slice_equals(inspection->setup.method, S("GET")) || reference.size > 8 * KIB)
        return;
    close_endpoint(inspection);
    buffer_clear(&mcp->channel);
    append_resolved(&mcp->channel, inspection->setup.target, slice_trim(reference));
    put(inspection, memo_pin, TOPIC_ENDPOINT, S(""), S(""));
    if (!mcp->is_old_stream)
        mcp->server = S("");
    mcp->is_old_stream = true;
}

void mcp_release(struct inspection *inspection)
{
    close_endpoint(inspection);
    buffer_release(&((struct mcp *)inspection->state)->channel);
}

void mcp_note_task(struct inspection *inspection, struct slice task, struct slice tool)
{
    put(inspection, memo_jot, TOPIC_TASK, task, tool);
}

struct purpose mcp_purpose_of_task(struct inspection *inspection, unsigned kind, struct slice task)
{
    const struct mcp *mcp = inspection->state;
    struct slice tool;
    bool is_known = look_up(inspection, TOPIC_TASK, task, &tool) == MEMO_FOUND;
    return purpose_make(kind, is_known ? tool : mcp->server, !is_known);
}

struct slice mcp_notice_of(struct inspection *inspection, struct slice id)
{
    struct slice notice;
    bool is_known = look_up(inspection, TOPIC_NOTICE, id, &notice) == MEMO_FOUND;
    return is_known ? notice : S("Lockgate blocked this call");
}

static struct purpose take_from_old_stream(struct inspection *inspection, struct slice id)
{
    struct mcp *mcp = inspection->state;
    struct purpose purpose;
    struct slice unused;
    if (look_up(inspection, TOPIC_STRAY, id, &unused) != MEMO_MISSING ||
        read_purpose(inspection, TOPIC_REQUEST, id, &purpose) != MEMO_FOUND)
        return (struct purpose){0};
    put(inspection, memo_unpin, TOPIC_REQUEST, id, bytes_of(&purpose));
    if (purpose.is_any_tool && !mcp->server.size)
        mcp->server = arena_copy(&inspection->arena, purpose_name(&purpose));
    return purpose;
}

/* Servers send a response to the stream that last used its id, so what this stream was opened for
 * holds only if no other request has had that id meanwhile. */
static struct purpose confirm(struct inspection *inspection, struct slice id,
                              const struct purpose *expected)
{
    struct purpose pinned;
    enum memo_answer answer = read_purpose(inspection, TOPIC_REQUEST, id, &pinned);
    if (answer != MEMO_MISSING && (answer == MEMO_DOUBTFUL || pinned.nonce != expected->nonce))
        return (struct purpose){0};
    put(inspection, memo_unpin, TOPIC_REQUEST, id, bytes_of(expected));
    return *expected;
}

struct purpose mcp_take_purpose(struct inspection *inspection, struct slice id)
{
    struct mcp *mcp = inspection->state;
    if (mcp->is_old_stream)
        return take_from_old_stream(inspection, id);
    for (size_t i = 0; i < mcp->request_count; i++) {
        struct mcp_request *request = &mcp->requests[i];
        if (slice_equals(request->id, id)) {
            end_straying(inspection, request);
            return request->is_pinned ? confirm(inspection, id, &request->purpose)
                                      : request->purpose;
        }
    }
    if (mcp->request_count || mcp->resumed.kind == PURPOSE_UNKNOWN)
        return (struct purpose){0};
    return confirm(inspection, id, &mcp->resumed);
}
