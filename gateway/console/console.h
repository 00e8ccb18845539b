/* The console's files, which are part of the program. All slices live as long as it does. */
#pragma once

#include "policy/base/slice.h"

struct console_file {
    struct slice media_type; /* for Content-Type */
    struct slice bytes;
};

/* The Content-Security-Policy that the console is written for. Send it with every file. */
#define CONSOLE_SECURITY_POLICY                                                                    \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

/* `path` is a request's, without its query, and "/" is the page. The console keeps its place in
 * the URL's fragment, so no other path stands for the page. False if there is no such file. */
MUST_USE bool console_find(struct slice path, struct console_file *file);
