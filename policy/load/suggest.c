#include "policy/load/suggest.h"

enum {
    MAX_WORD_SIZE = 128,
    MAX_LISTED = 20,
};

/* Edits to turn one word into the other, where swapping neighbours is one and case is free. */
static size_t edit_distance(struct slice a, struct slice b)
{
    size_t rows[3][MAX_WORD_SIZE + 1] = {0};
    for (size_t j = 0; j <= b.size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        char letter = ascii_lower(a.data[i - 1]);
        row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replace = above[j - 1] + (letter != ascii_lower(b.data[j - 1]));
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && letter == ascii_lower(b.data[j - 2]) &&
                ascii_lower(a.data[i - 2]) == ascii_lower(b.data[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

const struct slice *suggest_nearest(struct slice word, struct slice_list known)
{
    const struct slice *nearest = NULL;
    size_t least = SIZE_MAX;
    word = slice_take(word, MAX_WORD_SIZE);
    for (size_t i = 0; i < known.count; i++) {
        struct slice candidate = slice_take(known.items[i], MAX_WORD_SIZE);
        size_t distance = edit_distance(word, candidate);
        bool is_near = distance <= MAX(word.size, candidate.size) / 3 ||
                       (word.size > 3 && slice_contains(candidate, word));
        if (is_near && distance < least) {
            nearest = &known.items[i];
            least = distance;
        }
    }
    return nearest;
}

bool suggest_fail(struct loader *loader, const struct node *word, const char *what,
                  struct slice_list known)
{
    struct arena *scratch = &loader->scratch;
    const struct slice *nearest = suggest_nearest(word->text, known);
    struct slice advice = S("");
    if (nearest)
        advice = arena_format(scratch, "; did you mean `%s`?", loader_quote(loader, *nearest));
    else if (known.count && known.count <= MAX_LISTED)
        advice = arena_format(scratch, "; expected one of: %s",
                              arena_join(scratch, known, S(", ")).data);
    return loader_fail(loader, word->position, "unknown %s `%s`%s", what,
                       loader_quote(loader, word->text), advice.data);
}
