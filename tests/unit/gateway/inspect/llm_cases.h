/* Tables of exchanges with a model. In all their texts ' stands for " and ` for \". */
#pragma once

#include "gateway/inspect/inspection.h"
#include "tests/unit/check.h"

/* Under the usual rules these are denied by rule 1, cleaned by rule 2, and left alone. */
#define RM "{`command`:`rm -rf /`}"
#define MAIL "{`to`:`ann@example.test`}"
#define MAIL_CLEANED "{`to`:`[redacted:email]`}"
#define LS "{`command`:`ls`}"
#define NOTICE "rule 1 (No rm)"
#define BROKEN "cut short"

struct llm_case {
    const char *title;
    const char *firewall;     /* YAML in place of the usual rules */
    const char *server_tools; /* divided by spaces; a `/` begins those of a second grant */
    const char *line;         /* "POST /path", if it is not the table's */
    const char *request;      /* "{}" if it is NULL, and no body if it is empty */

    /* Unless it begins with `=`, each line becomes an event: `NAME DATA`, or DATA alone, which is
     * named by its `type` if it begins with one. Without a reply, the request is what is checked.
     */
    const char *reply;
    unsigned status;

    const char *shows;   /* pieces of what comes out, in order, divided by `~`; NULL: all of it */
    const char *hides;   /* pieces that do not come out */
    const char *refusal; /* a piece of the error body, or of why the reply is cut */
    const char *judged;  /* "shell:deny ls:audit" */
    const char *bounds;  /* "MODEL INPUT OUTPUT", where the input is `text` if it is the body's size
                          * and an allowance; or "free" */
    const char *bill;    /* "MODEL INPUT/READ/WRITTEN/LONG OUTPUT", and " estimate" */
};

/* Each reply is read whole, in two at every byte, and a byte at a time. `memo` may be NULL. */
void llm_check_cases(enum dialect_name dialect, const char *line, const struct llm_case *cases,
                     size_t count, struct memo *memo);

#define CHECK_CASES(dialect, line, cases)                                                          \
    llm_check_cases(dialect, line, cases, COUNT_OF(cases), NULL)
