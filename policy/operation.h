/* Operations that hide behind one POST: the body types `git` and `graphql`, as HTTP carries them.
 * Results point into the request and the arena. */
#pragma once

#include "policy/decision.h"
#include "policy/query.h"

struct operation {
    struct refusal refusal;
    bool needs_more;    /* of the body, before anything is certain */
    bool is_near;       /* the grant has this service or type of operation, whatever else fails */
    bool is_probe;      /* git's request without commands, which precedes a large one */
    bool may_stream;    /* it is a push, and all is certain once its commands are there */
    size_t judged_size; /* of those, with the first bytes of the pack */

    /* What it does, without values, and as far as that could be read:
     *   git fetch
     *   git push refs/heads/a delete:refs/heads/b option:ci.skip
     *   graphql query.viewer mutation.addComment */
    enum body_kind kind; /* BODY_FORBIDDEN if it is neither */
    struct slice_list words;
    bool is_read; /* the words are all there are */
};

/* For a rule of either kind. `request->headers` are those to be sent. A push is judged as soon as
 * its commands are there, and all else once it is whole. */
struct operation operation_check(const struct body_rule *rule, const struct request *request,
                                 struct arena *arena);

/* For a request that no grant checks, known by git's Content-Type or a path that ends in
 * "graphql". It refuses nothing. */
struct operation operation_describe(const struct request *request, struct arena *arena);

/* For the log: the kind and the words, printable. A last word "..." stands for what is unknown or
 * left out. Empty if there is no operation. */
struct slice operation_text(const struct operation *operation, struct arena *arena);

/* Whether GraphQL over GET has a parameter of this name. */
bool operation_is_graphql_parameter(struct slice name);
