/* Adds an entry to the `use` section in the text of a policy file. All else stays as the user wrote
 * it: comments, layout, line ends and encoding. */
#pragma once

#include "policy/load/tree.h"

struct use_edit {
    struct slice text;   /* the whole file; the old one if `is_present` */
    struct slice entry;  /* as one line of YAML */
    bool is_present;     /* an entry that means the same was there */
    uint32_t other_line; /* of a different entry for the same pack and agents, or 0 */
};

/* `text` is a policy that loads, and `entry` a mapping. The results live in the loader's scratch
 * arena. Fails, with the line to add by hand, if the file's shape leaves no safe place. */
MUST_USE bool use_edit(struct loader *loader, struct slice text, const struct node *entry,
                       struct use_edit *edit);
