#include "gateway/console/console.h"

/* The build lists each file of web/ as CONSOLE_FILE(symbol, path, source, media type).
 * The assembler takes them in whole, which costs nothing beside compiling arrays of bytes. */
#define CONSOLE_FILE(symbol, path, source, type)                                                   \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" source "\"\n" #symbol "_end:\n"       \
            ".popsection");                                                                        \
    __attribute__((visibility("hidden"))) extern const char(symbol)[], symbol##_end[];
#include "gateway/console/files.inc"
#undef CONSOLE_FILE

static const struct entry {
    struct slice path;
    struct slice media_type;
    const char *start;
    const char *end;
} entries[] = {
#define CONSOLE_FILE(symbol, path, source, type)                                                   \
    {SLICE_INIT(path), SLICE_INIT(type), symbol, symbol##_end},
#include "gateway/console/files.inc"
#undef CONSOLE_FILE
};

bool console_find(struct slice path, struct console_file *file)
{
    if (slice_equals(path, S("/")))
        path = S("/index.html");

    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const struct entry *entry = &entries[i];
        if (slice_equals(entry->path, path)) {
            file->media_type = entry->media_type;
            file->bytes = slice_make(entry->start, (uintptr_t)entry->end - (uintptr_t)entry->start);
            return true;
        }
    }
    return false;
}
