/* Each sum comes with a bound on its error. A window whose score they leave in doubt is summed
 * pixel by pixel. */
#ifndef SLABCORR_KERNELS_SUMS_MATH_H
#define SLABCORR_KERNELS_SUMS_MATH_H

#include "base/simd.h"
#include "common/rows.h"
#include "score/f64_math.h"
#include "search/fit_math.h"
#include "search/sums.h"

/* For each of the covariance and the two spreads, of which a score has only the roots. */
#define SUM_TOLERANCE (SCORE_TOLERANCE / 2)

struct term_call {
    struct tile_set set;
    const struct tile_level *levels;
    enum term term;
    bool is_double;
    struct fields to;
};

/* The two parts of a field share their errors, so these make them equally loud. */
SHARED_INLINE double square_gain(const struct tile_level *level)
{
    return level->peak > 0 ? 1 / level->peak : 1;
}

SHARED_INLINE double gap_gain(const struct tile_level *level, struct shape window)
{
    return level->loudest > 0 && level->loudest < INFINITY
               ? level->loudest / sqrt((double)shape_volume(window))
               : 1;
}

/* A mask that covers only such pixels, and those of the tile's plateau, sees no contrast. */
SHARED_INLINE bool is_like_neighbours(const struct tile_set *set, size_t frame, struct point at,
                                      double pixel)
{
    for (int side = 2 * AXIS_COUNT - 1; side >= 0; side--) {
        struct point other = at;
        other.at[side / 2] += side % 2 ? 1 : -1;
        if (shape_contains(set->format.shape, other) &&
            frame_pixel(&set->format, set->frames, frame, other) != pixel)
            return false;
    }
    return true;
}

SHARED_INLINE void load_term_of(const struct term_call *call, size_t index, enum pixel_type type)
{
    const struct tile_set *set = &call->set;
    struct shape span = tiling_span(&set->tiling);
    struct row_share share = row_share_at(span, index);
    struct tile_place place = set_place(set, share.image);
    const struct tile_level level = call->levels[share.image];
    double of_squares = call->term == TERM_MOMENTS ? square_gain(&level) : 0;
    double of_gaps = call->term == TERM_DOTS ? gap_gain(&level, set->tiling.window) : 0;
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(span, (size_t)row);
        struct pixel_row pixels = set_row(set, set_frame(set, share.image), &place, start);
        int needed = shape_contains(place.pixels, start) ? place.pixels.size[AXIS_X] : 0;
        size_t first = field_index(call->to, share.image, start);
        SHARE_LANES(x, span.size[AXIS_X]) {
            double pixel = row_pixel(&pixels, type, x), gap = isnan(pixel) && x < needed;
            double value = isnan(pixel) ? 0 : level_apply(&level, pixel);
            if (call->term == TERM_COVERS)
                field_store(call->to.base, call->is_double, first + (size_t)x, gap,
                            !isnan(pixel) && pixel != level.plateau &&
                                !is_like_neighbours(set, set_frame(set, share.image),
                                                    point_add(point_add(place.in_frame, start),
                                                              point_make(0, 0, x)),
                                                    pixel));
            else
                field_store(call->to.base, call->is_double, first + (size_t)x, value,
                            of_squares * value * value + of_gaps * gap);
        }
    }
}

SHARED_INLINE void load_term(const struct term_call *call, size_t index)
{
    WITH_WORKING_TYPE(call->set.format.type, type, load_term_of(call, index, type));
}

struct sums_call {
    struct search_part part;
    struct tile_set set; /* one tile of the part */
    const struct tile_level *levels;
    bool is_double, weights_vary;
    struct tile_verdict *verdict; /* while the ways are being chosen */

    struct kernel_choice variants; /* with no values, the core */
    int first_variant;
    struct copy_level core_level;

    /* [frame][variant]; but for weights that do not vary, the first two are [frame]. */
    struct shape storage;
    void *moments, *covers, *dots, *squares;
};

struct sum_errors {
    double moments, covers, dots, gap_values, gap_squares;
};

