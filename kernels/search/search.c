/* Most places take the *paired way*. The part's spectrum and its windows' spreads are kept, two
 * variants share one complex float32 transform, whose passes skip the zeros around them, and the
 * product and the running maximum are fused into those passes. search/sums.h has the other ways. */
#include <stdlib.h>

#include "search/sums.h"

/* A part's points. Beyond so many windows it gains little, and only takes memory. */
enum { WINDOWS_PER_PART = 1024, LEAST_PART_POINTS = 1 << 22, MOST_PART_POINTS = 1 << 26 };

/* The pairs of a group share one reading of the spectrum, the scales and the keys. */
enum { FEW_PAIRS = 4, MOST_PAIRS = 16, BATCHES_PER_GROUP = 64 };

struct search_state {
    const struct search_problem *problem;
    const struct kernel_site *site;
    struct transform paired;
    struct leveller leveller;
    struct turner turner;
    struct sums_path sums;
    size_t frames_at_once, pairs_at_once, work_bytes;
    struct tile_verdict *verdicts; /* [stream][tile], on the host */
    struct block mask, within, spectra, scales, work, device_verdicts;
};

bool search_divide(struct search_problem *problem)
{
    /* The other ways take such parts whole, with many more fields. */
    size_t most = MOST_PART_POINTS / (problem->weights_vary || problem->expects_gaps ? 2 : 1);
    size_t points = size_multiply(WINDOWS_PER_PART, shape_volume(problem->parts.window));
    return tiling_divide(&problem->parts, size_clamp(points, LEAST_PART_POINTS, most), false);
}

/* The scratch for one frame and one pair. */
static size_t pair_bytes(const struct search_state *state, struct shape extent)
{
    return transform_bytes(&state->paired, transform_slab(&state->paired, extent));
}

static void size_groups(struct search_state *state)
{
    const struct search_problem *problem = state->problem;
    const struct kernel_site *site = state->site;
    size_t points = shape_volume(state->paired.shape), batch = site->backend->batch_points;
    size_t least_bytes = sums_work_bytes(&state->sums, 1);
    size_t frames = size_min(batch / points, site->spare_bytes / (2 * least_bytes));
    if (problem->has_bank_per_frame)
        frames = size_min(frames, state->turner.capacity / 2);
    frames = state->frames_at_once = size_clamp(frames, 1, problem->most_frames);

    size_t bytes = frames * (pair_bytes(state, problem->parts.step) +
                             pair_bytes(state, problem->parts.window));
    size_t pairs = size_min(size_max(BATCHES_PER_GROUP * batch / (frames * points), FEW_PAIRS),
                            site->spare_bytes / bytes);
    state->pairs_at_once = size_clamp(pairs, 1, size_min(MOST_PAIRS, state->turner.capacity / 2));
    state->work_bytes = size_max(frames * least_bytes, state->pairs_at_once * bytes);
}

static struct error *open_search(void *opaque, const void *opaque_problem,
                                 const struct kernel_site *site)
{
    struct search_state *state = opaque;
    const struct search_problem *problem = state->problem = opaque_problem;
    const struct tiling *parts = &problem->parts;
    state->site = site;
    size_t copies = size_round_up((size_t)search_variants(problem), 2) *
                    (problem->has_bank_per_frame ? problem->most_frames : 1);
    struct error *error = turner_open(&state->turner, problem, copies, site);
    if (!error)
        error = sums_plan(&state->sums, problem, site);
    if (!error)
        error = transform_open(&state->paired, tiling_lengths(parts, site->backend->line_length),
                               parts->axis_count, false, site);
    if (error)
        return error;

    size_groups(state);
    size_t frames = state->frames_at_once, streams = site->stream_count;
    size_t tiles = shape_volume(state->sums.tiling.tiles);
    sums_reserve(&state->sums, frames, site);
    leveller_open(&state->leveller, tiling_span(parts), parts->window, frames, site);
    arena_reserve_constant(site->arena, &state->mask, problem->frame.mask,
                           shape_volume(problem->frame.shape));
    arena_reserve_constant(site->arena, &state->within, problem->within,
                           size_divide_up(shape_volume(parts->map), 8));
    if (!problem->weights_vary)
        arena_reserve(site->arena, &state->spectra, streams,
                      frames * pair_bytes(state, state->paired.shape));
    arena_reserve(site->arena, &state->scales, streams,
                  frames * shape_volume(parts->step) * sizeof(float));
    arena_reserve(site->arena, &state->work, streams, state->work_bytes);
    arena_reserve(site->arena, &state->device_verdicts, streams, tiles * sizeof *state->verdicts);
    state->verdicts = calloc(streams * tiles, sizeof *state->verdicts);
    return state->verdicts ? NULL : error_out_of_memory();
}

static void close_search(void *opaque)
{
    struct search_state *state = opaque;
    transform_close(&state->paired);
    turner_close(&state->turner);
    sums_close(&state->sums);
    free(state->verdicts);
}

