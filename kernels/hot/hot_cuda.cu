// Nearly every pixel is ruled out by one neighbour in the first image, so that is all that a thread
// reads, 16 bytes at a time.
#include "common/pair_sample.cuh"
#include "hot/hot.h"

namespace
{

constexpr int THREADS = 256, RUN_BYTES = sizeof(uint4);

struct hot_state {
    const kernel_site *site;
};

__device__ __noinline__ void examine(const hot_arguments &own, size_t index)
{
    mark_if_hot(&own, blockIdx.y, index);
}

// For a run with a mask, a background or an end in it.
template <pixel_type Type>
__device__ __forceinline__ void examine_run(const hot_arguments &own, ptrdiff_t first, int count)
{
    size_t width = own.source.levels.frame.shape.size[AXIS_X];
    ptrdiff_t pixels = shape_volume(own.source.levels.frame.shape);
    for (ptrdiff_t i = max(first, ptrdiff_t{0}); i < min(first + count, pixels); i++) {
        float value = pair_load(&own.source, Type, 0, blockIdx.y, i);
        float next = (i + 1) % width ? pair_load(&own.source, Type, 0, blockIdx.y, i + 1) : NAN;
        if (!isnan(value) && !(value - next <= LEAST_HOT_EXCESS))
            examine(own, i);
    }
}

template <pixel_type Type>
__global__ void __launch_bounds__(THREADS) search_pixels(const __grid_constant__ hot_arguments own)
{
    constexpr int SIZE = Type == PIXEL_U8 ? 1 : Type == PIXEL_U16 ? 2 : Type == PIXEL_F32 ? 4 : 8;
    constexpr int RUN = RUN_BYTES / SIZE;
    const pair_source &source = own.source;
    const char *frame =
        static_cast<const char *>(source.frames[0]) + blockIdx.y * source.strides[0] * SIZE;
    ptrdiff_t first = static_cast<ptrdiff_t>(grid_thread()) * RUN -
                      static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(frame) % RUN_BYTES / SIZE);
    unsigned width = source.levels.frame.shape.size[AXIS_X];
    bool is_plain =
        first >= 0 &&
        first + RUN <= static_cast<ptrdiff_t>(shape_volume(source.levels.frame.shape)) &&
        static_cast<unsigned>(first) % width + RUN <= width && !source.masks[0] &&
        !source.backgrounds[0];
    unsigned suspects = 0;
    if (is_plain) {
        uint4 bytes = *reinterpret_cast<const uint4 *>(frame + first * SIZE);
        float values[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++)
            values[i] = clean_load(&source.levels, &bytes, Type, i);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            suspects |= !(values[i] - values[i ^ 1] <= LEAST_HOT_EXCESS) << i;
    } else {
        examine_run<Type>(own, first, RUN);
    }
    for (; suspects; suspects &= suspects - 1)
        examine(own, first + __ffs(suspects) - 1);
}

auto kernel_for(const frame_format &format)
{
    return for_format(format, [](auto type, auto) { return search_pixels<decltype(type)::value>; });
}

error *open_hot(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<hot_state *>(opaque)->site = site;
    return preload(kernel_for(*static_cast<const frame_format *>(problem)));
}

error *run_hot(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const hot_arguments *>(arguments);
    const frame_format &frame = own.source.levels.frame;
    cudaStream_t stream = stream_of(static_cast<const hot_state *>(opaque)->site, stream_index);
    cudaMemsetAsync(own.marks, 0, own.pair_count * hot_words(frame.shape) * sizeof *own.marks,
                    stream);
    cudaMemsetAsync(own.found, 0, own.pair_count * sizeof *own.found, stream);
    size_t runs = size_divide_up(shape_volume(frame.shape) * pixel_size(frame.type), RUN_BYTES) + 1;
    auto search = kernel_for(frame);
    search<<<dim3(size_divide_up(runs, THREADS), own.pair_count), THREADS, 0, stream>>>(own);
    return check_launches("finding hot pixels");
}

} // namespace

const kernel hot_cuda = {sizeof(hot_state), open_hot, run_hot, nullptr};
