/* Eight floats, for the CPU loops that gcc does not vectorise well by itself. */
#ifndef SLABCORR_KERNELS_LANES_H
#define SLABCORR_KERNELS_LANES_H

#include "base/portable.h"

enum { LANES = 8, LANE_RUN = 64 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));
typedef int32_t lane_bits
    __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

/* The lanes that the indices name, of two vectors taken as one. */
#ifdef __clang__
#define LANES_PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LANES_PICK(a, b, ...) __builtin_shuffle(a, b, (lane_bits){__VA_ARGS__})
#endif

SHARED_INLINE float lanes_sum(const lanes *values)
{
    return (((*values)[0] + (*values)[4]) + ((*values)[1] + (*values)[5])) +
           (((*values)[2] + (*values)[6]) + ((*values)[3] + (*values)[7]));
}

/* Of LANE_RUN floats each. */
SHARED_INLINE void lanes_add_products(lanes *sum, const float *a, const float *b)
{
    lanes even = {0}, odd = {0};
#pragma GCC unroll 4
    for (int i = 0; i < LANE_RUN; i += 2 * LANES) {
        even += *(const lanes *)(a + i) * *(const lanes *)(b + i);
        odd += *(const lanes *)(a + i + LANES) * *(const lanes *)(b + i + LANES);
    }
    *sum += even + odd;
}

#endif
