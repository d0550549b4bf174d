/* The wide path's loops. Two tiles of a frame share one complex float32 transform, each less its
 * centre and equally loud. Their window sums run along z, y and x in turn, in double. */
#ifndef SLABCORR_KERNELS_WIDE_MATH_H
#define SLABCORR_KERNELS_WIDE_MATH_H

#include "base/simd.h"
#include "common/rows.h"
#include "score/f32_math.h"
#include "tiles/levels.h"
#include "tiles/transform.h"

struct pattern_call {
    const double *pattern;
    struct shape shape;
    struct fields spectrum;
};

SHARED_INLINE void load_pattern_row(const struct pattern_call *call, size_t index)
{
    struct row_share share = row_share_at(call->shape, index);
    double scale = 1 / (double)shape_volume(call->spectrum.storage);
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(call->shape, (size_t)row);
        const double *values = call->pattern + shape_index(call->shape, start);
        SHARE_LANES(x, call->shape.size[AXIS_X])
            field_store(call->spectrum.base, false,
                        field_index(call->spectrum, 0, start) + (size_t)x, values[x] * scale, 0);
    }
}

struct __attribute__((aligned(16))) window_sum {
    double sum, squares;
};

struct wide_call {
    struct score_tiling scoring;
    struct tile_set set;
    const struct tile_level *levels;
    struct fields fields;
    float *pixels; /* of each tile's span, less the centre; 0 where missing */

    /* Along z and y, for some planes. */
    const struct window_sum *sums;
    struct shape summed;
    int first_plane;

    float *maps;
    uint8_t *redo;
};

/* What a tile's field must be multiplied by; 0 if floats cannot hold it. */
SHARED_INLINE float wide_loudness(const struct tile_level *level)
{
    double loudest = level->loudest / level->scale;
    return loudest > 1e-12 && loudest < 1e15 ? (float)loudest : 0;
}

/* Leaves the places from `low` to `high` to the f64 path. They may reach beyond the map. */
SHARED_INLINE void redo_places(const struct wide_call *call, size_t frame, struct point low,
                               struct point high)
{
    const struct score_tiling *scoring = &call->scoring;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        low.at[axis] = int_max(low.at[axis], 0) / scoring->step.size[axis];
        high.at[axis] =
            int_min(high.at[axis], scoring->map.size[axis] - 1) / scoring->step.size[axis];
    }
    uint8_t *redo = call->redo + frame * shape_volume(scoring->tiles);
    for (int z = low.at[AXIS_Z]; z <= high.at[AXIS_Z]; z++)
        for (int y = low.at[AXIS_Y]; y <= high.at[AXIS_Y]; y++)
            for (int x = low.at[AXIS_X]; x <= high.at[AXIS_X]; x++)
                redo[shape_index(scoring->tiles, point_make(z, y, x))] = 1;
}

/* The windows that hold a missing pixel are done again, unless their covers know of it. */
SHARED_INLINE void redo_gaps(const struct wide_call *call, size_t entry, struct point start)
{
    const struct tile_set *set = &call->set;
    struct tile_place place = set_place(set, entry);
    size_t frame = set_frame(set, entry);
    struct pixel_row row = set_row(set, frame, &place, start);
    SHARE_LANES(x, shape_contains(place.pixels, start) ? place.pixels.size[AXIS_X] : 0) {
        if (row_has_pixel(&row, x) ? !isnan(row_pixel(&row, set->format.type, x))
                                   : call->scoring.window_covers != NULL)
            continue;
        struct point high = point_add(place.in_map, point_add(start, point_make(0, 0, x))), low;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            low.at[axis] = high.at[axis] - set->tiling.window.size[axis] + 1;
        redo_places(call, frame, low, high);
    }
}

/* The centre of integers is whole. */
SHARED_INLINE float centred_pixel(const struct pixel_row *row, enum pixel_type type, int x,
                                  double centre, float scale)
{
    if (type < PIXEL_F16)
        return row_has_pixel(row, x) && scale != 0
                   ? (float)(row_integer(row, type, x) - (int)centre)
                   : 0;
    double pixel = row_pixel(row, type, x);
    return isnan(pixel) || scale == 0 ? 0 : (float)(pixel - centre);
}

