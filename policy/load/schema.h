/* Tables that say what a file may hold and where each value goes. They drive loading, its
 * messages and the JSON Schema, so a new key is one row; after adding one, run
 * scripts/write-schemas. All that is stored lives in the loader's arena. */
#pragma once

#include "policy/load/tree.h"

struct type;

/* Stores the node's value in `target`, or sets the loader's error. */
typedef bool type_reader(struct loader *loader, const struct type *type, const struct node *node,
                         void *target);

struct key {
    const char *name;
    const struct type *type;
    size_t offset; /* in the mapping's target */
    bool is_required;
    bool may_come_from_pack; /* so the file itself need not have it, though it is required */
    const char *refusal;     /* in place of a type: what to say after the key's name */
    const char *about;       /* optional: what an editor shows for it */
};

struct type {
    type_reader *read;
    size_t size;       /* of the target; needed for a number, a choice and any item */
    uint64_t min, max; /* of a number, or of a list's length, where a `max` of 0 sets none */

    const char *const *choices; /* ends with NULL */

    const struct key *keys; /* read in this order; ends with a NULL name */
    bool ignores_x_keys;    /* so that anchors have a home */

    const struct type *item; /* of a list or a dictionary */
    const struct type *name; /* of a dictionary's keys... */
    size_t name_offset;      /* ...and where in the item each goes */

    const void *initial; /* optional: an item's defaults */

    /* Optional: checks and completes what `read` has stored. */
    bool (*finish)(struct loader *loader, const struct node *node, void *target);

    /* For the JSON Schema, where the fields above do not say all; without any, a value is text.
     * The last two are schemas themselves, with ' for ". */
    struct slice_list (*words)(void); /* in place of `choices` */
    const char *also_takes;
    const char *demands;
};

#define SCHEMA_ANYTHING "{}"
#define SCHEMA_MATCHING(pattern) "{'type': 'string', 'pattern': '" pattern "'}"
#define SCHEMA_TEXT "{'type': ['string', 'number', 'boolean']}"
#define SCHEMA_TEXT_OR_NULL "{'type': ['string', 'number', 'boolean', 'null']}"
#define SCHEMA_INTEGER_OR_NULL                                                                     \
    "{'type': ['integer', 'string', 'null'], 'pattern': '^ *-?[0-9]+ *$'}"

/* A mapping with known keys. A null is an empty one. */
type_reader read_mapping;

/* The target of these two is a pointer to items followed by their count, as in a slice_list.
 * A dictionary is a mapping whose keys the user chooses. */
type_reader read_list, read_dictionary;

#define MAPPING(table, ...) (&(const struct type){read_mapping, .keys = (table), __VA_ARGS__})
#define LIST(item_type, ...) (&(const struct type){read_list, .item = (item_type), __VA_ARGS__})

MUST_USE bool schema_read(struct loader *loader, const struct type *type, const struct node *node,
                          void *target);

/* Parses and reads a whole file, then releases the loader's scratch arena. */
MUST_USE bool schema_load(struct loader *loader, const struct type *type, struct slice text,
                          void *target);

/* "`key` must be WANTED, not ...". Returns false. */
bool schema_fail_shape(struct loader *loader, const struct node *node, const char *wanted);
bool schema_fail_missing(struct loader *loader, const struct node *mapping, const char *key);
