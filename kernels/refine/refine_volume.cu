// A volume's gradient takes five planes of A, so one kernel stores A and a second sums.
#include "refine/refine_cuda.cuh"

namespace
{

constexpr int ROWS = 32;
using cover = strips<ROWS>;

// A thread's column: the rows of it that lie in the overlap, and where they start in each image.
struct column {
    point top;
    int first, end;
    ptrdiff_t width, plane;
    size_t start, reference_start;
    float taper;
};

__device__ __forceinline__ column column_of(const refine_work &work, const refinement &own)
{
    shape image = work.problem.shape;
    column mine = {cover::top(image)};
    float along_z = refine_taper(&own, AXIS_Z, mine.top.at[AXIS_Z]);
    float along_x = refine_taper(&own, AXIS_X, mine.top.at[AXIS_X]);
    mine.taper = along_z * along_x;
    mine.first = max(mine.top.at[AXIS_Y], own.first.at[AXIS_Y]);
    mine.end =
        along_z > 0 && along_x > 0 ? min(mine.top.at[AXIS_Y] + ROWS, own.last.at[AXIS_Y] + 1) : 0;
    mine.width = image.size[AXIS_X];
    mine.plane = mine.width * image.size[AXIS_Y];
    point at = point_make(mine.top.at[AXIS_Z], mine.first, mine.top.at[AXIS_X]);
    mine.start = blockIdx.y * shape_volume(image) + shape_index(image, at);
    mine.reference_start = blockIdx.y * work.call.reference_step * shape_volume(image) +
                           shape_index(image, point_add(at, own.cell));
    return mine;
}

__device__ __forceinline__ float blur_in_row(const float *pixel, ptrdiff_t plane)
{
    return spline_blur(blur_row(load_taps<3>(pixel - plane)), blur_row(load_taps<3>(pixel)),
                       blur_row(load_taps<3>(pixel + plane)));
}

__device__ __forceinline__ uint32_t hole_bits_in_row(const float *pixel, ptrdiff_t plane)
{
    auto pair = [](const float *at) { return float_bits(__ldg(at)) | float_bits(__ldg(at + 1)); };
    return pair(pixel) | pair(pixel + plane);
}

__global__ void __launch_bounds__(STRIP_THREADS)
    weigh_strips(const __grid_constant__ refine_work work)
{
    shape image = work.problem.shape;
    if (work.refinements[blockIdx.y].is_over || !shape_contains(image, cover::top(image)))
        return;
    const refinement own = work.refinements[blockIdx.y];
    column mine = column_of(work, own);
    int top = mine.top.at[AXIS_Y], bottom = min(top + ROWS, image.size[AXIS_Y]);
    float *out = work.weighted + blockIdx.y * shape_volume(image) + shape_index(image, mine.top);
    if (mine.first > top || mine.end < bottom)
        for (int y = top; y < bottom; y++)
            if (y < mine.first || y >= mine.end)
                out[(y - top) * mine.width] = with_hole_bit(0, true);
    if (mine.first >= mine.end)
        return;

    out = work.weighted + mine.start;
    const float *frame = work.call.frames + mine.start;
    const float *reference = work.call.references + mine.reference_start;
    float above = blur_in_row(frame - mine.width, mine.plane);
    float here = blur_in_row(frame, mine.plane);
    uint32_t bits = hole_bits_in_row(reference, mine.plane) | float_bits(__ldg(frame));
#pragma unroll 4
    for (int y = mine.first; y < mine.end; y++, out += mine.width) {
        frame += mine.width;
        reference += mine.width;
        float below = blur_in_row(frame, mine.plane);
        uint32_t bits_below = hole_bits_in_row(reference, mine.plane);
        bool hole = (bits | bits_below) & 1;
        float value = (spline_blur(above, here, below) - own.frame_mean) *
                      (mine.taper * refine_taper(&own, AXIS_Y, y));
        *out = with_hole_bit(hole ? 0 : value, hole);
        above = here;
        here = below;
        bits = bits_below | float_bits(__ldg(frame));
    }
}

__device__ __forceinline__ filtered filter_weighted(const float *pixel, ptrdiff_t plane)
{
    auto along_x = [](const float *at) {
        float a = __ldg(at - 2), b = __ldg(at - 1), d = __ldg(at + 1), e = __ldg(at + 2);
        return filtered{gradient_smooth(a, b, __ldg(at), d, e), gradient_slope(a, b, d, e), 0};
    };
    filtered a = along_x(pixel - 2 * plane), b = along_x(pixel - plane), c = along_x(pixel);
    filtered d = along_x(pixel + plane), e = along_x(pixel + 2 * plane);
    return {gradient_smooth(a.value, b.value, c.value, d.value, e.value),
            gradient_smooth(a.by_x, b.by_x, c.by_x, d.by_x, e.by_x),
            gradient_slope(a.value, b.value, d.value, e.value)};
}

__device__ __forceinline__ filtered filter_reference(const refinement &own, const float *pixel,
                                                     ptrdiff_t plane)
{
    auto along_x = [&](int step) {
        return filter_reference_row(own, load_taps<SPLINE_TAPS>(pixel + step * plane));
    };
    filtered a = along_x(-1), b = along_x(0), c = along_x(1), d = along_x(2);
    return {spline_dot(own.weights[AXIS_Z], a.value, b.value, c.value, d.value),
            spline_dot(own.weights[AXIS_Z], a.by_x, b.by_x, c.by_x, d.by_x),
            spline_dot(own.slopes[AXIS_Z], a.value, b.value, c.value, d.value)};
}

__global__ void __launch_bounds__(STRIP_THREADS)
    sum_strips(const __grid_constant__ refine_work work)
{
    if (work.refinements[blockIdx.y].is_over || cover::index() >= work.strip_count)
        return;
    const refinement own = work.refinements[blockIdx.y];
    column mine = column_of(work, own);
    float sums[SUM_COUNT] = {};
    filtered f[GRADIENT_TAPS] = {}, r[SPLINE_TAPS] = {};
    // The first rounds only fill the rows about the first pixel.
    for (int y = mine.first - (GRADIENT_TAPS - 1); mine.first < mine.end && y < mine.end; y++) {
        ptrdiff_t down = (y - mine.first) * mine.width;
        const float *weighted = work.weighted + mine.start + down;
        push(f, filter_weighted(weighted + 2 * mine.width, mine.plane));
        if (y > mine.first - SPLINE_TAPS)
            push(r, filter_reference(
                        own, work.call.references + mine.reference_start + down + 2 * mine.width,
                        mine.plane));
        if (y < mine.first)
            continue;
        float a = __ldg(weighted);
        add_pixel<true>(own, is_hole(a) ? 0 : mine.taper * refine_taper(&own, AXIS_Y, y), a, f, r,
                        sums);
    }
    store_sums<true>(work, cover::index(), sums);
}

} // namespace

refine_kernels refine_volume_kernels(shape volume)
{
    return {weigh_strips, sum_strips, cover::count(volume)};
}
