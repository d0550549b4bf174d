// A round on an image in one kernel. A thread makes A as it walks down its column, and takes that
// of the columns beside it from other lanes, so A never goes to memory.
#include "refine/refine_cuda.cuh"

namespace
{

// With the rows before and after, a whole number of unrolled rounds.
constexpr int ROWS = 58;
using cover = strips<ROWS, WARP_SIZE - 2 * GRADIENT_REACH>;

// The last few rows, the newest last. The reference's are a row ahead of A's.
struct walk {
    float blurred[3];
    uint32_t hole_bits; // of the newest rows of both images
    float w[GRADIENT_REACH + 1], a[GRADIENT_REACH + 1];
    filtered f[GRADIENT_TAPS], r[SPLINE_TAPS + 1];
};

__device__ __forceinline__ filtered filter_across_lanes(float own)
{
    float a = __shfl_up_sync(WHOLE_WARP, own, 2), b = __shfl_up_sync(WHOLE_WARP, own, 1);
    float d = __shfl_down_sync(WHOLE_WARP, own, 1), e = __shfl_down_sync(WHOLE_WARP, own, 2);
    return {gradient_smooth(a, b, own, d, e), gradient_slope(a, b, d, e), 0};
}

__global__ void __launch_bounds__(STRIP_THREADS, 4)
    sum_strips(const __grid_constant__ refine_work work)
{
    if (work.refinements[blockIdx.y].is_over || cover::index() >= work.strip_count)
        return;
    const refinement own = work.refinements[blockIdx.y];
    shape image = work.problem.shape;
    point top = cover::top(image);
    int first = max(top.at[AXIS_Y], own.first.at[AXIS_Y]),
        end = min(top.at[AXIS_Y] + ROWS, own.last.at[AXIS_Y] + 1);
    bool overlaps = first < end && own.first.at[AXIS_X] <= own.last.at[AXIS_X];
    // Outside the overlap w is 0, so any pixel will do there.
    int x = int_clamp(top.at[AXIS_X], own.first.at[AXIS_X], own.last.at[AXIS_X]);
    const float *frame = work.call.frames + blockIdx.y * shape_volume(image) + x;
    const float *reference = work.call.references +
                             blockIdx.y * work.call.reference_step * shape_volume(image) +
                             (x + own.cell.at[AXIS_X]);
    auto row = [image](int y) {
        return static_cast<unsigned>(int_clamp(y, 0, image.size[AXIS_Y] - 1)) * image.size[AXIS_X];
    };
    float taper = fmaxf(refine_taper(&own, AXIS_X, top.at[AXIS_X]), 0);
    bool owns_column = threadIdx.x % WARP_SIZE - cover::OVERLAP < WARP_SIZE - 2 * cover::OVERLAP;

    float sums[SUM_COUNT] = {};
    walk rows = {};
    // Each row is fetched a step before it is needed.
    taps<3> pixels = {};
    taps<SPLINE_TAPS> reference_pixels = {};
    for (int start = first - GRADIENT_TAPS; overlaps && start < end + GRADIENT_REACH;
         start += GRADIENT_TAPS)
#pragma unroll
        for (int step = 0; step < GRADIENT_TAPS; step++) {
            int y = start + step;
            push(rows.blurred, blur_row(pixels));
            push(rows.r, filter_reference_row(own, reference_pixels));
            uint32_t bits = float_bits(reference_pixels.at[1]) | float_bits(reference_pixels.at[2]);
            bool is_lost = (rows.hole_bits | bits) & 1;
            rows.hole_bits = bits | float_bits(pixels.at[1]);
            pixels = load_taps<3>(frame + row(y + 2));
            reference_pixels = load_taps<SPLINE_TAPS>(reference + row(y + 2 + own.cell.at[AXIS_Y]));

            float w = is_lost ? 0 : taper * fmaxf(refine_taper(&own, AXIS_Y, y), 0);
            float a = w * (spline_blur(rows.blurred[0], rows.blurred[1], rows.blurred[2]) -
                           own.frame_mean);
            bool is_own = owns_column && y >= first && y < end;
            push(rows.w, is_own ? w : 0);
            push(rows.a, is_own ? a : 0);
            push(rows.f, filter_across_lanes(a));
            add_pixel<false>(own, rows.w[0], rows.a[0], rows.f, rows.r, sums);
        }
    store_sums<false>(work, cover::index(), sums);
}

} // namespace

refine_kernels refine_image_kernels(shape image)
{
    return {nullptr, sum_strips, cover::count(image)};
}
