/* A row for each peak found. */
#include "tools/match/tools.h"

void describe_match(struct table *table)
{
    size_t peaks = last_extent(table_dataset(table, "score", 2));
    table_add_frames(table, peaks);
    table_add_index(table, "peak", (struct pacing){1, peaks});
    table_add_components(table, "", "position", 1, pacing_every(1));
    table_add_measure(table, "score", pacing_every(1))->is_required = true;
    if (result_reader_has(table->reader, "amplitude"))
        table_add_measure(table, "amplitude", pacing_every(1));
    if (!result_reader_has(table->reader, "angles"))
        return;
    static const char *const names[] = {"rot", "tilt", "psi"};
    size_t count = last_extent(table_dataset(table, "angles", 3)) == 1 ? 1 : ARRAY_LENGTH(names);
    table_add_integer(table, "template", "template", pacing_every(1));
    for (size_t i = 0; i < count; i++) {
        struct column *column = table_add_measure(table, "angles", pacing_every(1));
        column->item_values = count;
        column->component = i;
        snprintf(column->name, sizeof column->name, "%s", names[ARRAY_LENGTH(names) - count + i]);
    }
    table_add_measure(table, "significance", pacing_every(1));
}
