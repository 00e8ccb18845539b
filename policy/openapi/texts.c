#include "policy/openapi/texts.h"

#include "policy/base/table.h"

void texts_append(struct slice_list *list, struct arena *arena, struct slice_list more)
{
    for (size_t i = 0; i < more.count; i++)
        slice_list_add(list, arena, more.items[i]);
}

struct slice_list texts_distinct(struct slice_list texts, struct arena *arena)
{
    SCOPED(table_release) struct table seen = {0};
    struct slice_list distinct = {0};
    for (size_t i = 0; i < texts.count; i++) {
        table_put(&seen, texts.items[i], &seen);
        if (seen.count > distinct.count)
            slice_list_add(&distinct, arena, texts.items[i]);
    }
    return distinct;
}
