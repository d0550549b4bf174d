/* How the tuned versions cut a map into tiles, and what they compute once for all frames. */
#ifndef SLABCORR_KERNELS_SCORE_TILING_H
#define SLABCORR_KERNELS_SCORE_TILING_H

#include "common/complex_math.h"
#include "score/score.h"
#include "tiles/tiling.h"

BEGIN_C_DECLARATIONS

/* What the mask and the frame's edge leave of a tile. */
struct tile_cover {
    uint32_t pivot; /* a valid pixel's index in the frame */
    uint32_t valid; /* how many there are */
};

/* Planes of the map's shape that describe the valid part of each window. */
enum cover_plane { COVER_COUNT, COVER_SUM, COVER_NORM, COVER_PLANES };

/* The "unit template" is the template less its mean, over its norm. A GPU kernel takes this struct
 * by value, with the pointers replaced by the device's. */
struct score_tiling {
    struct score_problem problem;
    struct shape map;
    struct shape tile;  /* powers of two */
    struct shape step;  /* the scores that one tile gives */
    struct shape tiles; /* along each axis */
    double window_pixels;
    double pattern_mean;
    double pattern_norm;

    /* Conjugate spectra, divided by the tile's size, of the unit template and of its square. */
    struct complex_double *spectrum;
    struct complex_double *square_spectrum;

    struct complex_float *f32_spectrum; /* NULL where the f32 path does not apply */
    struct tile_cover *tile_covers;
    float *window_covers; /* NULL if every window is whole, or only the f64 path takes gaps */

    /* The wide path's tiles, and its unit template; or NULL where it does not apply. */
    struct tiling wide;
    double *unit_pattern;
};

/* A device's f32 path has square tiles, from one side to another. */
struct f32_sides {
    int least, most;
};

struct error *score_tiling_create(struct score_tiling *tiling, const struct score_problem *problem,
                                  struct f32_sides sides, const struct kernel_site *site);
void score_tiling_release(struct score_tiling *tiling);

/* Fills tile_covers and window_covers. */
struct error *score_tiling_find_covers(struct score_tiling *tiling);

/* The transform that correlating with `values`, which have the template's shape, multiplies by. */
struct error *score_tiling_spectrum(const struct score_tiling *tiling, const double *values,
                                    struct complex_double **spectrum);

SHARED_INLINE struct tile_place tile_place_of(const struct score_tiling *tiling, size_t tile)
{
    struct tile_place place;
    struct point cell = shape_point(tiling->tiles, tile);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int start = cell.at[axis] * tiling->step.size[axis];
        int scores = int_min(tiling->step.size[axis], tiling->map.size[axis] - start);
        place.in_map.at[axis] = start;
        place.in_frame.at[axis] = start - tiling->problem.padding.at[axis];
        place.scores.size[axis] = scores;
        place.pixels.size[axis] = scores + tiling->problem.pattern.shape.size[axis] - 1;
    }
    return place;
}

END_C_DECLARATIONS

#endif
