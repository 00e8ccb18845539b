#include "policy/payload.h"

#include "policy/body/document.h"
#include "policy/body/multipart.h"
#include "policy/phrase.h"
#include "policy/query.h"

/* Of a text that is tried as a form. Any large upload has some separators by chance. */
enum {
    MAX_PIECES = 10 * FORM_MAX_FIELDS
};

void payload_release(struct payload *payload)
{
    document_release(&payload->document);
    form_release(&payload->parts);
    buffer_release(&payload->plain);
    arena_release(&payload->scratch);
}

static void add_decoded(struct payload *payload, struct slice text)
{
    if (!slice_equals(text, payload->text) && !slice_list_has(payload->decoded, text))
        slice_list_add(&payload->decoded, &payload->scratch, text);
}

void payload_open_query(struct payload *payload, struct slice query, struct arena *arena)
{
    *payload = (struct payload){arena, PAYLOAD_QUERY, .text = query};
    add_decoded(payload, decode_leniently(&payload->scratch, query, true));
    add_decoded(payload, decode_leniently(&payload->scratch, query, false));
}

static struct refusal refuse(const struct payload *payload, const char *cause)
{
    bool is_query = payload->type == PAYLOAD_QUERY;
    return refusal_make(payload->arena, is_query ? CODE_QUERY_NOT_ALLOWED : CODE_BODY_NOT_ALLOWED,
                        "the %s cannot be read: %s", is_query ? "query" : "body", cause);
}

static enum payload_type declared_type(struct header_list headers, struct slice media_type,
                                       struct arena *arena)
{
    if (slice_starts_with_caseless(media_type, S("multipart/form-data")))
        return PAYLOAD_MULTIPART;
    if (slice_equals_caseless(media_type, S("application/x-www-form-urlencoded")))
        return PAYLOAD_FORM;
    return body_check_head(&(struct body_rule){BODY_JSON}, headers, arena).code ? PAYLOAD_OTHER
                                                                                : PAYLOAD_JSON;
}

/* NULL, or why no reading of the body is sure to be the origin's. */
static const char *find_head_fault(struct payload *payload, struct header_list headers,
                                   struct parameters *type)
{
    size_t count = header_list_count(headers, S("content-type"));
    struct slice value = header_list_value(headers, S("content-type"));
    if (count > 1 || (value.size && !parameters_parse(value, type)))
        return "Content-Type is repeated or malformed";
    if (!parameters_mean_utf8(type))
        return "the charset in Content-Type must be UTF-8";
    payload->type = declared_type(headers, type->type, &payload->scratch);
    bool has_fields = payload->type == PAYLOAD_FORM || payload->type == PAYLOAD_MULTIPART;
    if (has_fields && coding_of_message(headers) != CODING_IDENTITY)
        return "a form must be sent without a Content-Encoding";
    /* Some servers choose their parser by looking for the word anywhere in the value. */
    if (payload->type != PAYLOAD_MULTIPART &&
        slice_contains(arena_lower(&payload->scratch, value), S("multipart")))
        payload->misshapen =
            refuse(payload, "multipart/form-data is the only multipart with fields");
    return NULL;
}

/* Lenient parsers pass over a byte order mark and comments, and some take UTF-16 unannounced. */
static bool may_be_json(struct slice text)
{
    while (text.size && slice_has_byte(S(" \t\r\n\0\xef\xbb\xbf\xfe\xff"), text.data[0]))
        text = slice_skip(text, 1);
    return slice_starts_with(text, S("{")) || slice_starts_with(text, S("[")) ||
           slice_starts_with(text, S("/*")) || slice_starts_with(text, S("//"));
}

static void take_apart(struct payload *payload, const struct parameters *type)
{
    struct error error = {"Content-Type needs a boundary of 1 to 70 plain characters"};
    if (payload->type == PAYLOAD_MULTIPART) {
        struct slice boundary = multipart_boundary(type);
        if (boundary.size && multipart_read(payload->text, boundary, &payload->parts, &error))
            payload->document = form_finish(&payload->parts, (struct clause_list){0}, &error);
    } else if (payload->type == PAYLOAD_JSON || may_be_json(payload->text)) {
        payload->document = document_parse(payload->text, &error);
    } else {
        return;
    }
    if (!payload->document)
        *(payload->type == PAYLOAD_JSON ? &payload->refusal : &payload->misshapen) =
            refuse(payload, error.text);
}

void payload_open_body(struct payload *payload, struct header_list headers, struct slice body,
                       size_t max_bytes, struct arena *arena)
{
    *payload = (struct payload){arena, PAYLOAD_OTHER, .text = body};
    if (body.size == 0)
        return;
    struct parameters type = {0};
    const char *fault = find_head_fault(payload, headers, &type);
    payload->refusal = fault ? refuse(payload, fault)
                             : body_decode(coding_of_message(headers), &payload->text, max_bytes,
                                           &payload->plain, arena);
    if (payload->refusal.code)
        return;
    take_apart(payload, &type);
    add_decoded(payload, text_unescape_json(payload->text, &payload->scratch));
    if (payload->type == PAYLOAD_FORM || payload->type == PAYLOAD_OTHER)
        add_decoded(payload, decode_leniently(&payload->scratch, payload->text, true));
}

