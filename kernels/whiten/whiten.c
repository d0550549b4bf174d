#include "whiten/whiten_math.h"

/* Along each axis. More patches would only take longer. */
enum { MOST_PATCHES_2D = 32, MOST_PATCHES_3D = 3 };

/* About as far as the filter reaches. */
enum { MARGIN = 16 };

enum { TILE_POINTS = 1 << 24 };

struct whiten_state {
    const struct whiten_problem *problem;
    const struct kernel_site *site;
    struct point margin;
    struct shape patches;
    struct tiling tiles;
    struct transform of_patches, of_tiles, of_templates;
    struct leveller leveller;
    size_t frames_at_once;
    struct block mask, fields, filters, powers, gains;
};

static struct error *open_whiten(void *opaque, const void *opaque_problem,
                                 const struct kernel_site *site)
{
    struct whiten_state *state = opaque;
    const struct whiten_problem *problem = state->problem = opaque_problem;
    int axes = problem->frame.axis_count;
    struct shape patch = {{1, 1, 1}}, padded = patch;
    state->site = site;
    state->patches = patch;
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        state->margin.at[axis] = MARGIN;
        state->patches.size[axis] =
            int_clamp(int_divide_up(2 * problem->frame.shape.size[axis], PATCH_SIDE) - 1, 1,
                      axes == 3 ? MOST_PATCHES_3D : MOST_PATCHES_2D);
        patch.size[axis] = PATCH_SIDE;
        padded.size[axis] = common_line_length(problem->window.size[axis] + MARGIN);
    }
    state->tiles = (struct tiling){axes, point_subtract(point_make(0, 0, 0), state->margin),
                                   problem->frame.shape, shape_around(state->margin)};
    tiling_divide(&state->tiles, TILE_POINTS, false);
    /* The filter is sampled at a transform's frequencies, so all devices take the same. */
    struct shape tile = tiling_lengths(&state->tiles, common_line_length);

    size_t filtered = size_max(shape_volume(tile), shape_volume(padded));
    size_t points = size_max(filtered, shape_volume(state->patches) * shape_volume(patch));
    size_t bytes = sizeof(struct complex_float), streams = site->stream_count;
    size_t frames = size_min(site->backend->batch_points, site->spare_bytes / (4 * bytes)) / points;
    frames = state->frames_at_once = size_clamp(frames, 1, problem->most_frames);
    arena_reserve_constant(site->arena, &state->mask, problem->frame.mask,
                           shape_volume(problem->frame.shape));
    arena_reserve(site->arena, &state->fields, streams, frames * points * bytes);
    arena_reserve(site->arena, &state->filters, streams, frames * filtered * bytes);
    arena_reserve(site->arena, &state->powers, streams, frames * RING_COUNT * sizeof(double));
    arena_reserve(site->arena, &state->gains, streams, frames * RING_COUNT * sizeof(double));
    leveller_open(&state->leveller, problem->frame.shape, problem->frame.shape, frames, site);
    struct error *error = transform_open(&state->of_patches, patch, axes, false, site);
    if (!error)
        error = transform_open(&state->of_tiles, tile, axes, false, site);
    return error ? error : transform_open(&state->of_templates, padded, axes, false, site);
}

static void close_whiten(void *opaque)
{
    struct whiten_state *state = opaque;
    transform_close(&state->of_patches);
    transform_close(&state->of_tiles);
    transform_close(&state->of_templates);
}

static struct whiten_rings rings_of(const struct whiten_state *state, size_t stream,
                                    struct fields spectra)
{
    return (struct whiten_rings){spectra, shape_volume(state->patches),
                                 block_at(&state->powers, stream), block_at(&state->gains, stream)};
}

static void measure_spectra(struct queue queue, const struct whiten_state *state,
                            struct whiten_load load, size_t frames)
{
    size_t count = frames * shape_volume(state->patches);
    load.source = FROM_PATCHES;
    load.patches = state->patches;
    load.to.storage = state->of_patches.shape;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        load.filled.size[axis] = int_min(load.to.storage.size[axis], load.format.shape.size[axis]);
    queue.run->load_all_for_filter(queue, &load, count * row_shares(load.filled));
    transform_to_spectra(queue, &state->of_patches, load.to, load.filled, count);
    struct whiten_rings rings = rings_of(state, queue.stream, load.to);
    queue.run->sum_rings(queue, &rings, frames * RING_COUNT);
    queue.run->find_gains(queue, &rings, frames);
}

