/* The packed file: a copy of the finished partial file in which the outputs that ask for it are
 * compressed. Chunks have no fixed place, so they cannot be written as the items come in. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_PACK_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_PACK_H

#include "formats/hdf5/result/result_file.h"

bool result_needs_packing(const struct result_description *description);

/* Refuses a result that this build cannot compress. */
struct error *result_check_packing(const struct result_description *description);

/* The most bytes that packing adds, when nothing compresses. */
size_t result_packing_overhead(const struct result_description *description);

/* Writes and syncs the packed file, or leaves none. The team's other threads help if they wait at
 * an OpenMP barrier. Any of them may call `check_stop`, whose error ends the work. */
struct error *result_pack(const struct result_file *result, struct error *(*check_stop)(void));

#endif
