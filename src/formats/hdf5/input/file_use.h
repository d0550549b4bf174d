/* Whether a writer has an HDF5 file open, or had it when it died. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_FILE_USE_H
#define SLABCORR_FORMATS_HDF5_INPUT_FILE_USE_H

#include "base/portable.h"

enum file_use {
    FILE_AT_REST,
    FILE_BEING_WRITTEN,
    FILE_GROWING, /* in SWMR mode, where what has been flushed stays whole */
};

/* By the marks in its superblock alone. */
enum file_use file_use_marked(int descriptor);

/* Also by the lock that the library takes. */
enum file_use file_use_of(const char *path);

#endif
