/* The rows and columns of each analysis's table. */
#include "tools/export/table.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static const char axis_letters[AXIS_COUNT][2] = {"z", "y", "x"};

static struct pacing every(size_t rows)
{
    return (struct pacing){rows, SIZE_MAX};
}

/* After an error the extents are 1, so that the arithmetic on them stays harmless. */
static struct result_dataset describe(struct table *table, const char *name, int least_rank)
{
    struct result_dataset dataset = {0};
    if (!table->error)
        table->error = result_reader_describe(table->reader, name, &dataset);
    if (!table->error && (dataset.rank < least_rank || dataset.value_count == 0))
        table->error = error_refused("%s of %s has the wrong shape", name, table->reader->name);
    if (!table->error)
        return dataset;
    dataset = (struct result_dataset){name, least_rank, .value_count = 1};
    for (int axis = 0; axis < RESULT_MAX_AXES; axis++)
        dataset.extents[axis] = 1;
    return dataset;
}

static size_t last_extent(struct result_dataset dataset)
{
    return dataset.extents[dataset.rank - 1];
}

static struct column *add_index(struct table *table, const char *name, struct pacing pacing)
{
    assert(table->column_count < MAX_COLUMNS);
    struct column *column = &table->columns[table->column_count++];
    *column = (struct column){.pacing = pacing, .item_values = 1, .is_integer = true};
    snprintf(column->name, sizeof column->name, "%s", name);
    return column;
}

static struct column *add_integer(struct table *table, const char *name, const char *dataset,
                                  struct pacing pacing)
{
    struct column *column = add_index(table, name, pacing);
    column->dataset = describe(table, dataset, 1);
    return column;
}

static struct column *add_measure(struct table *table, const char *dataset, struct pacing pacing)
{
    struct column *column = add_integer(table, dataset, dataset, pacing);
    column->is_integer = false;
    return column;
}

/* A column for each component of a vector (`order` 1) or a tensor (2), as in PREFIXy or PREFIXyx.
 */
static void add_components(struct table *table, const char *prefix, const char *dataset, int order,
                           struct pacing pacing)
{
    size_t axes = last_extent(describe(table, dataset, order + 1));
    if (axes > AXIS_COUNT) {
        table->error = error_refused("%s of %s has the wrong shape", dataset, table->reader->name);
        return;
    }
    const char(*letters)[2] = axis_letters + AXIS_COUNT - axes;
    size_t count = order == 2 ? axes * axes : axes;
    for (size_t i = 0; i < count; i++) {
        struct column *column = add_measure(table, dataset, pacing);
        column->item_values = count;
        column->component = i;
        snprintf(column->name, sizeof column->name, "%s%s%s", prefix,
                 order == 2 ? letters[i / axes] : "", letters[i % axes]);
    }
}

/* The frame's number and its place in a scan, for a table with `rows_each` rows a frame. */
static void add_frames(struct table *table, size_t rows_each)
{
    struct result_dataset frames =
        add_integer(table, "frame", "frame_index", every(rows_each))->dataset;
    size_t rows = table->rows = size_multiply(frames.value_count, rows_each);
    for (int axis = 0; frames.rank > 1 && axis < frames.rank; axis++) {
        rows /= frames.extents[axis];
        struct column *column = add_index(table, axis ? "scan_x" : "scan_y",
                                          (struct pacing){rows, frames.extents[axis]});
        if (frames.rank > 2)
            snprintf(column->name, sizeof column->name, "scan_%d", axis);
    }
}

static void describe_match(struct table *table)
{
    size_t peaks = last_extent(describe(table, "score", 2));
    add_frames(table, peaks);
    add_index(table, "peak", (struct pacing){1, peaks});
    add_components(table, "", "position", 1, every(1));
    add_measure(table, "score", every(1))->is_required = true;
}

static void describe_align(struct table *table)
{
    add_frames(table, 1);
    add_components(table, "shift_", "shift", 1, every(1));
    add_measure(table, "score", every(1));
    add_integer(table, "status", "status", every(1));
}

static void describe_flow(struct table *table)
{
    struct result_dataset score = describe(table, "score", 3);
    size_t pairs = score.extents[0], nodes = score.value_count / pairs;
    table->rows = score.value_count;
    add_index(table, "pair", every(nodes));
    /* An ensemble has one field for all of its pairs. */
    bool has_frames = describe(table, "frame_index", 2).value_count == 2 * pairs;
    for (size_t i = 0; has_frames && i < 2; i++) {
        struct column *column =
            add_integer(table, i ? "second_frame" : "frame", "frame_index", every(nodes));
        column->item_values = 2;
        column->component = i;
    }
    add_components(table, "", "position", 1, (struct pacing){1, nodes});
    add_components(table, "displacement_", "displacement", 1, every(1));
    if (result_reader_has(table->reader, "velocity"))
        add_components(table, "velocity_", "velocity", 1, every(1));
    if (result_reader_has(table->reader, "strain"))
        add_components(table, "strain_", "strain", 2, every(1));
    add_measure(table, "score", every(1));
    add_measure(table, "peak_ratio", every(1));
    add_integer(table, "status", "status", every(1));
}

static void describe_correlogram(struct table *table)
{
    struct result_dataset pairs = describe(table, "pairs", 3);
    size_t bins = last_extent(pairs), relations = pairs.extents[pairs.rank - 2];
    bool is_full = describe(table, "count", 3).rank > pairs.rank;
    size_t bin_rows = is_full ? bins : 1, frame_rows = relations * bins * bin_rows;
    struct pacing by_relation = {bins * bin_rows, relations};
    add_frames(table, frame_rows);
    if (result_reader_has(table->reader, "offset")) {
        size_t first = table->column_count;
        add_components(table, "offset_", "offset", 1, by_relation);
        for (size_t i = first; i < table->column_count; i++)
            table->columns[i].is_integer = true;
    } else {
        add_integer(table, "distance", "distance", by_relation);
    }
    add_index(table, "bin", (struct pacing){bin_rows, bins});
    if (is_full)
        add_index(table, "second_bin", (struct pacing){1, bins});
    add_integer(table, "histogram", "histogram", (struct pacing){bin_rows, bins, frame_rows});
    add_integer(table, "count", "count", every(1));
    add_integer(table, "pairs", "pairs", every(bin_rows));
    add_measure(table, "probability", every(1));
}

struct error *table_of_result(struct table *table, const struct result_reader *reader)
{
    static const struct {
        const char *analysis;
        void (*describe)(struct table *table);
    } layouts[] = {{"match", describe_match},
                   {"align", describe_align},
                   {"flow", describe_flow},
                   {"correlogram", describe_correlogram}};
    *table = (struct table){reader};
    for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++) {
        if (strcmp(reader->analysis, layouts[i].analysis) == 0) {
            layouts[i].describe(table);
            return table->error;
        }
    }
    return error_refused("%s: the group is not named after an analysis that export knows",
                         reader->name);
}

void table_release(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        free(table->columns[i].window);
    table->column_count = 0;
}
