/* A lesson's state, for the files that share the work on it:
 *
 *   lesson.c         a record's way in
 *   identities.c     tokens and credentials
 *   routes.c         the grants, as they grow
 *   routes_settle.c  and once they have
 *   inheritance.c    what is kept of the policy in force
 *   advice.c         what an operator should look at
 *   lesson_yaml.c, lesson_json.c */
#pragma once

#include "gateway/learn/lesson.h"
#include "gateway/learn/path_template.h"
#include "gateway/learn/proposal.h"
#include "gateway/learn/replay.h"

/* A credential: one of the policy's, or one that is made of a token. */
struct identity {
    struct slice name;
    const struct credential *declared; /* or else: */
    struct slice fingerprint;
    struct injection injection, as_basic; /* the token may come in one form of each kind */
    bool has_injection, has_basic;
    struct identity *next_of_token;

    struct slice_list origins, agents;
    uint64_t reads, writes;
};

/* One agent's traffic to one origin. */
struct site {
    struct slice_list networks;
    const struct identity *identity; /* the first */
    bool has_several_identities, has_anonymous_work;
    bool needs_placeholder;
    struct slice agent, origin, logged_origin;
};

/* One grant. */
struct route {
    struct proposal proposal;
    struct site *site;
    struct identity *identity;            /* NULL for anonymous access */
    uint64_t count, failures, challenges; /* the last two: answered with an error; with a 401 */
    struct slice_list mode_fields, codes;
};

/* Requests that no grant was made for, for one reason. */
struct omission {
    struct slice reason, example;
    uint64_t count;
};

struct advice {
    const char *kind;
    struct slice text; /* printable */
};

#define MAX_OMISSIONS 32

struct lesson {
    const struct lesson_setup *setup;
    const struct policy *policy;
    struct arena arena;
    struct buffer key;

    bool *is_kept;             /* for each of the policy's grants */
    struct table kept_origins; /* as in the log */
    bool keeps_wildcard;
    struct replayer replayer;

    struct path_census paths;
    struct table token_spots, identities_by_token, identities_by_name, sites, routes_by_key;
    struct table route_paths;
    struct table precedents; /* routes, by all that a record brought to them */
    struct arena precedent_keys;
    struct identity **identities;
    struct route **routes;
    size_t identity_count, route_count;
    size_t additions, added_size; /* of all that has made a grant or widened one */

    uint64_t learnt, covered, left_out;
    struct omission omissions[MAX_OMISSIONS];
    size_t omission_count;
    struct advice *advice;
    size_t advice_count;
};

/* The parts, one after the other, in the lesson's one key. */
struct slice lesson_key(struct lesson *lesson, struct slice_list parts);
#define LESSON_KEY(lesson, ...)                                                                    \
    lesson_key(lesson,                                                                             \
               (struct slice_list){(struct slice[]){__VA_ARGS__},                                  \
                                   sizeof((struct slice[]){__VA_ARGS__}) / sizeof(struct slice)})

/* Adds a copy of the item, unless the list has it. */
void lesson_add_once(struct lesson *lesson, struct slice_list *list, struct slice item);

/* identities.c */
/* How a request showed who it was. */
struct access {
    struct identity *identity; /* NULL for anonymous access */
    bool is_basic;
    struct slice query_key; /* under which its token came, if it did */
};

void identities_survey(struct lesson *lesson, const struct audit_record *record);
MUST_USE bool identities_find(struct lesson *lesson, const struct audit_record *record,
                              struct arena *arena, struct access *access, struct error *error);
bool identity_is_new(const struct identity *identity); /* and some grant uses it */

/* routes.c */
/* False if no route has that path, and there is no room for another. */
MUST_USE bool routes_may_take(const struct lesson *lesson, struct slice path, struct error *error);

/* The route that now allows the proposal too. NULL, with the reason, if none can. */
struct route *routes_absorb(struct lesson *lesson, const struct proposal *proposal,
                            struct identity *identity, struct arena *arena, struct error *error);

/* routes_settle.c */
void routes_settle(struct lesson *lesson); /* drops the needless ones, and sorts the rest */

/* inheritance.c */
MUST_USE bool inheritance_open(struct lesson *lesson, struct error *error);

/* What the grants that are kept say of a request. */
enum cover {
    COVER_NONE,
    COVER_FITS,    /* but perhaps for a value */
    COVER_REFUSES, /* a guarded one is for its method and path, and objects to the rest */
};

enum cover inheritance_find_cover(const struct lesson *lesson, const struct audit_record *record,
                                  struct arena *arena);
bool inheritance_has_origin(const struct lesson *lesson, const struct site *site);

/* Each is YAML, and empty if there is nothing. The last two are indented, to go under their key. */
struct inheritance {
    struct slice agents, other_sections, credentials, grants;
};

MUST_USE bool inheritance_write(struct lesson *lesson, struct inheritance *inheritance,
                                struct error *error);

/* advice.c */
void advice_gather(struct lesson *lesson);

/* lesson_yaml.c */
void lesson_write(struct lesson *lesson, const struct inheritance *inheritance,
                  struct buffer *yaml);
