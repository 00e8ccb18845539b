/* JSON as the tree that the schema tables read. Its positions are no lines, but each names a node.
 * The loader's scratch arena owns the results. */
#pragma once

#include <yyjson.h>

#include "policy/load/tree.h"

/* A member that is null is left out, unless it is a clause's `value`. */
const struct node *json_tree_make(struct loader *loader, yyjson_val *value);

/* Where the loader failed, such as `args_match.clauses[0].op`, behind the name of the root. */
struct slice json_tree_failed_field(struct loader *loader, const struct node *root,
                                    struct slice name);
