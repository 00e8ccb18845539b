/* What is served as it is. */
#include "gateway/api/handlers.h"
#include "gateway/console/console.h"

struct slice routes_openapi(void)
{
    static const char text[] = {
#include "gateway/api/openapi.yaml.inc"
    };
    return slice_make(text, sizeof text);
}

void serve_openapi(struct order *order)
{
    order_send(order, 200, S("application/yaml"), routes_openapi());
}

void serve_console(struct order *order)
{
    struct console_file file = {0};
    UNUSED bool was_found_by_the_route = console_find(order->path, &file);
    order_send(order, 200, file.media_type, file.bytes);
}
