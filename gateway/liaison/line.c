#include "gateway/liaison/line.h"

#include "policy/base/cursor.h"

#define KEPT_CAPACITY (256 * KIB)

static void consume(struct buffer *buffer, size_t size)
{
    buffer_consume(buffer, size);
    if (buffer_size(buffer) == 0 && buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
}

static bool send_piece(struct line *line, enum lane lane)
{
    struct slice piece = slice_take(buffer_view(&line->output[lane]), CHANNEL_MAX_BODY_SIZE);
    if (piece.size == 0)
        return false;
    channel_send(&line->channel, (struct channel_message){lane, piece, -1});
    consume(&line->output[lane], piece.size);
    return true;
}

static void send_pieces(struct task *task);

static void schedule_sending(struct line *line)
{
    task_schedule(&line->send_task, line->loop, PHASE_SEND, send_pieces);
}

static void send_pieces(struct task *task)
{
    struct line *line = CONTAINER_OF(task, struct line, send_task);
    if (line->channel.outbox_size)
        return;
    bool has_sent = false;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        has_sent |= send_piece(line, lane);
    if (has_sent && line_backlog(line))
        schedule_sending(line);
}

static void on_drained(struct channel *channel)
{
    schedule_sending(CONTAINER_OF(channel, struct line, channel));
}

static bool deliver_whole_missives(struct line *line, struct buffer *input)
{
    for (;;) {
        struct slice bytes = buffer_view(input);
        size_t size = MISSIVE_LENGTH_SIZE +
                      cursor_number(&(struct cursor){.rest = bytes}, MISSIVE_LENGTH_SIZE);
        if (size > bytes.size)
            return size <= MISSIVE_MAX_SIZE;
        struct missive missive;
        if (!missive_decode(slice_take(bytes, size), &missive) || !line->on_missive(line, &missive))
            return false;
        consume(input, size);
    }
}

static void on_piece(struct channel *channel, struct channel_message *message)
{
    struct line *line = CONTAINER_OF(channel, struct line, channel);
    if (message->type < LANE_COUNT) {
        buffer_append(&line->input[message->type], message->body);
        if (deliver_whole_missives(line, &line->input[message->type]))
            return;
    }
    line_close(line);
    line->on_closed(line, true);
}

static void on_channel_closed(struct channel *channel)
{
    struct line *line = CONTAINER_OF(channel, struct line, channel);
    line_close(line);
    line->on_closed(line, false);
}

bool line_open(struct line *line, struct loop *loop, int socket)
{
    line->loop = loop;
    line->channel = (struct channel){on_piece, on_channel_closed, on_drained};
    return channel_open(&line->channel, loop, socket);
}

void line_close(struct line *line)
{
    channel_close(&line->channel);
    task_cancel(&line->send_task);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        buffer_release(&line->input[lane]);
        buffer_release(&line->output[lane]);
    }
}

void line_post(struct line *line, enum lane lane, const struct missive *missive)
{
    if (!line_is_open(line))
        return;
    missive_encode(missive, &line->output[lane]);
    schedule_sending(line);
}

void line_post_encoded(struct line *line, enum lane lane, struct slice missives)
{
    if (!line_is_open(line))
        return;
    buffer_append(&line->output[lane], missives);
    schedule_sending(line);
}

size_t line_backlog(const struct line *line)
{
    size_t size = line->channel.outbox_size;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        size += buffer_size(&line->output[lane]);
    return size;
}
