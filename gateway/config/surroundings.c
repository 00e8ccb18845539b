#include "gateway/config/surroundings.h"

struct surroundings surroundings_of(struct interface_addresses addresses,
                                    const struct settings *settings, struct arena *arena)
{
    struct address *own = ARENA_NEW(arena, struct address, addresses.count);
    struct network *networks = ARENA_NEW(arena, struct network, addresses.count);
    size_t network_count = 0;
    for (size_t i = 0; i < addresses.count; i++) {
        own[i] = addresses.items[i].address;
        if (settings_intercepts(settings, addresses.items[i].interface))
            networks[network_count++] = addresses.items[i].network;
    }
    return (struct surroundings){
        {own, addresses.count}, {networks, network_count}, settings->admin.listen.port};
}