SHARED_INLINE void load_tile_pair_of(const struct wide_call *call, size_t index,
                                     enum pixel_type type)
{
    const struct tile_set *set = &call->set;
    struct shape span = tiling_span(&set->tiling);
    struct row_share share = row_share_at(span, index);
    size_t entry = 2 * share.image, frame = set_frame(set, entry);
    const struct tile_level *levels = call->levels + entry;
    struct tile_place places[2] = {set_place(set, entry), set_place(set, entry + 1)};
    double centres[2] = {levels[0].centre, levels[1].centre};
    float scales[2] = {wide_loudness(&levels[0]), wide_loudness(&levels[1])};
    for (int half = 0; half < 2; half++)
        scales[half] = scales[half] > 0 ? 1 / scales[half] : 0;

    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(span, (size_t)row);
        struct pixel_row first = set_row(set, frame, &places[0], start);
        struct pixel_row second = set_row(set, frame, &places[1], start);
        float *pixels = call->pixels + entry * shape_volume(span) + shape_index(span, start);
        struct complex_float *field = (struct complex_float *)call->fields.base +
                                      field_index(call->fields, share.image, start);
        SHARE_LANES(x, span.size[AXIS_X]) {
            float re = centred_pixel(&first, type, x, centres[0], scales[0]);
            float im = centred_pixel(&second, type, x, centres[1], scales[1]);
            struct complex_float both = {re * scales[0], im * scales[1]};
            pixels[x] = re;
            pixels[shape_volume(span) + (size_t)x] = im;
            field[x] = both;
        }
    }
}

SHARED_INLINE void load_tile_pair(const struct wide_call *call, size_t index)
{
    WITH_WORKING_TYPE(call->set.format.type, type, load_tile_pair_of(call, index, type));
    struct shape span = tiling_span(&call->set.tiling);
    struct row_share share = row_share_at(span, index);
    for (size_t entry = 2 * share.image; entry < 2 * share.image + 2; entry++)
        SHARE_ROWS(row, share.first, call->levels[entry].has_gaps ? share.end : 0)
            redo_gaps(call, entry, shape_row_start(span, (size_t)row));
}

/* Running sums along z or y, of pixels or else of sums. What they carry of a bright pixel's
 * rounding is far below the transform's error. */
struct slide_call {
    const float *pixels;
    const struct window_sum *from;
    struct shape from_shape;
    struct window_sum *to;
    struct shape to_shape;
    int axis, window, strip;
};

enum { SLIDING_COLUMNS = COOPERATING_THREADS };

SHARED_INLINE struct shape slide_shares(const struct slide_call *call)
{
    struct shape shares = call->to_shape;
    shares.size[AXIS_Z] =
        int_divide_up(shares.size[AXIS_Z], call->axis == AXIS_Z ? call->strip : 1);
    shares.size[AXIS_Y] =
        int_divide_up(shares.size[AXIS_Y], call->axis == AXIS_Y ? call->strip : 1);
    shares.size[AXIS_X] = int_divide_up(shares.size[AXIS_X], SLIDING_COLUMNS);
    return shares;
}

SHARED_INLINE struct window_sum slide_term(const struct slide_call *call, bool has_pixels,
                                           size_t index)
{
    if (!has_pixels)
        return call->from[index];
    double value = call->pixels[index];
    struct window_sum term = {value, value * value};
    return term;
}

SHARED_INLINE void slide_columns(const struct slide_call *call, size_t index, bool has_pixels)
{
    /* A GPU's thread has one column, and several loads under way. */
    enum { OWN_COLUMNS = SLIDING_COLUMNS / COOPERATIVE_STRIDE, RUN = OWN_COLUMNS == 1 ? 4 : 1 };
    struct shape shares = slide_shares(call);
    uint32_t tile = (uint32_t)index / (uint32_t)shape_volume(shares);
    struct point start = shape_point(shares, index - tile * shape_volume(shares));
    bool along_z = call->axis == AXIS_Z;
    struct point step = point_make(along_z, !along_z, 0);
    start.at[AXIS_Z] *= along_z ? call->strip : 1;
    start.at[AXIS_Y] *= along_z ? 1 : call->strip;
    start.at[AXIS_X] = start.at[AXIS_X] * SLIDING_COLUMNS + COOPERATIVE_RANK;
    int columns = int_min(OWN_COLUMNS, call->to_shape.size[AXIS_X] - start.at[AXIS_X]);
    int length = along_z ? call->to_shape.size[AXIS_Z] - start.at[AXIS_Z]
                         : call->to_shape.size[AXIS_Y] - start.at[AXIS_Y];
    size_t stride = shape_index(call->from_shape, step);
    size_t leaving = tile * shape_volume(call->from_shape) + shape_index(call->from_shape, start);
    size_t entering = leaving;
    struct window_sum *to =
        call->to + tile * shape_volume(call->to_shape) + shape_index(call->to_shape, start);
    if (columns <= 0)
        return;
    columns = OWN_COLUMNS == 1 ? 1 : columns;

    struct window_sum sums[OWN_COLUMNS] = {{0, 0}};
    for (int i = 1; i < call->window; i++, entering += stride)
        for (int x = 0; x < columns; x++) {
            struct window_sum in = slide_term(call, has_pixels, entering + (size_t)x);
            sums[x].sum += in.sum;
            sums[x].squares += in.squares;
        }
    length = int_min(length, call->strip);
    for (int first = 0; first < length; first += RUN)
        for (int x = 0; x < columns; x++) {
            struct window_sum in[RUN], out[RUN];
            UNROLLED
            for (int i = 0; i < RUN; i++) {
                size_t at = (size_t)int_min(first + i, length - 1) * stride + (size_t)x;
                in[i] = slide_term(call, has_pixels, entering + at);
                out[i] = slide_term(call, has_pixels, leaving + at);
            }
            UNROLLED
            for (int i = 0; i < RUN; i++) {
                struct window_sum whole = {sums[x].sum + in[i].sum,
                                           sums[x].squares + in[i].squares};
                if (first + i < length)
                    to[(size_t)(first + i) * stride + (size_t)x] = whole;
                sums[x].sum = whole.sum - out[i].sum;
                sums[x].squares = whole.squares - out[i].squares;
            }
        }
}

