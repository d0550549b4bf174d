#include <stdlib.h>
#include <string.h>

#include "series/state.h"

/* Points in a group of transforms. With fewer, a GPU idles as each of its kernels starts and ends.
 * The CPU's groups of frames must stay in its cache. */
#define GROUP_POINTS ((size_t)1 << 24)

/* No product wraps around. */
static int padded_length(uint32_t frames)
{
    size_t length = 4;
    while (length < 2 * (size_t)frames)
        length *= 2;
    for (size_t eighths = 5; eighths <= 6; eighths++)
        if (length >= 16 && length / 8 * eighths >= 2 * (size_t)frames)
            return (int)(length / 8 * eighths);
    return (int)length;
}

static struct error *open_transforms(struct series_state *state)
{
    const struct series_problem *problem = state->problem;
    const struct kernel_site *site = state->site;
    struct real_fft *space = &state->in_space, *time = &state->in_time;
    struct error *error = NULL;
    if (problem->background) {
        size_t pixels = shape_volume(problem->frame.shape);
        size_t points = site->backend == &cpu_backend ? cpu_backend.batch_points : GROUP_POINTS;
        *space =
            (struct real_fft){problem->frame.shape, false,
                              size_clamp(points / pixels, 1, size_min(problem->lags.frames, 256))};
        error = site->backend->open_real(space, site);
        arena_reserve_constant(site->arena, &state->background, problem->background,
                               pixels * sizeof(double));
        arena_reserve_constant(site->arena, &state->taper, problem->taper, pixels * sizeof(double));
    }
    if (!error && problem->lags.is_every) {
        int length = padded_length(problem->lags.frames);
        state->has_pieces = site->backend->add_part_powers && length > POWER_PIECE / 2 &&
                            length <= POWER_PIECE * MOST_POWER_PIECES;
        if (state->has_pieces)
            length = (int)size_round_up(2 * (size_t)problem->lags.frames, POWER_PIECE);
        size_t group = size_min(GROUP_POINTS / (state->has_pieces ? 4 : 1) / (size_t)length,
                                size_round_up(problem->cell_count / 4, CELL));
        *time = (struct real_fft){{{1, 1, length}}, true, size_max(group, 1)};
        error = site->backend->open_real(time, site);
        size_t runs = problem->lags.frames / 2 + 1;
        arena_reserve(site->arena, &state->runs, 1, runs * sizeof *state->run_list);
        state->run_list = calloc(runs, sizeof *state->run_list);
        error = error || state->run_list ? error : error_out_of_memory();
    }
    size_t power_bytes = time->group * time->spectrum_stride * 2 * sizeof(double);
    arena_reserve(site->arena, &state->fields, 1,
                  size_max(space->group * space->field_stride * sizeof(float),
                           time->group * time->field_stride * sizeof(double)));
    arena_reserve(site->arena, &state->spectra, 1,
                  size_max(space->group * space->spectrum_stride * 2 * sizeof(float), power_bytes));
    arena_reserve(site->arena, &state->powers, 1, power_bytes);
    return error;
}

static struct error *open_series(void *opaque, const void *share, const struct kernel_site *site)
{
    struct series_state *state = opaque;
    state->share = share;
    state->site = site;
    const struct series_problem *problem = state->problem = state->share->problem;
    for (size_t i = 0; i < problem->part_count; i++) {
        state->own_parts += state->share->owns[i];
        state->own_cells += state->share->owns[i] ? problem->parts[i].cell_count : 0;
    }
    size_t side_parts = size_round_up(problem->part_count, PARTS_PER_SIDE);
    state->cell_list = calloc(state->own_cells + 1, sizeof *state->cell_list);
    state->part_list = calloc(state->own_parts + 1, sizeof *state->part_list);
    state->take_list = calloc(side_parts + 1, 1);
    state->own_list = calloc(side_parts + 1, 1);
    if (!state->own_list || !state->cell_list || !state->part_list || !state->take_list)
        return error_out_of_memory();
    memcpy(state->own_list, state->share->owns, problem->part_count);

    struct arena *arena = site->arena;
    arena_reserve_constant(arena, &state->sources, problem->sources,
                           problem->cell_count * CELL * sizeof *problem->sources);
    arena_reserve(arena, &state->mask, 1, shape_volume(problem->frame.shape));
    arena_reserve(arena, &state->weights, 1, problem->lags.frames * sizeof(double));
    arena_reserve(arena, &state->pixel_sums, 1, share_pixels(state->share) * sizeof(double));
    arena_reserve(arena, &state->cells, 1, state->own_cells * sizeof *state->cell_list);
    arena_reserve(arena, &state->parts, 1, state->own_parts * sizeof *state->part_list);
    arena_reserve(arena, &state->takes, 1, side_parts);
    arena_reserve(arena, &state->block_scales, 1,
                  problem->region_count * series_blocks(problem) * sizeof(double));
    arena_reserve(arena, &state->slice, 1,
                  problem->is_saved ? series_slice_bytes(problem, false) : 0);
    struct error *error = open_transforms(state);
    store_size(state);
    arena_reserve(arena, &state->store, 1, state->store_bytes);
    return error;
}

static void close_series(void *opaque)
{
    struct series_state *state = opaque;
    state->site->backend->close_real(&state->in_space);
    state->site->backend->close_real(&state->in_time);
    free(state->cell_list);
    free(state->part_list);
    free(state->own_list);
    free(state->take_list);
    free(state->run_list);
}

static struct error *run_series(void *opaque, size_t stream, const void *arguments)
{
    struct series_state *state = opaque;
    const struct series_arguments *call = arguments;
    struct queue queue = queue_of(state->site, stream);
    struct error *error = NULL;
    switch (call->action) {
    case SERIES_REACH: {
        int64_t answers[] = {
            (int64_t)(state->problem->part_count - store_reach(state, call->sweep)), 1};
        queue.run->put(queue, call->results, answers, sizeof answers[0]);
        queue.run->put(queue, call->votes, answers + 1, sizeof answers[1]);
        break;
    }
    case SERIES_BEGIN:
        store_begin(queue, state, call);
        break;
    case SERIES_FRAMES:
        error = intake_frames(queue, state, call);
        break;
    case SERIES_SLICE:
        store_copy_slice(queue, state, call->slice, call->results, false);
        break;
    case SERIES_LAGS:
        error = collect_lags(queue, state, call);
        break;
    case SERIES_PRODUCTS:
        collect_products(queue, state, call);
    }
    return error_first(error, queue.run->check("correlating in time"));
}

const struct kernel series_stage = {sizeof(struct series_state), open_series, run_series,
                                    close_series};
