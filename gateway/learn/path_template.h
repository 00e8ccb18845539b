/* Paths as rules, with a template where a segment is an id or one of very many siblings.
 * A tenant, a repository and the first segment of a path always stay as they are. */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/table.h"

/* Which places have many siblings. The zero value is empty, and its size is bounded. */
struct path_census {
    struct arena arena;
    struct table places;
};

void path_census_release(struct path_census *census);

struct sighted_path {
    struct slice scope; /* only paths of one scope are siblings */
    struct slice path;  /* as a rule that only itself matches */
    bool is_read;
};

void path_census_add(struct path_census *census, struct sighted_path sighted);

/* With an empty census, only ids become templates. */
struct slice path_template(const struct path_census *census, struct sighted_path sighted,
                           struct arena *arena);

/* Whether it is one of git's, all of whose segments name the repository. */
bool path_is_git(struct slice path);
