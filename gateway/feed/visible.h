/* Hostile text, made fit for a person to judge: one line of UTF-8 in which nothing is hidden.
 *
 * Ordinary text in any script stays as it is. All else becomes a mark between ⟨ and ⟩, and those
 * two are marked themselves, so a mark is always ours:
 *
 *   ⟨U+202E⟩  ⟨LF⟩   a control, direction mark, or other character that cannot be seen
 *   ⟨0xFF⟩           a byte that is not UTF-8
 *   ⟨space ×400⟩     a run of one of these, or of spaces
 *   ⟨+5120 bytes⟩    what was left out */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/buffer.h"

/* Shows about `max_size` bytes, from both ends; SIZE_MAX for all. A NUL follows the result. */
struct slice visible_text(struct arena *arena, struct slice bytes, size_t max_size);

/* The same. Returns how many bytes it left out. */
size_t visible_append(struct buffer *output, struct slice bytes, size_t max_size);

/* For a name among other words: in quotes, unless it cannot be mistaken for several. */
size_t visible_append_word(struct buffer *output, struct slice bytes, size_t max_size);

void visible_append_gap(struct buffer *output, size_t count, const char *noun); /* ⟨+3 bytes⟩ */
