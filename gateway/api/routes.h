/* What can be called, by whom, and with which input. */
#pragma once

#include "gateway/store/users.h"

struct order;

enum field_type {
    FIELD_ANY,
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_ARRAY,
    FIELD_OBJECT,
};

/* A key of a body. A list of them ends with a NULL name. */
struct field {
    const char *name;
    enum field_type type;
    bool is_required;
};

struct route {
    const char *method;
    const char *path; /* a segment in braces stands for any one */
    enum role role;
    void (*serve)(struct order *order);
    const char *parameters;     /* the query's names, between spaces */
    const struct field *fields; /* NULL if the body must be empty */
    bool takes_rule;            /* whose fields the policy's loader checks instead */
    bool is_public;             /* it needs no token, and takes no input */
};

extern const struct route routes[]; /* ends with a NULL method */

struct route_match {
    const struct route *route; /* NULL if there is none for this method */
    struct slice subject;      /* what stands for the segment in braces, still encoded */
    struct slice_list methods; /* all that the path has */
};

struct route_match route_find(struct slice method, struct slice path, struct arena *arena);

struct slice routes_openapi(void); /* the text of openapi.yaml */
