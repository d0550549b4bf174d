// What the GPU's ways to correlate windows share.
#ifndef SLABCORR_KERNELS_CORRELATE_CUDA_CUH
#define SLABCORR_KERNELS_CORRELATE_CUDA_CUH

#include "common/launch.cuh"
#include "correlate/correlate.h"

// What a kernel finds in a window. One thread's fit of a peak would hold up its whole block, so
// another kernel makes the vectors, with a thread for each.
struct alignas(16) finding {
    window_moments moments;
    float scale;     // turns the plane into correlation coefficients
    plane_peak peak; // unless the moments give the window a status
};

// Each takes windows of one side, and has no kernel for other sides. Its arguments are the call's,
// its first window and their count.
struct fused_kernel {
    void (*function)(correlate_arguments, size_t, size_t, finding *);
    int threads, windows; // of a block
    int shared_bytes;
};

fused_kernel fused_square_kernel(int side);
fused_kernel fused_cube_kernel(int side, int shared_bytes);

constexpr int DIRECT_LONGEST = 64;

// For one axis: the cosine and sine of frequency k at element j + 1.
struct alignas(float4) direct_turns {
    float2 at[DIRECT_LONGEST / 2][DIRECT_LONGEST / 2];
};

// A block for each window, from the second argument on. The fourth says whether the output is an
// ensemble's sums or findings.
struct direct_kernel {
    void (*function)(correlate_arguments, size_t, const direct_turns *, bool, void *);
    int threads, shared_bytes;
};

// Has no function if a side is too long.
direct_kernel direct_kernel_of(const correlate_problem &problem, direct_turns turns[AXIS_COUNT]);

// The windows of a call are numbered by pair, and then by node.
struct window_place {
    const window_images *images;
    size_t starts[2];
    size_t node, vector; // in the whole grid, and in the output
};

__device__ __forceinline__ window_place window_place_of(const correlate_arguments &own,
                                                        size_t window)
{
    size_t nodes = shape_volume(own.nodes.shape);
    // Dividing 32-bit numbers is several times as fast.
    size_t pair = (window | nodes) >> 32
                      ? window / nodes
                      : static_cast<unsigned>(window) / static_cast<unsigned>(nodes);
    point node = point_add(own.nodes.corner, shape_point(own.nodes.shape, window - pair * nodes));
    size_t index = shape_index(own.grid.nodes, node);
    const window_images *images = images_of(&own, pair);
    return {images,
            {window_start(images, &own.grid, 0, pair, node),
             window_start(images, &own.grid, 1, pair, node)},
            index,
            pair * shape_volume(own.grid.nodes) + index};
}

// Calls `visit` with pointers of the images' type, to the window's first pixels.
template <typename Visitor>
__device__ __forceinline__ void with_window(const window_place &place, Visitor visit)
{
    const window_images &images = *place.images;
    auto as = [&](auto pixel) {
        using Pixel = decltype(pixel);
        visit(static_cast<const Pixel *>(images.pixels[0]) + place.starts[0],
              static_cast<const Pixel *>(images.pixels[1]) + place.starts[1]);
    };
    if (images.type == PIXEL_U8)
        as(uint8_t{});
    else if (images.type == PIXEL_U16)
        as(uint16_t{});
    else
        as(float{});
}

// Returns whether the pixel counts. If not, both values are 0.
template <typename Pixel, typename Index>
__device__ __forceinline__ bool load_both(const Pixel *first, const Pixel *second, Index index,
                                          float &a, float &b)
{
    a = __ldg(first + index);
    b = __ldg(second + index);
    if (sizeof(Pixel) < sizeof(float) || !isnan(a + b))
        return true;
    a = b = 0;
    return false;
}

// In one transform, the rounding of a much stronger image would drown the other.
__device__ __forceinline__ bool are_unequal(float first_scale, float second_scale)
{
    constexpr float MOST_RATIO = 4;
    return first_scale > MOST_RATIO * second_scale || second_scale > MOST_RATIO * first_scale;
}

// Puts the conjugate of cross_spectrum, times `scale`, in the place of its own value.
__device__ __forceinline__ void cross_in_place(float &re, float &im, float2 opposite, float scale)
{
    float powers =
        fmaf(re, re, fmaf(im, im, fmaf(-opposite.x, opposite.x, -opposite.y * opposite.y)));
    re = 2 * scale * fmaf(re, opposite.y, im * opposite.x);
    im = scale * powers;
}

struct ensemble_node {
    unsigned long long *sums;
    double units;

    __device__ void add(size_t index, double sum_of_products) const
    {
        atomicAdd(sums + index, static_cast<unsigned long long>(llrint(units * sum_of_products)));
    }
};

// A block's first thread also adds the window's extras.
__device__ __forceinline__ ensemble_node ensemble_node_of(const correlate_arguments &own,
                                                          const window_place &place,
                                                          const window_moments &moments, void *sums)
{
    size_t pixels = shape_volume(own.grid.window);
    ensemble_node node = {static_cast<unsigned long long *>(sums) +
                              place.node * ensemble_stride(own.grid.window),
                          own.units / static_cast<double>(pixels)};
    uint32_t status = window_status(&moments, pixels);
    if (threadIdx.x == 0 && status != FLAG_MASKED)
        atomicAdd(node.sums + pixels + ENSEMBLE_UNMASKED, 1ULL);
    if (threadIdx.x == 0 && !status) {
        node.add(pixels + ENSEMBLE_FIRST_VARIANCE, moments.energies[0]);
        node.add(pixels + ENSEMBLE_SECOND_VARIANCE, moments.energies[1]);
        node.add(pixels + ENSEMBLE_COUNTING_VARIANCE, moments.energies[0] * window_share(&moments));
    }
    return node;
}

// By the `Threads` of a window, each with its part of the sum of the plane's squares. It leaves the
// runner-up to the caller.
template <int Threads, int Axes>
__device__ __forceinline__ void record_peak(const plane_view &plane, size_t index, bool judges,
                                            float squares, finding *found)
{
    constexpr int LANES = Threads < WARP_SIZE ? Threads : WARP_SIZE;
    squares = judges ? group_sum<Threads>(squares) : 0;
    if (threadIdx.x % Threads >= LANES)
        return;
    plane_peak peak = peak_read(&plane, Axes, shape_point(plane.window, index));
    peak.noise.squares = squares;
    if (judges) {
        peak_add_noise(&plane, Axes, threadIdx.x % LANES, LANES, &peak);
#pragma unroll
        for (int i = AXIS_COUNT - Axes; i < AXIS_COUNT; i++)
#pragma unroll
            for (int j = AXIS_COUNT - Axes; j <= i; j++)
                peak.noise.slopes[i][j] = group_sum<LANES>(peak.noise.slopes[i][j]);
    }
    if (threadIdx.x % LANES == 0)
        found->peak = peak;
}

#endif
