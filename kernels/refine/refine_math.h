/* A round of refinement, less the loops over pixels. */
#ifndef SLABCORR_KERNELS_REFINE_MATH_H
#define SLABCORR_KERNELS_REFINE_MATH_H

#include "common/matrix.h"
#include "common/spline.h"
#include "refine/refine.h"

enum { GRADIENT_TAPS = 5, GRADIENT_REACH = 2 };

#define SHIFT_RESOLUTION 0x1p-16

/* The smooth gradient is the second of these along its own axis, and the first along the others. */
SHARED_INLINE float gradient_smooth(float a, float b, float c, float d, float e)
{
    return (a + e) * 0.0625F + (b + d) * 0.25F + c * 0.375F;
}

SHARED_INLINE float gradient_slope(float a, float b, float d, float e)
{
    return (e - a) * 0.125F + (d - b) * 0.25F;
}

/* What a round's loops need to know of one frame. */
struct refinement {
    struct frame_shift frame_shift;
    bool is_over;
    float frame_mean, reference_mean;
    struct point cell;        /* the shift, rounded down */
    struct point first, last; /* of the frame's pixels that have all their taps in both images */
    float taper_slopes[AXIS_COUNT];
    float weights[AXIS_COUNT][SPLINE_TAPS], slopes[AXIS_COUNT][SPLINE_TAPS];
    float prominence;

    /* From the last round: F is about gain R + offset, and a pull makes this much of a step. */
    float gain, offset, compliance[AXIS_COUNT][AXIS_COUNT];
};

/* With A = w F, B = w R and D the smooth gradient of A. The last three are indexed by the axis. */
enum {
    SUM_WW,
    SUM_WA,
    SUM_WB,
    SUM_AA,
    SUM_BB,
    SUM_AB,
    SUM_WD,
    SUM_BD = SUM_WD + AXIS_COUNT,
    SUM_W_SLOPE = SUM_BD + AXIS_COUNT,      /* w times B's derivative by the shift */
    SUM_D_SLOPE = SUM_W_SLOPE + AXIS_COUNT, /* D times that: a matrix, whose row is D's axis */
    SUM_COUNT = SUM_D_SLOPE + AXIS_COUNT * AXIS_COUNT
};

/* Adds one pixel to sums that are `stride` apart. An image has no terms along z. */
SHARED_INLINE void refine_add_terms(bool is_volume, float w, float a, float b,
                                    const float *gradient, const float *slope, float *sums,
                                    ptrdiff_t stride)
{
    sums[SUM_WW * stride] += w * w;
    sums[SUM_WA * stride] += w * a;
    sums[SUM_WB * stride] += w * b;
    sums[SUM_AA * stride] += a * a;
    sums[SUM_BB * stride] += b * b;
    sums[SUM_AB * stride] += a * b;
    for (int axis = is_volume ? AXIS_Z : AXIS_Y; axis < AXIS_COUNT; axis++) {
        sums[(SUM_WD + axis) * stride] += w * gradient[axis];
        sums[(SUM_BD + axis) * stride] += b * gradient[axis];
        sums[(SUM_W_SLOPE + axis) * stride] += w * slope[axis];
        for (int other = is_volume ? AXIS_Z : AXIS_Y; other < AXIS_COUNT; other++)
            sums[(SUM_D_SLOPE + AXIS_COUNT * axis + other) * stride] +=
                gradient[axis] * slope[other];
    }
}

/* 0 or less outside the overlap. */
SHARED_INLINE float refine_taper(const struct refinement *own, int axis, int at)
{
    int depth = int_min(at - own->first.at[axis], own->last.at[axis] - at) + 1;
    return float_min((float)depth * own->taper_slopes[axis], 1);
}

SHARED_INLINE void refine_prepare(const struct registration_problem *problem,
                                  struct refinement *own)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float cell = floorf(own->frame_shift.shift[axis]);
        int side = problem->shape.size[axis], lag = (int)cell;
        bool is_flat = axis < AXIS_COUNT - problem->axis_count;
        int first = is_flat ? 0 : int_max(GRADIENT_REACH, 1 - lag);
        int last = is_flat ? 0 : int_min(side - 1 - GRADIENT_REACH, side - 3 - lag);
        own->cell.at[axis] = lag;
        own->first.at[axis] = first;
        own->last.at[axis] = last;
        own->taper_slopes[axis] = 1 / (float)int_clamp((last - first + 1) / 8, 1, LONGEST_TAPER);
        spline_weights(own->frame_shift.shift[axis] - cell, own->weights[axis]);
        spline_slopes(own->frame_shift.shift[axis] - cell, own->slopes[axis]);
    }
}

SHARED_INLINE void refine_start(const struct registration_problem *problem,
                                const struct registration *call, const struct frame_shift *starts,
                                size_t frame, struct refinement *own)
{
    own->frame_shift = starts[frame];
    own->prominence = own->frame_shift.score;
    own->frame_shift.score = NAN;
    own->is_over = own->frame_shift.status != 0;
    own->frame_mean = call->levels[frame].mean;
    own->reference_mean = call->reference_levels[frame * call->reference_step].mean;
    refine_prepare(problem, own);
}