SHARED_INLINE struct sum_errors errors_of(const struct tile_level *level, struct shape window,
                                          const struct copy_level *copy, bool is_double)
{
    double unit = M_SQRT2 * (is_double ? F64_ERROR : WIDE_ERROR);
    double of_marks = unit * sqrt((double)shape_volume(window));
    struct sum_errors errors = {unit * level->loudest * copy->weight_norm,
                                of_marks * copy->weight_norm, unit * level->loudest, of_marks,
                                of_marks * copy->square_norm};
    return errors;
}

SHARED_INLINE double spread_error(const struct tile_level *level, const struct sum_errors *errors,
                                  double mean)
{
    return errors->moments * (level->peak + 2 * fabs(mean)) +
           (level->has_gaps ? errors->covers * mean * mean : 0);
}

/* One variant on one frame, for the places of a share. */
struct sums_view {
    struct tile_place place;
    struct tile_level level;
    struct copy_level copy;
    struct sum_errors errors;
    struct window_view window;
    size_t first_moment, first_dot;
    float *scales;
};

SHARED_INLINE struct sums_view view_of(const struct sums_call *call, size_t entry, size_t member)
{
    const struct kernel_choice *variants = &call->variants;
    const struct copies *copies = &variants->copies;
    size_t copy = entry * variants->per_frame + variants->first + member;
    struct sums_view view;
    view.place = set_place(&call->set, entry);
    view.level = call->levels[entry];
    view.copy = copies->values ? copies->levels[copy] : call->core_level;
    view.errors = errors_of(&view.level, copies->window, &view.copy, call->is_double);
    struct window_view window = {
        &call->set.format,
        call->set.frames,
        set_frame(&call->set, entry),
        view.place.in_frame,
        copies->window,
        copies->weights + copy * copies->weight_stride,
        copies->values ? copies->values + copy * shape_volume(copies->window) : NULL,
        view.copy.total};
    view.window = window;
    view.first_dot = (entry * variants->count + member) * shape_volume(call->storage);
    view.first_moment = call->weights_vary ? view.first_dot : entry * shape_volume(call->storage);
    view.scales = call->part.scales + entry * shape_volume(call->part.totals.step);
    return view;
}

SHARED_INLINE size_t index_in_part(const struct sums_call *call, const struct sums_view *view,
                                   struct point offset)
{
    return shape_index(call->part.totals.step, point_add(view->place.in_map, offset));
}

SHARED_INLINE bool is_wanted(const struct sums_call *call, const struct sums_view *view,
                             struct point offset)
{
    if (!shape_contains(view->place.scores, offset))
        return false;
    if (!call->verdict)
        return view->scales[index_in_part(call, view, offset)] ==
               (call->is_double ? -WAY_DOUBLE : -WAY_FLOAT);
    const struct tiling *parts = &call->part.set.tiling;
    size_t place = shape_index(
        parts->map, point_subtract(point_add(view->place.in_frame, offset), parts->origin));
    return !call->part.within || (call->part.within[place / 8] >> place % 8 & 1);
}

SHARED_INLINE struct window_fit fit_at(const struct sums_view *view, struct point offset)
{
    struct window_view window = view->window;
    window.corner = point_add(window.corner, offset);
    return fit_window(&window, false);
}

/* Of one place. They are read together, so that a GPU waits for memory once. */
struct place_sums {
    struct complex_double moments, covers, dots, squares;
};

SHARED_INLINE struct place_sums sums_at(const struct sums_call *call, const struct sums_view *view,
                                        struct point offset, bool has_dots)
{
    size_t at = shape_index(call->storage, offset);
    bool is_double = call->is_double, has_gaps = view->level.has_gaps;
    struct place_sums sums = {
        field_load(call->moments, is_double, view->first_moment + at), {0, 0}, {0, 0}, {0, 0}};
    if (has_gaps || is_double)
        sums.covers = field_load(call->covers, is_double, view->first_moment + at);
    if (has_dots)
        sums.dots = field_load(call->dots, is_double, view->first_dot + at);
    if (has_dots && has_gaps)
        sums.squares = field_load(call->squares, is_double, view->first_dot + at);
    return sums;
}

