#include "policy/body/body.h"

#include "policy/base/text.h"
#include "policy/body/document.h"
#include "policy/body/fields.h"
#include "policy/body/multipart.h"

#define UNKNOWN_CODING "Content-Encoding must be one of gzip, deflate, br and zstd"

struct body_plan {
    const struct field_tree *fields;
};

/* What the headers say of the body. */
struct format {
    enum coding coding;
    struct slice boundary;
};

static const struct slice media_types[] = {
    [BODY_JSON] = SLICE_INIT("application/json"),
    [BODY_FORM] = SLICE_INIT("application/x-www-form-urlencoded"),
    [BODY_MULTIPART] = SLICE_INIT("multipart/form-data"),
};

const char *const body_kind_names[] = {
    [BODY_FORBIDDEN] = "forbidden", [BODY_ANY] = "any",
    [BODY_JSON] = "json",           [BODY_FORM] = "form",
    [BODY_MULTIPART] = "multipart", [BODY_GIT] = "git",
    [BODY_GRAPHQL] = "graphql",     NULL,
};

bool body_rule_compile(struct body_rule *rule, struct arena *arena, struct error *error)
{
    struct body_plan *plan = ARENA_NEW(arena, struct body_plan, 1);
    plan->fields = field_tree_compile(rule->allowed_fields, arena, error);
    rule->plan = plan;
    return plan->fields != NULL;
}

static struct refusal refuse(struct arena *arena, const struct error *error)
{
    return refusal_make(arena, CODE_BODY_NOT_ALLOWED, "%s", error->text);
}

struct refusal body_refuse_size(size_t max_bytes, const char *when, struct arena *arena)
{
    return refusal_make(arena, CODE_BODY_TOO_LARGE, "the body is over the grant's %zu bytes%s",
                        max_bytes, when);
}

static bool has_word(struct slice text, struct slice word)
{
    while (text.size && !slice_starts_with_caseless(text, word))
        text = slice_skip(text, 1);
    return text.size > 0;
}

static bool is_of_kind(enum body_kind kind, struct slice type, struct slice whole_value)
{
    if (slice_equals_caseless(whole_value, media_types[kind]))
        return true;
    /* Some servers choose their parser by looking for a word anywhere in the value. */
    if (kind != BODY_MULTIPART && has_word(whole_value, S("multipart")))
        return false;
    if (kind != BODY_JSON)
        return slice_equals_caseless(type, media_types[kind]);
    struct slice suffix = S("+json");
    return !has_word(whole_value, S("urlencoded")) &&
           (slice_equals_caseless(type, media_types[kind]) ||
            (slice_starts_with_caseless(type, S("application/")) &&
             slice_equals_caseless(slice_skip(type, type.size - suffix.size), suffix)));
}

static bool read_format(enum body_kind kind, struct header_list headers, struct format *format,
                        struct error *error)
{
    struct parameters type;
    struct slice value = header_list_value(headers, S("content-type"));
    *format = (struct format){.coding = coding_of_message(headers)};
    if (header_list_count(headers, S("content-type")) != 1 || !parameters_parse(value, &type) ||
        !is_of_kind(kind, type.type, value))
        return error_set(error, "the grant needs one well-formed Content-Type, and it must be %s",
                         media_types[kind].data);
    if (!parameters_mean_utf8(&type))
        return error_set(error, "the charset in Content-Type must be UTF-8");
    if (kind == BODY_MULTIPART && (format->boundary = multipart_boundary(&type)).size == 0)
        return error_set(error, "Content-Type needs a boundary of 1 to 70 plain characters, and no "
                                "other parameter but charset");
    if (kind != BODY_JSON && format->coding != CODING_IDENTITY)
        return error_set(error, "a checked form must be sent without a Content-Encoding");
    return format->coding != CODING_UNKNOWN || error_set(error, UNKNOWN_CODING);
}

struct refusal body_check_head(const struct body_rule *rule, struct header_list headers,
                               struct arena *arena)
{
    struct error error;
    struct format format;
    return read_format(rule->kind, headers, &format, &error) ? refusal_none()
                                                             : refuse(arena, &error);
}

