// Every round is enqueued, since the host does not wait to learn which frames have settled. The
// blocks of those that have return at once.
#include "common/strips.cuh"
#include "refine/refine_math.h"

namespace
{

constexpr int ROWS = 32;
using cover = strips<ROWS>;

struct refine_state {
    const registration_problem *problem;
    const kernel_site *site;
    block refinements, weighted, sums;
};

struct refine_work {
    registration_problem problem;
    registration call;
    refinement *refinements;
    float *weighted; // A, with its last bit set where w is 0
    float *sums;     // for each frame, sum and strip
    void *outputs[REFINE_STATUSES + 1];
};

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

__global__ void start_frames(const __grid_constant__ refine_work work, const placing *starts,
                             size_t count)
{
    size_t frame = grid_thread();
    if (frame >= count)
        return;
    refine_start(&work.problem, &work.call, starts, frame, &work.refinements[frame]);
    refine_publish(work.problem.axis_count, starts[frame], frame, work.outputs);
}

template <bool IsVolume>
__device__ __forceinline__ float blur_in_row(const float *__restrict__ pixel, ptrdiff_t plane)
{
    auto along_x = [](const float *at) {
        return spline_blur(__ldg(at - 1), __ldg(at), __ldg(at + 1));
    };
    return IsVolume ? spline_blur(along_x(pixel - plane), along_x(pixel), along_x(pixel + plane))
                    : along_x(pixel);
}

template <bool IsVolume>
__device__ __forceinline__ uint32_t hole_bits_in_row(const float *__restrict__ pixel,
                                                     ptrdiff_t plane)
{
    auto pair = [](const float *at) { return float_bits(__ldg(at)) | float_bits(__ldg(at + 1)); };
    return IsVolume ? pair(pixel) | pair(pixel + plane) : pair(pixel);
}

template <bool IsVolume>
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
    float above = blur_in_row<IsVolume>(frame - mine.width, mine.plane);
    float here = blur_in_row<IsVolume>(frame, mine.plane);
    uint32_t bits = hole_bits_in_row<IsVolume>(reference, mine.plane) | float_bits(__ldg(frame));
#pragma unroll 4
    for (int y = mine.first; y < mine.end; y++, out += mine.width) {
        frame += mine.width;
        reference += mine.width;
        float below = blur_in_row<IsVolume>(frame, mine.plane);
        uint32_t bits_below = hole_bits_in_row<IsVolume>(reference, mine.plane);
        bool hole = (bits | bits_below) & 1;
        float value = (spline_blur(above, here, below) - own.frame_mean) *
                      (mine.taper * refine_taper(&own, AXIS_Y, y));
        *out = with_hole_bit(hole ? 0 : value, hole);
        above = here;
        here = below;
        bits = bits_below | float_bits(__ldg(frame));
    }
}

// A row's value at one pixel, filtered along x and z, and its derivatives along those.
struct filtered {
    float value, by_x, by_z;
};

template <bool IsVolume>
__device__ __forceinline__ filtered filter_weighted(const float *pixel, ptrdiff_t plane)
{
    auto along_x = [](const float *at) {
        float a = __ldg(at - 2), b = __ldg(at - 1), d = __ldg(at + 1), e = __ldg(at + 2);
        return filtered{gradient_smooth(a, b, __ldg(at), d, e), gradient_slope(a, b, d, e), 0};
    };
    if (!IsVolume)
        return along_x(pixel);
    filtered a = along_x(pixel - 2 * plane), b = along_x(pixel - plane), c = along_x(pixel);
    filtered d = along_x(pixel + plane), e = along_x(pixel + 2 * plane);
    return {gradient_smooth(a.value, b.value, c.value, d.value, e.value),
            gradient_smooth(a.by_x, b.by_x, c.by_x, d.by_x, e.by_x),
            gradient_slope(a.value, b.value, d.value, e.value)};
}

