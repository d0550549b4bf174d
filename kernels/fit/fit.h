/* Fits a rigid, affine or non-rigid map from each frame to its reference, by least squares on the
 * pixels, from binned images to whole ones.
 *
 * With R the reference and F the frame drawn onto it, both blurred by 1 4 1, a round sums the
 * gradient of R times the residual of F about each node of a grid. Every model is linear between
 * the nodes, so those sums serve all three. No term of the equations has the same image twice but
 * for R and its own gradient, whose noises are unrelated, so noise biases nothing. */
#ifndef SLABCORR_KERNELS_FIT_H
#define SLABCORR_KERNELS_FIT_H

#include "common/node_grid.h"
#include "common/registration.h"

BEGIN_C_DECLARATIONS

enum { MAX_FIT_LEVELS = 12 };

/* The images, binned. An odd last pixel is left out. */
struct fit_level {
    struct shape shape, bin;
};

struct fit_problem {
    struct registration_problem whole;
    enum model model;
    struct node_grid grid; /* from the first pixel to the last */
    struct shape block;    /* a field is as smooth, for each of these sides, along every axis */
    int level_count;
    struct fit_level levels[MAX_FIT_LEVELS]; /* the first is not binned */
};

struct fit_arguments {
    size_t frame_count;
    struct registration registration;
    const float *frames[MAX_FIT_LEVELS], *references[MAX_FIT_LEVELS]; /* at each level */
    double max_angle;                                                 /* in radians */

    /* One for each frame, with the coarse stage's prominence for a score. With turns, that
     * for each of them: the coarse stage's at the last level, of the frames moved by that turn. */
    const struct frame_shift *starts;
    int turn_count;
    double turn_step;

    struct registration_outputs outputs;
    float *fields;            /* these two only for a non-rigid model */
    uint16_t *local_statuses; /* for each node */
};

static inline struct error *fit_run(struct open_stage stage, size_t stream,
                                    const struct fit_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

/* The turns lie evenly about 0. */
SHARED_INLINE double fit_turn_angle(int turn, int turn_count, double turn_step)
{
    return (turn - (turn_count - 1) / 2.0) * turn_step;
}

/* In the whole image, the place of a level's pixel. */
SHARED_INLINE float level_place(const struct fit_level *level, int axis, int pixel)
{
    return ((float)pixel + 0.5F) * (float)level->bin.size[axis] - 0.5F;
}

END_C_DECLARATIONS

#endif
