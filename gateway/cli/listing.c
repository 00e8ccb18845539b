#include "gateway/cli/listing.h"

#include <stdio.h>

#include "gateway/os/report.h"

void listing_print_json(yyjson_mut_val *object)
{
    SCOPED(arena_release) struct arena arena = {0};
    puts(json_write(object, YYJSON_WRITE_ESCAPE_UNICODE, &arena).data);
}

/* The title, if there is no row. */
static const char *cell(yyjson_mut_val *row, const struct column *column, struct arena *arena)
{
    yyjson_mut_val *value = yyjson_mut_obj_get(row, column->key);
    if (!row)
        return column->title;
    if (yyjson_mut_is_str(value))
        return yyjson_mut_get_str(value);
    if (yyjson_mut_is_real(value))
        return arena_format(arena, "%.2f", yyjson_mut_get_real(value)).data;
    if (yyjson_mut_is_bool(value))
        return yyjson_mut_is_true(value) ? "yes" : "no";
    return yyjson_mut_is_int(value) ? json_write(value, 0, arena).data : "-";
}

static int *measure(yyjson_mut_val *array, const struct column *columns, struct arena *arena)
{
    size_t count = 0;
    while (columns[count].title)
        count++;
    int *widths = ARENA_NEW(arena, int, count);
    for (size_t i = 0; i + 1 < count; i++) {
        yyjson_mut_arr_iter rows = yyjson_mut_arr_iter_with(array);
        yyjson_mut_val *row = NULL;
        do {
            int width = (int)strlen(cell(row, &columns[i], arena));
            widths[i] = MAX(widths[i], width);
        } while ((row = yyjson_mut_arr_iter_next(&rows)));
    }
    return widths;
}

static void print_table(yyjson_mut_val *array, const struct column *columns, struct arena *arena)
{
    const int *widths = measure(array, columns, arena);
    yyjson_mut_arr_iter rows = yyjson_mut_arr_iter_with(array);
    yyjson_mut_val *row = NULL;
    do {
        for (size_t i = 0; columns[i].title; i++)
            printf("%-*s%s", widths[i], cell(row, &columns[i], arena),
                   columns[i + 1].title ? "  " : "\n");
    } while ((row = yyjson_mut_arr_iter_next(&rows)));
}

void listing_print(const struct invocation *invocation, yyjson_mut_val *array,
                   const struct column *columns, const char *if_empty)
{
    yyjson_mut_arr_iter rows = yyjson_mut_arr_iter_with(array);
    if (invocation->json) {
        for (yyjson_mut_val *row; (row = yyjson_mut_arr_iter_next(&rows));)
            listing_print_json(row);
    } else if (yyjson_mut_arr_size(array)) {
        print_table(array, columns, invocation->arena);
    } else {
        report("%s", if_empty);
    }
}