template <bool IsVolume>
__device__ __forceinline__ filtered filter_reference(const refinement &own, const float *pixel,
                                                     ptrdiff_t plane)
{
    auto along_x = [&own](const float *at) {
        float mean = own.reference_mean;
        float a = __ldg(at - 1) - mean, b = __ldg(at) - mean;
        float c = __ldg(at + 1) - mean, d = __ldg(at + 2) - mean;
        return filtered{spline_dot(own.weights[AXIS_X], a, b, c, d),
                        spline_dot(own.slopes[AXIS_X], a, b, c, d), 0};
    };
    if (!IsVolume)
        return along_x(pixel);
    filtered a = along_x(pixel - plane), b = along_x(pixel);
    filtered c = along_x(pixel + plane), d = along_x(pixel + 2 * plane);
    return {spline_dot(own.weights[AXIS_Z], a.value, b.value, c.value, d.value),
            spline_dot(own.weights[AXIS_Z], a.by_x, b.by_x, c.by_x, d.by_x),
            spline_dot(own.slopes[AXIS_Z], a.value, b.value, c.value, d.value)};
}

// `f` and `r` are the rows about the pixel, of A and of the reference.
template <bool IsVolume>
__device__ __forceinline__ void
add_pixel(const refinement &own, float w, float a, const filtered (&f)[GRADIENT_TAPS],
          const filtered (&r)[SPLINE_TAPS], float (&sums)[SUM_COUNT])
{
    const float *weights = own.weights[AXIS_Y];
    float b = w * spline_dot(weights, r[0].value, r[1].value, r[2].value, r[3].value);
    float gradient[] = {gradient_smooth(f[0].by_z, f[1].by_z, f[2].by_z, f[3].by_z, f[4].by_z),
                        gradient_slope(f[0].value, f[1].value, f[3].value, f[4].value),
                        gradient_smooth(f[0].by_x, f[1].by_x, f[2].by_x, f[3].by_x, f[4].by_x)};
    float slope[] = {
        w * spline_dot(weights, r[0].by_z, r[1].by_z, r[2].by_z, r[3].by_z),
        w * spline_dot(own.slopes[AXIS_Y], r[0].value, r[1].value, r[2].value, r[3].value),
        w * spline_dot(weights, r[0].by_x, r[1].by_x, r[2].by_x, r[3].by_x)};
    sums[SUM_WW] += w * w;
    sums[SUM_WA] += w * a;
    sums[SUM_WB] += w * b;
    sums[SUM_AA] += a * a;
    sums[SUM_BB] += b * b;
    sums[SUM_AB] += a * b;
#pragma unroll
    for (int axis = IsVolume ? AXIS_Z : AXIS_Y; axis < AXIS_COUNT; axis++) {
        sums[SUM_WD + axis] += w * gradient[axis];
        sums[SUM_BD + axis] += b * gradient[axis];
        sums[SUM_W_SLOPE + axis] += w * slope[axis];
#pragma unroll
        for (int other = IsVolume ? AXIS_Z : AXIS_Y; other < AXIS_COUNT; other++)
            sums[SUM_D_SLOPE + AXIS_COUNT * axis + other] += gradient[axis] * slope[other];
    }
}

// An image's sums that have z in them are 0.
__device__ constexpr bool is_summed(int sum, bool is_volume)
{
    return is_volume || sum < SUM_WD ||
           ((sum - SUM_WD) % AXIS_COUNT != AXIS_Z &&
            (sum < SUM_D_SLOPE || sum >= SUM_D_SLOPE + AXIS_COUNT));
}

template <bool IsVolume>
__global__ void __launch_bounds__(STRIP_THREADS)
    sum_strips(const __grid_constant__ refine_work work)
{
    unsigned strip_count = cover::count(work.problem.shape);
    if (work.refinements[blockIdx.y].is_over || cover::index() >= strip_count)
        return;
    const refinement own = work.refinements[blockIdx.y];
    column mine = column_of(work, own);
    float sums[SUM_COUNT] = {};
    if (mine.first < mine.end) {
        const float *weighted = work.weighted + mine.start;
        const float *reference = work.call.references + mine.reference_start;
        filtered f[GRADIENT_TAPS], r[SPLINE_TAPS];
#pragma unroll
        for (int i = 1; i < GRADIENT_TAPS; i++) {
            f[i] = filter_weighted<IsVolume>(weighted + (i - 3) * mine.width, mine.plane);
            if (i < SPLINE_TAPS)
                r[i] =
                    filter_reference<IsVolume>(own, reference + (i - 2) * mine.width, mine.plane);
        }
#pragma unroll 4
        for (int y = mine.first; y < mine.end;
             y++, weighted += mine.width, reference += mine.width) {
#pragma unroll
            for (int i = 1; i < GRADIENT_TAPS; i++) {
                f[i - 1] = f[i];
                if (i < SPLINE_TAPS)
                    r[i - 1] = r[i];
            }
            f[GRADIENT_TAPS - 1] = filter_weighted<IsVolume>(weighted + 2 * mine.width, mine.plane);
            r[SPLINE_TAPS - 1] =
                filter_reference<IsVolume>(own, reference + 2 * mine.width, mine.plane);
            float a = __ldg(weighted);
            float w = is_hole(a) ? 0 : mine.taper * refine_taper(&own, AXIS_Y, y);
            add_pixel<IsVolume>(own, w, a, f, r, sums);
        }
    }
    float kept = 0;
    unsigned lane = threadIdx.x % WARP_SIZE;
#pragma unroll
    for (int i = 0; i < SUM_COUNT; i++) {
        float sum = is_summed(i, IsVolume) ? warp_sum(sums[i]) : 0;
        kept = lane == i ? sum : kept;
    }
    if (lane < SUM_COUNT)
        work.sums[(static_cast<size_t>(blockIdx.y) * SUM_COUNT + lane) * strip_count +
                  cover::index()] = kept;
}

