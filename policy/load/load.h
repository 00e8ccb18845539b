/* Turns the text of a policy file into a policy, whole or not at all. */
#pragma once

#include "policy/policy.h"

/* What the settings say about how agents are told apart. */
struct load_options {
    bool trust_source_addresses;
    bool knows_interfaces; /* false for a file that is checked without its settings */
    struct slice_list interfaces;
    struct slice stored_rules; /* those made through the API, as a JSON array; may be empty */
};

extern const struct type policy_type; /* for its JSON Schema */

/* NULL on failure, with an error that begins "FILE_NAME:line:column: ". Keeps none of its input. */
struct policy *policy_load(const char *file_name, struct slice text,
                           const struct load_options *options, struct error *error);
