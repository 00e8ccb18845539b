/* "Did you mean": the error for a word that is not among the known ones. */
#pragma once

#include "policy/load/tree.h"

/* NULL if none is near. */
const struct slice *suggest_nearest(struct slice word, struct slice_list known);

/* "unknown WHAT `word`", then the nearest known word or else all of them. Returns false. */
bool suggest_fail(struct loader *loader, const struct node *word, const char *what,
                  struct slice_list known);
