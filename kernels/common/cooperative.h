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
#else
#define COOPERATIVE_RANK 0
#define COOPERATIVE_STRIDE 1
#endif

/* Loops of one count give each thread the same indices. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared */
#define SHARE_OUT(index, count)                                                                    \
    for (int index = COOPERATIVE_RANK; (index) < (count); (index) += COOPERATIVE_STRIDE)
/* NOLINTEND(bugprone-macro-parentheses) */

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

#endif
