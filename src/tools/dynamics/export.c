/* A row for each lag and region. */
#include "tools/dynamics/tools.h"

void describe_dynamics(struct table *table)
{
    static const char *const measures[] = {"radius",    "q",        "rate",    "rate_error",
                                           "amplitude", "baseline", "exponent"};
    bool is_ddm = result_reader_has(table->reader, "structure");
    struct result_dataset values = table_dataset(table, is_ddm ? "structure" : "g2", 2);
    struct pacing by_lag = pacing_every(last_extent(values)), by_region = {1, last_extent(values)};
    table->rows = values.value_count;
    table_add_integer(table, "lag", "lag", by_lag);
    table_add_measure(table, "time", by_lag);
    table_add_integer(table, "pairs", "pairs", by_lag);
    table_add_integer(table, "label", "label", by_region);
    table_add_integer(table, "pixels", "pixels", by_region);
    table_add_measure(table, is_ddm ? "structure" : "g2", pacing_every(1));
    table_add_measure(table, is_ddm ? "structure_error" : "g2_error", pacing_every(1));
    for (size_t i = 0; i < ARRAY_LENGTH(measures); i++)
        if (result_reader_has(table->reader, measures[i]))
            table_add_measure(table, measures[i], by_region);
    if (result_reader_has(table->reader, "fit_status"))
        table_add_integer(table, "fit_status", "fit_status", by_region);
}
