#include "analysis/align/spectra.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/quantile.h"
#include "base/simd.h"
#include "base/thread_pool.h"
#include "common/peak_fit.h"

enum { IMAGE_CROP = 192, VOLUME_CROP = 40, SLOW_CYCLES = 4, PAIRS_OF_A_KIND = 4 };

/* In standard deviations of chance. */
#define SURE_POWER 4.5
#define SURE_PEAK 4.5

/* Leakage from a strong wave has less than this share of its slopes. */
#define LEAST_TEXTURE_SHARE 1e-3

static void *aligned_array(size_t bytes)
{
    return aligned_alloc(ARENA_ALIGNMENT, size_round_up(bytes, ARENA_ALIGNMENT));
}

struct point spectra_frequency(const struct spectra *spectra, size_t bin)
{
    struct point at = shape_point(spectra->half, bin);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        at.at[axis] = circular_lag(at.at[axis], spectra->crop.shape.size[axis]);
    return at;
}

double spectra_phase(const struct spectra *spectra, struct point frequency, const double *shift)
{
    double cycles = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        cycles += frequency.at[axis] * shift[axis] / spectra->crop.shape.size[axis];
    return 2 * M_PI * cycles;
}

static double squared_radians(int cycles, int side)
{
    double radians = 2 * M_PI * cycles / side;
    return radians * radians;
}

/* `across` has the squared radians along x. */
static void fill_rings(struct spectra *spectra, size_t row, const double *across)
{
    const int *sides = spectra->crop.shape.size, width = spectra->half.size[AXIS_X];
    struct point start = spectra_frequency(spectra, row * (size_t)width);
    int z = start.at[AXIS_Z], y = start.at[AXIS_Y];
    double squares = squared_radians(z, sides[AXIS_Z]) + squared_radians(y, sides[AXIS_Y]);
    uint8_t *rings = spectra->rings + row * (size_t)width;
    if (y < 0)
        memcpy(rings, rings - (ptrdiff_t)(sides[AXIS_Y] + 2 * y) * width, (size_t)width);
    for (int x = 0; y >= 0 && x < width; x++)
        rings[x] = (uint8_t)(z * z + y * y + x * x < SLOW_CYCLES * SLOW_CYCLES
                                 ? SLOW_RING
                                 : ring_of(sqrt(squares + across[x])));
}

/* The windows are Hann's, with squares that sum to 1. */
static void fill_tables(struct spectra *spectra)
{
    const int *sides = spectra->crop.shape.size;
    float *window = spectra->windows;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int i = 0, side = sides[axis]; i < side; i++)
            *window++ =
                side == 1 ? 1 : (float)(pow(sin(M_PI * (i + 0.5) / side), 2) / sqrt(0.375 * side));
    double across[IMAGE_CROP] = {0};
    for (int x = 0; x < spectra->half.size[AXIS_X]; x++)
        across[x] = squared_radians(x, sides[AXIS_X]);
    for (size_t row = 0; row < shape_rows(spectra->half); row++)
        fill_rings(spectra, row, across);
    size_t counts[RINGS + 1] = {0};
    for (size_t bin = 0; bin < spectra->bins; bin++)
        counts[spectra->rings[bin]]++;
    for (int ring = 0; ring <= RINGS; ring++)
        spectra->ring_bins[ring] = (double)counts[ring];
}

static size_t map_stride(struct shape crop)
{
    return size_round_up(shape_volume(crop), ARENA_ALIGNMENT / sizeof(float));
}

struct spectra spectra_of_thread(const struct spectra *spectra, int thread)
{
    struct spectra own = *spectra;
    own.spare += (size_t)thread * own.stride;
    own.map += (size_t)thread * map_stride(own.crop.shape);
    return own;
}

struct error *spectra_open(struct spectra *spectra, int axis_count, struct shape whole,
                           size_t count, int threads)
{
    struct box crop;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        crop.shape.size[axis] =
            int_min(whole.size[axis], axis_count == 3 ? VOLUME_CROP : IMAGE_CROP);
        crop.corner.at[axis] = (whole.size[axis] - crop.shape.size[axis]) / 2;
    }
    struct shape half = shape_of_half_spectrum(crop.shape);
    size_t bins = shape_volume(half);
    size_t stride = size_round_up(bins, ARENA_ALIGNMENT / sizeof(struct complex_float));
    *spectra = (struct spectra){
        axis_count,
        whole,
        half,
        crop,
        count,
        bins,
        stride,
        pow(18 / 35.0, axis_count),
        fft_plan_real_float(crop.shape, FFT_FORWARD),
        fft_plan_real_float(crop.shape, FFT_BACKWARD),
        aligned_array((count + 1 + (size_t)threads) * stride * sizeof(struct complex_float)),
        aligned_array((size_t)threads * map_stride(crop.shape) * sizeof(float)),
        calloc(bins, sizeof(float)),
        calloc(bins, 1),
        calloc((size_t)AXIS_COUNT * IMAGE_CROP, sizeof(float)),
        threads};
    if (!spectra->forward || !spectra->backward || !spectra->values || !spectra->map ||
        !spectra->power || !spectra->rings || !spectra->windows)
        return error_out_of_memory();
    spectra->spare = spectrum_of(spectra, count + 1);
    fill_tables(spectra);
    return NULL;
}

