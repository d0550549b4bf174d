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

/* Lane i of vector k becomes lane k of vector i. */
SHARED_INLINE void lanes_transpose(lanes vectors[LANES])
{
    lanes pairs[LANES], fours[LANES];
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 2) {
        pairs[i] = LANES_PICK(vectors[i], vectors[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[i + 1] = LANES_PICK(vectors[i], vectors[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 2) {
        int from = i / 4 * 4 + i / 2 % 2;
        fours[i] = LANES_PICK(pairs[from], pairs[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        fours[i + 1] = LANES_PICK(pairs[from], pairs[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
#pragma GCC unroll 4
    for (int i = 0; i < LANES / 2; i++) {
        vectors[i] = LANES_PICK(fours[i], fours[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        vectors[i + 4] = LANES_PICK(fours[i], fours[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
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
