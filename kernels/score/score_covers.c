/* The mask and the frame's edge are the same in every frame, so their effect on each window is
 * worked out once, and masked frames stay on the f32 path. */
#include <stdlib.h>

#include "common/fft.h"
#include "score/score_tiling.h"

/* A part of the unit template with less spread than this may be constant. */
#define MIN_PATTERN_SPREAD 1e-6

struct cover_work {
    struct score_tiling *tiling;
    struct complex_double *box_spectrum;
    struct complex_double *gaps; /* 1 where a pixel is missing */
    struct complex_double *pattern_sums;
    struct fft_plan *forward, *backward;
};

static struct tile_cover mark_gaps(const struct score_tiling *tiling, struct tile_place place,
                                   struct complex_double *gaps)
{
    const struct frame_format *frame = &tiling->problem.frame;
    struct tile_cover cover = {0};
    for (size_t i = 0; i < shape_volume(tiling->tile); i++) {
        struct point offset = shape_point(tiling->tile, i);
        struct point point = point_add(place.in_frame, offset);
        bool needed = shape_contains(place.pixels, offset);
        bool valid = needed && shape_contains(frame->shape, point) &&
                     !(frame->mask && frame->mask[shape_index(frame->shape, point)]);
        gaps[i] = complex_make(needed && !valid, 0);
        if (valid && cover.valid++ == 0)
            cover.pivot = (uint32_t)shape_index(frame->shape, point);
    }
    return cover;
}

/* Leaves in `gaps` the number of gaps in each window, and in `pattern_sums` the sums of the unit
 * template and of its square over them. */
static void correlate_gaps(const struct cover_work *work)
{
    const struct score_tiling *tiling = work->tiling;
    struct complex_double *gaps = work->gaps;
    struct complex_double *sums = work->pattern_sums;
    fft_run(work->forward, gaps, gaps);
    for (size_t i = 0; i < shape_volume(tiling->tile); i++) {
        struct complex_double plain = tiling->spectrum[i];
        struct complex_double square = tiling->square_spectrum[i];
        struct complex_double both = complex_make(plain.re - square.im, plain.im + square.re);
        work->pattern_sums[i] = complex_multiply(work->gaps[i], both);
        work->gaps[i] = complex_multiply(work->gaps[i], work->box_spectrum[i]);
    }
    fft_run(work->backward, gaps, gaps);
    fft_run(work->backward, sums, sums);
}

static void cover_tile(const struct cover_work *work, size_t tile)
{
    struct score_tiling *tiling = work->tiling;
    struct tile_place place = tile_place_of(tiling, tile);
    tiling->tile_covers[tile] = mark_gaps(tiling, place, work->gaps);
    if (tiling->tile_covers[tile].valid < shape_volume(place.pixels))
        correlate_gaps(work);

    size_t plane = shape_volume(tiling->map);
    for (size_t i = 0; i < shape_volume(place.scores); i++) {
        struct point offset = shape_point(place.scores, i);
        size_t at = shape_index(tiling->tile, offset);
        double count = tiling->window_pixels - rint(work->gaps[at].re);
        double sum = 0;
        double spread = 1;
        if (count < tiling->window_pixels) {
            sum = -work->pattern_sums[at].re;
            spread = 1 - work->pattern_sums[at].im - sum * sum / fmax(count, 1);
        }
        float *cover =
            tiling->window_covers + shape_index(tiling->map, point_add(place.in_map, offset));
        cover[COVER_COUNT * plane] = (float)count;
        cover[COVER_SUM * plane] = (float)sum;
        cover[COVER_NORM * plane] = spread > MIN_PATTERN_SPREAD ? (float)sqrt(spread) : 0;
    }
}

static struct error *find_partial_covers(struct score_tiling *tiling)
{
    size_t window_size = shape_volume(tiling->problem.pattern.shape);
    size_t tile_bytes =
        size_round_up(shape_volume(tiling->tile) * sizeof(struct complex_double), ARENA_ALIGNMENT);
    double *ones = calloc(window_size, sizeof *ones);
    struct cover_work work = {
        .tiling = tiling,
        .gaps = aligned_alloc(ARENA_ALIGNMENT, tile_bytes),
        .pattern_sums = aligned_alloc(ARENA_ALIGNMENT, tile_bytes),
        .forward = fft_plan_complex(tiling->tile, tiling->tile, FFT_FORWARD),
        .backward = fft_plan_complex(tiling->tile, tiling->tile, FFT_BACKWARD),
    };
    tiling->window_covers = calloc(shape_volume(tiling->map), COVER_PLANES * sizeof(float));
    struct error *error = NULL;
    if (!ones || !work.gaps || !work.pattern_sums || !work.forward || !work.backward ||
        !tiling->window_covers) {
        error = error_out_of_memory();
        goto cleanup;
    }

    for (size_t i = 0; i < window_size; i++)
        ones[i] = 1;
    error = score_tiling_spectrum(tiling, ones, &work.box_spectrum);
    for (size_t tile = 0; !error && tile < shape_volume(tiling->tiles); tile++)
        cover_tile(&work, tile);

cleanup:
    free(ones);
    free(work.box_spectrum);
    free(work.gaps);
    free(work.pattern_sums);
    fft_destroy(work.forward);
    fft_destroy(work.backward);
    return error;
}

struct error *score_tiling_find_covers(struct score_tiling *tiling)
{
    const struct score_problem *problem = &tiling->problem;
    size_t tile_count = shape_volume(tiling->tiles);
    tiling->tile_covers = calloc(tile_count, sizeof *tiling->tile_covers);
    if (!tiling->tile_covers)
        return error_out_of_memory();
    if (problem->frame.mask || problem->padding.at[AXIS_Y] || problem->padding.at[AXIS_X])
        return find_partial_covers(tiling);

    for (size_t tile = 0; tile < tile_count; tile++) {
        struct tile_place place = tile_place_of(tiling, tile);
        tiling->tile_covers[tile] =
            (struct tile_cover){(uint32_t)shape_index(problem->frame.shape, place.in_frame),
                                (uint32_t)shape_volume(place.pixels)};
    }
    return NULL;
}
