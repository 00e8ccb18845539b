/* The dry run of one call, as `lockgate test --stage` and the API give it. */
#pragma once

#include "policy/rules/firewall.h"

/* Judges a call of which stage, tool, skill, arguments and spend are set. At the egress stage,
 * the arguments describe a request.
 *
 * Adds `verdict`, `rule` (the id, or null), `reason`, `args` (as they would be sent on) and `code`
 * (or null) to the document's root object. Returns whether the call passes. */
bool trial_run(const struct firewall *firewall, struct call call, yyjson_mut_doc *document);