void spectra_close(struct spectra *spectra)
{
    fft_destroy(spectra->forward);
    fft_destroy(spectra->backward);
    free(spectra->values);
    free(spectra->map);
    free(spectra->power);
    free(spectra->rings);
    free(spectra->windows);
}

SIMD_CLONES static void transform_crop(struct spectra *spectra, const float *frame,
                                       struct complex_float *to)
{
    struct shape shape = spectra->crop.shape;
    const float *down = spectra->windows + shape.size[AXIS_Z], *across = down + shape.size[AXIS_Y];
    for (size_t row = 0; row < shape_rows(shape); row++) {
        struct point start = shape_row_start(shape, row);
        const float *from =
            frame + shape_index(spectra->whole, point_add(start, spectra->crop.corner));
        float *line = spectra->map + shape_index(shape, start);
        float weight = spectra->windows[start.at[AXIS_Z]] * down[start.at[AXIS_Y]];
#pragma omp simd
        for (int x = 0; x < shape.size[AXIS_X]; x++)
            line[x] = from[x] * weight * across[x];
    }
    fft_run(spectra->forward, spectra->map, to);
}

struct transforming {
    const struct spectra *spectra;
    const float *frames;
};

static struct error *transform_frame(void *context, size_t frame, int thread)
{
    const struct transforming *work = context;
    struct spectra own = spectra_of_thread(work->spectra, thread);
    transform_crop(&own, work->frames + frame * shape_volume(own.whole), spectrum_of(&own, frame));
    return NULL;
}

SIMD_CLONES void spectra_take(struct spectra *spectra, const float *frames)
{
    error_free(thread_pool_run_once(spectra->threads, transform_frame,
                                    &(struct transforming){spectra, frames}, spectra->count));
    struct complex_float *mean = spectrum_of(spectra, spectra->count);
    float share = 1 / (float)spectra->count, *power = spectra->power;
    memset(mean, 0, spectra->bins * sizeof *mean);
    memset(power, 0, spectra->bins * sizeof *power);
    for (size_t frame = 0; frame < spectra->count; frame++) {
        const struct complex_float *own = spectrum_of(spectra, frame);
#pragma omp simd
        for (size_t bin = 0; bin < spectra->bins; bin++) {
            mean[bin].re += share * own[bin].re;
            mean[bin].im += share * own[bin].im;
            power[bin] += share * (own[bin].re * own[bin].re + own[bin].im * own[bin].im);
        }
    }
    memset(spectra->ring_power, 0, sizeof spectra->ring_power);
    for (size_t bin = 0; bin < spectra->bins; bin++)
        spectra->ring_power[spectra->rings[bin]] += power[bin];
    double high_power = 0, high_bins = 0;
    for (int ring = 0; ring < RINGS; ring++) {
        high_power += is_high_ring(ring) ? spectra->ring_power[ring] : 0;
        high_bins += is_high_ring(ring) ? spectra->ring_bins[ring] : 0;
        spectra->ring_power[ring] /= fmax(spectra->ring_bins[ring], 1);
    }
    spectra->floor = high_power / fmax(high_bins, 1);
}

static struct point wrapped(struct shape shape, struct point at)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        at.at[axis] = (at.at[axis] % shape.size[axis] + shape.size[axis]) % shape.size[axis];
    return at;
}

float spectra_power_at(const struct spectra *spectra, struct point frequency)
{
    struct point at = wrapped(spectra->crop.shape, frequency);
    if (at.at[AXIS_X] >= spectra->half.size[AXIS_X])
        at = wrapped(spectra->crop.shape, point_subtract((struct point){{0}}, frequency));
    return spectra->power[shape_index(spectra->half, at)];
}

static double beyond_chance(const struct spectra *spectra, int ring, size_t frames, double power,
                            double floor)
{
    double samples = spectra->ring_bins[ring] * spectra->independent_share * (double)frames;
    return samples > 1 && power > floor * exp(SURE_POWER / sqrt(samples)) ? power - floor : 0;
}

double spectra_signal(const struct spectra *spectra, int ring, double floor)
{
    return beyond_chance(spectra, ring, spectra->count, spectra->ring_power[ring], floor);
}

static double ring_weight(const struct spectra *spectra, int ring)
{
    return slope_weight(ring_radians(ring)) * spectra->ring_bins[ring] / (double)spectra->bins;
}

double spectra_slope_energy(const struct spectra *spectra)
{
    double energy = 0;
    for (int ring = 0; ring < HIGH_RING; ring++)
        energy += ring_weight(spectra, ring) * spectra_signal(spectra, ring, spectra->floor);
    return energy;
}

