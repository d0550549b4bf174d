#include <stdlib.h>

#include "base/simd.h"
#include "common/fft.h"
#include "phase/phase.h"

struct phase_state {
    const struct phase_problem *problem;
    const struct kernel_site *site;
    struct complex_double *template_spectrum;
    struct fft_plan *forward, *backward;
    /* Whole frames are large, so there is scratch for each frame in flight if those are fewer than
     * the threads. */
    bool scratch_by_thread;
    struct block field, spectrum;
};

struct phase_work {
    const struct phase_state *state;
    const struct phase_arguments *call;
    size_t stream;
};

SIMD_CLONES static struct phase_stats load_field(const struct phase_problem *problem,
                                                 const void *frames, size_t frame, double *field)
{
    struct shape shape = phase_field_shape(problem);
    size_t size = shape_volume(shape);
    for (size_t row = 0; row < size; row += (size_t)shape.size[AXIS_X])
        frame_load_row(&problem->score.frame, frames, frame,
                       point_subtract(shape_point(shape, row), problem->score.padding),
                       shape.size[AXIS_X], field + row);
    struct phase_stats stats = phase_stats_of(NAN);
    for (size_t i = 0; i < size; i++)
        stats = phase_stats_merge(stats, phase_stats_of(field[i]));
    double mean = phase_stats_mean(stats);
    for (size_t i = 0; i < size; i++)
        field[i] = isnan(field[i]) ? 0 : field[i] - mean;
    return stats;
}

static struct error *correlate_frame(void *context, size_t frame, int thread)
{
    const struct phase_work *work = context;
    const struct phase_state *state = work->state;
    const struct phase_problem problem = *state->problem;
    size_t copy =
        state->scratch_by_thread ? (size_t)thread : work->stream * state->site->capacity + frame;
    double *field = block_at(&state->field, copy);
    struct complex_double *spectrum = block_at(&state->spectrum, copy);
    struct shape shape = phase_field_shape(&problem);

    struct phase_stats stats = load_field(&problem, work->call->frames, frame, field);
    fft_run(state->forward, field, spectrum);
    size_t frequencies = shape_volume(shape_of_half_spectrum(shape));
    for (size_t i = 0; i < frequencies; i++)
        spectrum[i] = phase_product(&problem, stats, i, spectrum[i], state->template_spectrum[i]);
    fft_run(state->backward, spectrum, field);

    struct shape map = score_map_shape(&problem.score);
    size_t width = (size_t)map.size[AXIS_X];
    float *scores = work->call->maps + frame * shape_volume(map);
    for (size_t row = 0; row < shape_volume(map); row += width) {
        const double *values = field + shape_index(shape, shape_point(map, row));
        for (size_t x = 0; x < width; x++)
            scores[row + x] = stats.count > 0 ? (float)values[x] : NAN;
    }
    return NULL;
}

static struct error *open_phase(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct phase_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct shape shape = phase_field_shape(state->problem);
    size_t frames = site->stream_count * site->capacity;
    state->scratch_by_thread = (size_t)site->pool->computing < frames;
    size_t copies = size_min((size_t)site->pool->computing, frames);
    arena_reserve(site->arena, &state->field, copies, shape_volume(shape) * sizeof(double));
    arena_reserve(site->arena, &state->spectrum, copies,
                  shape_volume(shape_of_half_spectrum(shape)) * sizeof(struct complex_double));
    state->forward = fft_plan_real(shape, FFT_FORWARD);
    state->backward = fft_plan_real(shape, FFT_BACKWARD);
    if (!state->forward || !state->backward)
        return error_out_of_memory();
    return phase_template_spectrum(state->problem, &state->template_spectrum);
}

static struct error *run_phase(void *opaque, size_t stream, const void *arguments)
{
    const struct phase_arguments *call = arguments;
    const struct phase_state *state = opaque;
    struct phase_work work = {state, call, stream};
    return thread_pool_run(state->site->pool, correlate_frame, &work, call->frame_count);
}

static void close_phase(void *opaque)
{
    struct phase_state *state = opaque;
    fft_destroy(state->forward);
    fft_destroy(state->backward);
    free(state->template_spectrum);
}

const struct kernel phase_cpu = {sizeof(struct phase_state), open_phase, run_phase, close_phase};
