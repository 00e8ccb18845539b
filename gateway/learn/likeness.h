/* A request made up from its record, for a dry run. It lives in the arena and the record. */
#pragma once

#include "gateway/learn/logged.h"
#include "policy/decision.h"

struct likeness {
    /* They differ where the request may have gone either way. */
    struct request best, worst;
    bool varies;
    bool hides_operation; /* neither need be the git or GraphQL request that it was */
    struct address_list addresses;
};

/* `credential` is to be named, unless it is empty. False if the record lacks names or the path. */
MUST_USE bool likeness_make(const struct audit_record *record, struct slice credential,
                            struct arena *arena, struct likeness *likeness);
