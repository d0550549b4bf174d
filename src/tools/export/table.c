#include "tools/export/table.h"

#include <assert.h>
#include <stdlib.h>

static const char axis_letters[AXIS_COUNT][2] = {"z", "y", "x"};

struct result_dataset table_dataset(struct table *table, const char *name, int least_rank)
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

struct column *table_add_index(struct table *table, const char *name, struct pacing pacing)
{
    assert(table->column_count < MAX_COLUMNS);
    struct column *column = &table->columns[table->column_count++];
    *column = (struct column){.pacing = pacing, .item_values = 1, .is_integer = true};
    snprintf(column->name, sizeof column->name, "%s", name);
    return column;
}

struct column *table_add_integer(struct table *table, const char *name, const char *dataset,
                                 struct pacing pacing)
{
    struct column *column = table_add_index(table, name, pacing);
    column->dataset = table_dataset(table, dataset, 1);
    return column;
}

struct column *table_add_measure(struct table *table, const char *dataset, struct pacing pacing)
{
    struct column *column = table_add_integer(table, dataset, dataset, pacing);
    column->is_integer = false;
    return column;
}

void table_add_components(struct table *table, const char *prefix, const char *dataset, int order,
                          struct pacing pacing)
{
    size_t axes = last_extent(table_dataset(table, dataset, order + 1));
    if (axes > AXIS_COUNT) {
        table->error = error_refused("%s of %s has the wrong shape", dataset, table->reader->name);
        return;
    }
    const char(*letters)[2] = axis_letters + AXIS_COUNT - axes;
    size_t count = order == 2 ? axes * axes : axes;
    for (size_t i = 0; i < count; i++) {
        struct column *column = table_add_measure(table, dataset, pacing);
        column->item_values = count;
        column->component = i;
        snprintf(column->name, sizeof column->name, "%s%s%s", prefix,
                 order == 2 ? letters[i / axes] : "", letters[i % axes]);
    }
}

void table_add_frames(struct table *table, size_t rows_each)
{
    struct result_dataset frames =
        table_add_integer(table, "frame", "frame_index", pacing_every(rows_each))->dataset;
    size_t rows = table->rows = size_multiply(frames.value_count, rows_each);
    for (int axis = 0; frames.rank > 1 && axis < frames.rank; axis++) {
        rows /= frames.extents[axis];
        struct column *column = table_add_index(table, axis ? "scan_x" : "scan_y",
                                                (struct pacing){rows, frames.extents[axis]});
        if (frames.rank > 2)
            snprintf(column->name, sizeof column->name, "scan_%d", axis);
    }
}

void table_release(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        free(table->columns[i].window);
    table->column_count = 0;
}
