/* Windows that cannot go in SIMD lanes go through FFTW. One complex transform takes both images of
 * a window, and one inverse takes two windows: those at an even node and the next, so that no
 * result depends on how the work was cut. */
#include "base/simd.h"
#include "common/fft.h"
#include "common/lanes.h"
#include "correlate/plane.h"
#include "correlate/simd.h"

enum { TASK_PIXELS = 1 << 16 };

/* Rows go in whole vectors, which run over into what is written next or into this much spare room.
 */
enum { SLACK = 4 * LANES };

struct correlate_state {
    const struct correlate_problem *problem;
    const struct kernel_site *site;
    bool uses_simd;
    struct simd_windows simd;
    struct rotating_fft fourier;
    struct block windows, spectra, planes; /* for each thread */
};

struct correlate_work {
    const struct correlate_state *state;
    const struct correlate_arguments *own;
    size_t task_nodes, tasks_in_row;
};

static size_t dense_floats(struct shape window)
{
    return size_round_up(shape_volume(window), 2 * LANES) + SLACK;
}

/* Gathers the window into two dense arrays, with NaN in both where either has one. */
SHARED_INLINE void gather(const struct correlate_arguments *own, enum pixel_type type, size_t pair,
                          struct point node, float *restrict first, float *restrict second)
{
    struct shape window = own->grid.window, region = own->images.region.shape;
    int width = window.size[AXIS_X];
    size_t starts[] = {window_start(&own->images, &own->grid, 0, pair, node),
                       window_start(&own->images, &own->grid, 1, pair, node)};
    const void *pixels[] = {own->images.pixels[0], own->images.pixels[1]};
    for (int z = 0; z < window.size[AXIS_Z]; z++)
        for (int y = 0; y < window.size[AXIS_Y]; y++, first += width, second += width) {
            size_t row = shape_index(region, point_make(z, y, 0));
#pragma omp simd
            for (int x = 0; x < width; x++) {
                float a = pixel_load_float(pixels[0], type, starts[0] + row + (size_t)x);
                float b = pixel_load_float(pixels[1], type, starts[1] + row + (size_t)x);
                first[x] = type == PIXEL_F32 && isnan(b) ? NAN : a;
                second[x] = type == PIXEL_F32 && isnan(a) ? NAN : b;
            }
        }
}

/* Takes out the mean, and turns NaN into 0. The deviations are summed from a first guess of it, so
 * that a constant window comes out as exactly 0. */
SHARED_INLINE void centre(float *values, size_t count, struct window_moments *moments, int image)
{
    size_t first = 0, padded = size_round_up(count, 2 * LANES);
    while (first + 1 < count && isnan(values[first]))
        first++;
    for (size_t i = count; i < padded; i++)
        values[i] = NAN;
    float guess = values[first];
    lanes *vectors = (lanes *)values, sums[2] = {0}, energies[2] = {0}, fourths = {0}, counts = {0};
    lane_bits counted = {0};
    for (size_t i = 0; i < padded / LANES; i += 2)
#pragma GCC unroll 2
        for (size_t k = 0; k < 2; k++) {
            lanes deviation = vectors[i + k] - guess;
            lane_bits is_number = deviation <= INFINITY;
            sums[k] += (lanes)((lane_bits)deviation & is_number);
            counted -= is_number;
        }
    counts = __builtin_convertvector(counted, lanes);
    sums[0] += sums[1];
    moments->count = lanes_sum(&counts);
    float rest = lanes_sum(&sums[0]) / moments->count;
    for (size_t i = 0; i < padded / LANES; i += 2)
#pragma GCC unroll 2
        for (size_t k = 0; k < 2; k++) {
            lanes deviation = vectors[i + k] - guess - rest;
            vectors[i + k] = deviation = (lanes)((lane_bits)deviation & (deviation <= INFINITY));
            energies[k] += deviation * deviation;
            fourths += (deviation * deviation) * (deviation * deviation);
        }
    energies[0] += energies[1];
    moments->means[image] = guess + rest;
    moments->energies[image] = lanes_sum(&energies[0]);
    moments->fourths[image] = lanes_sum(&fourths);
}

