/* The sink for an HDF5 file, or for a group in one. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_FILE_SINK_H
#define SLABCORR_FORMATS_HDF5_RESULT_FILE_SINK_H

#include "io/sink.h"

/* `output` is FILE or FILE:/group. Touches no file. A sink that is given must be closed. */
struct error *file_sink_open(const char *output, const struct result_description *description,
                             struct sink **sink);

#endif
