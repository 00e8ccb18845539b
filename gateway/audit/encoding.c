#include "gateway/audit/encoding.h"

#include <endian.h>

#include "policy/base/cursor.h"

enum {
    FIXED_SIZE = 1 + AUDIT_ID_SIZE + 8,
    FIELD_OVERHEAD = 1 + 4,
    /* Set in a tag whose length takes four bytes and not one. */
    TAG_IS_LONG = 0x80,
    FIRST_TEXT_TAG = 1,
    FIRST_NUMBER_TAG = 64,
    TAG_SENT = 96,
    TAG_OUTCOME = 97,
};

#define AT(field) offsetof(struct audit_record, field)

/* A field's place in its table gives its tag, which is stored: add only at the end. */
static const size_t text_fields[] = {
    AT(agent),    AT(session),     AT(credential), AT(origin), AT(address),        AT(method),
    AT(path),     AT(summary),     AT(grant),      AT(rule),   AT(policy_version), AT(approver),
    AT(stripped), AT(action_hash), AT(code),       AT(detail), AT(verdict),        AT(calls),
    AT(headers),  AT(body_type),   AT(operation),  AT(token),  AT(token_form),     AT(body_shape),
};
static const size_t number_fields[] = {
    AT(status), AT(duration_ms), AT(request_bytes), AT(response_bytes), AT(count),
};

static struct slice *text_at(const struct audit_record *record, size_t index)
{
    return (struct slice *)((const char *)record + text_fields[index]);
}

static uint64_t *number_at(const struct audit_record *record, size_t index)
{
    return (uint64_t *)((const char *)record + number_fields[index]);
}

/* Every request comes this way twice, so these write into room that is reserved once. */
static char *put_number(char *end, uint64_t number, size_t width)
{
    uint64_t big_endian = htobe64(number);
    return mempcpy(end, (char *)&big_endian + sizeof big_endian - width, width);
}

static char *put_text_field(char *end, size_t tag, struct slice text)
{
    if (text.size == 0)
        return end;
    text = slice_take(text, RECORD_MAX_FIELD_SIZE);
    if (text.size <= UINT8_MAX)
        end = put_number(put_number(end, tag, 1), text.size, 1);
    else
        end = put_number(put_number(end, tag | TAG_IS_LONG, 1), text.size, 4);
    return mempcpy(end, text.data, text.size);
}

static char *put_number_field(char *end, size_t tag, uint64_t number)
{
    if (number == 0)
        return end;
    size_t width = sizeof number - (size_t)__builtin_clzll(number) / 8;
    return put_number(put_number(put_number(end, tag, 1), width, 1), number, width);
}

static size_t size_limit(const struct audit_record *record)
{
    size_t size = 4 + FIXED_SIZE + (COUNT_OF(number_fields) + 2) * (FIELD_OVERHEAD + 8);
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        size += FIELD_OVERHEAD + MIN(text_at(record, i)->size, RECORD_MAX_FIELD_SIZE);
    return size;
}

void record_encode(const struct audit_record *record, struct buffer *output)
{
    char *start = buffer_reserve(output, size_limit(record));
    char *end = put_number(start + 4, record->kind, 1);
    end = mempcpy(end, record->id, AUDIT_ID_SIZE);
    end = put_number(end, (uint64_t)record->time_ms, 8);
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        end = put_text_field(end, FIRST_TEXT_TAG + i, *text_at(record, i));
    for (size_t i = 0; i < COUNT_OF(number_fields); i++)
        end = put_number_field(end, FIRST_NUMBER_TAG + i, *number_at(record, i));
    end = put_number_field(end, TAG_SENT, record->sent);
    end = put_number_field(end, TAG_OUTCOME, record->outcome);

    size_t size = (size_t)(end - start);
    put_number(start, size - 4, 4);
    buffer_commit(output, size);
}

static uint64_t number_of(struct slice value)
{
    return cursor_number(&(struct cursor){value}, value.size);
}

static void set_field(struct audit_record *record, size_t tag, struct slice value)
{
    if (tag - FIRST_TEXT_TAG < COUNT_OF(text_fields))
        *text_at(record, tag - FIRST_TEXT_TAG) = value;
    else if (tag - FIRST_NUMBER_TAG < COUNT_OF(number_fields))
        *number_at(record, tag - FIRST_NUMBER_TAG) = number_of(value);
    else if (tag == TAG_SENT)
        record->sent = (enum audit_sent)number_of(value);
    else if (tag == TAG_OUTCOME)
        record->outcome = (enum audit_outcome)number_of(value);
}

bool record_decode(struct slice bytes, struct audit_record *record)
{
    if (bytes.size < FIXED_SIZE)
        return false;
    struct cursor cursor = {bytes};
    record->kind = (enum audit_kind)cursor_number(&cursor, 1);
    memcpy(record->id, cursor_bytes(&cursor, AUDIT_ID_SIZE).data, AUDIT_ID_SIZE);
    record->time_ms = (int64_t)cursor_number(&cursor, 8);
    while (cursor.rest.size) {
        size_t tag = cursor_number(&cursor, 1);
        size_t size = cursor_number(&cursor, tag & TAG_IS_LONG ? 4 : 1);
        set_field(record, tag & ~(size_t)TAG_IS_LONG, cursor_bytes(&cursor, size));
    }
    return cursor_finished(&cursor) && record->kind <= AUDIT_ADMIN;
}
