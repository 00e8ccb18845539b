/* The JSON-RPC that the gateway writes itself. An `id` is JSON. */
#include <math.h>
#include <stdlib.h>

#include "gateway/inspect/mcp.h"

struct slice mcp_write_error_object(int code, struct slice message, struct arena *arena)
{
    return arena_format(arena, "{\"code\":%d,\"message\":%s}", code,
                        draft_quote(message, arena).data);
}

struct slice mcp_write_error(struct slice id, int code, const struct refusal *refusal,
                             struct arena *arena)
{
    return ARENA_CONCAT(arena, S("{\"jsonrpc\":\"2.0\",\"id\":"), id, S(",\"error\":"),
                        mcp_write_error_object(code, refusal->detail, arena), S("}"));
}

struct slice mcp_write_denial(struct slice notice, bool has_result_type, struct arena *arena)
{
    return ARENA_CONCAT(arena, has_result_type ? S("{\"resultType\":\"complete\",") : S("{"),
                        S("\"content\":[{\"type\":\"text\",\"text\":"), draft_quote(notice, arena),
                        S("}],\"isError\":true}"));
}

struct slice mcp_write_response(struct slice id, struct slice result, struct arena *arena)
{
    return ARENA_CONCAT(arena, S("{\"jsonrpc\":\"2.0\",\"id\":"), id, S(",\"result\":"), result,
                        S("}"));
}

/* The SDKs take 1, 1.0 and "1" for one id, and round large ones as a double does. */
struct slice mcp_id(yyjson_val *id, struct arena *arena)
{
    struct slice text = document_string(id);
    char *end = NULL;
    double number = text.size ? strtod(text.data, &end) : (double)document_number(id);
    if (isfinite(number) && (!end || end == text.data + text.size)) {
        number = number == 0 ? 0 : number;
        return ARENA_CONCAT(arena, S("#"), slice_make(&number, sizeof number));
    }
    return yyjson_is_str(id) ? ARENA_CONCAT(arena, S("\""), text) : S("");
}
