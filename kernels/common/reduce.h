/* The arithmetic of reductions. A GPU's streams share one copy, and on the CPU a value belongs to
 * one thread at a time. */
#ifndef SLABCORR_KERNELS_REDUCE_H
#define SLABCORR_KERNELS_REDUCE_H

#include "base/pixel.h"

/* The largest term of which `count` add up without overflow. Scale values to it. */
SHARED_INLINE double fixed_point_room(size_t count)
{
    return ldexp(1.0, 61 - ilogb((double)count));
}

SHARED_INLINE void reduce_add(int64_t *total, int64_t term)
{
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<unsigned long long *>(total), static_cast<unsigned long long>(term));
#else
    *total += term;
#endif
}

/* For a total that several of the CPU's threads add to. */
SHARED_INLINE void reduce_add_shared(int64_t *total, int64_t term)
{
#ifdef __CUDA_ARCH__
    reduce_add(total, term);
#else
    __atomic_fetch_add(total, term, __ATOMIC_RELAXED);
#endif
}

SHARED_INLINE void reduce_count_shared(uint32_t *count, uint32_t more)
{
#ifdef __CUDA_ARCH__
    atomicAdd(count, more);
#else
    __atomic_fetch_add(count, more, __ATOMIC_RELAXED);
#endif
}

/* Most values lose, so the caller has read the greatest that is `known`, at less cost. */
SHARED_INLINE void reduce_greatest_shared(int64_t *greatest, int64_t known, int64_t value)
{
#ifdef __CUDA_ARCH__
    if (value > known)
        atomicMax(reinterpret_cast<long long *>(greatest), static_cast<long long>(value));
#else
    while (value > known && !__atomic_compare_exchange_n(greatest, &known, value, true,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
#endif
}

SHARED_INLINE void reduce_greatest(int64_t *greatest, int64_t value)
{
#ifdef __CUDA_ARCH__
    atomicMax(reinterpret_cast<long long *>(greatest), static_cast<long long>(value));
#else
    *greatest = value > *greatest ? value : *greatest;
#endif
}

#endif
