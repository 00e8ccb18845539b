/* Events as OpenTelemetry logs: OTLP/HTTP, in the JSON encoding. */
#include <inttypes.h>

#include "gateway/feed/visible.h"
#include "gateway/notify/entry.h"
#include "gateway/notify/post.h"
#include "policy/base/json.h"
#include "policy/base/memory.h"

enum {
    EVENTS_PER_READ = 256,
    ATTRIBUTE_SIZE = 200,
};

static const struct {
    unsigned number;
    struct slice text;
} severities[] = {
    [SEVERITY_INFO] = {9, SLICE_INIT("INFO")},
    [SEVERITY_NOTICE] = {10, SLICE_INIT("NOTICE")},
    [SEVERITY_WARNING] = {13, SLICE_INIT("WARN")},
};

struct otlp {
    struct post post;
    struct header_list headers;
    struct slice host_name;
};

static yyjson_mut_val *any_value(yyjson_mut_doc *document, struct slice text)
{
    yyjson_mut_val *value = yyjson_mut_obj(document);
    json_add_text(document, value, "stringValue", text);
    return value;
}

static void add_attribute(yyjson_mut_doc *document, yyjson_mut_val *attributes, struct slice key,
                          struct slice text)
{
    if (text.size == 0)
        return;
    SCOPED(buffer_release) struct buffer shown = {0};
    visible_append(&shown, text, ATTRIBUTE_SIZE);
    yyjson_mut_val *attribute = memory_require(yyjson_mut_arr_add_obj(document, attributes));
    json_add_text(document, attribute, "key", key);
    json_add(document, attribute, "value", any_value(document, buffer_view(&shown)));
}

static struct slice format_record(UNUSED const struct outlet *outlet,
                                  const struct stored_event *stored, struct arena *arena)
{
    const struct event *event = &stored->event;
    const char *kind = event_kind_names[event->kind];
    enum severity severity = entry_severity(event);
    yyjson_mut_doc *document = json_create();
    yyjson_mut_val *record = json_root(document);
    /* A collector turns a whole batch down for one time that does not fit its field. */
    uint64_t time_ms = MIN((uint64_t)event->record.time_ms, UINT64_MAX / 1000000);
    struct slice time = arena_format(arena, "%" PRIu64, time_ms * 1000000);
    json_add_text(document, record, "timeUnixNano", time);
    json_add_text(document, record, "observedTimeUnixNano", time);
    json_add(document, record, "severityNumber",
             yyjson_mut_uint(document, severities[severity].number));
    json_add_text(document, record, "severityText", severities[severity].text);
    json_add_text(document, record, "eventName", arena_format(arena, "lockgate.%s", kind));
    json_add(document, record, "body", any_value(document, entry_json(stored, arena)));
    yyjson_mut_val *attributes = json_add(document, record, "attributes", yyjson_mut_arr(document));
    add_attribute(document, attributes, S("lockgate.kind"), slice_of(kind));
    add_attribute(document, attributes, S("lockgate.agent"), event->record.agent);
    add_attribute(document, attributes, S("lockgate.session"), event->record.session);
    add_attribute(document, attributes, S("lockgate.code"), event->record.code);
    return json_finish(document, YYJSON_WRITE_ESCAPE_UNICODE, arena);
}

/* Makes `key` an array of one object, and returns that. */
static yyjson_mut_val *add_only_item(yyjson_mut_doc *document, yyjson_mut_val *object,
                                     const char *key)
{
    yyjson_mut_val *array = json_add(document, object, key, yyjson_mut_arr(document));
    return memory_require(yyjson_mut_arr_add_obj(document, array));
}

static void add_resource(yyjson_mut_doc *document, yyjson_mut_val *logs, struct slice host_name)
{
    yyjson_mut_val *resource = json_add(document, logs, "resource", yyjson_mut_obj(document));
    yyjson_mut_val *attributes =
        json_add(document, resource, "attributes", yyjson_mut_arr(document));
    add_attribute(document, attributes, S("service.name"), S("lockgate"));
    add_attribute(document, attributes, S("service.version"), S(LOCKGATE_VERSION));
    add_attribute(document, attributes, S("host.name"), host_name);
}

