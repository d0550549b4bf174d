/* Which parts a sweep takes on one device, and where their tracks lie. */
#include "series/state.h"

/* Longer strides load and store each lag's sums less often. The CPU's must stay in its cache. */
enum { GPU_STRIDE = 512, CPU_STRIDE = 128 };

static enum track_role role_in(struct series_sweep sweep)
{
    return sweep.holds_floats ? TRACK_FLOATS : TRACK_LAGS;
}

static size_t sides_of(struct series_sweep sweep)
{
    return sweep.holds_floats
               ? 0
               : size_divide_up(sweep.end_part, PARTS_PER_SIDE) - sweep.first_part / PARTS_PER_SIDE;
}

static size_t surveyed_cells(const struct series_state *state, struct series_sweep sweep,
                             size_t taken)
{
    return sweep.surveys && !state->problem->background ? state->own_cells - taken : 0;
}

static size_t bytes_for(const struct series_state *state, struct series_sweep sweep, size_t cells,
                        uint32_t stride)
{
    const struct series_problem *problem = state->problem;
    size_t taken = size_multiply(cells, layout_of(problem, role_in(sweep), stride).bytes);
    return size_add(taken, sides_of(sweep) * layout_of(problem, TRACK_SIDES, stride).bytes +
                               surveyed_cells(state, sweep, cells) *
                                   layout_of(problem, TRACK_SURVEYED, stride).bytes);
}

static uint32_t longest_stride(const struct series_state *state)
{
    return state->site->backend == &cpu_backend ? CPU_STRIDE : GPU_STRIDE;
}

void store_size(struct series_state *state)
{
    const struct series_problem *problem = state->problem;
    struct series_sweep all = {0, problem->part_count, true};
    size_t wanted = bytes_for(state, all, state->own_cells, longest_stride(state));
    all.holds_floats = true;
    if (problem->block_frames)
        wanted = size_max(wanted, bytes_for(state, all, state->own_cells, longest_stride(state)));
    size_t least = size_add(series_least_bytes(problem),
                            surveyed_cells(state, all, 0) *
                                layout_of(problem, TRACK_SURVEYED, GROUP_ROWS).bytes);
    size_t used = size_add(state->site->arena->bytes, ARENA_ALIGNMENT),
           limit = state->site->arena_limit;
    state->store_bytes = size_min(wanted, size_max(least, limit > used ? limit - used : 0));
}

size_t store_reach(const struct series_state *state, struct series_sweep sweep)
{
    const struct series_problem *problem = state->problem;
    size_t cells = 0;
    for (size_t part = sweep.first_part; part < problem->part_count; part++) {
        cells += state->own_list[part] ? problem->parts[part].cell_count : 0;
        sweep.end_part = part + 1;
        if (bytes_for(state, sweep, cells, GROUP_ROWS) > state->store_bytes)
            return part;
    }
    return problem->part_count;
}

/* After those that are listed already. */
static struct tracks list_tracks(struct series_state *state, const struct tracks *before,
                                 bool are_taken)
{
    const struct series_problem *problem = state->problem;
    struct tracks tracks = {
        .cells = (struct track_cell *)block_at(&state->cells, 0) + before->cell_count,
        .parts = (struct track_part *)block_at(&state->parts, 0) + before->part_count};
    for (uint32_t i = 0; i < problem->part_count; i++) {
        struct series_part part = problem->parts[i];
        if (!state->own_list[i] || state->take_list[i] != are_taken)
            continue;
        state->part_list[before->part_count + tracks.part_count] =
            (struct track_part){(uint32_t)tracks.cell_count, part.cell_count, i, part.region};
        for (uint32_t cell = 0; cell < part.cell_count; cell++)
            state->cell_list[before->cell_count + tracks.cell_count++] =
                (struct track_cell){part.first_cell + cell, (uint32_t)tracks.part_count};
        tracks.part_count++;
    }
    return tracks;
}

