/* The f64 path's arithmetic. A tile's pixels, less the lowest and scaled to under 2, are the
 * real part of one double transform, and a 1 for each missing pixel is its imaginary part. */
#ifndef SLABCORR_KERNELS_F64_MATH_H
#define SLABCORR_KERNELS_F64_MATH_H

#include "score/direct_math.h"
#include "score/score_tiling.h"

/* As F32_ERROR, with room for the three sums that enter a score. */
#define F64_ERROR (24 * DBL_EPSILON)
#define F64_TOLERANCE (SCORE_TOLERANCE / 4)

enum { SUM_VALUES, SUM_SQUARES, SUM_COUNT, SUM_FIELDS };

struct f64_tile {
    double low;
    double scale, unit; /* inverses; both 0 if the range is beyond scaling */
    double flat_below;
    double error; /* of the transform's results; set once the tile's energy is known */
};

SHARED_INLINE struct f64_tile f64_tile_make(struct value_range range, bool integral)
{
    struct f64_tile tile = {range.low, 0, 0, 0, 0};
    double width = range.high - range.low;
    if (width >= DBL_MIN && width < DBL_MAX / 4) {
        tile.unit = ldexp(1.0, ilogb(width));
        tile.scale = 1 / tile.unit;
    }
    tile.flat_below = integral ? 0.25 * tile.scale * tile.scale : 0;
    return tile;
}

/* Fills the transform's input and the fields to sum. `pixel` is NaN if it is missing. Only the
 * lowest value gives 0, so a window whose sum is 0 is constant. */
SHARED_INLINE struct complex_double f64_input(const struct f64_tile *tile, double pixel,
                                              bool needed, double *fields)
{
    bool valid = pixel >= tile->low;
    double scaled = (pixel - tile->low) * tile->scale;
    scaled = scaled > DBL_MIN ? scaled : DBL_MIN;
    scaled = pixel > tile->low ? scaled : 0;
    fields[SUM_VALUES] = scaled;
    fields[SUM_SQUARES] = scaled * scaled;
    fields[SUM_COUNT] = valid;
    return complex_make(scaled, needed & !valid);
}

enum { SLIDE_MAX_WIDTH = 12 };

/* Window sums along one axis, for the `window` outputs from `first` and `width` adjacent lines.
 * Each is a suffix of one block plus a prefix of the next (van Herk). A running sum would subtract,
 * and so carry the rounding of a bright pixel into windows that do not contain it. */
SHARED_INLINE void slide_block(const double *input, double *output, size_t stride, int first,
                               int window, int outputs, int width)
{
    double suffix[SLIDE_MAX_WIDTH] = {0};
    for (int i = first + window - 1; i >= first; i--) {
        for (int line = 0; line < width; line++)
            suffix[line] += input[(size_t)i * stride + (size_t)line];
        if (i < outputs)
            for (int line = 0; line < width; line++)
                output[(size_t)i * stride + (size_t)line] = suffix[line];
    }
    double prefix[SLIDE_MAX_WIDTH] = {0};
    for (int i = first + 1; i < int_min(first + window, outputs); i++) {
        for (int line = 0; line < width; line++)
            prefix[line] += input[(size_t)(i + window - 1) * stride + (size_t)line];
        for (int line = 0; line < width; line++)
            output[(size_t)i * stride + (size_t)line] += prefix[line];
    }
}

/* The sums shrink from the tile's shape to the step's, one axis at a time from x to z. */
struct slide_pass {
    int window, inputs, outputs;
    size_t outer; /* sheets before the axis */
    size_t inner; /* doubles after it */
};

SHARED_INLINE struct slide_pass slide_pass_along(const struct score_tiling *tiling, int axis)
{
    struct slide_pass pass = {tiling->problem.pattern.shape.size[axis], tiling->tile.size[axis],
                              tiling->step.size[axis], 1, SUM_FIELDS};
    for (int other = 0; other < AXIS_COUNT; other++) {
        if (other < axis)
            pass.outer *= (size_t)tiling->tile.size[other];
        if (other > axis)
            pass.inner *= (size_t)tiling->step.size[other];
    }
    return pass;
}

/* `dots` is the correlation of the transform's input with the unit template. `gap_squares`, that of
 * the missing pixels with its square, is read only if the window has any. Returns false if the
 * window must be scored directly. */
SHARED_INLINE bool f64_score(const struct score_tiling *tiling, const struct f64_tile *tile,
                             const double *sums, struct complex_double dots,
                             const double *gap_squares, float *score)
{
    const int *sides = tiling->problem.pattern.shape.size;
    bool zncc = tiling->problem.method == SCORE_ZNCC;
    double count = sums[SUM_COUNT];
    *score = NAN;
    if (count == 0 || (zncc && 2 * count < tiling->window_pixels))
        return true;

    double mean = sums[SUM_VALUES] / count;
    double spread = sums[SUM_SQUARES] - sums[SUM_VALUES] * mean;
    double additions = sides[AXIS_Z] + sides[AXIS_Y] + sides[AXIS_X] + 4;
    double spread_error = 2 * DBL_EPSILON * additions * sums[SUM_SQUARES];
    bool flat = sums[SUM_VALUES] == 0 || spread + spread_error < tile->flat_below;
    bool whole = count == tiling->window_pixels;
    double pattern_sum = whole ? 0 : -dots.im;
    double covariance = flat ? 0 : dots.re - mean * pattern_sum;

    if (!zncc) {
        double level = tile->low + mean * tile->unit;
        *score =
            (float)(covariance * tile->unit * tiling->pattern_norm +
                    level * (count * tiling->pattern_mean + tiling->pattern_norm * pattern_sum));
        double scaled_level = level * tile->scale;
        double energy = spread - spread_error + count * scaled_level * scaled_level;
        return flat || tile->error < F64_TOLERANCE * sqrt(energy);
    }
    if (flat)
        return true;
    double pattern_spread = whole ? 1 : 1 - *gap_squares - pattern_sum * pattern_sum / count;
    double norms = sqrt(spread * pattern_spread);
    *score = clamp_correlation(covariance / norms);
    return tile->error < F64_TOLERANCE * norms && spread_error < F64_TOLERANCE * spread &&
           tile->error < F64_TOLERANCE * pattern_spread;
}

#endif