/* Solves (matrix + damping) step = slope, and fails unless the matrix is then positive definite and
 * the step short. */
SHARED_INLINE bool damped_step(struct matrix matrix, double damping, const double *slope,
                               double longest, double *step)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        matrix.at[axis][axis] += damping;
    bool is_sound = matrix_solve_definite(&matrix, slope, step);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        is_sound &= fabs(step[axis]) <= longest;
    return is_sound;
}

/* `centre` is the value of R that answers to an F of 0. Gives the length of the step, or infinity
 * if it had to be damped. */
SHARED_INLINE double newton_step(const double *sums, double centre, double blur,
                                 struct refinement *own)
{
    struct frame_shift *frame_shift = &own->frame_shift;
    double slope[AXIS_COUNT], step[AXIS_COUNT] = {0, 0, 0}, size = 0;
    struct matrix matrix;
    for (int row = 0; row < AXIS_COUNT; row++) {
        slope[row] = sums[SUM_BD + row] - centre * sums[SUM_WD + row];
        for (int column = 0; column < AXIS_COUNT; column++) {
            double of_mean = sums[SUM_WD + row] * sums[SUM_W_SLOPE + column] +
                             sums[SUM_WD + column] * sums[SUM_W_SLOPE + row];
            matrix.at[row][column] =
                (sums[SUM_D_SLOPE + AXIS_COUNT * row + column] +
                 sums[SUM_D_SLOPE + AXIS_COUNT * column + row] - of_mean / sums[SUM_WW]) /
                2;
            size += fabs(matrix.at[row][column]);
        }
        size += fabs(slope[row]);
    }
    double damping = MIN_DAMPING * size;
    bool is_damped = false;
    for (; damping < MAX_DAMPING * size &&
           !damped_step(matrix, damping, slope, LONGEST_STEP * blur, step);
         damping *= 3)
        is_damped = true;
    if (!(damping < MAX_DAMPING * size))
        return INFINITY;
    matrix = matrix_scaled(&matrix, 1, damping);
    matrix = matrix_inverse(&matrix);
    for (int i = 0; i < AXIS_COUNT * AXIS_COUNT; i++)
        own->compliance[i / AXIS_COUNT][i % AXIS_COUNT] =
            (float)matrix.at[i / AXIS_COUNT][i % AXIS_COUNT];
    double length = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        frame_shift->shift[axis] = (float)(frame_shift->shift[axis] - step[axis]);
        length = fmax(length, fabs(step[axis]));
    }
    return is_damped ? INFINITY : length;
}

SHARED_INLINE void refine_advance(const struct registration_problem *problem,
                                  const struct registration *call, const double *sums, int round,
                                  struct refinement *own)
{
    struct frame_shift *frame_shift = &own->frame_shift;
    double frame_mean = sums[SUM_WA] / sums[SUM_WW], reference_mean = sums[SUM_WB] / sums[SUM_WW];
    double frame_variance = sums[SUM_AA] / sums[SUM_WW] - frame_mean * frame_mean;
    double reference_variance = sums[SUM_BB] / sums[SUM_WW] - reference_mean * reference_mean;
    double covariance = sums[SUM_AB] / sums[SUM_WW] - frame_mean * reference_mean;
    if (!(frame_variance > 0 && reference_variance > 0)) {
        frame_shift->status = FLAG_WEAK;
        own->is_over = true;
        return;
    }
    frame_shift->score =
        (float)fmax(-1.0, fmin(covariance / sqrt(frame_variance * reference_variance), 1.0));
    double centre = reference_mean - frame_mean * sqrt(reference_variance / frame_variance);
    bool is_settled =
        newton_step(sums, centre, problem->blur, own) <= SETTLED_STEP * problem->blur &&
        fabs(frame_mean) <= SETTLED_MEAN * sqrt(frame_variance);
    own->frame_mean += (float)frame_mean;
    own->gain = (float)(covariance / reference_variance);
    own->offset = -own->gain * (float)reference_mean;
    own->is_over = is_settled || round == REFINE_ROUNDS - 1;
    refine_prepare(problem, own);
    if (!own->is_over)
        return;

    frame_shift->status = is_settled ? 0 : (uint32_t)FLAG_UNCONVERGED;
    if (is_weak_match(problem, call, frame_shift->score, sums[SUM_WW], own->prominence, 1))
        frame_shift->status = FLAG_WEAK;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        frame_shift->shift[axis] =
            (float)(rint(frame_shift->shift[axis] / SHIFT_RESOLUTION) * SHIFT_RESOLUTION + 0.0);
        if (frame_shift->status != FLAG_WEAK &&
            fabsf(frame_shift->shift[axis]) >= call->reach[axis])
            frame_shift->status = FLAG_OUT_OF_RANGE;
    }
}

#endif
