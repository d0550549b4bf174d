/* How a run into a file begins, given what earlier ones left. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_RESUME_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_RESUME_H

#include "formats/hdf5/result/result_file.h"

/* `name` is the result's FILE:/group. The description must have its identity. */
struct error *result_begin(struct result_file *result, const char *name,
                           const struct sink_request *request, enum beginning *beginning,
                           struct checkpoint *checkpoint);

#endif
