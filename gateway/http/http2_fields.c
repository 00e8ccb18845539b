#include "gateway/http/http2_fields.h"

#include "policy/base/text.h"

enum {
    /* The pseudo-headers and content-length. */
    MAX_OWN_FIELDS = 5
};

static bool read_status(struct message *head, struct slice value)
{
    uint64_t status;
    if (!slice_to_number(value, 599, &status) || status < 100)
        return false;
    head->status = (unsigned)status;
    return true;
}

bool http2_field_read(struct message *head, struct arena *arena, struct slice name,
                      struct slice value)
{
    value = arena_copy(arena, slice_trim(value));
    if (slice_equals(name, S(":status")))
        return read_status(head, value);
    if (!slice_starts_with(name, S(":")))
        header_list_add(&head->headers, arena, arena_copy(arena, name), value);
    else if (slice_equals(name, S(":method")))
        head->method = value;
    else if (slice_equals(name, S(":path")))
        head->target = value;
    else if (slice_equals(name, S(":authority")))
        head->authority = value;
    return header_is_valid_value(value);
}

static void join_cookies(struct header_list *headers, struct arena *arena)
{
    struct slice_list crumbs = {0};
    for (size_t i = 0; i < headers->count; i++) {
        if (slice_equals(headers->items[i].name, S("cookie")))
            slice_list_add(&crumbs, arena, headers->items[i].value);
    }
    if (crumbs.count < 2)
        return;
    header_list_remove(headers, S("cookie"));
    header_list_add(headers, arena, S("cookie"), arena_join(arena, crumbs, S("; ")));
}

void http2_head_finish(struct message *head, struct arena *arena, bool has_body)
{
    head->has_body = has_body;
    if (!slice_to_number(header_list_value(head->headers, S("content-length")), INT64_MAX,
                         &head->length))
        head->length = LENGTH_UNKNOWN;
    if (head->method.size == 0)
        return;
    join_cookies(&head->headers, arena);
    if (head->authority.size &&
        !slice_equals_caseless(header_list_value(head->headers, S("host")), head->authority))
        header_list_add(&head->headers, arena, S("host"), head->authority);
    head->authority = S("");
}

static void add(struct http2_fields *fields, struct slice name, struct slice value, bool is_secret)
{
    /* A secret in the compression table could be guessed from the size of later requests. */
    fields->items[fields->count++] =
        (nghttp2_nv){(uint8_t *)name.data, (uint8_t *)(value.size ? value.data : ""), name.size,
                     value.size, is_secret ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE};
}

static struct http2_fields make_room(size_t count, struct arena *arena)
{
    return (struct http2_fields){
        arena_allocate(arena, (count + MAX_OWN_FIELDS) * sizeof(nghttp2_nv))};
}

static void add_all(struct http2_fields *fields, struct header_list headers)
{
    for (size_t i = 0; i < headers.count; i++)
        add(fields, headers.items[i].name, headers.items[i].value, headers.items[i].is_secret);
}

struct http2_fields http2_fields_of_head(const struct message *head, struct arena *arena)
{
    struct http2_fields fields = make_room(head->headers.count, arena);
    if (head->target_suffix.size)
        fields.secret_path = ARENA_CONCAT(arena, head->target, head->target_suffix);
    if (head->method.size) {
        add(&fields, S(":method"), head->method, false);
        add(&fields, S(":scheme"), S("https"), false);
        add(&fields, S(":authority"), head->authority, false);
        add(&fields, S(":path"), fields.secret_path.size ? fields.secret_path : head->target,
            fields.secret_path.size > 0);
    } else {
        add(&fields, S(":status"), text_decimal(arena, head->status), false);
    }
    add_all(&fields, head->headers);
    if (head->length != LENGTH_UNKNOWN && !message_is_interim(head) && head->status != 204)
        add(&fields, S("content-length"), text_decimal(arena, head->length), false);
    return fields;
}

struct http2_fields http2_fields_of_trailers(struct header_list trailers, struct arena *arena)
{
    struct http2_fields fields = make_room(trailers.count, arena);
    add_all(&fields, trailers);
    return fields;
}
