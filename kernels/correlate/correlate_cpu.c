/* One complex transform takes both images of a window, and one inverse takes two windows: those at
 * an even node and the next, so that no result depends on how the work was cut. */
#include "base/simd.h"
#include "common/fourier.h"
#include "correlate/plane.h"

enum { TASK_PIXELS = 1 << 16 };

/* A complex number as one word, which gcc can reverse in vectors. */
typedef uint64_t __attribute__((may_alias)) complex_bits;

struct correlate_state {
    const struct correlate_problem *problem;
    const struct kernel_site *site;
    struct rotating_fourier fourier;
    struct block windows, spectra, planes; /* for each thread */
};

struct correlate_work {
    const struct correlate_state *state;
    const struct correlate_arguments *own;
    void *output;
    size_t pair_count, task_nodes, tasks_in_row;
};

/* Gathers the window into two dense arrays, with NaN in both where either has one. */
SHARED_INLINE void gather(const struct correlate_arguments *own, enum pixel_type type, size_t pair,
                          struct point node, float *first, float *second)
{
    struct shape window = own->grid.window;
    int width = window.size[AXIS_X];
    size_t starts[] = {window_start(own, 0, pair, node), window_start(own, 1, pair, node)};
    const void *pixels[] = {own->images.pixels[0], own->images.pixels[1]};
    for (int z = 0; z < window.size[AXIS_Z]; z++)
        for (int y = 0; y < window.size[AXIS_Y]; y++, first += width, second += width) {
            size_t row = shape_index(own->images.region.shape, point_make(z, y, 0));
#pragma omp simd simdlen(8)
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
    size_t first = 0;
    while (first + 1 < count && isnan(values[first]))
        first++;
    float guess = values[first], sum = 0, valid = 0, energy = 0;
#pragma omp simd reduction(+ : sum, valid) simdlen(32)
    for (size_t i = 0; i < count; i++) {
        sum += isnan(values[i]) ? 0 : values[i] - guess;
        valid += isnan(values[i]) ? 0.0F : 1.0F;
    }
    float rest = sum / valid;
#pragma omp simd reduction(+ : energy) simdlen(32)
    for (size_t i = 0; i < count; i++) {
        values[i] = isnan(values[i]) ? 0 : values[i] - guess - rest;
        energy += values[i] * values[i];
    }
    moments->count = valid;
    moments->means[image] = guess + rest;
    moments->energies[image] = energy;
}

/* Leaves first + i second in `packed`, each with an energy of 1. */
SIMD_CLONES static uint32_t load_window(const struct correlate_work *work, size_t pair,
                                        struct point node, float *dense, float *packed,
                                        struct window_moments *moments)
{
    struct shape window = work->own->grid.window;
    size_t count = shape_volume(window);
    float *first = dense, *second = dense + count;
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
            float *row =
                packed + 2 * shape_index(work->state->fourier.storage, point_make(z, y, 0));
#pragma omp simd
            for (int x = 0; x < width; x++) {
                row[2 * x] = first[x] * scales[0];
                row[2 * x + 1] = second[x] * scales[1];
            }
        }
    return 0;
}

SHARED_INLINE void add_cross(const float *own, const float *opposite, bool is_second, float *sum)
{
    struct complex_float cross = cross_spectrum((struct complex_float){own[0], own[1]},
                                                (struct complex_float){opposite[0], opposite[1]});
    /* The conjugate, since the inverse is then a forward transform; and i times that for the
     * second. */
    sum[0] = is_second ? sum[0] + cross.im : cross.re;
    sum[1] = is_second ? sum[1] + cross.re : -cross.im;
}

SHARED_INLINE void add_cross_spectrum(struct shape window, struct shape storage,
                                      const float *spectrum, bool is_second, float *reversed,
                                      float *sum)
{
    int depth = window.size[AXIS_Z], height = window.size[AXIS_Y], width = window.size[AXIS_X];
    for (int z = 0; z < depth; z++)
        for (int y = 0; y < height; y++) {
            size_t row = 2 * shape_index(storage, point_make(z, y, 0));
            const float *opposite =
                spectrum +
                2 * shape_index(storage, point_make(z ? depth - z : 0, y ? height - y : 0, 0));
            const complex_bits *from = (const complex_bits *)opposite;
            complex_bits *to = (complex_bits *)reversed;
            to[0] = from[0];
#pragma omp simd
            for (int x = 1; x < width; x++)
                to[x] = from[width - x];
#pragma omp simd
            for (int x = 0; x < width; x++)
                add_cross(spectrum + row + 2 * x, reversed + 2 * x, is_second, sum + row + 2 * x);
        }
}

SIMD_CLONES static void multiply(struct shape window, struct shape storage, const float *spectrum,
                                 bool is_second, float *reversed, float *sum)
{
    if (is_second)
        add_cross_spectrum(window, storage, spectrum, true, reversed, sum);
    else
        add_cross_spectrum(window, storage, spectrum, false, reversed, sum);
}

