/* One call of the API, from its head to its answer.
 *
 * A handler gets an order whose user, role and input have been checked, and must answer it, at once
 * or later. If the client leaves first, the order ends by itself and nothing more is heard of it.
 * One that has ended stays readable until the end of the turn. */
#pragma once

#include "gateway/api/routes.h"
#include "gateway/api/server.h"
#include "gateway/link/leg.h"
#include "policy/base/json.h"

#define ORDER_MAX_BODY_SIZE MIB

/* ASCII, so that nothing in an answer can steer the terminal of whoever runs curl. */
#define ORDER_JSON_FLAGS (YYJSON_WRITE_ESCAPE_UNICODE | YYJSON_WRITE_NEWLINE_AT_END)

enum problem {
    PROBLEM_INVALID,
    PROBLEM_UNAUTHORIZED,
    PROBLEM_FORBIDDEN,
    PROBLEM_WRONG_HOST,
    PROBLEM_NOT_FOUND,
    PROBLEM_METHOD,
    PROBLEM_TOO_SLOW,
    PROBLEM_CONFLICT,
    PROBLEM_TOO_LARGE,
    PROBLEM_TYPE,
    PROBLEM_TOO_MANY,
    PROBLEM_INCOMPLETE, /* the change is stored, but not in force or not recorded */
    PROBLEM_UNAVAILABLE,
};

struct order {
    struct api *api;
    struct visitor *visitor;
    struct leg *leg; /* NULL once it has ended */
    struct arena arena;
    struct timer timer;
    struct task disposal;

    /* The request. */
    struct message head;
    const struct route *route;
    struct slice path, query, subject; /* the last is the path's variable segment, decoded */
    struct user user;
    struct buffer body;
    struct header_list parameters;
    yyjson_doc *input;

    /* The answer. */
    struct header_list headers;
    yyjson_mut_doc *document; /* its root is what order_answer sends */
    bool has_answered;        /* if only with a head */
    struct change change;

    /* What a handler waits for. The order's end cancels all of it. */
    struct favour favour, recording;
    void (*on_told)(struct order *order, yyjson_val *json);
    struct list queued;
    void *work;
    void (*on_drained)(struct order *order);
    void (*on_finished)(struct order *order);
};

/* For the link's events. The first takes over the arena. */
void order_start(struct visitor *visitor, struct leg *leg, const struct message *head,
                 struct arena *arena);
void order_start_faulty(struct visitor *visitor, struct leg *leg, struct fault fault);
void order_finish(struct order *order); /* an answer that is not whole by then is cut */

const struct config *order_config(const struct order *order);

/* The rest is in answer.c. Each function that returns false or NULL has answered with the reason.
 */

void order_send_head(struct order *order, unsigned status, struct slice type, uint64_t length);
void order_send(struct order *order, unsigned status, struct slice type, struct slice body);
void order_set_answer(struct order *order, yyjson_mut_val *value);
void order_answer(struct order *order);
void order_answer_with(struct order *order, yyjson_mut_val *value);

/* For the root of the answer. */
yyjson_mut_val *order_add(struct order *order, const char *key, yyjson_mut_val *value);

PRINTF_LIKE(3) bool order_fail(struct order *order, enum problem problem, const char *format, ...);
PRINTF_LIKE(3) bool order_reject(struct order *order, struct slice field, const char *format, ...);
bool order_reject_named(struct order *order, const struct error *error); /* "field: message" */

struct store *order_store(struct order *order);
MUST_USE bool order_check(struct order *order, enum store_result result, const struct error *error);

/* After a commit with `order->change`: records it, puts it in force unless it concerns only users,
 * and then answers. */
void order_announce(struct order *order);
void order_record(struct order *order);

/* A favour that answers once the keeper has made a change. */
struct favour *order_await_change(struct order *order);

/* A favour whose JSON goes to `on_told`, and lasts for that call. */
struct favour *order_await(struct order *order, void (*on_told)(struct order *, yyjson_val *));
