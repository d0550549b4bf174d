/* The compressed file: a copy of the finished partial file in which the outputs that ask for it are
 * compressed. Chunks have no fixed place, so they cannot be written as the items come in. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_COMPRESS_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_COMPRESS_H

#include "formats/hdf5/result/result_file.h"

bool result_needs_compression(const struct result_description *description);

/* Refuses a result that this build cannot compress. */
struct error *result_check_compression(const struct result_description *description);

/* The most bytes that compression adds, when nothing compresses. */
size_t result_compression_overhead(const struct result_description *description);

/* Writes and syncs the compressed file, with the warnings so far, or leaves none. The caller leads
 * the pool. Both may be NULL if no output is compressed. */
struct error *result_compress(const struct result_file *result, struct thread_pool *pool,
                              const atomic_int *cancel);

#endif
