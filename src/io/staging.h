/* Where chunks run along time, or time is the last axis, each batch would decode every chunk again.
 * Staging decodes a block of frames once, and batches copy from it. */
#ifndef SLABCORR_IO_STAGING_H
#define SLABCORR_IO_STAGING_H

#include "io/frame_read.h"

/* Gives NULL if `most_bytes` holds too few frames to be of use. */
struct error *staging_create(const struct reader *reader, size_t frames_in_flight,
                             size_t most_bytes, struct staging **staging);
void staging_destroy(struct staging *staging);

/* May be called by several threads at once; those that wait for a block help to read it. */
struct error *staging_copy(struct staging *staging, size_t first, size_t count, struct box pixels,
                           void *destination);

#endif
