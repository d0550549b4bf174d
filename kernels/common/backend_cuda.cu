#include <cstdlib>

#include "common/cufft_library.cuh"
#include "common/loops.h"
#include "gram/gram.h"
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

error *open_real(real_fft *fft, const kernel_site *site)
{
    auto transforms = static_cast<real_transforms *>(calloc(1, sizeof(real_transforms)));
    if (!transforms)
        return error_out_of_memory();
    fft->own = transforms;
    fft->field_stride = shape_volume(fft->shape);
    fft->spectrum_stride = shape_volume(shape_of_half_spectrum(fft->shape));
    transforms->streams_take_turns = true;
    return transforms_open(transforms, fft->shape, fft->is_double ? PIXEL_F64 : PIXEL_F32, site,
                           fft->group, SIZE_MAX);
}

void close_real(real_fft *fft)
{
    if (fft->own)
        transforms_close(static_cast<real_transforms *>(fft->own));
    free(fft->own);
}

error *transform_real(queue on, const real_fft *fft, fft_direction direction, void *fields,
                      void *spectra, size_t count)
{
    const auto &transforms = *static_cast<const real_transforms *>(fft->own);
    bool is_forward = direction == FFT_FORWARD;
    size_t bytes = (is_forward ? fft->field_stride : 2 * fft->spectrum_stride) *
                   (fft->is_double ? sizeof(double) : sizeof(float));
    if (count < fft->group)
        cudaMemsetAsync(static_cast<char *>(is_forward ? fields : spectra) + count * bytes, 0,
                        (fft->group - count) * bytes, stream_of(on.site, on.stream));
    return is_forward ? transform_forward(transforms, on.stream, fields, spectra)
                      : transform_backward(transforms, on.stream, spectra, fields);
}

void put(queue on, void *memory, const void *from, size_t bytes)
{
    if (bytes)
        cudaMemcpyAsync(memory, from, bytes, cudaMemcpyDefault, stream_of(on.site, on.stream));
}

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
    open_real,
    close_real,
    transform_real,
    cuda_add_gram,
    cuda_add_part_powers,
    clear,
    put,
    fetch,
    check_launches,
    &peaks_cuda,
    1 << 22,
};
