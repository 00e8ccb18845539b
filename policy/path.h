/* Request paths, and the rules that grants state for them. Results live in the arena.
 *
 * Servers disagree on "%2F", ";", "//" and "/./". A rule therefore permits a path only if it does
 * in every server's reading, and brings its obligations to a path if it does in any. */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/error.h"

enum {
    PATH_RULE_MAX_SEGMENTS = 128
};

/* A reading is a list of decoded segments: "/" has one, which is empty, and "/a/" has two. */
struct path {
    struct slice_list readings[3]; /* as written, then each folded form that differs */
    size_t reading_count;
};

/* `text` begins with a slash. NULL, or what makes it ambiguous: "a backslash". */
MUST_USE const char *path_find_fault(struct slice text, struct arena *arena);

/* For a text without fault. */
struct path path_read(struct slice text, struct arena *arena);

/* The pieces between slashes, still encoded. */
struct slice_list path_split(struct slice text, struct arena *arena);

/* With ";..." cut, "." dropped, slashes merged and, unless it is data, "%2F" as a slash. */
struct slice path_fold(struct slice text, bool encoded_slash_is_data, struct arena *arena);

/* The values that a {name} may take. */
struct path_parameter {
    struct slice name;
    struct slice_list values;
};

/* A literal, or "prefix{name}suffix". All of it is decoded. */
struct path_segment_rule {
    struct slice prefix; /* the whole of a literal */
    struct slice name;   /* empty for a literal */
    struct slice suffix;
    struct slice_list values; /* none for any */
};

struct path_rule {
    struct slice text; /* as in the file */
    bool is_prefix;
    bool encoded_slash_is_data;
    const struct path_parameter *parameters;
    size_t parameter_count;

    /* Set by path_rule_compile. */
    const struct path_segment_rule *segments;
    size_t segment_count; /* without the empty one behind a final slash */
    bool has_final_slash;
    const struct path_rule *folded; /* if folding changes the rule's own text */
};

/* Checks and compiles a rule whose first five fields are set. */
MUST_USE bool path_rule_compile(struct path_rule *rule, struct arena *arena, struct error *error);

/* `segment` is decoded. */
bool path_segment_fits(const struct path_segment_rule *rule, struct slice segment,
                       bool ignores_case);

bool path_rule_permits(const struct path_rule *rule, const struct path *path);

/* Whether some server may take the path for one of the rule's: in any reading, ignoring case and a
 * final slash. True wherever path_rule_permits is. */
bool path_rule_concerns(const struct path_rule *rule, const struct path *path);