/* Stops one byte past `max_size`. */
static bool decompress(enum coding coding, struct slice input, size_t max_size,
                       struct buffer *plain)
{
    struct decoder *decoder = decoder_create(coding);
    size_t room, produced;
    bool valid;
    do {
        room = MIN(max_size - buffer_size(plain), 64 * KIB) + 1;
        valid = decoder_run(decoder, &input, buffer_reserve(plain, room), room, &produced);
        buffer_commit(plain, produced);
    } while (valid && produced == room && buffer_size(plain) <= max_size);
    valid &= decoder_is_complete(decoder);
    decoder_destroy(decoder);
    return valid;
}

/* Brotli has no signature, so a server that ignores the coding might find other JSON in its bytes.
 */
static bool begins_with_json(struct slice bytes)
{
    SCOPED(document_release)
    yyjson_doc *document = yyjson_read(bytes.data, bytes.size, YYJSON_READ_STOP_WHEN_DONE);
    return yyjson_is_ctn(yyjson_doc_get_root(document));
}

static bool check_method_override(const struct body_rule *rule, yyjson_val *root,
                                  struct error *error)
{
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (root, index, count, key, value) {
        struct slice name = document_string(key);
        bool overrides = rule->kind == BODY_JSON ? slice_equals_caseless(name, S("_method"))
                                                 : form_names_merge(name, S("_method"));
        if (overrides && !(rule->plan && field_tree_names(rule->plan->fields, name)))
            return error_set(error, "the field _method can change the request's method, so the "
                                    "grant must allow it by name");
    }
    return true;
}

struct refusal body_check_clauses(struct clause_list clauses, yyjson_val *root, struct arena *arena)
{
    for (size_t i = 0; i < clauses.count; i++) {
        yyjson_val *key = clause_find_lookalike(clauses.items[i], root);
        if (key)
            return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                                "the key \"%s\" differs only in case from one that is checked: %s",
                                text_quote(arena, document_string(key)),
                                clause_text(clauses.items[i]).data);
    }
    const struct clause *clause;
    enum match match = clause_list_evaluate(clauses, root, &clause);
    if (match == MATCH_OVER_BUDGET)
        return refusal_make(arena, CODE_RULE_BUDGET, "checking %s takes too much work on this body",
                            clause_text(clause).data);
    if (match == MATCH_NO)
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED, "the body must satisfy %s",
                            clause_text(clause).data);
    return refusal_none();
}

/* Frees the document. If there is none, `error` says why. */
static struct refusal check_document(const struct body_rule *rule, yyjson_doc *parsed,
                                     struct error *error, struct arena *arena)
{
    SCOPED(document_release) yyjson_doc *document = parsed;
    yyjson_val *root = yyjson_doc_get_root(document);
    if (!root || !check_method_override(rule, root, error) ||
        (rule->limits_fields && !field_tree_check(rule->plan->fields, root, error)))
        return refuse(arena, error);
    return body_check_clauses(rule->require, root, arena);
}

struct refusal body_decode(enum coding coding, struct slice *body, size_t max_bytes,
                           struct buffer *plain, struct arena *arena)
{
    if (body->size > max_bytes)
        return body_refuse_size(max_bytes, "", arena);
    if (coding == CODING_IDENTITY)
        return refusal_none();
    if (coding == CODING_UNKNOWN)
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED, UNKNOWN_CODING);
    if (coding == CODING_BROTLI && begins_with_json(*body))
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                            "Content-Encoding says br, but the body is JSON as it stands");
    bool valid = decompress(coding, *body, max_bytes, plain);
    if (buffer_size(plain) > max_bytes)
        return body_refuse_size(max_bytes, " once decompressed", arena);
    if (!valid)
        return refusal_make(arena, CODE_BODY_NOT_ALLOWED,
                            "the body is not compressed as Content-Encoding says, or is cut");
    *body = buffer_view(plain);
    return refusal_none();
}

