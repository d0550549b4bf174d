/* A new HDF5 file of whole float32 arrays. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_ARRAY_WRITER_H
#define SLABCORR_FORMATS_HDF5_RESULT_ARRAY_WRITER_H

#include "base/error.h"

struct array_writer {
    int64_t file; /* HDF5's identifier */
};

/* The file must not exist. Close the writer after an error too. */
struct error *array_writer_open(struct array_writer *writer, const char *file);
struct error *array_writer_put(struct array_writer *writer, const char *name, int rank,
                               const size_t *extents, const float *values);
struct error *array_writer_close(struct array_writer *writer);

#endif
