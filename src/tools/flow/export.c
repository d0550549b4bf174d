/* A row for each vector, or a field for each pair. */
#include "tools/flow/tools.h"

/* A turn is a number in images, and a vector in volumes. */
static void add_turn(struct table *table, const char *name, bool is_volume)
{
    if (!result_reader_has(table->reader, name))
        return;
    if (is_volume)
        table_add_components(table, format_short("%s_", name).text, name, 1, pacing_every(1));
    else
        table_add_measure(table, name, pacing_every(1));
}

/* They go by size, not by axis. */
static void add_principal_strains(struct table *table, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct column *column = table_add_measure(table, "principal_strain", pacing_every(1));
        column->item_values = count;
        column->component = i;
        snprintf(column->name, sizeof column->name, "principal_strain_%zu", i + 1);
    }
}

static void add_derived(struct table *table, bool is_volume)
{
    add_turn(table, "vorticity", is_volume);
    if (result_reader_has(table->reader, "divergence"))
        table_add_measure(table, "divergence", pacing_every(1));
    if (result_reader_has(table->reader, "swirl"))
        table_add_measure(table, "swirl", pacing_every(1));
    add_turn(table, "rotation", is_volume);
    if (result_reader_has(table->reader, "principal_strain"))
        add_principal_strains(table, is_volume ? 3 : 2);
    if (result_reader_has(table->reader, "log_strain"))
        table_add_components(table, "log_strain_", "log_strain", 2, pacing_every(1));
}

/* Scripts read columns by their places, so new ones go at the end. */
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
    if (result_reader_has(table->reader, "uncertainty"))
        table_add_components(table, "uncertainty_", "uncertainty", 1, pacing_every(1));
    if (has_frames && result_reader_has(table->reader, "reference_frame"))
        table_add_integer(table, "reference_frame", "reference_frame", pacing_every(nodes));
    add_derived(table, score.rank == 1 + AXIS_COUNT);
}

const struct xdmf_field flow_fields[] = {
    {"displacement", XDMF_VECTOR},
    {"velocity", XDMF_VECTOR},
    {"strain", XDMF_TENSOR},
    {"score", XDMF_SCALAR},
    {"peak_ratio", XDMF_SCALAR},
    {"status", XDMF_SCALAR},
    {"uncertainty", XDMF_VECTOR},
    {"reference_frame", XDMF_UNIFORM},
    {"vorticity", XDMF_TURN},
    {"divergence", XDMF_SCALAR},
    {"swirl", XDMF_SCALAR},
    {"rotation", XDMF_TURN},
    {"principal_strain", XDMF_LIST},
    {"log_strain", XDMF_TENSOR},
    {"mean_displacement", XDMF_VECTOR, true},
    {"rms_displacement", XDMF_VECTOR, true},
    {"mean_velocity", XDMF_VECTOR, true},
    {"rms_velocity", XDMF_VECTOR, true},
    {"reynolds_stress", XDMF_TENSOR, true},
    {"vector_count", XDMF_SCALAR, true},
    {0},
};
