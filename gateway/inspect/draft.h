/* A parsed JSON document, and the changes to be made to it. Reading always sees the original;
 * writing gives the changed one, with every number spelled as it came. A draft borrows its text and
 * root, and copies all else that it is given. Replacements are JSON text. */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/table.h"
#include "policy/body/document.h"

/* Set `text` and `root`, and zero the rest. */
struct draft {
    struct slice text;
    yyjson_val *root;

    struct table changes;
    yyjson_doc *exact;
    struct arena arena;
};

void draft_release(struct draft *draft);

static inline bool draft_is_changed(const struct draft *draft)
{
    return draft->changes.count > 0;
}

/* Each value must be one of the draft's; NULL is ignored. Of two replacements the later counts. */
void draft_replace(struct draft *draft, yyjson_val *value, struct slice json);
void draft_replace_with_string(struct draft *draft, yyjson_val *value, struct slice text);
void draft_remove(struct draft *draft, yyjson_val *value); /* an element, or a member's value */
void draft_append(struct draft *draft, yyjson_val *array, struct slice json);
/* Replaces the member or adds it. The key is borrowed. */
void draft_set(struct draft *draft, yyjson_val *object, const char *key, struct slice json);

/* A value as JSON on one line, with the changes at and below it. Its cost is that of the value and
 * of those changes; the first call also parses the text again. */
struct slice draft_write(struct draft *draft, yyjson_val *value, struct arena *arena);

/* The same value, unchanged, in a reading that keeps numbers as raw text. */
yyjson_val *draft_exact(struct draft *draft, yyjson_val *value);

/* Text as a JSON string, quotes included. A NUL follows it. */
struct slice draft_quote(struct slice text, struct arena *arena);

/* Empty unless the member is a string. */
static inline struct slice member_text(yyjson_val *object, const char *key)
{
    return document_string(yyjson_obj_get(object, key));
}

/* Go's decoder, among others, takes `Name` for `name`. Returns a key of the object that is not one
 * of `names` but would be taken for one, or NULL. The list ends with NULL. */
yyjson_val *member_lookalike(yyjson_val *object, const char *const *names);
