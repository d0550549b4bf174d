#include "device/gpu_array.h"

#include "common/launch.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr size_t MOST_BLOCKS = 1 << 16;

// A thread moves one unit at a time. `run` of them lie together, at each index of the copy's axes.
template <typename Unit>
__global__ void gather(strided_copy copy, size_t run, size_t units, const char *from, Unit *to)
{
    size_t step = size_t{gridDim.x} * THREADS;
    for (size_t unit = size_t{blockIdx.x} * THREADS + threadIdx.x; unit < units; unit += step) {
        const char *own = from + unit % run * sizeof(Unit);
        size_t index = unit / run;
        for (int axis = copy.rank - 1; axis >= 0; axis--) {
            own +=
                static_cast<ptrdiff_t>(index % copy.axes[axis].count) * copy.axes[axis].from_stride;
            index /= copy.axes[axis].count;
        }
        to[unit] = *reinterpret_cast<const Unit *>(own);
    }
}

size_t bytes_of(const strided_copy &copy)
{
    return copy.axes[0].count * copy.axes[0].to_stride;
}

// A thread that drives another GPU goes back to it. Any other stays, since going back to the
// default would make a context on GPU 0.
template <typename Work> error *on_gpu(int ordinal, Work work)
{
    error *error = cuda_check(cudaSetDevice(ordinal), "turning to the array's GPU");
    if (!error)
        error = work();
    if (gpu_of_thread() >= 0 && gpu_of_thread() != ordinal)
        error = error_first(error, cuda_check(cudaSetDevice(gpu_of_thread()), "turning back"));
    return error;
}

} // namespace

error *gpu_array_gather(void *stream, const strided_copy *copy, const void *from, void *to)
{
    auto *own = static_cast<cudaStream_t>(stream);
    size_t bytes = bytes_of(*copy), run = copy->element;
    if (strided_copy_is_plain(copy))
        return cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, own),
                          "copying within the GPU");
    strided_copy outer = *copy;
    if (outer.axes[outer.rank - 1].from_stride == static_cast<ptrdiff_t>(run))
        run *= outer.axes[--outer.rank].count;
    size_t places = run | reinterpret_cast<uintptr_t>(from) | reinterpret_cast<uintptr_t>(to);
    for (int axis = 0; axis < outer.rank; axis++)
        places |= static_cast<size_t>(outer.axes[axis].from_stride);
    auto launch = [&](auto unit) {
        size_t units = bytes / sizeof unit;
        gather<<<size_min(size_divide_up(units, THREADS), MOST_BLOCKS), THREADS, 0, own>>>(
            outer, run / sizeof unit, units, static_cast<const char *>(from),
            static_cast<decltype(unit) *>(to));
        return cuda_check(cudaGetLastError(), "gathering the array's pixels");
    };
    return places % 16 == 0  ? launch(uint4{})
           : places % 4 == 0 ? launch(uint32_t{})
           : places % 2 == 0 ? launch(uint16_t{})
                             : launch(uint8_t{});
}

error *gpu_array_fetch(int ordinal, const strided_copy *copy, const void *from, void *host)
{
    return on_gpu(ordinal, [&] {
        const char *action = "copying the array from its GPU";
        cudaStream_t stream = cudaStreamPerThread;
        size_t bytes = bytes_of(*copy);
        void *dense = nullptr;
        error *error = nullptr;
        if (!strided_copy_is_plain(copy))
            error = cuda_check(cudaMallocAsync(&dense, bytes, stream), action);
        if (dense)
            error = gpu_array_gather(stream, copy, from, dense);
        if (!error)
            error = cuda_check(
                cudaMemcpyAsync(host, dense ? dense : from, bytes, cudaMemcpyDeviceToHost, stream),
                action);
        if (dense)
            cudaFreeAsync(dense, stream);
        return error_first(error, cuda_check(cudaStreamSynchronize(stream), action));
    });
}

error *gpu_array_await(int ordinal, const void *pixels)
{
    error *error = on_gpu(ordinal, [&] {
        cudaPointerAttributes where = {};
        if (cudaPointerGetAttributes(&where, pixels) != cudaSuccess || !where.devicePointer ||
            (where.type == cudaMemoryTypeDevice && where.device != ordinal))
            return error_refused("it is not in the memory of GPU %d, as it says", ordinal);
        return cuda_check(cudaDeviceSynchronize(), "waiting for the array's GPU");
    });
    cudaGetLastError();
    return error_as_refusal(error);
}
