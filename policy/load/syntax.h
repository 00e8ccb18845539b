/* Explains text that is not the YAML that its author meant. */
#pragma once

#include <yaml.h>

#include "policy/load/tree.h"

static inline struct position position_of_mark(yaml_mark_t mark)
{
    return (struct position){(uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

/* Moves past one byte. Columns count characters, as libyaml's do. */
void position_advance(struct position *position, struct slice *rest);

/* Sets the loader's error from that of a parser that failed on `text`. Returns false. */
bool syntax_fail(struct loader *loader, const yaml_parser_t *parser, struct slice text);

/* What is wrong with text that holds a character which only looks like a space or a quote, as
 * word processors and web pages supply them; otherwise NULL. */
const char *syntax_find_lookalike(struct slice text);
