/* Reading a dataset of an earlier result, for an option that names one. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_VALUES_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_VALUES_H

#include "base/loaded_values.h"
#include "io/input_log.h"

/* `name` is FILE, or FILE:/group. `log` may be NULL. Free the values, after an error too. */
struct error *result_values_load(const char *name, const char *analysis, struct dataset_part part,
                                 struct input_log *log, struct loaded_values *loaded);

#endif
