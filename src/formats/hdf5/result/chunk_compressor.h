/* Fills a compressed dataset from the partial file's contiguous one. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_CHUNK_COMPRESSOR_H
#define SLABCORR_FORMATS_HDF5_RESULT_CHUNK_COMPRESSOR_H

#include "formats/hdf5/result/chunk_grid.h"

struct compression {
    const struct result_file *result;
    size_t output;
    struct chunk_grid grid;
    hid_t dataset;
    const int *write_failure; /* an errno that the file's driver keeps from the library */
    struct thread_pool *pool; /* that the caller leads */
    const atomic_int *cancel;
};

/* Needs the library's lock. */
struct error *compress_chunks(const struct compression *compression);

#endif
