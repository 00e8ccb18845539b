/* The findings of one inspection that have not been handed over yet. */
#pragma once

#include "gateway/inspect/inspection.h"

enum {
    DOCKET_MAX_FINDINGS = 1024
};

struct docket {
    struct arena *arena; /* the report's while a request is judged, then `own` */
    struct arena own;
    struct finding_list findings;
    struct finding_list held; /* those of them that wait for a person, in a reply */
};

/* Applies the caps to a request for inference, as a whole. */
struct refusal judge_inference(struct inspection *inspection);
