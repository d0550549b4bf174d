#include "common/fft.h"
#include "subshift/subshift.h"

struct subshift_state {
    const struct subshift_problem *problem;
    const struct kernel_site *site;
    struct fft_plan *forward, *backward;
    struct block fields, spectra, turns;
};

struct subshift_work {
    const struct subshift_state *state;
    const struct subshift_arguments *call;
};

static void turn_spectrum(struct shape shape, struct frame_shift frame_shift,
                          struct complex_double *along_x, struct complex_double *spectrum)
{
    struct shape half = shape_of_half_spectrum(shape);
    for (int x = 0; x < half.size[AXIS_X]; x++)
        along_x[x] = subshift_turn(frame_shift, AXIS_X, x, shape.size[AXIS_X]);
    for (size_t row = 0; row < shape_rows(half); row++) {
        struct point start = shape_row_start(half, row);
        struct complex_double turn = complex_multiply(
            subshift_turn(frame_shift, AXIS_Z, start.at[AXIS_Z], shape.size[AXIS_Z]),
            subshift_turn(frame_shift, AXIS_Y, start.at[AXIS_Y], shape.size[AXIS_Y]));
        for (int x = 0; x < half.size[AXIS_X]; x++, spectrum++)
            *spectrum = complex_multiply(*spectrum, complex_multiply(turn, along_x[x]));
    }
}

static struct error *shift_frame(void *context, size_t frame, int thread)
{
    const struct subshift_work *work = context;
    const struct subshift_state *state = work->state;
    const struct subshift_problem *problem = state->problem;
    struct shape shape = problem->frame.shape;
    size_t pixels = shape_volume(shape);
    double *out = work->call->shifted + frame * pixels;
    double *field = block_at(&state->fields, (size_t)thread);
    void *spectrum = block_at(&state->spectra, (size_t)thread);
    for (size_t row = 0; row < shape_rows(shape); row++)
        frame_load_row(&problem->frame, work->call->frames, frame, shape_row_start(shape, row),
                       shape.size[AXIS_X], out + row * (size_t)shape.size[AXIS_X]);
    for (size_t i = 0; i < pixels; i++)
        field[i] = isnan(out[i])
                       ? subshift_source(problem, work->call->frames, frame, shape_point(shape, i))
                       : out[i] - problem->level;
    fft_run(state->forward, field, spectrum);
    turn_spectrum(shape, work->call->frame_shifts[frame], block_at(&state->turns, (size_t)thread),
                  spectrum);
    fft_run(state->backward, spectrum, field);
    for (size_t i = 0; i < pixels; i++)
        out[i] = isnan(out[i]) ? NAN : field[i] + problem->level;
    return NULL;
}

static struct error *open_subshift(void *opaque, const void *problem,
                                   const struct kernel_site *site)
{
    struct subshift_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct shape shape = state->problem->frame.shape, half = shape_of_half_spectrum(shape);
    size_t threads = (size_t)site->pool->computing;
    arena_reserve(site->arena, &state->fields, threads, shape_volume(shape) * sizeof(double));
    arena_reserve(site->arena, &state->spectra, threads,
                  shape_volume(half) * sizeof(struct complex_double));
    arena_reserve(site->arena, &state->turns, threads,
                  (size_t)half.size[AXIS_X] * sizeof(struct complex_double));
    state->forward = fft_plan_real(shape, FFT_FORWARD);
    state->backward = fft_plan_real(shape, FFT_BACKWARD);
    return state->forward && state->backward ? NULL : error_out_of_memory();
}

static struct error *run_subshift(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct subshift_arguments *call = arguments;
    const struct subshift_state *state = opaque;
    return thread_pool_run(state->site->pool, shift_frame, &(struct subshift_work){state, call},
                           call->frame_count);
}

static void close_subshift(void *opaque)
{
    struct subshift_state *state = opaque;
    fft_destroy(state->forward);
    fft_destroy(state->backward);
}

const struct kernel subshift_cpu = {sizeof(struct subshift_state), open_subshift, run_subshift,
                                    close_subshift};
