/* A row for each vector, or a field for each pair. */
#include "tools/flow/tools.h"

void describe_flow(struct table *table)
{
    struct result_dataset score = table_dataset(table, "score", 3);
    size_t pairs = score.extents[0], nodes = score.value_count / pairs;
    table->rows = score.value_count;
    table_add_index(table, "pair", pacing_every(nodes));
    /* An ensemble has one field for all of its pairs. */
    bool has_frames = table_dataset(table, "frame_index", 2).value_count == 2 * pairs;
    for (size_t i = 0; has_frames && i < 2; i++) {
        struct column *column = table_add_integer(table, i ? "second_frame" : "frame",
                                                  "frame_index", pacing_every(nodes));
        column->item_values = 2;
        column->component = i;
    }
    table_add_components(table, "", "position", 1, (struct pacing){1, nodes});
    table_add_components(table, "displacement_", "displacement", 1, pacing_every(1));
    if (result_reader_has(table->reader, "velocity"))
        table_add_components(table, "velocity_", "velocity", 1, pacing_every(1));
    if (result_reader_has(table->reader, "strain"))
        table_add_components(table, "strain_", "strain", 2, pacing_every(1));
    table_add_measure(table, "score", pacing_every(1));
    table_add_measure(table, "peak_ratio", pacing_every(1));
    table_add_integer(table, "status", "status", pacing_every(1));
}

const struct xdmf_field flow_fields[] = {
    {"displacement", XDMF_VECTOR},
    {"velocity", XDMF_VECTOR},
    {"strain", XDMF_TENSOR},
    {"score", XDMF_SCALAR},
    {"peak_ratio", XDMF_SCALAR},
    {"status", XDMF_SCALAR},
    {"mean_displacement", XDMF_VECTOR, true},
    {"rms_displacement", XDMF_VECTOR, true},
    {"mean_velocity", XDMF_VECTOR, true},
    {"rms_velocity", XDMF_VECTOR, true},
    {"vector_count", XDMF_SCALAR, true},
    {0},
};
