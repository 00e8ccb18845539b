/* What report mode logs of a JSON or form body, which is no value and few names: its type if a
 * grant of that type can read it, and then each top-level name that may choose what the request
 * does, as in `json action`. */
#pragma once

#include "policy/decision.h"

#define BODY_SHAPE_UNFIT "unfit" /* it is not what its Content-Type says */

/* The kind that a grant would give a body of that media type, git and GraphQL aside. */
enum body_kind body_kind_for_type(struct slice type, struct arena *arena);

/* Whether the head announces a body of such a type that is small enough to wait for. */
bool body_shape_is_readable(const struct request *request, struct arena *arena);

/* Empty for any other body, and for one that is not whole. */
struct slice body_shape_describe(const struct request *request, struct arena *arena);

/* `action`, `op`, `command` and their like, in any case. */
bool name_is_mode_field(struct slice name);
