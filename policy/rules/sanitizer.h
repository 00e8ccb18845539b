/* Finds secrets and personal data in text, and replaces each with `[redacted:NAME]`. The presets
 * take time in proportion to the text, whatever it holds. A sanitizer lives in the arena. */
#pragma once

#include <yyjson.h>

#include "policy/base/arena.h"
#include "policy/body/pattern.h"

struct sanitizer {
    uint32_t presets; /* bit N stands for sanitizer_preset_names[N] */
    const struct pattern **custom;
    size_t custom_count;
};

extern const char *const sanitizer_preset_names[]; /* ends with NULL */

/* MATCH_YES if something was redacted; `*cleaned` is then set, in the arena. */
MUST_USE enum match sanitizer_clean_text(const struct sanitizer *sanitizer, struct slice text,
                                         struct arena *arena, struct slice *cleaned);

/* The same for all the strings of a value, at any depth. `*cleaned` is JSON. */
MUST_USE enum match sanitizer_clean_json(const struct sanitizer *sanitizer, yyjson_val *value,
                                         struct arena *arena, struct slice *cleaned);
