/* The arguments of a Gemini call that come as `partialArgs`: values, each with the path where it
 * belongs, and strings in pieces. The zero value is empty. */
#pragma once

#include "gateway/inspect/llm_member.h"

struct partial_arguments {
    yyjson_mut_doc *document;
    struct table nodes;       /* by parent and step */
    struct argument *strings; /* all of them, chained */
    bool is_broken;           /* the pieces do not make one value */
};

void partial_arguments_add(struct partial_arguments *arguments, struct llm *llm,
                           struct draft *draft, yyjson_val *piece);

/* As JSON; empty if they are broken. Leaves them empty. */
struct slice partial_arguments_finish(struct partial_arguments *arguments, struct arena *arena);
