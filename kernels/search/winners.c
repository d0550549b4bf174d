#include "search/winners_math.h"

struct winners_state {
    const struct search_problem *problem;
    const struct kernel_site *site;
    struct turner turner;
    struct block mask, units, around;
};

static struct error *open_winners(void *opaque, const void *opaque_problem,
                                  const struct kernel_site *site)
{
    struct winners_state *state = opaque;
    const struct search_problem *problem = state->problem = opaque_problem;
    state->site = site;
    struct error *error =
        turner_open(&state->turner, problem, problem->most_frames * problem->peaks.wanted, site);
    arena_reserve_constant(site->arena, &state->mask, problem->frame.mask,
                           shape_volume(problem->frame.shape));
    arena_reserve_constant(site->arena, &state->units, problem->units,
                           (size_t)problem->template_count * sizeof(double));
    arena_reserve(site->arena, &state->around, site->stream_count,
                  state->turner.capacity * sizeof(struct neighbourhood));
    return error;
}

static struct error *run_winners(void *opaque, size_t stream, const void *arguments)
{
    const struct winners_state *state = opaque;
    struct queue queue = queue_of(state->site, stream);
    struct winners_call call = {*(const struct winners_arguments *)arguments, *state->problem,
                                .around = block_at(&state->around, stream)};
    call.problem.frame.mask = block_at(&state->mask, 0);
    call.problem.units = block_at(&state->units, 0);
    call.problem.angles = block_at(&state->turner.angles, 0);
    size_t wanted = call.problem.peaks.wanted, slots = call.arguments.frame_count * wanted;
    for (; call.first < slots; call.first += call.count) {
        call.count = size_min(state->turner.capacity, slots - call.first);
        call.copies = turner_run(queue, &state->turner,
                                 (struct copy_choice){call.arguments.bank, call.first, call.count,
                                                      wanted, .winners = call.arguments.winners});
        queue.run->score_neighbours(
            queue, &call, call.count * (size_t)neighbour_steps(call.problem.frame.axis_count));
        queue.run->publish_winners(queue, &call, size_divide_up(call.count, COOPERATING_THREADS));
    }
    return queue.run->check("placing the winners");
}

static void close_winners(void *opaque)
{
    turner_close(&((struct winners_state *)opaque)->turner);
}

const struct kernel winners_stage = {sizeof(struct winners_state), open_winners, run_winners,
                                     close_winners};
