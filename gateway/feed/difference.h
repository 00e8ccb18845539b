/* What a body has, and how that differs from an earlier one, in linear time.
 *
 * Each kind of entry has room of its own, so that no number of added fields crowds out one that is
 * checked or changed. Where a brief view must choose, shallow fields beat deep ones. */
#pragma once

#include "gateway/feed/petition_view.h"

/* An agent can make a body of millions of parts, and approvers wait while it is compared. JSON of
 * more is read as text, and text of more has all the rest as its last part. */
#define DIFFERENCE_MAX_PARTS 250000

/* What even a whole view shows of one body. Only marks can make a body that long. */
#define DIFFERENCE_MAX_SHOWN_SIZE (64 * MIB)

enum difference_kind {
    DIFFERENCE_CHANGED,
    DIFFERENCE_ADDED,
    DIFFERENCE_REMOVED,
    DIFFERENCE_SAME,
    DIFFERENCE_KIND_COUNT,
};

/* Its text has been through visible.h. */
struct difference_entry {
    enum difference_kind kind;
    bool is_checked;
    size_t depth;
    struct slice name, value, previous; /* `data` is NULL for one that it lacks */
};

struct difference_group {
    struct difference_entry *items;
    size_t count, greatest_depth;
};

/* The caller sets the first two and leaves the rest zero. */
struct difference {
    enum view_extent extent;
    struct header_list checked; /* by their paths */

    struct arena arena;
    struct difference_group groups[1 + DIFFERENCE_KIND_COUNT]; /* checked ones, then each kind */
    size_t omitted[DIFFERENCE_KIND_COUNT];
    bool is_compared, is_shortened;
};

void difference_release(struct difference *difference);

/* `previous` is NULL for none, and is passed over if it is of another format.
 * The first is false, and has done nothing, if the text is not JSON. */
MUST_USE bool difference_of_json(struct difference *difference, struct slice text,
                                 const struct slice *previous);
void difference_of_form(struct difference *difference, struct slice text,
                        const struct slice *previous);
void difference_of_lines(struct difference *difference, struct slice text,
                         const struct slice *previous);

bool difference_is_too_intricate(struct slice json);

/* For those three. The first counts the entry as omitted, and gives NULL, if it has no room. The
 * second takes values as they came, and NULL for one that the entry lacks. */
struct difference_entry *difference_admit(struct difference *difference, enum difference_kind kind,
                                          bool is_checked, size_t depth);
void difference_fill(struct difference *difference, struct difference_entry *entry,
                     const struct slice *value, const struct slice *previous);