static bool compose(const struct outlet *outlet, UNUSED struct store *store, struct batch *batch)
{
    struct slice_list records = entries_take(outlet, batch, format_record);
    yyjson_mut_doc *document = json_create();
    yyjson_mut_val *logs = add_only_item(document, json_root(document), "resourceLogs");
    add_resource(document, logs, CONTAINER_OF(outlet, struct otlp, post.outlet)->host_name);
    yyjson_mut_val *scoped = add_only_item(document, logs, "scopeLogs");
    yyjson_mut_val *scope = json_add(document, scoped, "scope", yyjson_mut_obj(document));
    json_add_text(document, scope, "name", S("lockgate"));
    yyjson_mut_val *array = json_add(document, scoped, "logRecords", yyjson_mut_arr(document));
    for (size_t i = 0; i < records.count; i++)
        yyjson_mut_arr_append(array, memory_require(yyjson_mut_rawn(document, records.items[i].data,
                                                                    records.items[i].size)));
    slice_list_add(&batch->parts, &batch->arena, json_finish(document, 0, &batch->arena));
    return true;
}

static void send_batch(struct outlet *outlet, const struct batch *batch)
{
    struct otlp *otlp = CONTAINER_OF(outlet, struct otlp, post.outlet);
    struct header_list headers = {0};
    for (size_t i = 0; i < otlp->headers.count; i++) {
        const struct header *header = &otlp->headers.items[i];
        header_list_add(&headers, &otlp->post.arena, header->name, header->value)->is_secret = true;
    }
    post_send(&otlp->post, headers, batch->parts.items[0]);
}

/* A 64-bit number comes as a string or as a number. */
static uint64_t read_rejected(struct slice body)
{
    yyjson_doc *document = yyjson_read(body.data, body.size, 0);
    yyjson_val *value = yyjson_doc_ptr_get(document, "/partialSuccess/rejectedLogRecords");
    uint64_t count;
    if (!slice_to_number(slice_of(yyjson_get_str(value)), UINT64_MAX, &count))
        count = yyjson_get_uint(value);
    yyjson_doc_free(document);
    return count;
}

/* OTLP retries only 429 and 502 to 504. But a wrong URL or key says nothing against the batch, and
 * to drop it would lose every event until somebody notices. */
static void judge(const struct fetch_result *reply, struct delivery *delivery)
{
    unsigned status = reply->status;
    bool is_kept = status < 400 || status == 401 || status == 404 || status == 429 ||
                   (status >= 502 && status <= 504);
    if (!is_kept)
        delivery->fate = FATE_REJECTED;
    if (delivery->fate == FATE_DELIVERED && (delivery->rejected = read_rejected(reply->body)))
        delivery->reason = "it took only a part of a batch";
}

static void read_headers(struct otlp *otlp, struct outlets *outlets, struct header_list secrets)
{
    struct destination *destination = otlp->post.outlet.destination;
    for (size_t i = 0; i < secrets.count; i++) {
        struct slice value = outlets_take_secret(outlets, destination, secrets.items[i].value);
        if (!header_is_valid_value(value))
            outlets_note_fault(outlets, destination,
                               "the secret `%s` cannot be a header, as it has a control character",
                               secrets.items[i].value.data);
        header_list_add(&otlp->headers, &outlets->arena, secrets.items[i].name, value);
    }
}

void otlp_add(struct outlets *outlets, const struct otlp_settings *settings)
{
    static const struct outlet_methods methods = {compose, entries_compose_test, send_batch,
                                                  post_stop};
    struct otlp *otlp = ARENA_NEW(&outlets->arena, struct otlp, 1);
    struct post *post = &otlp->post;
    *post = post_make(outlets, &settings->receiver, S("otlp"));
    post->judge = judge;
    if (slice_equals(post->target, S("/")))
        post->target = S("/v1/logs");
    post->outlet.methods = &methods;
    post->outlet.bookmark = S("otlp");
    post->outlet.query = (struct event_query){{settings->kinds}, .limit = EVENTS_PER_READ};
    otlp->host_name = entry_host_name(&outlets->arena);
    read_headers(otlp, outlets, settings->header_secrets);
    outlets_add(outlets, &post->outlet);
}
