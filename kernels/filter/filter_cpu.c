#include "base/simd.h"
#include "common/bands.h"
#include "filter/filter.h"

enum { RUN = 256 };

struct filter_state {
    const struct filter_problem *problem;
    const struct kernel_site *site;
    struct blur_taps taps;
    struct block spare;
};

struct filter_work {
    const struct filter_state *state;
    const struct filter_arguments *call;
    const float *from;
    float *to;
    int axis;
};

/* The sums are kept apart for each place in a run, so that no order of additions depends on the
 * width of the processor's vectors. */
SHARED_INLINE float amount_of(const float *nuisance, const float *image, float mean, size_t pixels)
{
    float products[RUN] = {0}, squares[RUN] = {0};
    for (size_t first = 0; first < pixels; first += RUN) {
        size_t count = size_min(RUN, pixels - first);
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            float own = zero_at_hole(image[first + i], nuisance[first + i]);
            products[i] += own * (image[first + i] - mean);
            squares[i] += own * own;
        }
    }
    double product = 0, square = 0;
    for (int i = 0; i < RUN; i++) {
        product += products[i];
        square += squares[i];
    }
    return square > 0 ? (float)(product / square) : 0;
}

SHARED_INLINE void subtract(const float *from, const float *part, float amount, size_t pixels,
                            float *to)
{
#pragma omp simd
    for (size_t i = 0; i < pixels; i++)
        to[i] = filter_less(from[i], amount * part[i]);
}

SHARED_INLINE void add_run(const float *pixels, float mean, size_t count, float *sums,
                           float *counts)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        sums[i] += zero_at_hole(pixels[i], pixels[i] - mean);
        counts[i] += zero_at_hole(pixels[i], 1);
    }
}

SHARED_INLINE void level_columns(struct line_layout layout, float mean, float *image)
{
    for (size_t first = 0; first < layout.side; first += RUN) {
        size_t count = size_min(RUN, layout.side - first);
        float sums[RUN] = {0}, counts[RUN] = {0};
        for (size_t row = 0; row < layout.outer; row++)
            add_run(image + row * layout.side + first, mean, count, sums, counts);
        for (size_t i = 0; i < count; i++)
            sums[i] /= float_max(counts[i], 1);
        for (size_t row = 0; row < layout.outer; row++) {
            float *run = image + row * layout.side + first;
            subtract(run, sums, 1, count, run);
        }
    }
}

/* Of a row or a plane, which starts at `line`. */
SHARED_INLINE void level_line(struct line_layout layout, float mean, float *line)
{
    enum { LANES = 32 };
    size_t stride = layout.side * layout.inner;
    float sums[LANES] = {0}, counts[LANES] = {0}, sum = 0, count = 0;
    for (size_t part = 0; part < layout.outer; part++)
        for (size_t first = 0; first < layout.inner; first += LANES)
            add_run(line + part * stride + first, mean, size_min(LANES, layout.inner - first), sums,
                    counts);
    for (int i = 0; i < LANES; i++) {
        sum += sums[i];
        count += counts[i];
    }
    float offset = sum / float_max(count, 1);
    for (size_t part = 0; part < layout.outer; part++, line += stride) {
#pragma omp simd
        for (size_t i = 0; i < layout.inner; i++)
            line[i] = filter_less(line[i], offset);
    }
}

SIMD_CLONES void filter_subtract(const struct filter_problem *problem, const float *frame,
                                 float mean, float *image)
{
    size_t pixels = shape_volume(problem->shape);
    if (problem->pattern)
        subtract(frame, problem->pattern, 1, pixels, image);
    else if (image != frame)
        memcpy(image, frame, pixels * sizeof *image);
    float amounts[MAX_NUISANCES] = {0};
    for (int i = 0; i < problem->nuisance_count; i++)
        amounts[i] = amount_of(problem->nuisances + (size_t)i * pixels, image, mean, pixels);
    for (int i = 0; i < problem->nuisance_count; i++)
        subtract(image, problem->nuisances + (size_t)i * pixels, amounts[i], pixels, image);
    for (int sweep = 0; sweep <= problem->further_sweeps; sweep++) {
        for (int axis = 0; axis < AXIS_X; axis++) {
            struct line_layout layout = line_layout_of(problem->shape, axis);
            for (size_t line = 0; problem->levels_lines[axis] && line < layout.side; line++)
                level_line(layout, mean, image + line * layout.inner);
        }
        if (problem->levels_lines[AXIS_X])
            level_columns(line_layout_of(problem->shape, AXIS_X), mean, image);
    }
}

