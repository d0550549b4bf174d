#include "formats/hdf5/input/hdf5_source.h"

const struct source_format *const source_formats[] = {
    &hdf5_format,
};
