/* Turns an OpenAPI description into the text of a policy, whole or not at all. */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/error.h"

#define OPENAPI_MAX_FILE_SIZE (128 * MIB) /* before and after decompression */

/* Each may be empty. */
struct openapi_options {
    struct slice credential;
    struct slice origin; /* in place of the servers'; with a path, in place of their paths too */
    struct slice scheme; /* the name of the security scheme that the credential is for */
    struct slice user;   /* for Basic */
    struct slice_list networks; /* for every grant */

    /* An operation is chosen if it is among `operations`, or passes each filter that is given. */
    struct slice_list operations;
    struct slice_list tags, methods, scopes;
};

struct openapi_result {
    struct slice policy;        /* which has been loaded once */
    struct slice_list warnings; /* they quote the description, so they are not yet printable */
    size_t operation_count;     /* in the description */
    size_t imported_count, skipped_count, unchosen_write_count;
    size_t grant_count, approval_count;
};

/* What can be told without the description. */
MUST_USE bool openapi_check_options(const struct openapi_options *options, struct error *error);

/* `bytes` are YAML or JSON, and may be gzipped. The result lives in the arena. An error about a
 * place in the description begins "FILE_NAME:line:column: ". */
MUST_USE bool openapi_import(const char *file_name, struct slice bytes,
                             const struct openapi_options *options, struct arena *arena,
                             struct openapi_result *result, struct error *error);
