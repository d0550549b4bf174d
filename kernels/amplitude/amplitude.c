#include <stdlib.h>

#include "amplitude/amplitude_math.h"
#include "common/backend.h"

struct amplitude_state {
    const struct kernel_site *site;
    struct amplitude_call call;
    struct pattern_pixel *pattern;
    struct block mask, pattern_block;
};

static struct error *open_amplitude(void *opaque, const void *opaque_problem,
                                    const struct kernel_site *site)
{
    struct amplitude_state *state = opaque;
    const struct amplitude_problem *problem = opaque_problem;
    const struct score_problem *score = problem->score;
    struct shape window = score->pattern.shape;
    size_t size = shape_volume(window);
    double *unit = calloc(size, sizeof *unit);
    state->pattern = calloc(size + 1, sizeof *state->pattern);
    if (!unit || !state->pattern) {
        free(unit);
        return error_out_of_memory();
    }
    state->site = site;
    state->call = (struct amplitude_call){
        .format = score->frame,
        .padding = score->padding,
        .map = score_map_shape(score),
        .window = window,
        .pattern_norm = score_unit_pattern(&score->pattern, unit).norm,
        .per_frame = problem->per_frame,
    };
    for (size_t i = 0; i < size; i++)
        state->pattern[i] = (struct pattern_pixel){
            unit[i], shape_index(score->frame.shape, shape_point(window, i))};
    free(unit);
    arena_reserve_constant(site->arena, &state->mask, score->frame.mask,
                           shape_volume(score->frame.shape));
    arena_reserve_constant(site->arena, &state->pattern_block, state->pattern,
                           (size + 1) * sizeof *state->pattern);
    return NULL;
}

static struct error *run_amplitude(void *opaque, size_t stream, const void *arguments)
{
    const struct amplitude_state *state = opaque;
    struct queue queue = queue_of(state->site, stream);
    struct amplitude_call call = state->call;
    call.arguments = *(const struct amplitude_arguments *)arguments;
    call.format.mask = block_at(&state->mask, 0);
    call.pattern = block_at(&state->pattern_block, 0);
    queue.run->measure_amplitudes(
        queue, &call,
        size_divide_up(call.arguments.frame_count * call.per_frame,
                       is_large_window(call.window) ? 1 : ROWS_SIDE_BY_SIDE));
    return queue.run->check("measuring amplitudes");
}

static void close_amplitude(void *opaque)
{
    free(((struct amplitude_state *)opaque)->pattern);
}

const struct kernel amplitude_stage = {sizeof(struct amplitude_state), open_amplitude,
                                       run_amplitude, close_amplitude};
