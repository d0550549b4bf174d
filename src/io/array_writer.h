#ifndef SLABCORR_IO_ARRAY_WRITER_H
#define SLABCORR_IO_ARRAY_WRITER_H

#include "base/error.h"
#include "base/pixel.h"

/* Makes a new file with the dataset /images, which has a chunk for each index of its first axis. */
struct error *array_write(const char *file, enum pixel_type type, int rank, const size_t *extents,
                          const void *pixels);

#endif
