/* A row for each frame. */
#include "tools/align/tools.h"

/* Without its last row, which is always the same. */
static void add_matrix(struct table *table)
{
    size_t side = size_min(last_extent(table_dataset(table, "matrix", 3)), AXIS_COUNT + 1);
    for (size_t i = 0; i + side < side * side; i++) {
        struct column *column = table_add_measure(table, "matrix", pacing_every(1));
        column->item_values = side * side;
        column->component = i;
        snprintf(column->name, sizeof column->name, "matrix_%c%c", (char)('0' + i / side),
                 (char)('0' + i % side));
    }
}

void describe_align(struct table *table)
{
    table_add_frames(table, 1);
    table_add_components(table, "shift_", "shift", 1, pacing_every(1));
    table_add_measure(table, "score", pacing_every(1));
    table_add_integer(table, "status", "status", pacing_every(1));
    if (result_reader_has(table->reader, "uncertainty"))
        table_add_components(table, "uncertainty_", "uncertainty", 1, pacing_every(1));
    enum model model = MODEL_TRANSLATION;
    table->error = error_first(table->error, read_model(table->reader, &model));
    if (has_matrix(model))
        add_matrix(table);
}