/* Leaves first + i second in `packed`, each with an energy of 1. */
SIMD_CLONES static uint32_t load_window(const struct correlate_work *work, size_t pair,
                                        struct point node, float *dense, float *packed,
                                        struct window_moments *moments)
{
    struct shape window = work->own->grid.window, storage = work->state->fourier.storage;
    size_t count = shape_volume(window);
    float *first = dense, *second = dense + dense_floats(window);
    WITH_WORKING_TYPE(work->own->images.type, type,
                      gather(work->own, type, pair, node, first, second));
    centre(first, count, moments, 0);
    centre(second, count, moments, 1);
    uint32_t status = window_status(moments, count);
    if (status)
        return status;
    float scales[] = {1 / sqrtf(moments->energies[0]), 1 / sqrtf(moments->energies[1])};
    int width = window.size[AXIS_X];
    for (int z = 0; z < window.size[AXIS_Z]; z++)
        for (int y = 0; y < window.size[AXIS_Y]; y++, first += width, second += width) {
            lanes *row = (lanes *)(packed + 2 * shape_index(storage, point_make(z, y, 0)));
            for (int x = 0; x < width; x += LANES) {
                lanes a = *(const lanes *)(first + x) * scales[0],
                      b = *(const lanes *)(second + x) * scales[1];
                *row++ = LANES_PICK(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
                *row++ = LANES_PICK(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
            }
        }
    return 0;
}

/* cross_spectrum, four frequencies at a time. It stores the conjugate, since the inverse is then a
 * forward transform, or adds i times that for the second window. */
SHARED_INLINE void add_cross_spectrum(struct shape window, struct shape storage, float *spectrum,
                                      bool is_second, float *sum)
{
    int depth = window.size[AXIS_Z], height = window.size[AXIS_Y], width = window.size[AXIS_X];
    /* The opposite of the first frequency in a row is then as near as those of the others. */
    for (size_t row = 0; row < shape_rows(storage); row++)
        memcpy(spectrum + 2 * (row * (size_t)storage.size[AXIS_X] + (size_t)width),
               spectrum + 2 * row * (size_t)storage.size[AXIS_X], sizeof(struct complex_float));
    for (int z = 0; z < depth; z++)
        for (int y = 0; y < height; y++) {
            size_t row = 2 * shape_index(storage, point_make(z, y, 0));
            const float *far =
                spectrum + 2 * shape_index(storage, point_make(z ? depth - z : 0,
                                                               y ? height - y : 0, width - 3));
            for (int x = 0; x < 2 * width; x += LANES) {
                lanes own = *(const lanes *)(spectrum + row + x),
                      opposite = *(const lanes *)(far - x);
                opposite = LANES_PICK(opposite, opposite, 7, 6, 5, 4, 3, 2, 1, 0);
                lanes re = 2 * own * opposite, im = opposite * opposite - own * own;
                lanes left = is_second ? im : re, right = is_second ? re : -im,
                      *to = (lanes *)(sum + row + x);
                lanes both = LANES_PICK(left, right, 0, 9, 2, 11, 4, 13, 6, 15);
                lanes rest = LANES_PICK(right, left, 0, 9, 2, 11, 4, 13, 6, 15);
                both += LANES_PICK(rest, rest, 1, 0, 3, 2, 5, 4, 7, 6);
                *to = is_second ? *to + both : both;
            }
        }
}

SIMD_CLONES static void multiply(struct shape window, struct shape storage, float *spectrum,
                                 bool is_second, float *sum)
{
    if (is_second)
        add_cross_spectrum(window, storage, spectrum, true, sum);
    else
        add_cross_spectrum(window, storage, spectrum, false, sum);
}

/* `parts` is the real or the imaginary part of the first lag. */
SIMD_CLONES static void decode_plane(const struct correlate_state *state, const float *parts,
                                     float *plane)
{
    const struct correlate_problem problem = *state->problem;
    struct shape storage = state->fourier.storage;
    for (int z = 0; z < problem.window.size[AXIS_Z]; z++)
        for (int y = 0; y < problem.window.size[AXIS_Y]; y++) {
            const lanes *from =
                (const lanes *)(parts + 2 * shape_index(storage, point_make(z, y, 0)));
            float *to = plane_at(&problem, plane, point_make(z, y, 0));
            for (int x = 0; x < problem.window.size[AXIS_X]; x += LANES, from += 2)
                *(lanes *)(to + x) = LANES_PICK(from[0], from[1], 0, 2, 4, 6, 8, 10, 12, 14);
        }
}

static void add_to_ensemble(const struct correlate_work *work, float *plane, float scale,
                            const struct window_moments *moments, int64_t *sums)
{
    const struct correlate_problem *problem = work->state->problem;
    size_t pixels = shape_volume(problem->window), width = (size_t)problem->window.size[AXIS_X];
    double units = work->own->units / (double)pixels;
    double weight = units * scale * sqrt((double)moments->energies[0] * moments->energies[1]);
    for (size_t row = 0; row < shape_rows(problem->window); row++) {
        const float *from = plane_at(problem, plane, shape_row_start(problem->window, row));
        for (size_t x = 0; x < width; x++)
            sums[row * width + x] += llrint(weight * from[x]);
    }
    for (size_t image = 0; image < 2; image++)
        sums[pixels + ENSEMBLE_FIRST_VARIANCE + image] += llrint(units * moments->energies[image]);
    sums[pixels + ENSEMBLE_COUNTING_VARIANCE] +=
        llrint(units * moments->energies[0] * window_share(moments));
}

static struct vector *vector_at(const struct correlate_work *work, size_t pair, struct point node)
{
    struct shape nodes = work->own->grid.nodes;
    return work->own->vectors + pair * shape_volume(nodes) + shape_index(nodes, node);
}

static void correlate_two(const struct correlate_work *work, size_t pair, struct point node,
                          int count, int thread)
{
    const struct correlate_state *state = work->state;
    const struct correlate_problem *problem = state->problem;
    float *dense = block_at(&state->windows, (size_t)thread),
          *plane = block_at(&state->planes, (size_t)thread);
    size_t floats = 2 * state->fourier.capacity;
    float *sum = block_at(&state->spectra, (size_t)thread), *packed = sum + floats,
          *spare = packed + floats;
    struct window_moments moments[2];
    uint32_t statuses[2];
    int used = 0;
    for (int i = 0; i < count; i++) {
        struct point own = point_add(node, point_make(0, 0, i));
        statuses[i] = window_has_converged(work->own, pair, own)
                          ? VECTOR_CONVERGED
                          : load_window(work, pair, own, dense, packed, &moments[i]);
        if (!statuses[i])
            multiply(problem->window, state->fourier.storage,
                     rotating_fft_run(&state->fourier, packed, spare), used++ > 0, sum);
    }
    const float *parts = used ? rotating_fft_run(&state->fourier, sum, spare) : NULL;
    float scale = 0.25F / (float)shape_volume(problem->window);
    size_t index = shape_index(work->own->grid.nodes, node);
    for (int i = 0; i < count; i++, index++) {
        if (!statuses[i])
            decode_plane(state, parts++, plane);
        if (problem->is_ensemble) {
            int64_t *sums = work->own->sums + index * ensemble_stride(problem->window);
            sums[shape_volume(problem->window) + ENSEMBLE_UNMASKED] += statuses[i] != FLAG_MASKED;
            if (!statuses[i])
                add_to_ensemble(work, plane, scale, &moments[i], sums);
            continue;
        }
        if (statuses[i] == VECTOR_CONVERGED)
            continue;
        struct vector *vector = vector_at(work, pair, node) + i;
        *vector = vector_unmeasured(statuses[i]);
        if (!statuses[i]) {
            struct plane_peak peak = plane_search(problem, plane, work->own->judges);
            *vector = peak_vector(problem->window, problem->axis_count, &peak, scale,
                                  window_share(&moments[i]));
        }
    }
}

static int group_of(const struct correlate_state *state)
{
    return state->uses_simd ? FFT_LANES : 2;
}

/* A task takes its nodes of every pair, so that no two add to one node of an ensemble. */
static struct error *correlate_nodes(void *context, size_t task, int thread)
{
    const struct correlate_work *work = context;
    struct box nodes = work->own->nodes;
    struct point node =
        point_add(nodes.corner, shape_row_start(nodes.shape, task / work->tasks_in_row));
    int first = (int)(task % work->tasks_in_row * work->task_nodes);
    int end = int_min(first + (int)work->task_nodes, nodes.shape.size[AXIS_X]);
    int group = group_of(work->state);
    struct correlate_arguments own = *work->own;
    struct correlate_work routed = *work;
    routed.own = &own;
    for (size_t pair = 0; pair < work->own->pair_count; pair++) {
        own.images = *images_of(work->own, pair);
        for (node.at[AXIS_X] = first; node.at[AXIS_X] < end; node.at[AXIS_X] += group) {
            int count = int_min(group, end - node.at[AXIS_X]);
            if (work->state->uses_simd)
                simd_windows_correlate(&work->state->simd, &own, pair, node, count, thread,
                                       vector_at(work, pair, node));
            else
                correlate_two(&routed, pair, node, count, thread);
        }
    }
    return NULL;
}

static struct error *open_correlate(void *opaque, const void *problem,
                                    const struct kernel_site *site)
{
    struct correlate_state *state = opaque;
    state->problem = problem;
    state->site = site;
    state->uses_simd = simd_windows_open(&state->simd, problem, site);
    if (state->uses_simd)
        return NULL;
    struct shape window = state->problem->window;
    struct error *error = rotating_fft_plan(&state->fourier, window, state->problem->axis_count);
    size_t threads = (size_t)site->pool->computing;
    arena_reserve(site->arena, &state->windows, threads, 2 * dense_floats(window) * sizeof(float));
    arena_reserve(site->arena, &state->spectra, threads,
                  (3 * state->fourier.capacity + SLACK) * sizeof(struct complex_float));
    arena_reserve(site->arena, &state->planes, threads, plane_floats(problem) * sizeof(float));
    return error;
}

static struct error *run_correlate(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    struct correlate_work work = {opaque, arguments};
    struct shape nodes = work.own->nodes.shape;
    work.task_nodes =
        size_round_up(size_divide_up(TASK_PIXELS, shape_volume(work.own->grid.window)),
                      (size_t)group_of(work.state));
    work.tasks_in_row = size_divide_up((size_t)nodes.size[AXIS_X], work.task_nodes);
    return thread_pool_run(work.state->site->pool, correlate_nodes, &work,
                           shape_rows(nodes) * work.tasks_in_row);
}

static void close_correlate(void *opaque)
{
    rotating_fft_destroy(&((struct correlate_state *)opaque)->fourier);
}

const struct kernel correlate_cpu = {sizeof(struct correlate_state), open_correlate, run_correlate,
                                     close_correlate};
