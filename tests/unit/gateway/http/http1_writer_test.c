#include "gateway/http/http1_writer.h"

#include "tests/unit/check.h"

#define UNKNOWN LENGTH_UNKNOWN
#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKS "Transfer-Encoding: chunked\r\n\r\na\r\n0123456789\r\n0\r\nSum: 7\r\n\r\n"

static void write_data(const struct http1_writer *writer, struct slice bytes, struct buffer *output)
{
    http1_write_data_start(writer, bytes.size, output);
    buffer_append(output, bytes);
    http1_write_data_end(writer, bytes.size, output);
}

/* A body is ten bytes with an empty piece on either side, and has one trailer. */
static void check(struct http1_writer writer, struct message head, const char *expected)
{
    SCOPED(buffer_release) struct buffer output = {0};
    http1_write_head(&writer, &head, &output);
    if (head.has_body) {
        write_data(&writer, S(""), &output);
        write_data(&writer, S("0123456789"), &output);
        write_data(&writer, S(""), &output);
    }
    http1_write_end(&writer, (struct header_list){&(struct header){S("Sum"), S("7")}, 1}, &output);
    assert_slice_equal(buffer_view(&output), expected);
}

TEST(a_request_gets_its_host_and_its_suffix)
{
    check((struct http1_writer){0},
          (struct message){.method = S("GET"),
                           .target = S("/a?b"),
                           .target_suffix = S("&key=k"),
                           .authority = S("a.test:8443"),
                           .length = UNKNOWN},
          "GET /a?b&key=k HTTP/1.1\r\nHost: a.test:8443\r\n\r\n");
}

TEST(framing_follows_the_length_and_the_peer)
{
    struct message sized = {.status = 200, .has_body = true, .length = 10};
    struct message open = {.status = 200, .has_body = true, .length = UNKNOWN};
    struct http1_writer usual = {0}, old = {.peer_is_version_1_0 = true};
    check(usual, sized, OK "Content-Length: 10\r\n\r\n0123456789");
    check(usual, open, OK CHUNKS);
    check(old, sized, OK "Content-Length: 10\r\nConnection: keep-alive\r\n\r\n0123456789");
    check(old, open, OK "Connection: close\r\n\r\n0123456789");
    check((struct http1_writer){.closes = true}, sized,
          OK "Content-Length: 10\r\nConnection: close\r\n\r\n0123456789");
}

TEST(a_reply_that_will_have_trailers_is_chunked)
{
    struct header field = {S("Trailer"), S("Sum")};
    struct message head = {.status = 200, .headers = {&field, 1}, .has_body = true, .length = 10};
    check((struct http1_writer){0}, head, OK "Trailer: Sum\r\n" CHUNKS);
    field = (struct header){S("content-type"), S("application/grpc+proto")};
    check((struct http1_writer){0}, head, OK "content-type: application/grpc+proto\r\n" CHUNKS);
}

TEST(replies_without_a_body_get_a_reason_and_no_chunks)
{
    static const struct {
        struct message head;
        const char *expected;
    } examples[] = {
        {{.status = 100}, "HTTP/1.1 100 Continue\r\n\r\n"},
        {{.status = 200, .switches_protocol = true}, OK "\r\n"},
        {{.status = 204, .length = UNKNOWN}, "HTTP/1.1 204 No Content\r\n\r\n"},
        {{.status = 304, .length = 7}, "HTTP/1.1 304 Not Modified\r\nContent-Length: 7\r\n\r\n"},
        {{.status = 555, .length = UNKNOWN}, "HTTP/1.1 555 Unknown\r\n\r\n"},
        {{.status = 404, .reason = SLICE_INIT("own"), .length = UNKNOWN},
         "HTTP/1.1 404 own\r\n\r\n"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check((struct http1_writer){0}, examples[i].head, examples[i].expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_gets_its_host_and_its_suffix),
        cmocka_unit_test(framing_follows_the_length_and_the_peer),
        cmocka_unit_test(a_reply_that_will_have_trailers_is_chunked),
        cmocka_unit_test(replies_without_a_body_get_a_reason_and_no_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
