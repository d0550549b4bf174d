// cuFFT is loaded on demand: it is several hundred megabytes, and most runs never need it.
#ifndef SLABCORR_KERNELS_CUFFT_LIBRARY_CUH
#define SLABCORR_KERNELS_CUFFT_LIBRARY_CUH

#include <cufft.h>

#include "common/launch.cuh"

// A batch of real double transforms, bound to one stream. Starts zeroed.
struct real_transform {
    bool exists;
    cufftHandle handle;
    size_t work_bytes;
};

// `type` is CUFFT_D2Z or CUFFT_Z2D. Its work area is the caller's, so it allocates nothing later.
error *real_transform_create(real_transform *transform, shape extent, size_t batch, cufftType type,
                             cudaStream_t stream);
void real_transform_destroy(real_transform *transform);

error *real_transform_forward(const real_transform &transform, void *work, double *values,
                              void *spectra);

// Overwrites the spectra.
error *real_transform_backward(const real_transform &transform, void *work, void *spectra,
                               double *values);

#endif
