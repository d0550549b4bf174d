/* Correlates the two images' pixels in each window, circularly, and reads a vector off the highest
 * peak. A pixel counts only if it does in both images; the others are taken as the mean. */
#ifndef SLABCORR_KERNELS_CORRELATE_H
#define SLABCORR_KERNELS_CORRELATE_H

#include "common/complex_math.h"
#include "common/kernel.h"
#include "correlate/peak.h"

BEGIN_C_DECLARATIONS

struct correlate_problem {
    int axis_count;
    struct shape window;
    bool is_ensemble;
};

/* The frames themselves if they are u8 or u16 and have no mask, or else the deform stage's floats.
 */
struct window_images {
    enum pixel_type type;
    struct box region; /* of the frame */
    const void *pixels[2];
    size_t strides[2]; /* from pair to pair */
};

struct correlate_arguments {
    struct window_images images;
    struct window_grid grid;
    struct box nodes; /* whole rows of the grid */
    double units;     /* of an ensemble's sums */
    size_t pair_count;
    bool judges; /* whether the vectors get their evidence and uncertainty */

    /* For each pair and node, or NULL. A window that has converged keeps its place in `vectors` as
     * it is, and its pixels may be anything. */
    const struct vector *measured;

    /* If it is not NULL, the pairs that it marks are read from `copies` instead. */
    const int32_t *copied_pairs;
    struct window_images copies;

    /* The problem says which one is written. Either covers the whole grid. */
    struct vector *vectors; /* for each pair and node */
    int64_t *sums;          /* an ensemble's */
};

/* An ensemble's sums are, for each node, the covariance at each lag and then these. */
enum {
    ENSEMBLE_FIRST_VARIANCE,
    ENSEMBLE_SECOND_VARIANCE,
    ENSEMBLE_UNMASKED,
    ENSEMBLE_COUNTING_VARIANCE, /* the first, times window_share */
    ENSEMBLE_EXTRAS
};

static inline struct error *correlate_run(struct open_stage stage, size_t stream,
                                          const struct correlate_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

struct error *correlate_reference(const struct correlate_problem *problem,
                                  const struct correlate_arguments *own);

/* On the host: the vectors of an ensemble's sums. */
struct error *ensemble_vectors(const struct correlate_problem *problem, const int64_t *sums,
                               size_t node_count, struct vector *vectors);

#define MIN_UNMASKED_SHARE (1 / 3.0F)

/* Contrast below this share of the mean is rounding. */
#define MIN_CONTRAST 2e-6F

struct window_moments {
    float count;
    float means[2];
    float energies[2]; /* sums of squared deviations */
    float fourths[2];  /* and of their squares */
};

SHARED_INLINE uint32_t window_status(const struct window_moments *moments, size_t pixels)
{
    if (moments->count < MIN_UNMASKED_SHARE * (float)pixels)
        return FLAG_MASKED;
    for (int image = 0; image < 2; image++) {
        float least = MIN_CONTRAST * moments->means[image];
        if (!(moments->energies[image] > moments->count * least * least + 1e-30F))
            return FLAG_BLANK;
    }
    return 0;
}

SHARED_INLINE float window_share(const struct window_moments *moments)
{
    return counting_share(moments->count, moments->energies, moments->fourths);
}

/* With Z the transform of first + i second, `own` is Z at a frequency and `opposite` at its
 * negative. This is four times the cross-spectrum, whose inverse transform peaks at the
 * displacement. */
SHARED_INLINE struct complex_float cross_spectrum(struct complex_float own,
                                                  struct complex_float opposite)
{
    struct complex_float cross = {2 * (own.re * opposite.im + own.im * opposite.re),
                                  (opposite.re * opposite.re + opposite.im * opposite.im) -
                                      (own.re * own.re + own.im * own.im)};
    return cross;
}

SHARED_INLINE size_t ensemble_stride(struct shape window)
{
    return shape_volume(window) + ENSEMBLE_EXTRAS;
}

SHARED_INLINE const struct window_images *images_of(const struct correlate_arguments *own,
                                                    size_t pair)
{
    return own->copied_pairs && own->copied_pairs[pair] ? &own->copies : &own->images;
}

SHARED_INLINE bool window_has_converged(const struct correlate_arguments *own, size_t pair,
                                        struct point node)
{
    return has_converged(own->measured,
                         pair * shape_volume(own->grid.nodes) + shape_index(own->grid.nodes, node));
}

/* The first pixel of a node's window, in one of the images. */
SHARED_INLINE size_t window_start(const struct window_images *images,
                                  const struct window_grid *grid, int image, size_t pair,
                                  struct point node)
{
    struct point corner = point_subtract(window_corner(grid, node), images->region.corner);
    return pair * images->strides[image] + shape_index(images->region.shape, corner);
}

END_C_DECLARATIONS

#endif
