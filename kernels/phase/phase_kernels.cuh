// The phase stage's kernels, in float and in double. A block's y is its frame in the group.
#ifndef SLABCORR_KERNELS_PHASE_KERNELS_CUH
#define SLABCORR_KERNELS_PHASE_KERNELS_CUH

#include <cub/block/block_reduce.cuh>

#include "common/launch.cuh"
#include "phase/phase.h"

constexpr int PHASE_THREADS = 256;

struct phase_frame {
    phase_stats stats;
    double mean;
};

// What the rounding of a float32 map goes with. Each block leaves its own share.
struct phase_rounding {
    float spectrum, gains, products; // sums of squares over the frequencies
    float largest;                   // in the map
};

struct phase_group {
    phase_problem problem;
    const void *frames;
    size_t first, count;
    const complex_double *template_spectrum;
    void *fields, *spectra;

    // Of the whole batch.
    const phase_frame *measured;
    phase_rounding *roundings;
    const uint8_t *is_trusted; // or NULL
    float *maps;
};

// frame_pixel, without the detour through double for a float.
template <typename Real>
__device__ Real pixel_or_nan(const frame_format &format, const void *frames, size_t frame, point at)
{
    if constexpr (std::is_same_v<Real, double>)
        return frame_pixel(&format, frames, frame, at);
    size_t index = shape_index(format.shape, at);
    if (!shape_contains(format.shape, at) || (format.mask && format.mask[index]))
        return NAN;
    float value = pixel_load_float(frames, format.type, frame * shape_volume(format.shape) + index);
    return isfinite(value) ? value : NAN;
}

struct merge_stats {
    __device__ phase_stats operator()(const phase_stats &a, const phase_stats &b) const
    {
        return phase_stats_merge(a, b);
    }
};

// `Real` holds the pixels exactly.
template <typename Real>
__global__ void __launch_bounds__(PHASE_THREADS)
    measure_parts(const __grid_constant__ frame_format format, const void *frames,
                  phase_stats *parts)
{
    int count = 0;
    double sum = 0;
    Real low = INFINITY, high = -INFINITY;
    for (size_t i = grid_thread(); i < shape_volume(format.shape); i += grid_threads()) {
        Real pixel = pixel_or_nan<Real>(format, frames, blockIdx.y, shape_point(format.shape, i));
        count += !isnan(pixel);
        sum += isnan(pixel) ? 0 : pixel;
        low = fmin(low, pixel);
        high = fmax(high, pixel);
    }
    using reducer = cub::BlockReduce<phase_stats, PHASE_THREADS>;
    __shared__ reducer::TempStorage storage;
    phase_stats own = reducer(storage).Reduce(
        phase_stats{static_cast<double>(count), sum, low, high}, merge_stats{});
    if (threadIdx.x == 0)
        parts[blockIdx.y * gridDim.x + blockIdx.x] = own;
}

static __global__ void merge_parts(const phase_stats *parts, size_t each, size_t count,
                                   phase_frame *measured)
{
    for (size_t frame = grid_thread(); frame < count; frame += grid_threads()) {
        phase_stats stats = phase_stats_of(NAN);
        for (size_t part = 0; part < each; part++)
            stats = phase_stats_merge(stats, parts[frame * each + part]);
        measured[frame] = {stats, phase_stats_mean(stats)};
    }
}

// Fields past the count, in a short last group, are zeroed.
template <typename Real> __global__ void fill_fields(const __grid_constant__ phase_group group)
{
    const score_problem &score = group.problem.score;
    shape field = phase_field_shape(&group.problem);
    size_t frame = group.first + blockIdx.y;
    bool has_frame = blockIdx.y < group.count;
    double mean = has_frame ? group.measured[frame].mean : 0;
    // One float would round a large offset by more than faint noise on it can bear.
    auto most = static_cast<Real>(mean), rest = static_cast<Real>(mean - most);
    Real *values = static_cast<Real *>(group.fields) + blockIdx.y * shape_volume(field);
    for (size_t i = grid_thread(); i < shape_volume(field); i += grid_threads()) {
        point at = point_subtract(shape_point(field, i), score.padding);
        Real pixel = has_frame ? pixel_or_nan<Real>(score.frame, group.frames, frame, at) : 0;
        values[i] = isnan(pixel) ? 0 : pixel - most - rest;
    }
}

__host__ __device__ inline size_t phase_frequencies(const phase_problem &problem)
{
    return shape_volume(shape_of_half_spectrum(phase_field_shape(&problem)));
}

