#include "common/launch.cuh"
#include "common/loops.h"
#include "search/best.h"
#include "tiles/lines_cuda.cuh"

namespace
{

#define LOOP(name, function, call)                                                                 \
    __global__ void __launch_bounds__(COOPERATING_THREADS)                                         \
        function##_block(const __grid_constant__ call own)                                         \
    {                                                                                              \
        function(&own, blockIdx.x);                                                                \
    }                                                                                              \
    void name(queue on, const call *own, size_t count)                                             \
    {                                                                                              \
        if (count)                                                                                 \
            function##_block<<<count, COOPERATING_THREADS, 0, stream_of(on.site, on.stream)>>>(    \
                *own);                                                                             \
    }
#include "loops.def"

// A failure stays with the thread until `check`.
void clear(queue on, void *memory, size_t bytes)
{
    cudaMemsetAsync(memory, 0, bytes, stream_of(on.site, on.stream));
}

error *fetch(queue on, void *host, const void *memory, size_t bytes)
{
    cudaStream_t stream = stream_of(on.site, on.stream);
    cudaError_t status = cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, stream);
    return cuda_check(status == cudaSuccess ? cudaStreamSynchronize(stream) : status,
                      "waiting for a kernel's verdict");
}

} // namespace

const backend cuda_backend = {
#define LOOP(name, ...) name,
#include "loops.def"
    common_line_length,
    cuda_lines_open,
    cuda_lines_close,
    cuda_lines_transform,
    cuda_keep_best,
    clear,
    fetch,
    check_launches,
    &peaks_cuda,
    1 << 22,
};
