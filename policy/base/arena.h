/* Memory that is released all at once: an exchange has one arena, and so has a policy.
 * The zero value is an empty arena. Under the sanitizers each allocation is a block of its own,
 * so that they see overruns. */
#pragma once

#include <stdarg.h>

#include "policy/base/slice.h"

struct arena {
    struct arena_block *blocks;
    char *free;
    size_t free_size;
    size_t total_size;
};

void arena_release(struct arena *arena); /* leaves it empty and usable */

/* A hint that about this much more will be allocated. Many megabytes then come in huge pages, which
 * spares a fault for every 4 KiB. What stays unused is never touched. */
void arena_expect(struct arena *arena, size_t size);

__attribute__((returns_nonnull)) void *arena_allocate(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_zeroed(struct arena *arena, size_t count, size_t size);

#define ARENA_NEW(arena, type, count) ((type *)arena_zeroed(arena, count, sizeof(type)))

/* Makes room for item `count` of an array that only this function has ever allocated. */
MUST_USE void *arena_grow(struct arena *arena, const void *items, size_t count, size_t item_size);

/* A NUL follows each of these, outside the slice, so `.data` also serves as a C string. */
struct slice arena_copy(struct arena *arena, struct slice slice);
struct slice arena_lower(struct arena *arena, struct slice slice);
PRINTF_LIKE(2) struct slice arena_format(struct arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) struct slice
arena_format_list(struct arena *arena, const char *format, va_list arguments);

struct slice arena_join(struct arena *arena, struct slice_list list, struct slice separator);

/* The slices, one after the other. */
#define ARENA_CONCAT(arena, ...)                                                                   \
    arena_join(arena,                                                                              \
               (struct slice_list){(struct slice[]){__VA_ARGS__},                                  \
                                   sizeof((struct slice[]){__VA_ARGS__}) / sizeof(struct slice)},  \
               S(""))

/* `list` must be empty or built by this function alone. The item's bytes are not copied. */
void slice_list_add(struct slice_list *list, struct arena *arena, struct slice item);
