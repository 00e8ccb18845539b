#include "gateway/http/http1_writer.h"

#include <llhttp.h>
#include <stdio.h>

enum {
    /* For the version, the status and the fields that the writer adds. */
    HEAD_OVERHEAD = 192
};

/* llhttp_status_name gives "NOT_FOUND", and aborts on a status that it does not know. */
static struct slice standard_reason(unsigned status)
{
#define STATUS_ROW(number, name, text) [number] = #text,
    static const char *const names[600] = {HTTP_STATUS_MAP(STATUS_ROW)};
#undef STATUS_ROW
    return slice_of(status < COUNT_OF(names) && names[status] ? names[status] : "UNKNOWN");
}

static void write_reason(const struct message *head, struct buffer *output)
{
    if (head->reason.size || head->status == HTTP_STATUS_OK) {
        buffer_append(output, head->reason.size ? head->reason : S("OK"));
        return;
    }
    for (struct slice words = standard_reason(head->status); words.size;) {
        struct slice word = slice_cut(&words, '_');
        char *text = buffer_reserve(output, word.size + 1);
        for (size_t i = 0; i < word.size; i++)
            text[i] = i ? ascii_lower(word.data[i]) : word.data[i];
        text[word.size] = ' ';
        buffer_commit(output, word.size + (words.size > 0));
    }
}

static void write_field(struct slice name, struct slice value, struct buffer *output)
{
    buffer_append(output, name);
    buffer_append(output, S(": "));
    buffer_append(output, value);
    buffer_append(output, S("\r\n"));
}

static void write_fields(struct header_list fields, struct buffer *output)
{
    for (size_t i = 0; i < fields.count; i++)
        write_field(fields.items[i].name, fields.items[i].value, output);
}

static void write_first_line(const struct message *head, struct buffer *output)
{
    if (head->method.size) {
        buffer_append(output, head->method);
        buffer_append(output, S(" "));
        buffer_append(output, head->target);
        buffer_append(output, head->target_suffix);
        buffer_append(output, S(" HTTP/1.1\r\n"));
        write_field(S("Host"), head->authority, output);
    } else {
        buffer_append(output, S("HTTP/1.1 "));
        buffer_append_decimal(output, head->status);
        buffer_append(output, S(" "));
        write_reason(head, output);
        buffer_append(output, S("\r\n"));
    }
}

static void write_framing(struct http1_writer *writer, const struct message *head,
                          struct buffer *output)
{
    bool announces_trailers = head->status && (header_list_find(head->headers, S("trailer")) ||
                                               message_is_grpc(head->headers));
    bool is_open_ended = head->has_body && (head->length == LENGTH_UNKNOWN || announces_trailers);
    writer->is_chunked = is_open_ended && !writer->peer_is_version_1_0;
    writer->ends_at_close = is_open_ended && writer->peer_is_version_1_0;
    writer->closes |= writer->ends_at_close;

    if (writer->is_chunked) {
        buffer_append(output, S("Transfer-Encoding: chunked\r\n"));
    } else if (head->length != LENGTH_UNKNOWN) {
        buffer_append(output, S("Content-Length: "));
        buffer_append_decimal(output, head->length);
        buffer_append(output, S("\r\n"));
    }
    if (writer->closes || writer->peer_is_version_1_0)
        write_field(S("Connection"), writer->closes ? S("close") : S("keep-alive"), output);
}

static size_t head_size(const struct message *head)
{
    size_t size = HEAD_OVERHEAD + head->method.size + head->target.size + head->target_suffix.size +
                  head->authority.size + head->reason.size;
    for (size_t i = 0; i < head->headers.count; i++)
        size += head->headers.items[i].name.size + head->headers.items[i].value.size + 4;
    return size;
}

void http1_write_head(struct http1_writer *writer, const struct message *head,
                      struct buffer *output)
{
    /* A small body gets its room now, so that growing leaves no copy of a secret behind. */
    buffer_reserve(output, head_size(head) + (head->length < 16 * KIB ? head->length : 0));
    write_first_line(head, output);
    write_fields(head->headers, output);
    if (!message_is_interim(head) && !head->switches_protocol)
        write_framing(writer, head, output);
    buffer_append(output, S("\r\n"));
}

void http1_write_data_start(const struct http1_writer *writer, size_t size, struct buffer *output)
{
    size_t capacity = sizeof "ffffffffffffffff\r\n";
    if (writer->is_chunked && size)
        buffer_commit(
            output, (size_t)snprintf(buffer_reserve(output, capacity), capacity, "%zx\r\n", size));
}

void http1_write_data_end(const struct http1_writer *writer, size_t size, struct buffer *output)
{
    if (writer->is_chunked && size)
        buffer_append(output, S("\r\n"));
}

void http1_write_end(const struct http1_writer *writer, struct header_list trailers,
                     struct buffer *output)
{
    if (!writer->is_chunked)
        return;
    buffer_append(output, S("0\r\n"));
    write_fields(trailers, output);
    buffer_append(output, S("\r\n"));
}
