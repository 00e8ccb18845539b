/* A parsed description, read through its `$ref`s. All results live in the loader's scratch arena.
 *
 * As with a cursor, the first failure sets the error and `has_failed`, and later reads find
 * nothing, so check once, at the end. Wherever a node is taken, NULL stands for an absent one. */
#pragma once

#include "policy/base/table.h"
#include "policy/load/tree.h"

struct description {
    struct loader loader;
    const struct node *root;
    bool is_swagger; /* version 2.0 */
    bool has_failed;
    size_t steps;
    struct table indexes; /* of large mappings: a table for each */
    struct table targets; /* by the text of a `$ref` */
};

/* The loader has its file name and error. */
MUST_USE bool description_open(struct description *description, struct slice bytes);
void description_release(struct description *description);

/* Returns false. */
PRINTF_LIKE(3)
bool description_fail(struct description *description, const struct node *at, const char *format,
                      ...);

/* Takes back a failure that matters only if a part is chosen. Returns its message, or NULL. */
const char *description_defer_failure(struct description *description);

/* References let a small file stand for a huge one, so all work is counted against a limit. */
bool description_charge(struct description *description, const struct node *at, size_t steps);
bool description_charge_for(struct description *description, const struct node *node); /* by size */

/* Where its references end. */
const struct node *description_resolve(struct description *description, const struct node *node);

/* A key beside a `$ref` goes before that of its target. A null is absent. */
const struct node *description_get(struct description *description, const struct node *node,
                                   const char *key);

/* The same by type. An absent text, list or mapping is an empty one. */
struct slice description_text(struct description *description, const struct node *node,
                              const char *key);
bool description_flag(struct description *description, const struct node *node, const char *key,
                      bool otherwise);
const struct node *description_list(struct description *description, const struct node *node,
                                    const char *key);
const struct node *description_mapping(struct description *description, const struct node *node,
                                       const char *key);

/* A list of texts, or a lone one. */
struct slice_list description_texts(struct description *description, const struct node *node);

/* Whether the key is one that any object may have for its own ends. */
static inline bool description_is_extension(struct slice key)
{
    return slice_starts_with(key, S("x-"));
}
