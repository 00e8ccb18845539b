/* JSON from a peer, read so that no other parser can see something else in it: RFC 8259 and UTF-8
 * strictly, no key twice in one object (compared unescaped), and a bounded depth. */
#pragma once

#include <yyjson.h>

#include "policy/base/error.h"
#include "policy/base/slice.h"

enum {
    DOCUMENT_MAX_DEPTH = 512
};

/* The caller owns the result. NULL on failure; the error may quote a key, but never a value. */
yyjson_doc *document_parse(struct slice text, struct error *error);
void document_release(yyjson_doc **document); /* accepts a pointer to NULL */

/* NAN for anything but a number. An integer past 64 bits is kept as written, of yyjson's type
 * "raw", so that writing the document again does not round it; here it gives the nearest double. */
long double document_number(yyjson_val *value);

/* Empty for anything but a string. */
static inline struct slice document_string(yyjson_val *value)
{
    return yyjson_is_str(value) ? slice_make(yyjson_get_str(value), yyjson_get_len(value)) : S("");
}