static void make_filters(struct queue queue, const struct whiten_state *state, struct shape shape,
                         size_t frames)
{
    struct whiten_rings rings = rings_of(
        state, queue.stream, (struct fields){block_at(&state->filters, queue.stream), shape});
    queue.run->spread_gains(queue, &rings, frames * row_shares(shape));
}

static void filter(struct queue queue, const struct whiten_state *state,
                   const struct transform *transform, struct whiten_store store, size_t frames)
{
    struct whiten_load *load = &store.load;
    struct shape kept = store.kept;
    load->to.storage = transform->shape;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        kept.size[axis] += store.margin.at[axis];
    queue.run->load_all_for_filter(queue, load, frames * row_shares(load->filled));
    transform_correlate(queue, transform,
                        &(struct correlation){load->to, load->filled,
                                              block_at(&state->filters, queue.stream), frames, 1,
                                              .to = load->to, .kept = kept});
    queue.run->store_all_filtered(queue, &store, frames * row_shares(store.kept));
}

/* The filter's ripples would give scores of about 0 to windows that have none, and so make all
 * others seem more significant. */
static void mark_flat_windows(struct queue queue, const struct whiten_problem *problem,
                              const struct whiten_arguments *call, size_t first, size_t frames)
{
    struct flat_call flat = {problem->frame, call->frames, first, .marks = call->white_frames};
    int axes = problem->frame.axis_count;
    for (int step = 0; step < 2 * axes; step++) {
        flat.axis = AXIS_X - step % axes;
        flat.side = problem->window.size[flat.axis];
        flat.is_first = step == 0;
        flat.dilates = step >= axes;
        flat.line_count =
            frames * shape_volume(flat.format.shape) / (size_t)flat.format.shape.size[flat.axis];
        queue.run->mark_all_flat(queue, &flat,
                                 size_divide_up(flat.line_count, COOPERATING_THREADS));
    }
}

static void whiten_frames(struct queue queue, const struct whiten_state *state,
                          const struct whiten_arguments *call, size_t first, size_t frames)
{
    const struct whiten_problem *problem = state->problem;
    const struct shape one = {{1, 1, 1}}, shape = problem->frame.shape;
    struct tile_set whole = {
        problem->frame,
        call->frames,
        {problem->frame.axis_count, .map = shape, .window = one, .step = shape, .tiles = one},
        0,
        1,
        (uint32_t)first,
        (uint32_t)frames};
    whole.format.mask = block_at(&state->mask, 0);
    struct whiten_load load = {FROM_TILE,
                               whole.format,
                               call->frames,
                               first,
                               leveller_run(queue, &state->leveller, &whole),
                               one,
                               .to.base = block_at(&state->fields, queue.stream)};
    measure_spectra(queue, state, load, frames);
    mark_flat_windows(queue, problem, call, first, frames);

    load.filled = state->of_tiles.shape;
    make_filters(queue, state, load.filled, frames);
    for (size_t tile = 0; tile < shape_volume(state->tiles.tiles); tile++) {
        struct tile_place place = tiling_place(&state->tiles, tile);
        load.corner = place.in_frame;
        filter(queue, state, &state->of_tiles,
               (struct whiten_store){load, state->margin, place.scores, call->white_frames},
               frames);
    }

    size_t size = shape_volume(problem->window), bank_size = (size_t)problem->template_count * size;
    load = (struct whiten_load){FROM_TEMPLATE,
                                {problem->frame.axis_count, problem->window, PIXEL_F64},
                                call->bank,
                                0,
                                load.levels,
                                one,
                                .filled = problem->window,
                                .to = load.to};
    make_filters(queue, state, state->of_templates.shape, frames);
    for (; load.first_frame < (size_t)problem->template_count; load.first_frame++)
        filter(queue, state, &state->of_templates,
               (struct whiten_store){load, .kept = problem->window, .bank_size = bank_size,
                                     .white_template = call->white_banks + first * bank_size +
                                                       load.first_frame * size},
               frames);
}

static struct error *run_whiten(void *opaque, size_t stream, const void *arguments)
{
    const struct whiten_state *state = opaque;
    const struct whiten_arguments *call = arguments;
    struct queue queue = queue_of(state->site, stream);
    for (size_t first = 0; first < call->frame_count; first += state->frames_at_once)
        whiten_frames(queue, state, call, first,
                      size_min(state->frames_at_once, call->frame_count - first));
    return queue.run->check("whitening");
}

const struct kernel whiten_stage = {sizeof(struct whiten_state), open_whiten, run_whiten,
                                    close_whiten};