struct error *spectra_find_texture(const struct spectra *spectra, size_t frames, bool *has_texture)
{
    double *sorted = calloc(spectra->bins, sizeof *sorted);
    if (!sorted)
        return error_out_of_memory();
    size_t starts[RINGS + 2] = {0}, ends[RINGS + 1];
    for (int ring = 0; ring <= RINGS; ring++)
        starts[ring + 1] = (ends[ring] = starts[ring]) + (size_t)spectra->ring_bins[ring];
    for (size_t bin = 0; bin < spectra->bins; bin++)
        sorted[ends[spectra->rings[bin]]++] = spectra->power[bin];
    size_t high = starts[NYQUIST_RING] - starts[HIGH_RING];
    double floor = value_at_rank(sorted + starts[HIGH_RING], high, high / 2), energy = 0;
    for (int ring = 0; ring < HIGH_RING; ring++) {
        size_t count = ends[ring] - starts[ring];
        double median = value_at_rank(sorted + starts[ring], count, count / 2);
        energy += ring_weight(spectra, ring) * beyond_chance(spectra, ring, frames, median, floor);
    }
    *has_texture = energy > LEAST_TEXTURE_SHARE * spectra_slope_energy(spectra);
    free(sorted);
    return NULL;
}

void spectra_invert(struct spectra *spectra)
{
    fft_run(spectra->backward, spectra->spare, spectra->map);
}

float spectra_map_at(const struct spectra *spectra, struct point lag)
{
    return spectra->map[shape_index(spectra->crop.shape, wrapped(spectra->crop.shape, lag))];
}

const float *spectra_map_row(const struct spectra *spectra, struct point lag)
{
    lag.at[AXIS_X] = 0;
    return spectra->map + shape_index(spectra->crop.shape, wrapped(spectra->crop.shape, lag));
}

void spectra_place_peak(const struct spectra *spectra, struct point lag, double *place)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        struct point step = {{0}};
        step.at[axis] = 1;
        place[axis] =
            lag.at[axis] + (double)peak_offset(spectra_map_at(spectra, point_subtract(lag, step)),
                                               spectra_map_at(spectra, lag),
                                               spectra_map_at(spectra, point_add(lag, step)));
    }
}

/* Returns the sum of the product's squares. */
static double multiply_pair(struct spectra *spectra, const struct pair_shift *pair, double blur,
                            float less)
{
    const struct complex_float *first = spectrum_of(spectra, pair->first),
                               *second = spectrum_of(spectra, pair->second),
                               *mean = spectrum_of(spectra, spectra->count);
    struct complex_float *product = spectra->spare;
    float weights[RINGS + 1] = {0};
    for (int ring = 0; ring < HIGH_RING; ring++)
        weights[ring] = (float)exp(-pow(blur * ring_radians(ring), 2));
    double squares = 0;
    for (size_t bin = 0; bin < spectra->bins; bin++) {
        float weight = weights[spectra->rings[bin]];
        float re = first[bin].re - less * mean[bin].re, im = first[bin].im - less * mean[bin].im;
        float other_re = weight * (second[bin].re - less * mean[bin].re);
        float other_im = weight * (second[bin].im - less * mean[bin].im);
        re = (product[bin] = (struct complex_float){other_re * re + other_im * im,
                                                    other_im * re - other_re * im})
                 .re;
        squares += (double)re * re + (double)product[bin].im * product[bin].im;
    }
    return squares;
}

bool spectra_choose_pair(const struct spectra *spectra, size_t index, struct pair_shift *pair)
{
    size_t half = spectra->count / 2, each = size_min(half, PAIRS_OF_A_KIND);
    if (index >= (half > 1 ? 2 * each : each))
        return false;
    size_t place = index % each * half / each;
    *pair = index < each ? (struct pair_shift){place, place + spectra->count - half}
                         : (struct pair_shift){2 * place, 2 * place + 1};
    return true;
}

void spectra_correlate(struct spectra *spectra, double blur, bool is_less_mean,
                       struct pair_shift *pair)
{
    double squares = multiply_pair(spectra, pair, blur, is_less_mean ? 1 : 0);
    spectra_invert(spectra);
    size_t best = 0;
    float height = spectra->map[0];
    for (size_t i = 1; i < shape_volume(spectra->crop.shape); i++)
        if (spectra->map[i] > height)
            height = spectra->map[best = i];
    struct point lag = shape_point(spectra->crop.shape, best);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        lag.at[axis] = circular_lag(lag.at[axis], spectra->crop.shape.size[axis]);
    spectra_place_peak(spectra, lag, pair->shift);
    /* Less their mean, frames that have hardly moved leave a trough with a peak to each side. */
    float mirrored = spectra_map_at(spectra, point_subtract((struct point){{0}}, lag));
    bool is_beside_trough =
        is_less_mean && (3 * mirrored > height || -spectra->map[0] > 0.7F * height);
    pair->is_found =
        height > SURE_PEAK * sqrt(2 * squares / spectra->independent_share) && !is_beside_trough;
}
