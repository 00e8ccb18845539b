/* The bytes of a description, as a tree in the loader's scratch arena. */
#pragma once

#include "policy/load/tree.h"

/* YAML or JSON, gzipped or not. NULL on failure. */
const struct node *source_parse(struct loader *loader, struct slice bytes);