// A warp for each sum.
__global__ void __launch_bounds__(SUM_COUNT *WARP_SIZE)
    advance_frames(const __grid_constant__ refine_work work, int round)
{
    size_t frame = blockIdx.x, strip_count = cover::count(work.problem.shape);
    refinement *own = &work.refinements[frame];
    if (own->is_over)
        return;
    __shared__ double sums[SUM_COUNT];
    const float *parts = work.sums + (frame * SUM_COUNT + threadIdx.x / WARP_SIZE) * strip_count;
    double sum = 0;
    for (size_t i = threadIdx.x % WARP_SIZE; i < strip_count; i += WARP_SIZE)
        sum += parts[i];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP_SIZE == 0)
        sums[threadIdx.x / WARP_SIZE] = sum;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    refine_advance(&work.problem, &work.call, sums, round, own);
    refine_publish(work.problem.axis_count, own->placing, frame, work.outputs);
}

error *open_refine(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<refine_state *>(opaque);
    state->problem = static_cast<const registration_problem *>(problem);
    state->site = site;
    shape image = state->problem->shape;
    size_t streams = site->stream_count, frames = site->capacity;
    arena_reserve(site->arena, &state->refinements, streams, frames * sizeof(refinement));
    arena_reserve(site->arena, &state->weighted, streams,
                  frames * shape_volume(image) * sizeof(float));
    arena_reserve(site->arena, &state->sums, streams,
                  frames * cover::count(image) * SUM_COUNT * sizeof(float));
    return preload(start_frames, weigh_strips<false>, weigh_strips<true>, sum_strips<false>,
                   sum_strips<true>, advance_frames);
}

error *run_refine(void *opaque, const kernel_call *call)
{
    const auto &state = *static_cast<const refine_state *>(opaque);
    refine_work work = {*state.problem,
                        registration_of(state.problem, call),
                        buffer<refinement>(state.refinements, call->stream),
                        buffer<float>(state.weighted, call->stream),
                        buffer<float>(state.sums, call->stream),
                        {}};
    memcpy(work.outputs, call->outputs, sizeof work.outputs);
    cudaStream_t stream = stream_of(state.site, call);
    bool is_volume = work.problem.axis_count == 3;
    auto weigh = is_volume ? weigh_strips<true> : weigh_strips<false>;
    auto sum = is_volume ? sum_strips<true> : sum_strips<false>;
    dim3 grid = cover::grid(work.problem.shape, call->count);
    start_frames<<<stride_blocks(call->count, WARP_SIZE), WARP_SIZE, 0, stream>>>(
        work, static_cast<const placing *>(call->extras[EXTRA_STARTS]), call->count);
    for (int round = 0; round < REFINE_ROUNDS; round++) {
        weigh<<<grid, STRIP_THREADS, 0, stream>>>(work);
        sum<<<grid, STRIP_THREADS, 0, stream>>>(work);
        advance_frames<<<call->count, SUM_COUNT * WARP_SIZE, 0, stream>>>(work, round);
    }
    return check_launches("refining shifts");
}

} // namespace

const kernel refine_cuda = {sizeof(refine_state), open_refine, run_refine, nullptr};
