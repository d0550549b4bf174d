#include <stdlib.h>

#include "common/backend.h"
#include "search/choose_math.h"

struct choose_state {
    const struct search_problem *problem;
    struct kernel_site site; /* whose capacity is in frames */
    struct open_stage peaks;
    struct block first_alike, spreads, maps, barred, positions, scores, counts, places;
};

static void reserve(struct choose_state *state, struct block *block, size_t bytes_per_frame)
{
    arena_reserve(state->site.arena, block, state->site.stream_count,
                  size_multiply(state->site.capacity, bytes_per_frame));
}

static struct error *open_choose(void *opaque, const void *opaque_problem,
                                 const struct kernel_site *site)
{
    struct choose_state *state = opaque;
    const struct search_problem *problem = state->problem = opaque_problem;
    size_t templates = (size_t)problem->template_count, wanted = problem->peaks.wanted;
    state->site = *site;
    state->site.capacity = size_min(site->capacity, problem->most_frames);
    arena_reserve_constant(site->arena, &state->first_alike, problem->first_alike,
                           templates * sizeof(int32_t));
    reserve(state, &state->spreads, templates * sizeof(struct score_spread));
    reserve(state, &state->maps, shape_volume(problem->parts.map) * sizeof(float));
    if (problem->false_alarms > 0)
        reserve(state, &state->barred, shape_volume(problem->parts.map));
    reserve(state, &state->positions, wanted * AXIS_COUNT * sizeof(float));
    reserve(state, &state->scores, wanted * sizeof(float));
    reserve(state, &state->places, wanted * sizeof(uint32_t));
    reserve(state, &state->counts, sizeof(uint64_t));
    const struct kernel *peaks = site->backend->peaks;
    state->peaks = (struct open_stage){peaks, calloc(1, peaks->state_bytes)};
    return state->peaks.state ? peaks->open(state->peaks.state, &problem->peaks, &state->site)
                              : error_out_of_memory();
}

static struct error *run_choose(void *opaque, size_t stream, const void *arguments)
{
    const struct choose_state *state = opaque;
    struct queue queue = queue_of(&state->site, stream);
    struct choose_call call = {*(const struct choose_arguments *)arguments,
                               *state->problem,
                               search_fixed_point(state->problem),
                               block_at(&state->spreads, stream),
                               block_at(&state->barred, stream),
                               block_at(&state->places, stream)};
    size_t frames = call.arguments.frame_count;
    call.problem.first_alike = block_at(&state->first_alike, 0);
    if (!call.arguments.maps)
        call.arguments.maps = block_at(&state->maps, stream);
    if (call.arguments.histograms)
        queue.run->clear(queue, call.arguments.histograms,
                         frames * HISTOGRAM_BINS * sizeof(uint32_t));
    queue.run->find_cuts(queue, &call, frames);
    queue.run->decode_keys(queue, &call, frames * row_shares(call.problem.parts.map));
    struct error *error =
        peaks_run(state->peaks, stream,
                  &(struct peaks_arguments){
                      frames, call.arguments.maps, call.barred, block_at(&state->positions, stream),
                      block_at(&state->scores, stream), block_at(&state->counts, stream),
                      block_at(&state->places, stream)});
    if (error)
        return error;
    queue.run->name_winners(queue, &call, frames);
    return queue.run->check("choosing the winners");
}

static void close_choose(void *opaque)
{
    free(((struct choose_state *)opaque)->peaks.state);
}

const struct kernel choose_stage = {sizeof(struct choose_state), open_choose, run_choose,
                                    close_choose};
