/* How an order is answered: at once, with a problem, or when the keeper has done its part. */
#include "gateway/api/order.h"
#include "gateway/console/console.h"
#include "policy/base/text.h"
#include "policy/body/document.h"

static const struct {
    unsigned status;
    const char *code;
} problems[] = {
    [PROBLEM_INVALID] = {400, "invalid"},         [PROBLEM_UNAUTHORIZED] = {401, "unauthorized"},
    [PROBLEM_FORBIDDEN] = {403, "forbidden"},     [PROBLEM_WRONG_HOST] = {403, "wrong_host"},
    [PROBLEM_NOT_FOUND] = {404, "not_found"},     [PROBLEM_METHOD] = {405, "method_not_allowed"},
    [PROBLEM_TOO_SLOW] = {408, "too_slow"},       [PROBLEM_CONFLICT] = {409, "conflict"},
    [PROBLEM_TOO_LARGE] = {413, "too_large"},     [PROBLEM_TYPE] = {415, "unsupported_type"},
    [PROBLEM_TOO_MANY] = {429, "too_many"},       [PROBLEM_INCOMPLETE] = {500, "change_incomplete"},
    [PROBLEM_UNAVAILABLE] = {503, "unavailable"},
};

static const struct header guards[] = {
    {SLICE_INIT("Content-Security-Policy"), SLICE_INIT(CONSOLE_SECURITY_POLICY)},
    {SLICE_INIT("X-Content-Type-Options"), SLICE_INIT("nosniff")},
    {SLICE_INIT("Cache-Control"), SLICE_INIT("no-store")},
    {SLICE_INIT("Referrer-Policy"), SLICE_INIT("no-referrer")},
    {SLICE_INIT("Cross-Origin-Resource-Policy"), SLICE_INIT("same-origin")},
    {SLICE_INIT("Cross-Origin-Opener-Policy"), SLICE_INIT("same-origin")},
};

void order_send_head(struct order *order, unsigned status, struct slice type, uint64_t length)
{
    header_list_add(&order->headers, &order->arena, S("Content-Type"), type);
    for (size_t i = 0; i < COUNT_OF(guards); i++)
        header_list_add(&order->headers, &order->arena, guards[i].name, guards[i].value);
    order->has_answered = true;
    leg_send_head(order->leg,
                  &(struct message){.status = status,
                                    .headers = order->headers,
                                    .has_body = !slice_equals(order->head.method, S("HEAD")),
                                    .length = length});
}

void order_send(struct order *order, unsigned status, struct slice type, struct slice body)
{
    order_send_head(order, status, type, body.size);
    if (!slice_equals(order->head.method, S("HEAD")))
        leg_send_data(order->leg, body);
    leg_send_end(order->leg, (struct header_list){0});
    order_finish(order);
}

static void send_json(struct order *order, unsigned status)
{
    order_send(order, status, S("application/json"),
               json_write(json_root(order->document), ORDER_JSON_FLAGS, &order->arena));
}

void order_set_answer(struct order *order, yyjson_mut_val *value)
{
    yyjson_mut_doc_set_root(order->document, value);
}

void order_answer(struct order *order)
{
    send_json(order, 200);
}

void order_answer_with(struct order *order, yyjson_mut_val *value)
{
    order_set_answer(order, value);
    order_answer(order);
}

yyjson_mut_val *order_add(struct order *order, const char *key, yyjson_mut_val *value)
{
    return json_add(order->document, json_root(order->document), key, value);
}

static void send_problem(struct order *order, enum problem problem, struct slice field,
                         struct slice message)
{
    yyjson_mut_doc *document = order->document;
    order_set_answer(order, yyjson_mut_obj(document));
    json_add_text(document, json_root(document), "code", slice_of(problems[problem].code));
    json_add_text(document, json_root(document), "message", message);
    json_add_text_or_null(document, json_root(document), "field", field);
    send_json(order, problems[problem].status);
}