SHARED_INLINE void sum_along(const struct slide_call *call, size_t index)
{
    if (call->pixels)
        slide_columns(call, index, true);
    else
        slide_columns(call, index, false);
}

SHARED_INLINE struct f32_tile wide_numbers(const struct tile_level *level)
{
    const float ratio = (float)(WIDE_ERROR / SCORE_TOLERANCE);
    struct f32_tile tile;
    tile.pivot = level->centre;
    tile.centre = 0;
    tile.norm = wide_loudness(level);
    tile.least_spread = tile.norm * tile.norm * ratio * ratio;
    tile.flat_below = level->is_exact ? 0.25F : -INFINITY;
    tile.usable = level->is_exact || tile.norm > 0;
    return tile;
}

SHARED_INLINE void score_row_of(const struct wide_call *call, size_t entry, struct point start,
                                const struct tile_place *place, const struct f32_tile *tile,
                                enum score_method method, bool whole)
{
    const struct score_tiling *scoring = &call->scoring;
    int window = call->set.tiling.window.size[AXIS_X], width = place->scores.size[AXIS_X];
    const struct window_sum *columns =
        call->sums + entry * shape_volume(call->summed) + shape_index(call->summed, start);
    start.at[AXIS_Z] += call->first_plane;
    const float *dots = (const float *)call->fields.base +
                        2 * field_index(call->fields, entry / 2, start) + entry % 2;
    size_t frame = set_frame(&call->set, entry);
    struct point in_map = point_add(place->in_map, start);
    size_t first = shape_index(scoring->map, in_map);
    float *scores = call->maps + frame * shape_volume(scoring->map) + first;

    struct window_sum total = {0, 0};
    SHARE_LANES(x, window - 1) {
        total.sum += columns[x].sum;
        total.squares += columns[x].squares;
    }
    total.sum = row_sum(total.sum);
    total.squares = row_sum(total.squares);
    SHARE_LANES(lane, int_divide_up(width, COOPERATIVE_LANES) * COOPERATIVE_LANES) {
        int x = int_min(lane, width - 1);
        struct window_sum in = columns[x + window - 1], out = columns[int_max(x - 1, 0)];
        float dot = dots[2 * x] * tile->norm;
        double sum = row_running_sum(in.sum - (x ? out.sum : 0), &total.sum);
        double squares = row_running_sum(in.squares - (x ? out.squares : 0), &total.squares);
        if (lane >= width)
            continue;
        struct window_cover cover = {0, 0, 0};
        if (!whole)
            cover = window_cover_at(scoring, first + (size_t)x);
        float score = f32_score(scoring, tile, method, whole, cover, sum,
                                window_spread(scoring, whole, cover, sum, squares), dot);
        scores[x] = score;
        struct point own = point_add(in_map, point_make(0, 0, x));
        if (score == F32_UNTRUSTED || !tile->usable)
            redo_places(call, frame, own, own);
    }
}

SHARED_INLINE void score_row(const struct wide_call *call, size_t index)
{
    struct row_share share = row_share_at(call->summed, index);
    struct tile_place place = set_place(&call->set, share.image);
    struct f32_tile tile = wide_numbers(&call->levels[share.image]);
    enum score_method method = call->scoring.problem.method;
    bool whole = !call->scoring.window_covers;
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(call->summed, (size_t)row);
        if (!shape_contains(place.scores, point_add(start, point_make(call->first_plane, 0, 0))))
            continue;
        if (whole && method == SCORE_ZNCC)
            score_row_of(call, share.image, start, &place, &tile, SCORE_ZNCC, true);
        else
            score_row_of(call, share.image, start, &place, &tile, method, whole);
    }
}

#endif
