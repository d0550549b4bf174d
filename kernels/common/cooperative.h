/* For maths that a block of a GPU's threads does together, and a thread of the CPU alone. */
#ifndef SLABCORR_KERNELS_COOPERATIVE_H
#define SLABCORR_KERNELS_COOPERATIVE_H

#include "base/portable.h"
#ifdef __CUDACC__
#include "common/group_reduce.cuh"
#endif

enum { COOPERATING_THREADS = 128 };

#ifdef __CUDA_ARCH__
#define COOPERATIVE_RANK ((int)threadIdx.x)
#define COOPERATIVE_STRIDE COOPERATING_THREADS
#define COOPERATIVE_LANES WARP_SIZE
#define COOPERATIVE_SHARED __shared__
#else
#define COOPERATIVE_RANK 0
#define COOPERATIVE_STRIDE 1
#define COOPERATIVE_LANES 1
#define COOPERATIVE_SHARED
#endif

/* Loops of one count give each thread the same indices. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared */
#define SHARE_OUT(index, count)                                                                    \
    for (int index = COOPERATIVE_RANK; (index) < (count); (index) += COOPERATIVE_STRIDE)

/* A row goes to the lanes of one warp, which share out its pixels. */
#define SHARE_ROWS(row, first, end)                                                                \
    for (int row = (first) + COOPERATIVE_RANK / COOPERATIVE_LANES; (row) < (end);                  \
         (row) += COOPERATIVE_STRIDE / COOPERATIVE_LANES)
#define SHARE_LANES(index, count)                                                                  \
    for (int index = COOPERATIVE_RANK % COOPERATIVE_LANES; (index) < (count);                      \
         (index) += COOPERATIVE_LANES)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For work that all the threads share, or else only a few. */
SHARED_INLINE int sharing_threads(bool are_all, int few)
{
    return are_all ? COOPERATIVE_STRIDE : few;
}

/* After it, each thread sees what the others have written. */
SHARED_INLINE void cooperative_wait(void)
{
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
}

/* All get the sum. It also waits. */
SHARED_INLINE double cooperative_sum(double value)
{
#ifdef __CUDA_ARCH__
    return group_sum<COOPERATING_THREADS>(value);
#else
    return value;
#endif
}

SHARED_INLINE double cooperative_max(double value)
{
#ifdef __CUDA_ARCH__
    return group_max<COOPERATING_THREADS>(value);
#else
    return value;
#endif
}

/* Of a count that the threads share. */
SHARED_INLINE void cooperative_count(uint32_t *count)
{
#ifdef __CUDA_ARCH__
    atomicAdd(count, 1);
#else
    ++*count;
#endif
}

/* Over the lanes that share a row. */
SHARED_INLINE double row_sum(double value)
{
#ifdef __CUDA_ARCH__
    return warp_sum(value);
#else
    return value;
#endif
}

/* `total` plus the values up to this lane's. It then gains those of all the lanes. */
SHARED_INLINE double row_running_sum(double value, double *total)
{
#ifdef __CUDA_ARCH__
#pragma unroll
    for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
        double before = __shfl_up_sync(WHOLE_WARP, value, distance);
        value += COOPERATIVE_RANK % WARP_SIZE >= distance ? before : 0;
    }
    value += *total;
    *total = __shfl_sync(WHOLE_WARP, value, WARP_SIZE - 1);
    return value;
#else
    return *total += value;
#endif
}

#endif
