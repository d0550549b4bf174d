/* A row for each frame. */
#include "tools/align/tools.h"

void describe_align(struct table *table)
{
    table_add_frames(table, 1);
    table_add_components(table, "shift_", "shift", 1, pacing_every(1));
    table_add_measure(table, "score", pacing_every(1));
    table_add_integer(table, "status", "status", pacing_every(1));
}
