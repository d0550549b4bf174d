/* A row for each peak found. */
#include "tools/match/tools.h"

void describe_match(struct table *table)
{
    size_t peaks = last_extent(table_dataset(table, "score", 2));
    table_add_frames(table, peaks);
    table_add_index(table, "peak", (struct pacing){1, peaks});
    table_add_components(table, "", "position", 1, pacing_every(1));
    table_add_measure(table, "score", pacing_every(1))->is_required = true;
}