bool order_fail(struct order *order, enum problem problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_problem(order, problem, S(""), arena_format_list(&order->arena, format, arguments));
    va_end(arguments);
    return false;
}

bool order_reject(struct order *order, struct slice field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_problem(order, PROBLEM_INVALID,
                 field.size ? slice_of(text_quote(&order->arena, field)) : S("body"),
                 arena_format_list(&order->arena, format, arguments));
    va_end(arguments);
    return false;
}

bool order_reject_named(struct order *order, const struct error *error)
{
    struct slice message = slice_of(error->text);
    struct slice field = slice_cut(&message, ':');
    return order_reject(order, field, "%.*s", SLICE_FORMAT(slice_trim(message)));
}

bool order_check(struct order *order, enum store_result result, const struct error *error)
{
    static const enum problem problem_of[] = {
        [STORE_MISSING] = PROBLEM_NOT_FOUND,
        [STORE_CONFLICT] = PROBLEM_CONFLICT,
        [STORE_FULL] = PROBLEM_CONFLICT,
        [STORE_FAILED] = PROBLEM_UNAVAILABLE,
    };
    if (result == STORE_INVALID)
        return order_reject_named(order, error);
    return result == STORE_OK || order_fail(order, problem_of[result], "%s", error->text);
}

struct store *order_store(struct order *order)
{
    struct error error;
    struct store *store = office_store(order->api->office, &error);
    if (!store)
        order_fail(order, PROBLEM_UNAVAILABLE, "the store cannot be used: %s", error.text);
    return store;
}

/* Marks the favour as done, and answers once the other is too. */
static void conclude(struct order *order, struct favour *done, const struct error *error,
                     const char *preamble)
{
    done->on_done = NULL;
    if (error)
        order_fail(order, PROBLEM_INCOMPLETE, "%s%s", preamble, error->text);
    else if (!order->favour.on_done && !order->recording.on_done)
        order_answer(order);
}

static void on_recorded(struct favour *favour, const struct error *error, UNUSED struct slice json)
{
    conclude(CONTAINER_OF(favour, struct order, recording), favour, error,
             "the change is stored, but the audit log could not record it: ");
}

static void on_announced(struct favour *favour, const struct error *error, UNUSED struct slice json)
{
    conclude(CONTAINER_OF(favour, struct order, favour), favour, error,
             "the change is stored, but not yet in force everywhere: ");
}

static void on_changed(struct favour *favour, const struct error *error, UNUSED struct slice json)
{
    conclude(CONTAINER_OF(favour, struct order, favour), favour, error, "");
}

void order_record(struct order *order)
{
    order->recording = (struct favour){.on_done = on_recorded};
    office_record_change(order->api->office, &order->recording, order->user.name,
                         slice_of(order->change.name), slice_of(order->change.summary));
}

/* Both are asked for at once, so both happen even if the client leaves. */
void order_announce(struct order *order)
{
    order->favour = (struct favour){.on_done = on_announced};
    office_announce(order->api->office, &order->favour);
    order_record(order);
}

struct favour *order_await_change(struct order *order)
{
    order->favour = (struct favour){.on_done = on_changed};
    return &order->favour;
}

static void on_json(struct favour *favour, const struct error *error, struct slice json)
{
    struct order *order = CONTAINER_OF(favour, struct order, favour);
    struct error cause;
    SCOPED(document_release) yyjson_doc *told = error ? NULL : document_parse(json, &cause);
    if (told)
        order->on_told(order, yyjson_doc_get_root(told));
    else
        order_fail(order, PROBLEM_UNAVAILABLE, "%s", (error ? error : &cause)->text);
}

struct favour *order_await(struct order *order, void (*on_told)(struct order *, yyjson_val *))
{
    order->on_told = on_told;
    order->favour = (struct favour){.on_done = on_json};
    return &order->favour;
}
