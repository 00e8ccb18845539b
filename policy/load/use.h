/* The `use` section. Its packs become ordinary credentials and grants before any is read, so that
 * they are checked like the user's own. */
#pragma once

#include "policy/load/use_entry.h"

struct use_expansion {
    const struct node *root;         /* without `use`; in the loader's scratch arena */
    size_t own_grant_count;          /* those of the packs follow */
    struct slice_list pack_of_grant; /* the name of the pack, for each of those */
    struct slice_list pack_texts;    /* of each pack that is used; in the loader's own arena */
};

MUST_USE bool use_expand(struct loader *loader, const struct node *root,
                         struct use_expansion *expansion);

/* A policy file that loads, with all packs and aliases written out. It lives in the arena. */
MUST_USE bool use_write_expanded(struct slice text, struct arena *arena, struct slice *expanded,
                                 struct error *error);
