/* A float as its bits, and its least and greatest in a form that vectorises. */
#ifndef SLABCORR_KERNELS_FLOAT_BITS_H
#define SLABCORR_KERNELS_FLOAT_BITS_H

#include <math.h>
#include <string.h>

#include "base/portable.h"

SHARED_INLINE uint32_t float_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED_INLINE float float_from_bits(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The value if the mask is all ones, and 0 if it is 0. Unlike a choice, this always vectorises. */
SHARED_INLINE float float_masked(float value, uint32_t mask)
{
    return float_from_bits(float_bits(value) & mask);
}

/* If `a` is NaN, these two give `b`. */
SHARED_INLINE float float_min(float a, float b)
{
#ifdef __CUDA_ARCH__
    return fminf(a, b);
#else
    return a < b ? a : b;
#endif
}

SHARED_INLINE float float_max(float a, float b)
{
#ifdef __CUDA_ARCH__
    return fmaxf(a, b);
#else
    return a > b ? a : b;
#endif
}

/* The greatest key is that of the greatest value, and among equals that of the lowest index.
 * Never 0. */
SHARED_INLINE uint64_t rank_key(float value, size_t index)
{
    uint32_t bits = value != 0 ? float_bits(value) : 0; /* -0 equals +0 */
    return (uint64_t)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | (uint32_t)~(uint32_t)index;
}

SHARED_INLINE size_t rank_key_index(uint64_t key)
{
    return (uint32_t)~(uint32_t)key;
}

#endif
