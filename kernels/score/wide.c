#include "score/wide.h"

#include "score/wide_math.h"

/* A volume's window sums are taken a few planes at a time, since they are four times its size. */
enum { SUMMED_POINTS = 1 << 22 };

/* A strip of running sums starts with a whole window's. */
enum { MIN_STRIP = 32, STRIPS_PER_WINDOW = 2 };

static struct shape summed_shape(const struct wide_path *wide, const struct tiling *tiling,
                                 int axis)
{
    struct shape shape = tiling_span(tiling);
    shape.size[AXIS_Z] = wide->planes_at_once;
    shape.size[AXIS_Y] = axis == AXIS_Y ? tiling->step.size[AXIS_Y] : shape.size[AXIS_Y];
    return shape;
}

struct error *wide_open(struct wide_path *wide, const struct score_tiling *tiling,
                        const struct kernel_site *site)
{
    const struct tiling *own = &tiling->wide;
    struct shape span = tiling_span(own), shape = tiling_lengths(own, site->backend->line_length);
    size_t field_bytes = shape_volume(shape) * sizeof(struct complex_float);
    size_t streams = site->stream_count;
    size_t pairs = size_min(4 * site->backend->batch_points / shape_volume(shape),
                            site->spare_bytes / (6 * field_bytes));
    pairs = wide->pairs_at_once =
        size_clamp(pairs, 1, site->capacity * size_divide_up(shape_volume(own->tiles), 2));
    int slabs = (int)size_divide_up(shape_volume(span), SUMMED_POINTS);
    wide->planes_at_once = int_divide_up(own->step.size[AXIS_Z], slabs);

    arena_reserve_constant(site->arena, &wide->unit_pattern, tiling->unit_pattern,
                           shape_volume(own->window) * sizeof(double));
    arena_reserve(site->arena, &wide->spectrum, streams, field_bytes);
    arena_reserve(site->arena, &wide->fields, streams, pairs * field_bytes);
    arena_reserve(site->arena, &wide->pixels, streams,
                  2 * pairs * shape_volume(span) * sizeof(float));
    for (int axis = AXIS_COUNT - own->axis_count; axis < AXIS_X; axis++)
        arena_reserve(site->arena, axis == AXIS_Z ? &wide->plane_sums : &wide->column_sums, streams,
                      2 * pairs * shape_volume(summed_shape(wide, own, axis)) *
                          sizeof(struct window_sum));
    arena_reserve(site->arena, &wide->redo, streams, site->capacity * shape_volume(tiling->tiles));
    leveller_open(&wide->leveller, span, own->window, 2 * pairs, site);
    return transform_open(&wide->transform, shape, own->axis_count, false, site);
}

void wide_close(struct wide_path *wide)
{
    transform_close(&wide->transform);
}

/* On the host it would take a thousand times as long. */
static void make_spectrum(struct queue queue, const struct wide_path *wide, struct shape window)
{
    struct fields spectrum = {block_at(&wide->spectrum, queue.stream), wide->transform.shape};
    struct pattern_call call = {block_at(&wide->unit_pattern, 0), window, spectrum};
    queue.run->load_pattern_rows(queue, &call, row_shares(window));
    transform_to_spectra(queue, &wide->transform, spectrum, window, 1);
}

static void slide(struct queue queue, struct slide_call call, size_t tiles)
{
    int length = call.to_shape.size[call.axis];
    call.strip = call.axis == AXIS_Z ? length : int_max(MIN_STRIP, call.window / STRIPS_PER_WINDOW);
    queue.run->sum_all_along(queue, &call, tiles * shape_volume(slide_shares(&call)));
}

/* Turns the dot products into scores. */
static void normalise(struct queue queue, const struct wide_path *wide, struct wide_call call)
{
    const struct tiling *tiling = &call.set.tiling;
    struct shape span = tiling_span(tiling), scores = tiling->step;
    struct window_sum *plane_sums = block_at(&wide->plane_sums, queue.stream);
    struct window_sum *column_sums = block_at(&wide->column_sums, queue.stream);
    call.sums = column_sums;
    for (; call.first_plane < scores.size[AXIS_Z]; call.first_plane += wide->planes_at_once) {
        struct shape planes = summed_shape(wide, tiling, AXIS_Z);
        call.summed = summed_shape(wide, tiling, AXIS_Y);
        call.summed.size[AXIS_Z] = planes.size[AXIS_Z] =
            int_min(wide->planes_at_once, scores.size[AXIS_Z] - call.first_plane);
        if (plane_sums)
            slide(queue,
                  (struct slide_call){
                      call.pixels + shape_index(span, point_make(call.first_plane, 0, 0)), NULL,
                      span, plane_sums, planes, AXIS_Z, tiling->window.size[AXIS_Z]},
                  call.set.count);
        slide(queue,
              (struct slide_call){plane_sums ? NULL : call.pixels, plane_sums, planes, column_sums,
                                  call.summed, AXIS_Y, tiling->window.size[AXIS_Y]},
              call.set.count);
        queue.run->score_rows(queue, &call, call.set.count * row_shares(call.summed));
    }
}

const uint8_t *wide_score(struct queue queue, struct wide_path *wide,
                          const struct score_tiling *tiling, const struct score_arguments *call)
{
    const struct tiling *own = &tiling->wide;
    struct shape span = tiling_span(own);
    size_t per_frame = size_round_up(shape_volume(own->tiles), 2);
    struct wide_call group = {
        *tiling,
        {tiling->problem.frame, call->frames, *own, .per_frame = (uint32_t)per_frame},
        .fields = {block_at(&wide->fields, queue.stream), wide->transform.shape},
        .pixels = block_at(&wide->pixels, queue.stream),
        .maps = call->maps,
        .redo = block_at(&wide->redo, queue.stream),
    };
    if (!wide->has_spectrum[queue.stream])
        make_spectrum(queue, wide, own->window);
    wide->has_spectrum[queue.stream] = true;
    queue.run->clear(queue, group.redo, call->frame_count * shape_volume(tiling->tiles));

    for (size_t total = call->frame_count * per_frame; group.set.first < total;
         group.set.first += group.set.count) {
        size_t pairs = size_min(wide->pairs_at_once, (total - group.set.first) / 2);
        group.set.count = (uint32_t)(2 * pairs);
        group.levels = leveller_run(queue, &wide->leveller, &group.set);
        queue.run->load_tile_pairs(queue, &group, pairs * row_shares(span));
        transform_correlate(queue, &wide->transform,
                            &(struct correlation){group.fields, span,
                                                  block_at(&wide->spectrum, queue.stream), 1, pairs,
                                                  .to = group.fields, .kept = own->step});
        normalise(queue, wide, group);
    }
    return group.redo;
}
