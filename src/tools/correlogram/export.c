/* A row for each frame, relation and bin. */
#include "tools/correlogram/tools.h"

void describe_correlogram(struct table *table)
{
    struct result_dataset pairs = table_dataset(table, "pairs", 3);
    size_t bins = last_extent(pairs), relations = pairs.extents[pairs.rank - 2];
    bool is_full = table_dataset(table, "count", 3).rank > pairs.rank;
    size_t bin_rows = is_full ? bins : 1, frame_rows = relations * bins * bin_rows;
    struct pacing by_relation = {bins * bin_rows, relations};
    table_add_frames(table, frame_rows);
    if (result_reader_has(table->reader, "offset")) {
        size_t first = table->column_count;
        table_add_components(table, "offset_", "offset", 1, by_relation);
        for (size_t i = first; i < table->column_count; i++)
            table->columns[i].is_integer = true;
    } else {
        table_add_integer(table, "distance", "distance", by_relation);
    }
    table_add_index(table, "bin", (struct pacing){bin_rows, bins});
    if (is_full)
        table_add_index(table, "second_bin", (struct pacing){1, bins});
    table_add_integer(table, "histogram", "histogram", (struct pacing){bin_rows, bins, frame_rows});
    table_add_integer(table, "count", "count", pacing_every(1));
    table_add_integer(table, "pairs", "pairs", pacing_every(bin_rows));
    table_add_measure(table, "probability", pacing_every(1));
}
