/* All of a finished result, from its file into memory. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_LOAD_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_LOAD_H

#include "formats/memory/memory_sink.h"

/* `name` is as for result_reader_open. Release the result after an error too. */
struct error *result_load(const char *name, struct memory_result *result);

#endif
