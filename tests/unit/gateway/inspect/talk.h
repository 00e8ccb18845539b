/* Exchanges with an MCP server called `crm`, under one policy and one memo. In all texts, ' stands
 * for " and ` for \". Everything lasts until the test ends. */
#pragma once

#include "gateway/inspect/inspection.h"
#include "tests/unit/check.h"

#define TALK_TEST(name) cmocka_unit_test_setup_teardown(name, talk_set_up, talk_tear_down)

#define CALL_WITH(id, tool, arguments)                                                             \
    "{'jsonrpc':'2.0','id':" id ",'method':'tools/call','params':{'name':'" tool                   \
    "','arguments':" arguments "}}"
#define CALL(id, tool) CALL_WITH(id, tool, "{}")
#define RESULT(id, text)                                                                           \
    "{'jsonrpc':'2.0','id':" id ",'result':{'content':[{'type':'text','text':'" text "'}]}}"
#define ERROR_RESULT(id, text)                                                                     \
    "{'jsonrpc':'2.0','id':" id ",'result':{'content':[{'type':'text','text':'" text               \
    "'}],'isError':true}}"
#define DENIAL(id)                                                                                 \
    ERROR_RESULT(id, "Lockgate blocked a call of the tool crm.wipe: denied by rule 1")
#define WITHHELD(id)                                                                               \
    ERROR_RESULT(id, "Lockgate withheld a result of the tool crm.payroll: denied by rule 5")

#define JSON_TYPE "application/json"
#define EVENTS_TYPE "text/event-stream"

struct talk {
    struct inspection *inspection;
    struct request_report report;
    struct reply_plan plan;
    struct buffer output, judged; /* the second like "crm.wipe:deny crm.read:audit" */
    const char *cut;
};

extern struct arena talk_arena;

int talk_set_up(void **state);
int talk_tear_down(void **state);
void talk_use_rules(const char *yaml);
struct slice talk_text(const char *text);

/* `line` is "METHOD TARGET", and `headers` NULL or lines of "Name: value". A request that passes
 * counts as sent. */
struct talk *talk_open(enum dialect_name dialect, const char *line, const char *headers,
                       const char *body);
struct talk *talk_post(const char *headers, const char *body);
void talk_close(struct talk *talk);

void talk_plan(struct talk *talk, unsigned status, const char *type);
/* Returns all that has come out so far. */
struct slice talk_feed(struct talk *talk, struct slice input, bool is_at_end);
struct slice talk_reply(struct talk *talk, const char *json);
struct slice talk_event(struct talk *talk, const char *text); /* returns only what it adds */

#define assert_text(actual, expected) assert_slice_equal(actual, talk_text(expected).data)
#define assert_shows(actual, expected) assert_slice_contains(actual, talk_text(expected).data)
