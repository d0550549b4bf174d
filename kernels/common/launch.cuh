// What every CUDA stage needs around its launches.
#ifndef SLABCORR_KERNELS_LAUNCH_CUH
#define SLABCORR_KERNELS_LAUNCH_CUH

#include <cuda_runtime.h>

#include <cstdlib>
#include <type_traits>

#include "common/group_reduce.cuh"
#include "common/kernel.h"

inline error *cuda_check(cudaError_t status, const char *action)
{
    if (status == cudaSuccess)
        return nullptr;
    error *failure = error_failed("%s: %s", action, cudaGetErrorString(status));
    return status == cudaErrorMemoryAllocation ? error_as_shortage(failure) : failure;
}

inline error *check_launches(const char *action)
{
    return cuda_check(cudaGetLastError(), action);
}

inline error *device_attribute(cudaDeviceAttr attribute, int *value)
{
    int ordinal = 0;
    *value = 0;
    cudaError_t status = cudaGetDevice(&ordinal);
    if (status == cudaSuccess)
        status = cudaDeviceGetAttribute(value, attribute, ordinal);
    return cuda_check(status, "asking for the GPU's limits");
}

// Of a block. The variable lets a large GPU show how a smaller one would do.
inline error *shared_memory_limit(int *bytes)
{
    error *error = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, bytes);
    const char *cap = getenv("SLABCORR_GPU_SHARED_KIB");
    if (cap)
        *bytes = static_cast<int>(size_clamp(strtoul(cap, nullptr, 10), 64, *bytes >> 10) << 10);
    return error;
}

// Lets the kernel have all of it, and says how much it may ask for at its launch.
template <typename Kernel> error *grant_shared_memory(Kernel kernel, int *bytes)
{
    cudaFuncAttributes attributes = {};
    error *error =
        error_first(shared_memory_limit(bytes),
                    cuda_check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel"));
    *bytes -= static_cast<int>(attributes.sharedSizeBytes);
    return error ? error
                 : cuda_check(cudaFuncSetAttribute(
                                  kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, *bytes),
                              "asking for shared memory");
}

// The runtime loads a kernel, and allocates for it, at its first use. This makes that happen now.
template <typename Kernel> error *preload(Kernel kernel)
{
    cudaFuncAttributes attributes;
    return cuda_check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
}

template <typename Kernel, typename... Others> error *preload(Kernel kernel, Others... others)
{
    return error_first(preload(kernel), preload(others...));
}

inline cudaStream_t stream_of(const kernel_site *site, size_t stream_index)
{
    return static_cast<cudaStream_t>(site->streams[stream_index]);
}

template <typename Element> Element *buffer(const block &from, size_t copy = 0)
{
    return static_cast<Element *>(block_at(&from, copy));
}

// CUDA's atomics take 64-bit integers as this type, in which a signed sum wraps to the same bits.
template <typename Integer> __host__ __device__ unsigned long long *for_atomics(Integer *integers)
{
    static_assert(sizeof(Integer) == sizeof(unsigned long long));
    return reinterpret_cast<unsigned long long *>(integers);
}

// Blocks for a kernel that strides over `count` elements.
inline unsigned stride_blocks(size_t count, int threads)
{
    return static_cast<unsigned>(size_clamp(size_divide_up(count, threads), 1, 1 << 16));
}

__device__ inline size_t grid_thread()
{
    return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline size_t grid_threads()
{
    return static_cast<size_t>(gridDim.x) * blockDim.x;
}

// Calls `visit` with a value of the C++ type that the working type names.
#pragma nv_exec_check_disable
template <typename Visitor>
__host__ __device__ __forceinline__ void with_working_type(pixel_type type, Visitor visit)
{
    if (type == PIXEL_U8)
        visit(uint8_t{});
    else if (type == PIXEL_U16)
        visit(uint16_t{});
    else if (type == PIXEL_F32)
        visit(float{});
    else
        visit(double{});
}

__host__ __device__ constexpr int working_size(pixel_type type)
{
    return type == PIXEL_U8 ? 1 : type == PIXEL_U16 ? 2 : type == PIXEL_F32 ? 4 : 8;
}

// Calls `choose` with the working type as a constant, to pick a kernel.
template <typename Chooser> auto for_type(pixel_type type, Chooser choose)
{
    return type == PIXEL_U8    ? choose(std::integral_constant<pixel_type, PIXEL_U8>{})
           : type == PIXEL_U16 ? choose(std::integral_constant<pixel_type, PIXEL_U16>{})
           : type == PIXEL_F32 ? choose(std::integral_constant<pixel_type, PIXEL_F32>{})
                               : choose(std::integral_constant<pixel_type, PIXEL_F64>{});
}

#endif
