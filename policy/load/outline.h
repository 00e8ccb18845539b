/* Where the root of a YAML file, and the value of one of its keys, lie in its text: what an editor
 * needs and a tree does not keep. All places are offsets in bytes. */
#pragma once

#include "policy/load/tree.h"

struct span {
    enum node_kind kind; /* an alias counts as a scalar */
    bool is_flow, is_empty;
    size_t start, end;           /* from its anchor to its last text or bracket */
    size_t content;              /* at the first key or dash of a block */
    size_t last_start, last_end; /* of its last item, or pair */
};

struct outline {
    struct span root, value;
    bool has_value;
    size_t end; /* of the root's document, behind its last comments */
};

/* `text` is UTF-8 without a byte order mark, and tree_parse accepts it. */
struct outline outline_read(struct slice text, struct slice key);