SHARED_INLINE double missing_weight(const struct sums_view *view, const struct place_sums *sums)
{
    return view->level.has_gaps ? sums->covers.re : 0;
}

/* The mean and the spread. That is NaN where there is no score, and 0 where it is in doubt. */
SHARED_INLINE struct complex_double moments_of(const struct sums_call *call,
                                               const struct sums_view *view,
                                               const struct place_sums *sums)
{
    const struct tile_level *level = &view->level;
    double count = view->copy.total - missing_weight(view, sums);
    /* The float way has only places that are known to have enough. */
    double excess = call->is_double ? count - LEAST_VALID_SHARE * view->copy.total : INFINITY;
    bool is_flat = call->is_double && sums->covers.im < LEAST_WEIGHT / 2;
    if (is_flat || excess < -view->errors.covers)
        return complex_make(0, NAN);
    double mean = sums->moments.re / count;
    double spread = sums->moments.im * level->peak - sums->moments.re * mean;
    bool is_sure = excess > view->errors.covers &&
                   spread_error(level, &view->errors, mean) < SUM_TOLERANCE * spread;
    return complex_make(mean, is_sure ? spread : 0);
}

/* Puts the core's in place of its sums. If those are the weights of all variants, a spread in doubt
 * is worth summing once. */
SHARED_INLINE void find_moment(const struct sums_call *call, size_t index)
{
    struct shape step = call->set.tiling.step;
    struct row_share share = row_share_at(step, index);
    struct sums_view view = view_of(call, share.image, 0);
    SHARE_ROWS(row, share.first, share.end)
        SHARE_LANES(x, step.size[AXIS_X]) {
            struct point offset =
                point_add(shape_row_start(step, (size_t)row), point_make(0, 0, x));
            if (!is_wanted(call, &view, offset))
                continue;
            struct place_sums sums = sums_at(call, &view, offset, false);
            struct complex_double moments = moments_of(call, &view, &sums);
            if (moments.im == 0 && !call->weights_vary) {
                struct window_fit fit = fit_at(&view, offset);
                double ratio = view.level.scale / fit.scale;
                moments = complex_make(level_apply(&view.level, fit.low) + fit.mean * ratio,
                                       fit.spread * ratio * ratio);
            }
            field_store(call->moments, call->is_double,
                        view.first_moment + shape_index(call->storage, offset), moments.re,
                        moments.im);
        }
}

/* A place's scale. Where the weights vary, no variant has less spread than their core. */
SHARED_INLINE float way_at(const struct sums_call *call, const struct sums_view *view,
                           const struct tile_level *part, const struct sum_errors *in_floats,
                           struct point offset)
{
    struct place_sums sums = sums_at(call, view, offset, false);
    struct complex_double moments = sums.moments;
    double spread = moments.im, ratio = part->scale / view->level.scale;
    if (call->weights_vary && (view->level.has_gaps || isnan(spread)))
        return -WAY_DOUBLE;
    if (isnan(spread))
        return 0;
    double norm = sqrt(spread);
    if (!call->weights_vary && missing_weight(view, &sums) < LEAST_WEIGHT / 2 &&
        WIDE_ERROR * part->loudest < SUM_TOLERANCE * norm * ratio)
        return (float)(1 / (norm * ratio));
    /* With room to spare, since what fails later is summed pixel by pixel. */
    bool suits_floats =
        2 * spread_error(&view->level, in_floats, moments.re) < SUM_TOLERANCE * spread &&
        4 * in_floats->dots < SUM_TOLERANCE * norm;
    return suits_floats ? -WAY_FLOAT : -WAY_DOUBLE;
}

