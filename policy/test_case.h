/* An entry of the policy's `tests`: a request or a tool call, and what should become of it.
 * The policy's arena owns it, and gateway/prove/ runs it. */
#pragma once

#include "policy/base/code.h"
#include "policy/base/header.h"
#include "policy/origin.h"
#include "policy/rules/rule.h"

struct test_request {
    struct slice method; /* empty in the test of a call */
    struct origin origin;
    struct slice target;
    struct slice agent;                  /* empty for every agent */
    const struct credential *credential; /* as by Lockgate-Credential; may be NULL */
    struct header_list headers;
    struct slice body;
    struct address_list addresses; /* none for a public one */
};

struct test_tool_call {
    enum call_stage stage;
    struct slice tool, skill;
    struct slice arguments; /* JSON that document_parse accepts */
};

struct test_expectation {
    enum rule_verdict verdict;
    struct slice code, grant; /* empty for any */
    bool has_rule;
    int64_t rule; /* 0 for none */
};

struct test_case {
    struct slice name; /* may be empty */
    struct test_request request;
    struct test_tool_call call;
    uint64_t spend_cents;
    struct test_expectation expected;
    unsigned line, column;
};

struct test_case_list {
    const struct test_case *items;
    size_t count;
};
