/* Finds secrets and personal data in text, and replaces each with `[redacted:NAME]`. The presets
 * take time in proportion to the text, whatever it holds. A sanitizer lives in the arena. */
#pragma once

#include <yyjson.h>

#include "policy/base/arena.h"
#include "policy/body/detector.h"
#include "policy/body/pattern.h"

struct sanitizer {
    uint32_t presets; /* bit N stands for sanitizer_preset_names[N] */
    const struct pattern **custom;
    size_t custom_count;
};

/* MATCH_YES if something was redacted; `*cleaned` is then set, in the arena. Finds that overlap
 * become one marker, and markers that are already there stay as they are. Only custom patterns can
 * give MATCH_OVER_BUDGET, as they also do by making the text over 4 times and 1 MiB longer. */
MUST_USE enum match sanitizer_clean_text(const struct sanitizer *sanitizer, struct slice text,
                                         struct arena *arena, struct slice *cleaned);

/* The same for one of several texts that share a budget. */
MUST_USE enum match sanitizer_clean_part(const struct sanitizer *sanitizer, struct slice text,
                                         struct pattern_budget *budget, struct arena *arena,
                                         struct slice *cleaned);

/* The same for all the strings and keys of a value, at any depth, under one budget. `*cleaned` is
 * JSON. A key that would become equal to another gets `#2`, `#3` and so on behind it. */
MUST_USE enum match sanitizer_clean_json(const struct sanitizer *sanitizer, yyjson_val *value,
                                         struct arena *arena, struct slice *cleaned);
