/* A record from reader.h, for programs and for people. */
#pragma once

#include <yyjson.h>

#include "gateway/audit/record.h"
#include "policy/base/buffer.h"

/* The caller frees the document, which borrows the record's text. That need not be UTF-8. */
yyjson_mut_doc *audit_render_json(const struct audit_record *record);

/* Appends one line of printable ASCII, with its newline. */
void audit_render_line(const struct audit_record *record, struct buffer *line);

/* A rule's id as a number, or null for none. The format allows any other text, which stays text. */
yyjson_mut_val *audit_render_rule(yyjson_mut_doc *document, struct slice rule);
