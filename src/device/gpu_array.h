/* Reading an array that the library's caller has on a GPU. A copy's destination is dense. */
#ifndef SLABCORR_DEVICE_GPU_ARRAY_H
#define SLABCORR_DEVICE_GPU_ARRAY_H

#include "base/error.h"
#include "base/strided_copy.h"

BEGIN_C_DECLARATIONS

/* Waits for whatever may still be writing it. Refuses memory that is not that GPU's. */
struct error *gpu_array_await(int ordinal, const void *pixels);

/* Into the host's memory, from any thread. */
struct error *gpu_array_fetch(int ordinal, const struct strided_copy *copy, const void *from,
                              void *host);

/* Enqueued on a stream of the array's own GPU. */
struct error *gpu_array_gather(void *stream, const struct strided_copy *copy, const void *from,
                               void *to);

/* The GPU that the calling thread last opened or entered, or -1. */
int gpu_of_thread(void);

END_C_DECLARATIONS

#endif
