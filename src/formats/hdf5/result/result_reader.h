/* Reading back a finished result. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_READER_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_READER_H

#include "base/limits.h"
#include "base/list.h"
#include "base/output.h"
#include "base/scale.h"

enum { RESULT_MAX_AXES = LIMIT_DATASET_AXES + OUTPUT_MAX_AXES };

struct result_reader {
    char *file;
    char *name;           /* FILE:/group of the result itself */
    const char *analysis; /* the group's name */
    int64_t group;        /* HDF5's identifier */
};

struct result_dataset {
    const char *name;
    int rank;
    size_t extents[RESULT_MAX_AXES];
    size_t value_count;
    char units[64];
    int origin_count; /* 0 unless it is shaped like an image */
    double origin[AXIS_COUNT];
};

/* `name` is FILE, or FILE:/group for the analysis's group or one that holds it. `analysis` chooses
 * among the results there, and may be NULL. Close the reader after an error too. */
struct error *result_reader_open(struct result_reader *reader, const char *name,
                                 const char *analysis);
void result_reader_close(struct result_reader *reader);

/* A text attribute of the group, to free; NULL if there is none. */
char *result_reader_text(const struct result_reader *reader, const char *attribute);

/* What the input stated, if anything. */
struct scale result_reader_input_scale(const struct result_reader *reader);

bool result_reader_has(const struct result_reader *reader, const char *name);

/* Refuses a dataset that is missing. `name` must outlive `dataset`. */
struct error *result_reader_describe(const struct result_reader *reader, const char *name,
                                     struct result_dataset *dataset);

/* Reads `count` items of `item_values` values each, counted with all axes flattened. Refuses a
 * range that passes the dataset's end. */
struct error *result_reader_read(const struct result_reader *reader,
                                 const struct result_dataset *dataset, size_t item_values,
                                 size_t first, size_t count, double *values);

/* As result_reader_read, into an array to free, after an error too. */
struct error *result_reader_load(const struct result_reader *reader,
                                 const struct result_dataset *dataset, size_t item_values,
                                 size_t first, size_t count, double **values);

#endif