enum fit text_weigh(struct slice text, const struct clause *clause, size_t step)
{
    yyjson_val value = {0};
    yyjson_set_strn(&value, text.size ? text.data : "", text.size);
    return clause_weigh(clause, step, &value);
}

/* The reading of a form for one clause. */
struct form_reading {
    struct form form;
    struct selector path; /* what is left of the clause's; if nothing, all fields are wanted */
    size_t piece_count;
    struct error error;
};

static void form_reading_release(struct form_reading *reading)
{
    form_release(&reading->form);
}

/* Fields that the clause does not read may be as odd as they like. */
static bool read_field(struct form_reading *reading, struct slice field)
{
    struct form *form = &reading->form;
    struct slice name = decode_leniently(&form->arena, slice_cut(&field, '='), true);
    struct slice key = reading->path.count ? reading->path.steps[0].key : S("");
    if (reading->path.count &&
        (key.size == 0 || (!query_name_resembles(name, key) && !form_names_merge(name, key))))
        return true;
    yyjson_mut_val *value = form_string(form, decode_leniently(&form->arena, field, true));
    return form_add(form, reading->path.count ? name : S("field"), value, &reading->error);
}

static bool read_fields(struct form_reading *reading, struct slice text, char inner_separator)
{
    while (text.size) {
        for (struct slice piece = slice_cut(&text, '&'); piece.size;) {
            if (++reading->piece_count > MAX_PIECES)
                return error_set(&reading->error, "as a form it has over %d fields", MAX_PIECES);
            if (!read_field(reading, slice_cut(&piece, inner_separator)))
                return false;
        }
    }
    return form_check_path(&reading->form, reading->path, &reading->error);
}

static struct selector path_after(const struct clause *clause, size_t step)
{
    struct selector path = clause_selector(clause);
    return step < path.count ? (struct selector){path.steps + step, path.count - step}
                             : (struct selector){0};
}

/* `absent` is the answer for a form that has no such field. */
static enum fit weigh_form(const struct payload *payload, const struct clause *clause, size_t step,
                           char inner_separator, enum fit absent, struct refusal *refusal)
{
    SCOPED(form_reading_release) struct form_reading reading = {.path = path_after(clause, step)};
    if (!read_fields(&reading, payload->text, inner_separator)) {
        *refusal = refuse(payload, reading.error.text);
        return FIT_UNREADABLE;
    }
    if (reading.form.field_count == 0)
        return absent;
    SCOPED(document_release)
    yyjson_doc *fields = form_finish(&reading.form, (struct clause_list){0}, &reading.error);
    return clause_weigh(clause, step, yyjson_doc_get_root(fields));
}

static enum fit weigh_parts(struct payload *payload, const struct clause *clause, size_t step,
                            struct refusal *refusal)
{
    struct error error;
    if (payload->type == PAYLOAD_MULTIPART &&
        !form_check_path(&payload->parts, path_after(clause, step), &error)) {
        *refusal = refuse(payload, error.text);
        return FIT_UNREADABLE;
    }
    enum fit fit = clause_weigh(clause, step, yyjson_doc_get_root(payload->document));
    bool wants_all = path_after(clause, step).count == 0;
    if (payload->type == PAYLOAD_JSON || payload->type == PAYLOAD_MULTIPART ||
        (wants_all && (payload->type == PAYLOAD_OTHER || payload->document)))
        return fit;

    /* Only some servers divide at a semicolon too. */
    enum fit as_form = weigh_form(payload, clause, step, '&', fit, refusal);
    if (slice_has_byte(payload->text, ';'))
        as_form = fit_of_rivals(as_form, weigh_form(payload, clause, step, ';', fit, refusal));
    return payload->document ? fit_of_rivals(fit, as_form) : as_form;
}

static enum fit weigh_texts(const struct payload *payload, const struct clause *clause, size_t step)
{
    enum fit fit = text_weigh(payload->text, clause, step);
    for (size_t i = 0; fit == FIT_NO && i < payload->decoded.count; i++)
        fit = text_weigh(payload->decoded.items[i], clause, step);
    return fit;
}

enum fit payload_weigh(struct payload *payload, const struct clause *clause, size_t step,
                       struct refusal *refusal)
{
    if (payload->refusal.code) {
        *refusal = payload->refusal;
        return FIT_UNREADABLE;
    }
    if (path_after(clause, step).count == 0) {
        enum fit fit = weigh_texts(payload, clause, step);
        if (fit != FIT_NO || !clause_searches_below(clause))
            return fit;
    }
    if (payload->misshapen.code) {
        *refusal = payload->misshapen;
        return FIT_UNREADABLE;
    }
    return weigh_parts(payload, clause, step, refusal);
}
