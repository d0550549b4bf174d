/* A table whose columns are drawn from a result's datasets as the rows are written. */
#ifndef SLABCORR_TOOLS_EXPORT_TABLE_H
#define SLABCORR_TOOLS_EXPORT_TABLE_H

#include <stdio.h>

#include "formats/hdf5/result/result_reader.h"

enum { MAX_COLUMNS = 48 };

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

/* Describes the result of any analysis. Release the table after an error too. */
struct error *table_of_result(struct table *table, const struct result_reader *reader);
void table_release(struct table *table);

/* Stops early if the stream fails, which is for the caller to report. */
struct error *table_write_csv(struct table *table, FILE *stream);

#endif
