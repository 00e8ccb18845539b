/* Fills in the templates that packs are written in. It works on trees, so a value is never parsed
 * again, and can add no key, item or variable. Results live in the loader's scratch arena.
 *
 * A variable holds any number of values. `name.key` looks into those that are mappings.
 *
 *     $name        The values: items in a list, or a key's value. A key with none, or with null,
 *                  is left out.
 *     a${name}b    Text with the first value in it.
 *
 * A mapping in a list may have these keys:
 *
 *     if, unless   Variables that must all have a value, or must all have none.
 *     each         New variables and their values. The item is repeated for each combination.
 *     then         The items that it stands for. Its other keys are their defaults. */
#pragma once

#include "policy/load/tree_build.h"

struct variable {
    struct slice name;
    const struct node *values;    /* a list, a lone value, or NULL */
    const struct variable *outer; /* the others */
};

struct template
{
    struct loader *loader;
    struct position at; /* which all its own nodes get */
    const struct variable *variables;
    bool has_failed; /* for an unknown variable; the loader has the error */
};

void template_bind(struct template *template, const char *name, const struct node *values);

/* A list of what the items come to, with `defaults` for the mappings. Both may be NULL. */
struct node *template_fill(struct template *template, const struct node *items,
                           const struct node *defaults);