static void lay_out(struct queue queue, struct series_state *state)
{
    const struct series_problem *problem = state->problem;
    struct series_sweep sweep = state->sweep;
    for (size_t i = 0; i < problem->part_count; i++)
        state->take_list[i] = state->own_list[i] && i >= sweep.first_part && i < sweep.end_part;
    state->taken = list_tracks(state, &(struct tracks){0}, true);
    size_t cells = state->taken.cell_count;
    state->surveyed = surveyed_cells(state, sweep, cells) ? list_tracks(state, &state->taken, false)
                                                          : (struct tracks){0};
    state->sides = (struct tracks){.cell_count = sides_of(sweep),
                                   .first_side = sweep.first_part / PARTS_PER_SIDE};
    state->stride = longest_stride(state);
    while (state->stride > GROUP_ROWS &&
           bytes_for(state, sweep, cells, state->stride) > state->store_bytes)
        state->stride /= 2;

    struct tracks *all[] = {&state->taken, &state->sides, &state->surveyed};
    const enum track_role roles[] = {role_in(sweep), TRACK_SIDES, TRACK_SURVEYED};
    char *store = block_at(&state->store, 0), *next = store;
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++) {
        all[i]->layout = layout_of(problem, roles[i], state->stride);
        all[i]->base = next;
        next = cell_at(all[i], all[i]->cell_count);
    }
    queue.run->clear(queue, store, (size_t)(next - store));
    queue.run->put(queue, state->cells.base, state->cell_list,
                   state->own_cells * sizeof *state->cell_list);
    queue.run->put(queue, state->parts.base, state->part_list,
                   state->own_parts * sizeof *state->part_list);
    queue.run->put(queue, state->takes.base, state->take_list,
                   size_round_up(problem->part_count, PARTS_PER_SIDE));
}

/* Whole numbers are all valid, so their frames need no judging. */
static void put_weights(struct queue queue, const struct series_state *state)
{
    enum { AT_ONCE = 4096 };
    const struct series_problem *problem = state->problem;
    double weights[AT_ONCE], unjudged = pixel_is_integer(problem->frame.type) ? 1 : -1;
    for (size_t first = 0; first < problem->lags.frames; first += AT_ONCE) {
        size_t count = size_min(AT_ONCE, problem->lags.frames - first);
        for (size_t i = 0; i < count; i++) {
            uint8_t verdict = state->sweep.verdicts[first + i];
            double gain = problem->gains ? problem->gains[first + i] : 1;
            weights[i] = verdict == FRAME_IS_LIVE ? gain : verdict ? 0 : unjudged * gain;
        }
        queue.run->put(queue, (double *)state->weights.base + first, weights,
                       count * sizeof *weights);
    }
}

void store_copy_slice(struct queue queue, const struct series_state *state,
                      struct series_slice slice, void *values, bool restores)
{
    if (slice.content == SLICE_OF_PIXELS) {
        size_t own = share_first_pixel(state->share), first = size_max(slice.first, own);
        size_t end = size_min(slice.first + slice.count, own + share_pixels(state->share));
        if (first >= end)
            return;
        double *kept = (double *)state->pixel_sums.base + (first - own),
               *saved = (double *)values + (first - slice.first);
        queue.run->put(queue, restores ? kept : saved, restores ? saved : kept,
                       (end - first) * sizeof(double));
        return;
    }
    bool are_sides = slice.content == SLICE_OF_SIDES;
    struct saving_call call = {
        are_sides ? state->sides : state->taken,
        layout_of(state->problem, are_sides ? TRACK_SIDES : TRACK_LAGS, GROUP_ROWS),
        slice,
        values,
        are_sides ? block_at(&state->takes, 0) : NULL,
        state->frames,
        restores};
    queue.run->save_cells(queue, &call, cell_indices(call.tracks.cell_count));
}

void store_begin(struct queue queue, struct series_state *state,
                 const struct series_arguments *call)
{
    const struct series_problem *problem = state->problem;
    state->sweep = call->sweep;
    state->has_runs = false;
    state->waiting_fields = 0;
    state->frames = state->digested = (uint32_t)call->first;
    for (uint32_t tier = 0, rows = state->frames; tier < MAX_TIERS;
         rows = state->correlated[tier++] / TIER_FOLD)
        state->correlated[tier] = rows / GROUP_ROWS * GROUP_ROWS;
    lay_out(queue, state);
    put_weights(queue, state);
    queue.run->put(queue, state->mask.base, call->sweep.mask, shape_volume(problem->frame.shape));
    queue.run->clear(queue, state->pixel_sums.base, share_pixels(state->share) * sizeof(double));
    if (call->sweep.holds_floats)
        queue.run->put(queue, state->block_scales.base, call->sweep.block_scales,
                       problem->region_count * series_blocks(problem) * sizeof(double));
    for (size_t i = 0; call->first > 0; i++) {
        struct series_slice slice = series_slice(problem, false, i);
        if (slice.content == SLICE_NONE)
            break;
        queue.run->put(queue, state->slice.base, (const char *)call->sweep.saved + slice.offset,
                       slice.bytes);
        store_copy_slice(queue, state, slice, state->slice.base, true);
    }
}