static struct refusal check_json(const struct body_rule *rule, enum coding coding,
                                 struct slice body, struct arena *arena)
{
    SCOPED(buffer_release) struct buffer plain = {0};
    struct refusal refusal = body_decode(coding, &body, rule->max_bytes, &plain, arena);
    struct error error;
    return refusal.code ? refusal
                        : check_document(rule, document_parse(body, &error), &error, arena);
}

struct refusal body_read_json(struct header_list headers, struct slice body, size_t max_bytes,
                              struct buffer *plain, yyjson_doc **document, struct arena *arena)
{
    struct error error;
    struct format format;
    *document = NULL;
    if (!read_format(BODY_JSON, headers, &format, &error))
        return refuse(arena, &error);
    struct refusal refusal = body_decode(format.coding, &body, max_bytes, plain, arena);
    if (refusal.code)
        return refusal;
    *document = document_parse(body, &error);
    if (*document && check_method_override(&(struct body_rule){BODY_JSON},
                                           yyjson_doc_get_root(*document), &error))
        return refusal_none();
    document_release(document);
    return refuse(arena, &error);
}

static bool read_form_field(struct slice field, struct form *form, struct error *error)
{
    struct slice name, value;
    if (field.size == 0)
        return true;
    if (!text_percent_decode(&form->arena, slice_cut(&field, '='), true, &name) ||
        !text_percent_decode(&form->arena, field, true, &value))
        return error_set(error, "the form has a %% that two hex digits do not follow");
    return form_add(form, name, form_string(form, value), error);
}

static yyjson_doc *parse_form(const struct body_rule *rule, struct slice body, char inner_separator,
                              struct error *error)
{
    SCOPED(form_release) struct form form = {0};
    while (body.size) {
        for (struct slice piece = slice_cut(&body, '&'); piece.size;) {
            if (!read_form_field(slice_cut(&piece, inner_separator), &form, error))
                return NULL;
        }
    }
    return form_finish(&form, rule->require, error);
}

static struct refusal check_form(const struct body_rule *rule, struct slice body,
                                 struct arena *arena)
{
    struct error error;
    struct refusal refusal =
        check_document(rule, parse_form(rule, body, '&', &error), &error, arena);
    if (refusal.code || !slice_has_byte(body, ';'))
        return refusal;
    /* The cause is not given, as it could quote a piece of a value as a name. */
    refusal = check_document(rule, parse_form(rule, body, ';', &error), &error, arena);
    if (refusal.code)
        refusal.detail = S("some servers split a form at \";\" too, and read that way the grant "
                           "does not allow this one; send it as %3B");
    return refusal;
}

static yyjson_doc *parse_multipart(const struct body_rule *rule, struct slice body,
                                   struct slice boundary, struct error *error)
{
    SCOPED(form_release) struct form form = {0};
    return multipart_read(body, boundary, &form, error) ? form_finish(&form, rule->require, error)
                                                        : NULL;
}

struct refusal body_check(const struct body_rule *rule, struct header_list headers,
                          struct slice body, struct arena *arena)
{
    struct error error;
    struct format format;
    if (!read_format(rule->kind, headers, &format, &error))
        return refuse(arena, &error);
    if (body.size > rule->max_bytes)
        return body_refuse_size(rule->max_bytes, "", arena);
    if (rule->kind == BODY_JSON)
        return check_json(rule, format.coding, body, arena);
    if (rule->kind == BODY_FORM)
        return check_form(rule, body, arena);
    return check_document(rule, parse_multipart(rule, body, format.boundary, &error), &error,
                          arena);
}

yyjson_doc *body_document(const struct body_rule *rule, struct header_list headers,
                          struct slice body)
{
    struct error error;
    struct format format;
    if (rule->kind == BODY_JSON || rule->kind == BODY_GRAPHQL)
        return document_parse(body, &error);
    if (rule->kind < BODY_JSON || rule->kind == BODY_GIT ||
        !read_format(rule->kind, headers, &format, &error))
        return NULL;
    return rule->kind == BODY_FORM ? parse_form(rule, body, '&', &error)
                                   : parse_multipart(rule, body, format.boundary, &error);
}