SHARED_INLINE void choose_way(const struct sums_call *call, size_t index)
{
    struct shape step = call->set.tiling.step;
    struct row_share share = row_share_at(step, index);
    struct sums_view view = view_of(call, share.image, 0);
    struct sum_errors in_floats = errors_of(&view.level, view.window.window, &view.copy, false);
    const struct tile_level part = call->part.levels[share.image];
    unsigned ways = 0;
    SHARE_ROWS(row, share.first, share.end)
        SHARE_LANES(x, step.size[AXIS_X]) {
            struct point offset =
                point_add(shape_row_start(step, (size_t)row), point_make(0, 0, x));
            if (!is_wanted(call, &view, offset))
                continue;
            float scale = way_at(call, &view, &part, &in_floats, offset);
            view.scales[index_in_part(call, &view, offset)] = scale;
            ways |= scale == 0 ? 0 : 1U << (scale > 0 ? WAY_PAIRED : (int)-scale);
        }
    for (int way = 0; way < WAY_COUNT; way++)
        if (ways >> way & 1 && !call->verdict->takes[way])
            call->verdict->takes[way] = true;
    if (view.level.has_gaps && COOPERATIVE_RANK == 0)
        call->verdict->has_gaps = true;
}

SHARED_INLINE float score_of(const struct sums_call *call, const struct sums_view *view,
                             const struct place_sums *sums, struct point offset)
{
    const struct sum_errors *errors = &view->errors;
    struct complex_double moments =
        call->weights_vary ? moments_of(call, view, sums) : sums->moments;
    if (isnan(moments.im))
        return NAN;
    double covariance = sums->dots.re, error = errors->dots, pattern_spread = 1, pattern_error = 0;
    if (view->level.has_gaps) {
        /* The unit copy's sums over the valid pixels are 0 and 1, less those over the gaps. */
        double hidden = sums->dots.im / gap_gain(&view->level, view->window.window);
        double share = hidden / (view->copy.total - sums->covers.re);
        covariance += moments.re * hidden;
        error += fabs(moments.re) * errors->gap_values + fabs(share) * errors->moments;
        pattern_spread -= sums->squares.re + hidden * share;
        pattern_error = errors->gap_squares + 2 * fabs(share) * errors->gap_values;
    }
    double norms = sqrt(moments.im * pattern_spread);
    bool is_sure = error < SUM_TOLERANCE * norms && pattern_error < SUM_TOLERANCE * pattern_spread;
    return is_sure ? clamp_correlation(covariance / norms) : (float)fit_at(view, offset).score;
}

/* The variants of a share are neighbours, so its scales and keys come from the cache. */
SHARED_INLINE void score_place(const struct sums_call *call, size_t index)
{
    const struct search_totals *totals = &call->part.totals;
    struct shape step = call->set.tiling.step;
    size_t member = index % call->variants.count;
    struct row_share share = row_share_at(step, index / call->variants.count);
    struct sums_view view = view_of(call, share.image, member);
    int64_t *keys = totals_keys(totals, share.image);
    int variant = call->first_variant + (int)member;
    double totalled[SCORE_SUMS] = {0, 0, 0};
    SHARE_ROWS(row, share.first, view.copy.scale > 0 ? share.end : 0) {
        struct point start = shape_row_start(step, (size_t)row);
        SHARE_LANES(x, step.size[AXIS_X]) {
            struct point offset = point_add(start, point_make(0, 0, x));
            if (!is_wanted(call, &view, offset))
                continue;
            struct place_sums sums = sums_at(call, &view, offset, true);
            int64_t *best = keys + index_in_part(call, &view, offset), known = *best;
            float score = score_of(call, &view, &sums, offset);
            if (isnan(score))
                continue;
            reduce_greatest_shared(best, known, score_key(score, variant));
            totalled[SCORES_COUNTED]++;
            totalled[SCORES_SUMMED] += score * totals->fixed_point;
            totalled[SCORES_SQUARED] += score * totals->fixed_point * score;
        }
    }
    for (int i = 0; i < SCORE_SUMS; i++) {
        int64_t sum = llrint(cooperative_sum(totalled[i]));
        if (sum && COOPERATIVE_RANK == 0)
            reduce_add_shared(
                totals_sums(totals, share.image, variant / totals->rotation_count) + i, sum);
    }
}

#endif
