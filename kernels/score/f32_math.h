/* The f32 path's arithmetic. Two tiles share one complex float32 transform, each less its mean
 * and scaled to unit norm. Pixels are first taken relative to one of the tile's own, the pivot,
 * which is exact for integers and removes any offset. */
#ifndef SLABCORR_KERNELS_F32_MATH_H
#define SLABCORR_KERNELS_F32_MATH_H

#include "score/score_tiling.h"

/* A bound on the error of a float32 correlation with a unit template, relative to the tile's norm.
 * tests/kernels/test_score.c tries it on spikes, lines, steps and tones at the edge of trust. */
#define F32_ERROR (6 * 0x1p-24)

/* What f32_score returns where it cannot vouch for a score. */
#define F32_UNTRUSTED INFINITY

struct f32_tile {
    double pivot;
    float centre;       /* the mean, less the pivot */
    float norm;         /* about the mean */
    float least_spread; /* of a window whose score can be trusted */
    float flat_below;   /* a window with less spread is constant */
    bool usable;
};

struct window_cover {
    float count, sum, norm;
};

/* `sum` and `squares` are of the valid pixels less the pivot; not finite if any pixel is not. */
SHARED_INLINE struct f32_tile f32_tile_make(const struct score_tiling *tiling, double pivot,
                                            float count, float sum, float squares, bool integral)
{
    struct f32_tile tile;
    tile.pivot = pivot;
    tile.centre = count > 0 ? sum / count : 0;
    float spread = fmaxf(squares - sum * tile.centre, 0);
    tile.norm = sqrtf(spread);

    /* Rounding each pixel's distance from a far pivot can add up coherently over a window. */
    float pivot_term = (float)tiling->window_pixels * tile.centre * tile.centre / 16;
    const float ratio = (float)(F32_ERROR / SCORE_TOLERANCE);
    tile.least_spread = (spread + pivot_term) * ratio * ratio;

    /* Window sums of integers are exact here, and integers that differ spread by 1/2 or more. */
    bool exact = integral && squares < 0x1p48F;
    tile.flat_below = exact ? 0.25F : -INFINITY;
    tile.usable = exact || (spread > 1e-24F && squares < 1e30F);
    return tile;
}

/* What a tile's pixels, less the pivot and the centre, are multiplied by. */
SHARED_INLINE float f32_tile_scale(const struct f32_tile *tile)
{
    return tile->usable && tile->norm > 0 ? 1 / tile->norm : 0;
}

SHARED_INLINE double window_mean(const struct score_tiling *tiling, bool whole,
                                 struct window_cover cover, double sum)
{
    return whole ? sum * (1 / tiling->window_pixels) : sum / cover.count;
}

SHARED_INLINE float window_spread(const struct score_tiling *tiling, bool whole,
                                  struct window_cover cover, double sum, double squares)
{
    return (float)(squares - sum * window_mean(tiling, whole, cover, sum));
}

/* `sum` is the window's, less the pivot, and `spread` that of the squares about its mean. `dot` is
 * the transform's result, in the pixels' units. `method` and `whole`, which says that no pixel is
 * missing, should be constants. */
SHARED_INLINE float f32_score(const struct score_tiling *tiling, const struct f32_tile *tile,
                              enum score_method method, bool whole, struct window_cover cover,
                              double sum, float spread, float dot)
{
    double count = whole ? tiling->window_pixels : cover.count;
    float covariance =
        whole ? dot : dot - (float)(sum - count * tile->centre) / cover.count * cover.sum;
    bool flat = spread < tile->flat_below;

    if (method == SCORE_PLAIN) {
        double level = tile->pivot + window_mean(tiling, whole, cover, sum);
        double pattern_sum =
            count * tiling->pattern_mean + (whole ? 0 : tiling->pattern_norm * cover.sum);
        float score = (float)((flat ? 0 : covariance) * tiling->pattern_norm + level * pattern_sum);
        bool trusted = flat | (spread + (float)(count * level * level) > tile->least_spread);
        score = trusted ? score : F32_UNTRUSTED;
        return count > 0 ? score : NAN;
    }

    float product = whole ? spread : spread * cover.norm * cover.norm;
#ifdef __CUDA_ARCH__
    float score = covariance * rsqrtf(product);
#else
    float score = covariance / sqrtf(product);
#endif
    score = score > 1 ? 1 : score;
    score = score < -1 ? -1 : score;
    score = product > tile->least_spread ? score : F32_UNTRUSTED;
    return flat | (!whole && 2 * cover.count < (float)tiling->window_pixels) ? NAN : score;
}

SHARED_INLINE struct window_cover window_cover_at(const struct score_tiling *tiling, size_t index)
{
    size_t plane = shape_volume(tiling->map);
    const float *covers = tiling->window_covers + index;
    struct window_cover cover = {covers[COVER_COUNT * plane], covers[COVER_SUM * plane],
                                 covers[COVER_NORM * plane]};
    return cover;
}

#endif
