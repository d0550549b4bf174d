// Sums and maxima over a warp or a block.
#ifndef SLABCORR_KERNELS_GROUP_REDUCE_CUH
#define SLABCORR_KERNELS_GROUP_REDUCE_CUH

constexpr int WARP_SIZE = 32;
constexpr unsigned WHOLE_WARP = 0xFFFFFFFFU;

// Every lane gets the result, and the order of the operations is fixed.
template <typename Value, typename Combine>
__device__ __forceinline__ Value warp_reduce(Value value, Combine combine)
{
#pragma unroll
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

template <typename Value> __device__ __forceinline__ Value warp_sum(Value value)
{
    return warp_reduce(value, [](Value a, Value b) { return a + b; });
}

// Over a group of `Threads`: part of a warp, or else the whole block. All get the result.
template <int Threads, typename Value, typename Combine>
__device__ __forceinline__ Value group_reduce(Value value, Combine combine)
{
#pragma unroll
    for (int distance = (Threads < WARP_SIZE ? Threads : WARP_SIZE) / 2; distance > 0;
         distance /= 2)
        value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    if constexpr (Threads > WARP_SIZE) {
        __shared__ Value parts[Threads / WARP_SIZE];
        __syncthreads();
        if (threadIdx.x % WARP_SIZE == 0)
            parts[threadIdx.x / WARP_SIZE] = value;
        __syncthreads();
        value = parts[0];
#pragma unroll
        for (int warp = 1; warp < Threads / WARP_SIZE; warp++)
            value = combine(value, parts[warp]);
    }
    return value;
}

template <int Threads, typename Value> __device__ __forceinline__ Value group_sum(Value value)
{
    return group_reduce<Threads>(value, [](Value a, Value b) { return a + b; });
}

// Several sums over the whole block, for the waiting of one.
template <int Threads, int Count> __device__ __forceinline__ void block_sums(float (&values)[Count])
{
    constexpr int WARPS = Threads / WARP_SIZE;
    __shared__ float parts[Count][WARPS];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Count; i++) {
        float sum = warp_sum(values[i]);
        if (threadIdx.x % WARP_SIZE == 0)
            parts[i][threadIdx.x / WARP_SIZE] = sum;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Count; i++)
        values[i] = group_sum<WARPS>(parts[i][threadIdx.x % WARPS]);
}

template <int Threads, typename Value> __device__ __forceinline__ Value group_max(Value value)
{
    return group_reduce<Threads>(value, [](Value a, Value b) { return a > b ? a : b; });
}

#endif
