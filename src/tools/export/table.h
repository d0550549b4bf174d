/* A table whose columns are drawn from a result's datasets as the rows are written. */
#ifndef SLABCORR_TOOLS_EXPORT_TABLE_H
#define SLABCORR_TOOLS_EXPORT_TABLE_H

#include <stdio.h>

#include "formats/hdf5/result/result_reader.h"

enum { MAX_COLUMNS = 64 };

/* Which of a dataset's items a row shows: each lasts `rows_each` rows, and they repeat after
 * `period` of them. With `group_rows`, the next `period` items take over after that many rows. */
struct pacing {
    size_t rows_each, period, group_rows;
};

struct column {
    char name[32];
    struct pacing pacing;
    struct result_dataset dataset; /* without a name, the column is the item's number */
    size_t item_values, component;
    bool is_integer;
    bool is_required; /* a row in which it is NaN is left out */
    double *window;   /* the items last read */
    size_t first, count;
};

/* Keeps the first error in adding columns, so only the end needs a check. */
struct table {
    const struct result_reader *reader;
    size_t rows, column_count;
    struct column columns[MAX_COLUMNS];
    struct error *error;
};

static inline struct pacing pacing_every(size_t rows)
{
    return (struct pacing){rows, SIZE_MAX};
}

static inline size_t last_extent(struct result_dataset dataset)
{
    return dataset.extents[dataset.rank - 1];
}

/* After an error the extents are 1, so that the arithmetic on them stays harmless. */
struct result_dataset table_dataset(struct table *table, const char *name, int least_rank);

struct column *table_add_index(struct table *table, const char *name, struct pacing pacing);
struct column *table_add_integer(struct table *table, const char *name, const char *dataset,
                                 struct pacing pacing);
struct column *table_add_measure(struct table *table, const char *dataset, struct pacing pacing);

/* A column for each component of a vector (`order` 1) or a tensor (2): PREFIXy or PREFIXyx. */
void table_add_components(struct table *table, const char *prefix, const char *dataset, int order,
                          struct pacing pacing);

/* The frame's number and its place in a scan, for a table with `rows_each` rows a frame. */
void table_add_frames(struct table *table, size_t rows_each);

void table_release(struct table *table);

/* Stops early if the stream fails, which is for the caller to report. */
struct error *table_write_csv(struct table *table, FILE *stream);

#endif
