/* A result that is copied into a group of a file with other contents, such as the input. */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_INPLACE_H
#define SLABCORR_FORMATS_HDF5_INPLACE_INPLACE_H

#include "formats/hdf5/result/result_file.h"

/* Refuses unless the way to the result's group is through groups of the file itself, and its place
 * is free or holds an earlier result. */
struct error *inplace_examine(const struct result_file *result, bool *is_taken);

/* Refuses if the image or stack that `input` names is in the group that would be replaced. */
struct error *inplace_check_spares(const struct result_file *result, const char *input);

/* The copy, from the file `source`, needs up to `bytes`. An earlier result goes only once the copy
 * is on the disk. */
struct error *inplace_copy_in(const struct result_file *result, const char *source, size_t bytes,
                              bool may_replace);

/* Gives a result that is in place the warnings that came after its partial file was laid out, and
 * the plot that an earlier release's lacks. */
struct error *inplace_amend(const struct result_file *result, const char *warnings);

#endif
