/* The tokens of a GraphQL document, by the specification's lexical grammar. It refuses the few
 * valid spellings on whose end servers disagree, since a field could hide behind one. */
#pragma once

#include "policy/base/slice.h"

enum graphql_token_kind {
    GRAPHQL_END, /* also for good after a fault */
    GRAPHQL_PUNCTUATOR,
    GRAPHQL_NAME,
    GRAPHQL_NUMBER,
    GRAPHQL_STRING,
};

/* Set `rest`, which is valid UTF-8, and advance to the first token. */
struct graphql_lexer {
    struct slice rest;
    enum graphql_token_kind kind;
    struct slice token; /* as written; after a fault, it begins where that is */
    const char *fault;  /* the first: "a string without an end" */
};

void graphql_lexer_advance(struct graphql_lexer *lexer);
void graphql_lexer_fail(struct graphql_lexer *lexer, const char *fault);

bool graphql_is_name(struct slice text);
