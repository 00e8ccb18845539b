/* YAML scalars that stay text whatever they hold: printable ASCII on one line, in quotes, with
 * nothing that a shell's here-document acts on. */
#pragma once

#include "policy/policy.h"

void quoting_put_string(struct buffer *yaml, struct slice text);
void quoting_put_list(struct buffer *yaml, struct slice_list list);
void quoting_put_injection(struct buffer *yaml, const struct injection *injection);