/* `parts` is the real or the imaginary part of the first lag. */
SIMD_CLONES static void unpack_plane(const struct correlate_state *state, const float *parts,
                                     float *plane)
{
    struct shape window = state->problem->window;
    for (int z = 0; z < window.size[AXIS_Z]; z++)
        for (int y = 0; y < window.size[AXIS_Y]; y++) {
            const float *from =
                parts + 2 * shape_index(state->fourier.storage, point_make(z, y, 0));
            float *to = plane_at(state->problem, plane, point_make(z, y, 0));
#pragma omp simd
            for (int x = 0; x < window.size[AXIS_X]; x++)
                to[x] = from[2 * x];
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
}

static void correlate_two(const struct correlate_work *work, size_t pair, struct point node,
                          int count, int thread)
{
    const struct correlate_state *state = work->state;
    const struct correlate_problem *problem = state->problem;
    float *dense = block_at(&state->windows, (size_t)thread),
          *plane = block_at(&state->planes, (size_t)thread);
    size_t floats = 2 * state->fourier.capacity;
    float *packed = block_at(&state->spectra, (size_t)thread), *spare = packed + floats,
          *sum = spare + floats;
    struct window_moments moments[2];
    uint32_t statuses[2];
    int used = 0;
    for (int i = 0; i < count; i++) {
        statuses[i] = load_window(work, pair, point_add(node, point_make(0, 0, i)), dense, packed,
                                  &moments[i]);
        if (!statuses[i])
            multiply(problem->window, state->fourier.storage,
                     rotating_fourier_run(&state->fourier, packed, spare), used++ > 0, dense, sum);
    }
    const float *parts = used ? rotating_fourier_run(&state->fourier, sum, spare) : NULL;
    float scale = 0.25F / (float)shape_volume(problem->window);
    size_t index = shape_index(work->own->grid.nodes, node);
    for (int i = 0; i < count; i++, index++) {
        if (!statuses[i])
            unpack_plane(state, parts++, plane);
        if (problem->is_ensemble) {
            int64_t *sums = (int64_t *)work->output + index * ensemble_stride(problem->window);
            sums[shape_volume(problem->window) + ENSEMBLE_UNMASKED] += statuses[i] != FLAG_MASKED;
            if (!statuses[i])
                add_to_ensemble(work, plane, scale, &moments[i], sums);
            continue;
        }
        struct vector *vector =
            (struct vector *)work->output + pair * shape_volume(work->own->grid.nodes) + index;
        *vector = vector_unmeasured(statuses[i]);
        if (!statuses[i]) {
            struct plane_peak peak = plane_search(problem, plane);
            *vector = peak_vector(problem->window, problem->axis_count, &peak, scale);
        }
    }
}

/* A task takes its nodes of every pair, so that no two add to one node of an ensemble. */
static struct error *correlate_run(void *context, size_t task, int thread)
{
    const struct correlate_work *work = context;
    struct box nodes = work->own->nodes;
    struct point node =
        point_add(nodes.corner, shape_row_start(nodes.shape, task / work->tasks_in_row));
    int first = (int)(task % work->tasks_in_row * work->task_nodes);
    int end = int_min(first + (int)work->task_nodes, nodes.shape.size[AXIS_X]);
    for (size_t pair = 0; pair < work->pair_count; pair++)
        for (node.at[AXIS_X] = first; node.at[AXIS_X] < end; node.at[AXIS_X] += 2)
            correlate_two(work, pair, node, int_min(2, end - node.at[AXIS_X]), thread);
    return NULL;
}

static struct error *open_correlate(void *opaque, const void *problem,
                                    const struct kernel_site *site)
{
    struct correlate_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct shape window = state->problem->window;
    struct error *error =
        rotating_fourier_plan(&state->fourier, window, state->problem->axis_count);
    size_t threads = (size_t)site->crew->size;
    arena_reserve(site->arena, &state->windows, threads, 2 * shape_volume(window) * sizeof(float));
    arena_reserve(site->arena, &state->spectra, threads,
                  3 * state->fourier.capacity * sizeof(fftwf_complex));
    arena_reserve(site->arena, &state->planes, threads, plane_floats(problem) * sizeof(float));
    return error;
}

static struct error *run_correlate(void *opaque, const struct kernel_call *call)
{
    struct correlate_work work = {opaque, call->arguments, call->outputs[0], call->count};
    struct shape nodes = work.own->nodes.shape;
    work.task_nodes = 2 * size_divide_up(TASK_PIXELS / 2, shape_volume(work.own->grid.window));
    work.tasks_in_row = size_divide_up((size_t)nodes.size[AXIS_X], work.task_nodes);
    return crew_run(work.state->site->crew, correlate_run, &work,
                    shape_rows(nodes) * work.tasks_in_row);
}

static void close_correlate(void *opaque)
{
    rotating_fourier_destroy(&((struct correlate_state *)opaque)->fourier);
}

const struct kernel correlate_cpu = {sizeof(struct correlate_state), open_correlate, run_correlate,
                                     close_correlate};
