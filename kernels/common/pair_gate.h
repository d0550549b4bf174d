/* Work that only some pairs need. The device finds out which, so it is enqueued for all. */
#ifndef SLABCORR_KERNELS_PAIR_GATE_H
#define SLABCORR_KERNELS_PAIR_GATE_H

#include "base/portable.h"

struct pair_gate {
    const int32_t *marks; /* for each pair; NULL admits all */
    int32_t least;
};

/* Any number of threads may set a pair's mark to one value, while others read it. */
SHARED_INLINE void mark_pair(int32_t *marks, size_t pair, int32_t value)
{
#ifdef __CUDA_ARCH__
    marks[pair] = value;
#else
    __atomic_store_n(&marks[pair], value, __ATOMIC_RELAXED);
#endif
}

SHARED_INLINE bool gate_admits(struct pair_gate gate, size_t pair)
{
#ifdef __CUDA_ARCH__
    return !gate.marks || gate.marks[pair] >= gate.least;
#else
    return !gate.marks || __atomic_load_n(&gate.marks[pair], __ATOMIC_RELAXED) >= gate.least;
#endif
}

/* For the CPU, which can look before it starts. */
static inline bool gate_admits_any(struct pair_gate gate, size_t pair_count)
{
    for (size_t pair = 0; pair < pair_count; pair++)
        if (gate_admits(gate, pair))
            return true;
    return false;
}

#endif
