#include "policy/rules/tool_name.h"

#define MCP_PREFIX S("mcp__")
#define SEPARATOR S("__")

static struct slice with_dot_at(struct slice text, size_t at, struct arena *arena)
{
    return ARENA_CONCAT(arena, slice_take(text, at), S("."), slice_skip(text, at + SEPARATOR.size));
}

static struct slice with_all_dots(struct slice text, struct arena *arena)
{
    char *dotted = arena_allocate(arena, text.size);
    size_t size = 0;
    while (text.size) {
        bool is_separator = slice_starts_with(text, SEPARATOR);
        dotted[size++] = is_separator ? '.' : text.data[0];
        text = slice_skip(text, is_separator ? SEPARATOR.size : 1);
    }
    return slice_make(dotted, size);
}

void tool_name_read(struct slice text, struct tool_name *name, struct arena *arena)
{
    name->readings[0] = text;
    name->count = 1;
    if (!slice_starts_with(text, MCP_PREFIX))
        return;
    struct slice rest = slice_skip(text, MCP_PREFIX.size);
    size_t count = 0;
    for (size_t at = 1; at + SEPARATOR.size < rest.size && count < TOOL_NAME_MAX_READINGS - 1;
         at++) {
        if (rest.data[at] == '_' && rest.data[at + 1] == '_')
            name->readings[count++] = with_dot_at(rest, at, arena);
    }
    if (count > 1)
        name->readings[count++] = with_all_dots(rest, arena);
    name->count = MAX(count, 1);
}

bool tool_glob_parse(struct slice text, struct glob *glob, struct arena *arena)
{
    struct tool_name name;
    tool_name_read(text, &name, arena);
    struct slice reading = name.readings[0];
    bool is_respelled = reading.size != text.size;
    if (is_respelled && slice_ends_with(text, S("__*"))) /* then all before it is the server */
        reading =
            with_dot_at(slice_skip(text, MCP_PREFIX.size), text.size - S("mcp____*").size, arena);
    *glob = glob_parse(reading);
    glob->text = text;
    return !slice_starts_with(text, MCP_PREFIX) ||
           (is_respelled && !(glob->kind == GLOB_LITERAL && slice_has_byte(reading, '*')));
}
