/* Reading back a dataset of a finished result. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_VALUES_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_VALUES_H

#include "base/list.h"

/* `name` is the result's FILE, or FILE:/group for the analysis's group or the one that holds it.
 * `files` gains the file, and `groups` the result's own FILE:/group. Free the values, after an
 * error too. */
struct error *result_values_load(const char *name, const char *analysis, const char *dataset,
                                 struct name_list *files, struct name_list *groups, double **values,
                                 size_t *count);

#endif
