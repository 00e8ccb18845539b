/* The loader's tables as a JSON Schema (draft 7), for editors. It is as forgiving as the loader
 * about case, quotes and lists of one, and leaves what depends on other values to the loader. */
#pragma once

#include "policy/load/schema.h"

struct slice json_schema_write(const struct type *type, const char *title, struct arena *arena);
