// Nearly every pixel is ruled out by its neighbours along x in the first image, so that is all that
// a thread reads, 16 bytes at a time.
#include "common/launch.cuh"
#include "hot/hot.h"

namespace
{

constexpr int THREADS = 256, RUN_BYTES = sizeof(uint4), RUNS = 4; // of a thread

__device__ __noinline__ void examine(const hot_arguments &own, size_t index)
{
    mark_if_hot(&own, blockIdx.y, index);
}

// For a run with a mask, a background or an end in it.
template <pixel_type Type>
__device__ __noinline__ unsigned find_suspects_slowly(const hot_arguments &own, ptrdiff_t first,
                                                      int count)
{
    unsigned width = own.source.levels.frame.shape.size[AXIS_X], suspects = 0;
    ptrdiff_t pixels = shape_volume(own.source.levels.frame.shape);
    for (ptrdiff_t i = max(first, ptrdiff_t{0}); i < min(first + count, pixels); i++) {
        float value = pair_load(&own.source, Type, 0, blockIdx.y, i);
        float next = static_cast<unsigned>(i + 1) % width
                         ? pair_load(&own.source, Type, 0, blockIdx.y, i + 1)
                         : NAN;
        suspects |= (!isnan(value) && !(value - next <= LEAST_HOT_EXCESS)) << (i - first);
    }
    return suspects;
}

// A bit for each pixel of the run that its neighbours do not rule out.
template <pixel_type Type, int Length>
__device__ __forceinline__ unsigned find_suspects(const clean_problem &levels, uint4 bytes)
{
    constexpr bool IS_RAW = Type == PIXEL_U8 || Type == PIXEL_U16;
    float values[Length],
        least = LEAST_HOT_EXCESS / (IS_RAW ? static_cast<float>(levels.scale) : 1);
#pragma unroll
    for (int i = 0; i < Length; i++)
        values[i] =
            IS_RAW ? pixel_load_float(&bytes, Type, i) : clean_load(&levels, &bytes, Type, i);
    unsigned suspects = 0;
#pragma unroll
    for (int i = 0; i < Length; i++)
        suspects |=
            !(values[i] - fmaxf(values[i ? i - 1 : 1], values[i + 1 < Length ? i + 1 : i - 1]) <=
              least)
            << i;
    return suspects;
}

template <pixel_type Type>
__global__ void __launch_bounds__(THREADS) search_pixels(const __grid_constant__ hot_arguments own)
{
    constexpr int SIZE = working_size(Type);
    constexpr int RUN = RUN_BYTES / SIZE;
    const pair_source &source = own.source;
    const char *frame =
        static_cast<const char *>(source.frames[0]) + blockIdx.y * source.strides[0] * SIZE;
    ptrdiff_t start = (static_cast<ptrdiff_t>(blockIdx.x) * THREADS * RUNS + threadIdx.x) * RUN -
                      static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(frame) % RUN_BYTES / SIZE);
    unsigned width = source.levels.frame.shape.size[AXIS_X];
    bool is_plain[RUNS];
    uint4 bytes[RUNS];
#pragma unroll
    for (int i = 0; i < RUNS; i++) {
        ptrdiff_t first = start + i * THREADS * RUN;
        is_plain[i] =
            first >= 0 &&
            first + RUN <= static_cast<ptrdiff_t>(shape_volume(source.levels.frame.shape)) &&
            static_cast<unsigned>(first) % width + RUN <= width && !source.masks[0] &&
            !source.backgrounds[0];
        bytes[i] = is_plain[i] ? *reinterpret_cast<const uint4 *>(frame + first * SIZE) : uint4{};
    }
    unsigned long long suspects = 0;
#pragma unroll
    for (int i = 0; i < RUNS; i++)
        suspects |=
            static_cast<unsigned long long>(
                is_plain[i] ? find_suspects<Type, RUN>(source.levels, bytes[i])
                            : find_suspects_slowly<Type>(own, start + i * THREADS * RUN, RUN))
            << i * RUN;
    for (; suspects; suspects &= suspects - 1) {
        int bit = __ffsll(static_cast<long long>(suspects)) - 1;
        examine(own, start + bit / RUN * THREADS * RUN + bit % RUN);
    }
}

auto kernel_for(const frame_format &format)
{
    return for_type(format.type, [](auto type) { return search_pixels<decltype(type)::value>; });
}

error *open_hot(void *opaque, const void *problem, const kernel_site *site)
{
    static_cast<site_state *>(opaque)->site = site;
    return preload(kernel_for(*static_cast<const frame_format *>(problem)));
}

error *run_hot(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &own = *static_cast<const hot_arguments *>(arguments);
    const frame_format &frame = own.source.levels.frame;
    cudaStream_t stream = stream_of(static_cast<const site_state *>(opaque)->site, stream_index);
    cudaMemsetAsync(own.marks, 0, own.pair_count * hot_words(frame.shape) * sizeof *own.marks,
                    stream);
    cudaMemsetAsync(own.found, 0, own.pair_count * sizeof *own.found, stream);
    size_t runs = size_divide_up(shape_volume(frame.shape) * pixel_size(frame.type), RUN_BYTES) + 1;
    auto search = kernel_for(frame);
    search<<<dim3(size_divide_up(runs, THREADS * RUNS), own.pair_count), THREADS, 0, stream>>>(own);
    return check_launches("finding hot pixels");
}

} // namespace

const kernel hot_cuda = {sizeof(site_state), open_hot, run_hot, nullptr};
