// What the GPU's rounds of refinement share, for images and for volumes.
#ifndef SLABCORR_KERNELS_REFINE_CUDA_CUH
#define SLABCORR_KERNELS_REFINE_CUDA_CUH

#include "common/strips.cuh"
#include "refine/refine_math.h"

struct refine_work {
    registration_problem problem;
    registration call;
    refinement *refinements;
    float *weighted; // A, with its last bit set where w is 0
    float *sums;     // for each frame, sum and strip
    unsigned strip_count;
};

// A round's, in order. Each has a warp for each strip.
struct refine_kernels {
    void (*weigh)(refine_work); // may be null
    void (*sum)(refine_work);
    unsigned strip_count;
};

refine_kernels refine_image_kernels(shape image);
refine_kernels refine_volume_kernels(shape volume);

// A row's value at one pixel, filtered along x and z, and its derivatives along those.
struct filtered {
    float value, by_x, by_z;
};

template <int Count> struct taps {
    float at[Count];
};

// From the pixel before.
template <int Count> __device__ __forceinline__ taps<Count> load_taps(const float *pixel)
{
    taps<Count> own;
#pragma unroll
    for (int i = 0; i < Count; i++)
        own.at[i] = __ldg(pixel + i - 1);
    return own;
}

__device__ __forceinline__ filtered filter_reference_row(const refinement &own,
                                                         taps<SPLINE_TAPS> row)
{
    const float *at = row.at;
    return {spline_dot(own.weights[AXIS_X], at[0], at[1], at[2], at[3]) - own.reference_mean,
            spline_dot(own.slopes[AXIS_X], at[0], at[1], at[2], at[3]), 0};
}

__device__ __forceinline__ float blur_row(taps<3> row)
{
    return spline_blur(row.at[0], row.at[1], row.at[2]);
}

// Makes room for a row at the end.
template <typename Value, int Count>
__device__ __forceinline__ void push(Value (&rows)[Count], Value next)
{
#pragma unroll
    for (int i = 1; i < Count; i++)
        rows[i - 1] = rows[i];
    rows[Count - 1] = next;
}

// `f` and `r` are the rows about the pixel, of A and of the reference.
template <bool IsVolume>
__device__ __forceinline__ void add_pixel(const refinement &own, float w, float a,
                                          const filtered (&f)[GRADIENT_TAPS], const filtered *r,
                                          float (&sums)[SUM_COUNT])
{
    const float *weights = own.weights[AXIS_Y];
    float b = w * spline_dot(weights, r[0].value, r[1].value, r[2].value, r[3].value);
    float gradient[] = {gradient_smooth(f[0].by_z, f[1].by_z, f[2].by_z, f[3].by_z, f[4].by_z),
                        gradient_slope(f[0].value, f[1].value, f[3].value, f[4].value),
                        gradient_smooth(f[0].by_x, f[1].by_x, f[2].by_x, f[3].by_x, f[4].by_x)};
    float slope[] = {
        w * spline_dot(weights, r[0].by_z, r[1].by_z, r[2].by_z, r[3].by_z),
        w * spline_dot(own.slopes[AXIS_Y], r[0].value, r[1].value, r[2].value, r[3].value),
        w * spline_dot(weights, r[0].by_x, r[1].by_x, r[2].by_x, r[3].by_x)};
    refine_add_terms(IsVolume, w, a, b, gradient, slope, sums, 1);
}

// An image's sums that have z in them are 0.
__device__ constexpr bool is_summed(int sum, bool is_volume)
{
    return is_volume || sum < SUM_WD ||
           ((sum - SUM_WD) % AXIS_COUNT != AXIS_Z &&
            (sum < SUM_D_SLOPE || sum >= SUM_D_SLOPE + AXIS_COUNT));
}

template <bool IsVolume>
__device__ __forceinline__ void store_sums(const refine_work &work, unsigned strip,
                                           const float (&sums)[SUM_COUNT])
{
    float kept = 0;
    unsigned lane = threadIdx.x % WARP_SIZE;
#pragma unroll
    for (int i = 0; i < SUM_COUNT; i++) {
        float sum = is_summed(i, IsVolume) ? warp_sum(sums[i]) : 0;
        kept = lane == i ? sum : kept;
    }
    if (lane < SUM_COUNT)
        work.sums[(static_cast<size_t>(blockIdx.y) * SUM_COUNT + lane) * work.strip_count + strip] =
            kept;
}

#endif