static struct search_part part_of(const struct search_state *state, size_t stream,
                                  const struct search_arguments *call, size_t first_frame)
{
    const struct search_problem *problem = state->problem;
    size_t count = size_min(state->frames_at_once, call->frame_count - first_frame);
    struct search_part part = {
        {problem->frame, call->frames, problem->parts, (uint32_t)call->part, 1,
         (uint32_t)first_frame, (uint32_t)count},
        .within = block_at(&state->within, 0),
        .scales = block_at(&state->scales, stream),
        .totals = {call->keys, call->sums, problem->parts.step, call->parts_held,
                   problem->template_count, problem->rotation_count, search_fixed_point(problem)},
        .work = block_at(&state->work, stream),
        .work_bytes = state->work_bytes,
    };
    part.set.format.mask = block_at(&state->mask, 0);
    part.totals.keys = totals_keys(&part.totals, first_frame);
    part.totals.sums = totals_sums(&part.totals, first_frame, 0);
    return part;
}

/* The host waits here, once for many variants, to enqueue only the ways that are taken. */
static struct error *prepare(struct queue queue, const struct search_state *state,
                             struct search_part *part, struct tile_verdict *verdicts)
{
    struct tile_verdict *on_device = block_at(&state->device_verdicts, queue.stream);
    part->levels = leveller_run(queue, &state->leveller, &part->set);
    if (!state->problem->weights_vary)
        transform_term(queue, &state->paired, &part->set, part->levels, TERM_PIXELS,
                       block_at(&state->spectra, queue.stream));
    sums_choose_ways(queue, &state->sums, part, on_device);
    return queue.run->fetch(queue, verdicts, on_device,
                            shape_volume(state->sums.tiling.tiles) * sizeof *verdicts);
}

static void score_pairs(struct queue queue, const struct search_state *state,
                        const struct search_part *part, struct kernel_choice variants,
                        int first_variant)
{
    struct shape step = part->totals.step;
    size_t frames = part->set.count, pairs = size_divide_up(variants.count, 2);
    struct meeting meeting = {
        &state->paired, block_at(&state->spectra, queue.stream), frames,
        (char *)part->work + frames * state->pairs_at_once * pair_bytes(state, step), step};
    struct best_pass pass = {{part->work, transform_slab(&state->paired, step)},
                             frames,
                             variants,
                             .scales = part->scales,
                             .totals = part->totals};
    for (size_t done = 0; done < pairs; done += pass.pairs.count) {
        pass.pairs.first = 2 * done;
        pass.pairs.count = size_min(state->pairs_at_once, pairs - done);
        pass.first_variant = first_variant + 2 * (int)done;
        correlate_kernels(queue, &meeting, &pass.pairs, KERNEL_PAIR, part->work);
        queue.run->keep_best(queue, &state->paired.lines[AXIS_X], &pass);
    }
}

static void score_variants(struct queue queue, const struct search_state *state,
                           const struct search_part *part, const struct tile_verdict *verdicts,
                           const double *bank, int first_variant, size_t count)
{
    const struct search_problem *problem = state->problem;
    bool per_frame = problem->has_bank_per_frame;
    struct copy_choice choice = {bank, per_frame ? part->set.first * count : 0,
                                 per_frame ? part->set.count * count : count, count, first_variant};
    struct kernel_choice variants = {
        turner_run(queue, &state->turner, choice), 0,
        size_min(count, (size_t)(search_variants(problem) - first_variant)), per_frame ? count : 0};
    bool has_pairs = false;
    for (size_t tile = 0; tile < shape_volume(state->sums.tiling.tiles); tile++) {
        has_pairs |= verdicts[tile].takes[WAY_PAIRED];
        for (enum way way = WAY_FLOAT; way < WAY_COUNT; way++)
            if (verdicts[tile].takes[way])
                sums_score(queue, &state->sums, part, tile, way, verdicts[tile].has_gaps, variants,
                           first_variant);
    }
    if (has_pairs)
        score_pairs(queue, state, part, variants, first_variant);
}

static struct error *run_search(void *opaque, size_t stream, const void *arguments)
{
    const struct search_state *state = opaque;
    const struct search_arguments *call = arguments;
    struct queue queue = queue_of(state->site, stream);
    struct tile_verdict *verdicts =
        state->verdicts + stream * shape_volume(state->sums.tiling.tiles);
    bool is_prepared = call->is_prepared && call->frame_count <= state->frames_at_once;
    for (size_t frame = 0; frame < call->frame_count; frame += state->frames_at_once) {
        struct search_part part = part_of(state, stream, call, frame);
        struct error *error = is_prepared ? NULL : prepare(queue, state, &part, verdicts);
        if (error)
            return error;
        size_t most =
            state->turner.capacity / 2 / (state->problem->has_bank_per_frame ? part.set.count : 1);
        for (size_t done = 0; done < call->pair_count; done += most)
            score_variants(queue, state, &part, verdicts, call->bank,
                           2 * (int)(call->first_pair + done),
                           2 * size_min(most, call->pair_count - done));
    }
    return queue.run->check("searching");
}

const struct kernel search_stage = {sizeof(struct search_state), open_search, run_search,
                                    close_search};
