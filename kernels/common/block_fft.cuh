// A double-precision FFT of any power-of-two shape, by one block, in place in device memory.
// Unlike cuFFT it can run inside a kernel, on work whose amount only the device knows. The forward
// transform leaves each axis in bit-reversed order, and the inverse starts from that order.
#ifndef SLABCORR_KERNELS_BLOCK_FFT_CUH
#define SLABCORR_KERNELS_BLOCK_FFT_CUH

#include "base/shape.h"
#include "common/complex_math.h"

// exp(-2 pi i k / (2 count)) for k below count, which is at least half the longest side.
struct twiddle_table {
    const complex_double *values;
    int count;
};

template <bool Inverse>
__device__ __forceinline__ void butterfly(complex_double &low, complex_double &high,
                                          complex_double twiddle)
{
    complex_double other =
        Inverse ? complex_multiply(high, complex_make(twiddle.re, -twiddle.im)) : high;
    complex_double difference = complex_make(low.re - other.re, low.im - other.im);
    low = complex_make(low.re + other.re, low.im + other.im);
    high = Inverse ? difference : complex_multiply(difference, twiddle);
}

// The radix-2 steps for Bits bits of an axis's index, from `low_bit`. The axis starts at bit
// `axis_bit` of the flat index.
template <int Bits, bool Inverse>
__device__ void fft_pass(complex_double *values, int size, int axis_bit, int low_bit,
                         twiddle_table twiddles)
{
    constexpr int RADIX = 1 << Bits;
    int shift = axis_bit + low_bit;
    for (int group = static_cast<int>(threadIdx.x); group < size / RADIX;
         group += static_cast<int>(blockDim.x)) {
        int below = group & ((1 << shift) - 1);
        complex_double *first = values + ((group - below) * RADIX + below);
        complex_double held[RADIX];
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            held[i] = first[i << shift];
#pragma unroll
        for (int step = 0; step < Bits; step++) {
            int bit = Inverse ? step : Bits - 1 - step;
#pragma unroll
            for (int i = 0; i < RADIX; i++) {
                if (i & (1 << bit))
                    continue;
                int position = (below >> axis_bit) + ((i & ((1 << bit) - 1)) << low_bit);
                int index = position * (twiddles.count >> (low_bit + bit));
                butterfly<Inverse>(held[i], held[i | (1 << bit)], twiddles.values[index]);
            }
        }
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            first[i << shift] = held[i];
    }
    __syncthreads();
}

// The values must be complete before the call, and are after it.
template <bool Inverse>
__device__ __noinline__ void block_fft(complex_double *values, shape extent, twiddle_table twiddles)
{
    int size = static_cast<int>(shape_volume(extent));
    int axis_bit = 0;
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        int bits = __ffs(extent.size[axis]) - 1;
        for (int done = 0; done < bits;) {
            int count = min(3, bits - done);
            int low_bit = Inverse ? done : bits - done - count;
            if (count == 3)
                fft_pass<3, Inverse>(values, size, axis_bit, low_bit, twiddles);
            else if (count == 2)
                fft_pass<2, Inverse>(values, size, axis_bit, low_bit, twiddles);
            else
                fft_pass<1, Inverse>(values, size, axis_bit, low_bit, twiddles);
            done += count;
        }
        axis_bit += bits;
    }
}

// Where the forward transform leaves the frequency with this flat index; also the reverse.
inline size_t block_fft_position(shape extent, size_t index)
{
    point frequency = shape_point(extent, index);
    point position = {{0, 0, 0}};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int bit = 1; bit < extent.size[axis]; bit *= 2)
            position.at[axis] = 2 * position.at[axis] + ((frequency.at[axis] & bit) != 0);
    return shape_index(extent, position);
}

#endif
