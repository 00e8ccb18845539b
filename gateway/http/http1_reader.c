#include "gateway/http/http1_reader.h"

static struct http1_reader *reader_of(llhttp_t *parser)
{
    return CONTAINER_OF(parser, struct http1_reader, parser);
}

static int emit(struct http1_reader *reader, enum http1_event event)
{
    reader->event = event;
    return HPE_PAUSED;
}

static int on_message_begin(llhttp_t *parser)
{
    reader_of(parser)->has_begun = true;
    return HPE_OK;
}

static int on_fragment(llhttp_t *parser, const char *bytes, size_t size)
{
    buffer_append(&reader_of(parser)->token, slice_make(bytes, size));
    return HPE_OK;
}

static struct slice take_token(struct http1_reader *reader)
{
    struct slice token = arena_copy(&reader->arena, slice_trim(buffer_view(&reader->token)));
    buffer_clear(&reader->token);
    return token;
}

static int on_url_complete(llhttp_t *parser)
{
    struct http1_reader *reader = reader_of(parser);
    reader->head.method = slice_of(llhttp_method_name(parser->method));
    reader->head.target = take_token(reader);
    return HPE_OK;
}

static int on_status_complete(llhttp_t *parser)
{
    reader_of(parser)->head.reason = take_token(reader_of(parser));
    return HPE_OK;
}

static int on_header_field_complete(llhttp_t *parser)
{
    reader_of(parser)->field_name = take_token(reader_of(parser));
    return HPE_OK;
}

static int on_header_value_complete(llhttp_t *parser)
{
    struct http1_reader *reader = reader_of(parser);
    struct header_list *fields = reader->has_head ? &reader->trailers : &reader->head.headers;
    header_list_add(fields, &reader->arena, reader->field_name, take_token(reader));
    if (fields->count <= MESSAGE_MAX_FIELDS)
        return HPE_OK;
    reader->is_too_large = true;
    reader->error = "it has too many fields";
    return emit(reader, HTTP1_ERROR);
}

static int on_headers_complete(llhttp_t *parser)
{
    return emit(reader_of(parser), HTTP1_HEAD);
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size)
{
    reader_of(parser)->data = slice_make(bytes, size);
    return size ? emit(reader_of(parser), HTTP1_DATA) : HPE_OK;
}

static int on_message_complete(llhttp_t *parser)
{
    return emit(reader_of(parser), HTTP1_END);
}

static const llhttp_settings_t callbacks = {
    .on_message_begin = on_message_begin,
    .on_url = on_fragment,
    .on_status = on_fragment,
    .on_header_field = on_fragment,
    .on_header_value = on_fragment,
    .on_url_complete = on_url_complete,
    .on_status_complete = on_status_complete,
    .on_header_field_complete = on_header_field_complete,
    .on_header_value_complete = on_header_value_complete,
    .on_headers_complete = on_headers_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

void http1_reader_init(struct http1_reader *reader, bool reads_replies, size_t max_head_size)
{
    *reader = (struct http1_reader){.max_head_size = max_head_size};
    llhttp_init(&reader->parser, reads_replies ? HTTP_RESPONSE : HTTP_REQUEST, &callbacks);
}

void http1_reader_release(struct http1_reader *reader)
{
    arena_release(&reader->arena);
    buffer_release(&reader->token);
}

void http1_reader_next(struct http1_reader *reader)
{
    bool answers_head = reader->answers_head;
    http1_reader_release(reader);
    http1_reader_init(reader, reader->parser.type == HTTP_RESPONSE, reader->max_head_size);
    reader->answers_head = answers_head;
}

static enum http1_event fail(struct http1_reader *reader, const char *error)
{
    reader->error = error;
    return HTTP1_ERROR;
}

/* What llhttp lets through although two servers might read it differently. */
static const char *framing_fault(const struct http1_reader *reader)
{
    const llhttp_t *parser = &reader->parser;
    struct header_list headers = reader->head.headers;
    if (parser->http_major != 1)
        return "the version is not HTTP/1.0 or HTTP/1.1";
    if (parser->type == HTTP_RESPONSE && (parser->status_code < 100 || parser->status_code > 599))
        return "the status is out of range";
    if (!header_is_valid_value(reader->head.reason))
        return "the reason phrase has a control character";
    if (parser->content_length > INT64_MAX)
        return "Content-Length is too large";

    size_t codings = header_list_count(headers, S("transfer-encoding"));
    if (codings == 0)
        return NULL;
    if (codings > 1 || !(parser->flags & F_CHUNKED) ||
        !slice_equals_caseless(header_list_value(headers, S("transfer-encoding")), S("chunked")))
        return "Transfer-Encoding is not just chunked";
    if ((parser->flags & F_CONTENT_LENGTH) || reader->is_version_1_0)
        return "Transfer-Encoding comes with Content-Length or HTTP/1.0";
    return NULL;
}

static enum http1_event finish_head(struct http1_reader *reader)
{
    llhttp_t *parser = &reader->parser;
    struct message *head = &reader->head;
    reader->is_version_1_0 = parser->http_minor == 0;
    const char *fault = framing_fault(reader);
    if (fault)
        return fail(reader, fault);

    reader->has_head = true;
    head->status = parser->status_code;
    head->length = parser->flags & F_CONTENT_LENGTH ? parser->content_length : LENGTH_UNKNOWN;
    if (parser->type == HTTP_RESPONSE)
        head->has_body = message_reply_has_body(reader->answers_head, head->status);
    else
        head->has_body = (parser->flags & F_CHUNKED) || parser->content_length > 0;
    if (!head->has_body)
        parser->flags |= F_SKIPBODY;
    reader->keeps_alive = llhttp_should_keep_alive(parser);
    return HTTP1_HEAD;
}

enum http1_event http1_read(struct http1_reader *reader, struct slice *input)
{
    if (reader->has_head && !reader->head.has_body)
        return HTTP1_END;

    /* llhttp has no limits, so it never sees more than a head, a chunk line or trailers may take.
     */
    struct slice piece = slice_take(*input, reader->max_head_size - reader->overhead);
    const char *start = piece.data ? piece.data : "";
    llhttp_errno_t result = llhttp_execute(&reader->parser, start, piece.size);
    if (result == HPE_OK) {
        reader->overhead += piece.size;
        *input = slice_skip(*input, piece.size);
        reader->is_too_large = input->size > 0;
        return reader->is_too_large ? fail(reader, "the head is too large") : HTTP1_MORE;
    }
    if (result != HPE_PAUSED)
        return fail(reader, llhttp_get_error_reason(&reader->parser));

    *input = slice_skip(*input, (size_t)(llhttp_get_error_pos(&reader->parser) - start));
    llhttp_resume(&reader->parser);
    reader->overhead = 0;
    return reader->event == HTTP1_HEAD ? finish_head(reader) : reader->event;
}

bool http1_reader_has_begun(const struct http1_reader *reader)
{
    return reader->has_begun;
}

size_t http1_reader_memory(const struct http1_reader *reader)
{
    return reader->arena.total_size + reader->token.capacity;
}

bool http1_reader_ends_at_close(const struct http1_reader *reader)
{
    return reader->has_head && !(reader->parser.flags & (F_CHUNKED | F_CONTENT_LENGTH));
}
