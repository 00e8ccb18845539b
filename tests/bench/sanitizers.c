/* How fast all eight sanitizers run together, on ordinary and on hostile text, at two sizes. Equal
 * rates at both sizes mean linear time. */
#include <stdio.h>
#include <time.h>

#include "policy/base/buffer.h"
#include "policy/rules/sanitizer.h"

enum {
    RUN_COUNT = 5
};

/* A text is its unit over and over, where # is a random digit, ^ a random character of base64, and
 * * a random word, so that the processor cannot learn it by heart. */
static const struct {
    const char *name, *unit;
} texts[] = {
    {"prose", "The * * of a * * is * *, and * * * *. A * * * \"* *\" * in #### * * *.\n"},
    {"code", "    if (*_*->* < ##)\n        return *_*(&*, *[#], \"*-*\"); // * * *\n"},
    {"JSON", "{\"id\": #######, \"*\": \"* * *\", \"at\": \"20##-0#-1#\", \"*\": [#.##, true]},"},
    {"logs", "20##-0#-1#T1#:2#:3#.###Z INFO 10.#.##.1## GET /*/*/##### 200 ###ms id=####a###f#\n"},
    {"logs with finds",
     "20##-0#-1# INFO * * by *@*.test, Authorization: Bearer ^^^^^^^^^^^^^^^^\n"},
    {"base64", "^"},
    {"base64 in lines", "^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\n"},
    {"digits", "#"},
    {"numbers", "#####,##.###,#############,### #### ##\n"},
    {"hostile: groups of four", "4### "},
    {"hostile: nine digits", "######### "},
    {"hostile: @", "@"},
    {"hostile: a@a.", "a@a."},
    {"hostile: %40", "a%40"},
    {"hostile: sk-", "sk-"},
    {"hostile: xsk-proj-", "xsk-proj-"},
    {"hostile: Bearer", "Bearer "},
    {"hostile: AKIA", "AKIA"},
    {"hostile: 40 digits", "######################################## "},
    {"hostile: all finds", "a@b.cc "},
};

static void append_symbol(struct buffer *text, char symbol, size_t random)
{
    static const char base64[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";
    static const char *const words[] = {"a",       "to",      "the",   "ask",
                                        "work",    "before",  "Agent", "number",
                                        "request", "between", "key",   "connection"};
    if (symbol == '*')
        buffer_append(text, slice_of(words[random % COUNT_OF(words)]));
    else if (symbol == '#' || symbol == '^')
        buffer_append(text, slice_make(&base64[random % (symbol == '#' ? 10 : 64)], 1));
    else
        buffer_append(text, slice_make(&symbol, 1));
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* In MB/s, of the best run; 0 if it fails. */
static double measure(const char *unit, size_t size)
{
    SCOPED(buffer_release) struct buffer text = {0};
    for (uint64_t i = 0, seed = 1; buffer_size(&text) < size; i = unit[i + 1] ? i + 1 : 0) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        append_symbol(&text, unit[i], seed >> 33);
    }
    const struct sanitizer all = {(1 << DETECTOR_COUNT) - 1};
    double best = 0;
    for (int run = 0; run < RUN_COUNT; run++) {
        SCOPED(arena_release) struct arena arena = {0};
        struct slice cleaned;
        double start = cpu_seconds();
        if (sanitizer_clean_text(&all, buffer_view(&text), &arena, &cleaned) == MATCH_OVER_BUDGET)
            return 0;
        double rate = (double)buffer_size(&text) / 1e6 / (cpu_seconds() - start);
        best = MAX(best, rate);
    }
    return best;
}

int main(void)
{
    printf("%-26s %12s %12s\n", "MB/s of CPU time", "1 MiB", "16 MiB");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *unit = texts[i].unit;
        printf("%-26s %12.0f %12.0f\n", texts[i].name, measure(unit, MIB), measure(unit, 16 * MIB));
    }
    return 0;
}
