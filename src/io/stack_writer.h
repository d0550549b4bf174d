#ifndef SLABCORR_IO_STACK_WRITER_H
#define SLABCORR_IO_STACK_WRITER_H

#include "base/error.h"
#include "base/pixel.h"
#include "base/shape.h"

/* Writes 2-D frames to FILE:/images, a chunk for each. The file must not exist. */
struct error *stack_write(const char *file, enum pixel_type type, size_t frames, struct shape shape,
                          const void *pixels);

#endif