static __global__ void weigh_doubles(const __grid_constant__ phase_group group)
{
    size_t frequencies = phase_frequencies(group.problem);
    phase_stats stats = group.measured[group.first + blockIdx.y].stats;
    auto *spectrum = static_cast<complex_double *>(group.spectra) + blockIdx.y * frequencies;
    for (size_t i = grid_thread(); i < frequencies; i += grid_threads())
        spectrum[i] = stats.count > 0 ? phase_product(&group.problem, stats, i, spectrum[i],
                                                      group.template_spectrum[i])
                                      : complex_make(0, 0);
}

__device__ inline phase_rounding &own_rounding(const phase_group &group)
{
    return group.roundings[(group.first + blockIdx.y) * gridDim.x + blockIdx.x];
}

// A frequency that holds only rounding gets a vast gain, and the frame is then not trusted.
static __global__ void __launch_bounds__(PHASE_THREADS)
    weigh_floats(const __grid_constant__ phase_group group, float power)
{
    size_t frequencies = phase_frequencies(group.problem);
    auto *spectrum = static_cast<float2 *>(group.spectra) + blockIdx.y * frequencies;
    float sums[3] = {};
    for (size_t i = grid_thread() + 1; i < frequencies; i += grid_threads()) {
        float2 value = spectrum[i];
        complex_double pattern = group.template_spectrum[i];
        float square = value.x * value.x + value.y * value.y;
        float weight = power == 0.5F ? rsqrtf(sqrtf(square)) : powf(square, -power / 2);
        float re = weight * static_cast<float>(pattern.re);
        float im = weight * static_cast<float>(pattern.im), gain = re * re + im * im;
        spectrum[i] = {value.x * re - value.y * im, value.x * im + value.y * re};
        sums[0] += square;
        sums[1] += gain;
        sums[2] += gain * square;
    }
    block_sums<PHASE_THREADS>(sums);
    if (threadIdx.x == 0)
        own_rounding(group) = {sums[0], sums[1], sums[2], 0};
    if (grid_thread() == 0) {
        complex_double mean =
            phase_product(&group.problem, group.measured[group.first + blockIdx.y].stats, 0, {},
                          group.template_spectrum[0]);
        spectrum[0] = {static_cast<float>(mean.re), static_cast<float>(mean.im)};
    }
}

template <typename Real>
__global__ void __launch_bounds__(PHASE_THREADS)
    crop_maps(const __grid_constant__ phase_group group)
{
    size_t frame = group.first + blockIdx.y;
    if (group.is_trusted && group.is_trusted[frame])
        return;
    shape field = phase_field_shape(&group.problem), map = score_map_shape(&group.problem.score);
    bool has_pixel = group.measured[frame].stats.count > 0;
    const Real *values = static_cast<Real *>(group.fields) + blockIdx.y * shape_volume(field);
    float largest = 0;
    for (size_t i = grid_thread(); i < shape_volume(map); i += grid_threads()) {
        auto score = static_cast<float>(values[shape_index(field, shape_point(map, i))]);
        group.maps[frame * shape_volume(map) + i] = has_pixel ? score : NAN;
        largest = fmaxf(largest, fabsf(score));
    }
    if constexpr (std::is_same_v<Real, float>) {
        largest = group_max<PHASE_THREADS>(largest);
        if (threadIdx.x == 0)
            own_rounding(group).largest = largest;
    }
}

// Far from what floats cannot hold; not NaN.
__device__ inline bool is_moderate(float square)
{
    return square > 1e-18F && square < 1e18F;
}

// The forward transform errs at each frequency by a rounding of the spectrum's mean level, which
// the gain carries into the map; the inverse by a rounding of the products. Their sum over both
// halves of the spectrum may be one rounding of the largest score. A warp judges a frame.
static __global__ void judge_roundings(const phase_rounding *roundings, size_t each,
                                       float frequencies, uint8_t *is_trusted)
{
    phase_rounding all = {};
    for (size_t i = threadIdx.x; i < each; i += WARP_SIZE) {
        phase_rounding own = roundings[blockIdx.x * each + i];
        all = {all.spectrum + own.spectrum, all.gains + own.gains, all.products + own.products,
               fmaxf(all.largest, own.largest)};
    }
    float level = warp_sum(all.spectrum) / frequencies, largest = group_max<WARP_SIZE>(all.largest);
    float error = 2 * (level * warp_sum(all.gains) + warp_sum(all.products));
    if (threadIdx.x == 0)
        is_trusted[blockIdx.x] =
            is_moderate(level) && is_moderate(largest * largest) && error <= largest * largest;
}

#endif