static struct error *subtract_from_frame(void *context, size_t frame, int thread)
{
    (void)thread;
    const struct filter_work *work = context;
    struct filter_problem problem = *work->state->problem;
    size_t first = frame * shape_volume(problem.shape);
    if (work->call->keeps_pattern)
        problem.pattern = NULL;
    filter_subtract(&problem, work->from + first, work->call->levels[frame].mean, work->to + first);
    return NULL;
}

/* Up to RUN pixels along x from `start`, of one frame. */
SIMD_CLONES static void blur_run(const struct filter_work *work, const float *frame,
                                 struct point start, float *image)
{
    struct shape shape = work->state->problem->shape;
    const struct blur_taps *taps = &work->state->taps;
    int count = int_min(RUN, shape.size[AXIS_X] - start.at[AXIS_X]);
    float sums[RUN] = {0}, weights[RUN] = {0};
    for (int step = -taps->reach; step <= taps->reach; step++) {
        struct point from = start;
        from.at[work->axis] += step;
        struct row_span span = row_span_of(shape, from, count);
        const float *pixels = frame + span.index;
        float weight = taps->weights[int_max(step, -step)];
#pragma omp simd
        for (int i = span.begin; i < span.end; i++) {
            float pixel = pixels[i - span.begin];
            sums[i] += weight * zero_at_hole(pixel, pixel);
            weights[i] += zero_at_hole(pixel, weight);
        }
    }
    size_t first = shape_index(shape, start);
#pragma omp simd
    for (int i = 0; i < count; i++)
        image[first + (size_t)i] = blurred_pixel(frame[first + (size_t)i], sums[i], weights[i]);
}

static struct error *blur_band(void *context, size_t task, int thread)
{
    (void)thread;
    const struct filter_work *work = context;
    struct shape shape = work->state->problem->shape;
    size_t first = task / band_count(shape) * shape_volume(shape);
    struct band band = band_at(shape, task % band_count(shape));
    for (size_t row = band.first_row; row < band.end_row; row++)
        for (struct point start = shape_row_start(shape, row);
             start.at[AXIS_X] < shape.size[AXIS_X]; start.at[AXIS_X] += RUN)
            blur_run(work, work->from + first, start, work->to + first);
    return NULL;
}

static struct error *open_filter(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct filter_state *state = opaque;
    state->problem = problem;
    state->site = site;
    state->taps = blur_taps_of(state->problem->sigma);
    /* One more, for a batch that comes with the frame before it. */
    if (filter_blur_passes(problem))
        arena_reserve(site->arena, &state->spare, site->stream_count,
                      (site->capacity + 1) * shape_volume(state->problem->shape) * sizeof(float));
    return NULL;
}

static struct error *run_filter(void *opaque, size_t stream, const void *arguments)
{
    const struct filter_state *state = opaque;
    const struct filter_arguments *call = arguments;
    float *targets[] = {call->images, block_at(&state->spare, stream)};
    int passes = filter_blur_passes(state->problem);
    struct filter_work work = {state, call, call->frames, targets[passes % 2]};
    struct error *error = NULL;
    if (filter_subtracts(state->problem)) {
        error = thread_pool_run(state->site->pool, subtract_from_frame, &work, call->frame_count);
        work.from = work.to;
    }
    for (; !error && passes-- > 0; work.from = work.to) {
        work.axis = AXIS_X - passes;
        work.to = targets[passes % 2];
        error = thread_pool_run(state->site->pool, blur_band, &work,
                                call->frame_count * band_count(state->problem->shape));
    }
    return error;
}

const struct kernel filter_cpu = {sizeof(struct filter_state), open_filter, run_filter};
