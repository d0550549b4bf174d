// cuFFT is loaded on demand: it is several hundred megabytes, and most runs never need it.
#ifndef SLABCORR_KERNELS_CUFFT_LIBRARY_CUH
#define SLABCORR_KERNELS_CUFFT_LIBRARY_CUH

#include <cufft.h>

#include "base/limits.h"
#include "common/launch.cuh"

struct cufft_plan {
    int device;
    shape extent;
    cufftType type;
    size_t group;
    cufftHandle handle;
    size_t work_bytes;
};

// Real transforms of one shape, both ways, on each of a site's streams. Starts zeroed.
//
// cuFFT may choose its algorithm by the batch size. Fields therefore go through it in groups whose
// size follows from the shape alone, so that a result depends neither on --batch nor on free
// memory. The caller zeroes the rest of a short last group.
struct real_transforms {
    bool streams_take_turns; // so that one work area serves all; the caller sets it before opening
    bool is_double;
    size_t group;
    size_t plan_count;
    cufft_plan plans[2 * LIMIT_STREAMS];
    block work;
};

// The work area is in the site's arena, so nothing allocates later. `type` is PIXEL_F32 or _F64.
error *transforms_open(real_transforms *transforms, shape extent, pixel_type type,
                       const kernel_site *site, size_t largest_group = 256,
                       size_t group_pixels = 1 << 21);
void transforms_close(real_transforms *transforms);

error *transform_forward(const real_transforms &transforms, size_t stream, void *fields,
                         void *spectra);

// Overwrites the spectra.
error *transform_backward(const real_transforms &transforms, size_t stream, void *spectra,
                          void *fields);

#endif
