#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_REOPEN_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_REOPEN_H

#include "formats/hdf5/result/result_file.h"

/* Finds the datasets of a partial file that has a checkpoint, and refuses if they are not as
 * described. Its identity, to free, is given even then, since that may say why. One that is
 * outdated need not be as described. */
struct error *result_reopen(struct result_file *result, char **identity);

/* A string to free; NULL if the group is not a result. */
char *result_read_identity(const char *file, const char *group);

#endif
