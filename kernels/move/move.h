/* Moves each frame by its shift, matrix or field, and stores it, adds it to a sum, or both. A frame
 * whose status is not 0 covers nothing. */
#ifndef SLABCORR_KERNELS_MOVE_H
#define SLABCORR_KERNELS_MOVE_H

#include <float.h>

#include "common/node_grid.h"
#include "common/registration.h"

BEGIN_C_DECLARATIONS

enum interpolation {
    INTERPOLATION_FOURIER, /* not this stage's: the subshift stage, and then the nearest */
    INTERPOLATION_CUBIC,
    INTERPOLATION_LINEAR,
    INTERPOLATION_NEAREST
};

/* A pixel of a mean of moved frames. */
struct mean_pixel {
    float mean, count;
};

struct move_problem {
    struct frame_format frame;
    bool is_clean; /* the frames are the clean stage's, and their holes take no part */
    enum interpolation interpolation;
    enum pixel_type image_type;
    double fill;

    /* If it is not NULL, the frames are part of this mean, and each image is that of the others. */
    const struct mean_pixel *whole_mean;

    /* A covered pixel adds (value - offset) * units, rounded, to its total, and count_step to its
     * count. If that term is beyond the largest, it adds to the overflows instead. */
    double offset, largest_term;
    int64_t count_step;

    enum model model;
    struct node_grid grid; /* of a non-rigid one */
};

#define MOVE_LARGEST_TERM 0x1p50
#define LARGEST_HALF 65504.0

struct move_arguments {
    size_t frame_count;
    const void *frames;
    const struct frame_shift *frame_shifts;
    double units;
    const float *fields;                  /* for a non-rigid model */
    void *images;                         /* may be NULL */
    int64_t *totals, *counts, *overflows; /* may be NULL together; the last is a single count */
};

static inline struct error *move_run(struct open_stage stage, size_t stream,
                                     const struct move_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void move_reference(const struct move_problem *problem, const struct move_arguments *call);

enum { MOVE_TAPS = 4 };

/* Along one axis, the pixel at i comes from the four from i + lag - 1 on. */
struct move_taps {
    int lag;
    double place; /* between the middle two */
    double weights[MOVE_TAPS];
};

SHARED_INLINE struct move_taps move_taps_of(enum interpolation interpolation, float shift)
{
    double lag = floor(-(double)shift), at = -(double)shift - lag;
    if (interpolation == INTERPOLATION_NEAREST)
        at = at >= 0.5;
    struct move_taps taps = {(int)lag, at, {0, 1 - at, at, 0}};
    if (interpolation == INTERPOLATION_CUBIC) {
        double sag = at * (1 - at);
        taps.weights[0] = sag * (at - 2) * (1.0 / 6);
        taps.weights[1] += sag * (1 - at) / 2;
        taps.weights[2] += sag * at / 2;
        taps.weights[3] = -sag * (at + 1) * (1.0 / 6);
    }
    return taps;
}

SHARED_INLINE int move_nearest_lag(const struct move_taps *taps)
{
    return taps->lag + (taps->place >= 0.5);
}

SHARED_INLINE double move_source(const struct move_problem *problem, const void *frames,
                                 size_t frame, struct point at)
{
    double value = frame_pixel(&problem->frame, frames, frame, at);
    return problem->is_clean && is_hole((float)value) ? NAN : value;
}

/* A place is covered if the nearest pixel takes part. Where the edge is among the taps, it repeats.
 * Where a pixel that takes no part is, or their sum overflows, this is the value: linear, over
 * those that do. */
SHARED_INLINE double move_beside_hole(const struct move_problem *problem, const void *frames,
                                      size_t frame, const float *shift, struct point at)
{
    struct point low, nearest;
    double places[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        struct move_taps taps = move_taps_of(problem->interpolation, shift[axis]);
        low.at[axis] = at.at[axis] + taps.lag;
        nearest.at[axis] = at.at[axis] + move_nearest_lag(&taps);
        places[axis] = taps.place;
    }
    if (isnan(move_source(problem, frames, frame, nearest)))
        return NAN;
    double sum = 0, total_weight = 0;
    for (int corner = 0; corner < 1 << problem->frame.axis_count; corner++) {
        struct point step = point_make(corner >> 2, corner >> 1 & 1, corner & 1);
        double value = move_source(problem, frames, frame, point_add(low, step));
        double weight = !isnan(value);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            weight *= step.at[axis] ? places[axis] : 1 - places[axis];
        sum += weight > 0 ? weight * value : 0;
        total_weight += weight;
    }
    return sum / total_weight;
}

/* `value` is NaN where the frame does not cover the pixel. An overshoot saturates in every type. */
SHARED_INLINE void move_store(void *images, enum pixel_type type, size_t index, double value,
                              double fill)
{
    double largest = type == PIXEL_F16 ? LARGEST_HALF : FLT_MAX;
    value = isnan(value) ? fill : value;
    if (type == PIXEL_F16 || type == PIXEL_F32)
        value = value > largest ? largest : value < -largest ? -largest : value;
    pixel_store(images, type, index, value);
}

/* `value` is as above. */
SHARED_INLINE float mean_of_others(struct mean_pixel whole, float value)
{
    float others = whole.count - (isnan(value) ? 0.0F : 1.0F);
    float mean = isnan(value) ? whole.mean : whole.mean + (whole.mean - value) / others;
    return others > 0 ? mean : NAN;
}

/* Rounds through a double's own last place, which vectorises where a conversion does not. */
SHARED_INLINE int64_t move_term(double scaled)
{
    const double anchor = 0x1.8p52;
    double shifted = scaled + anchor;
    uint64_t bits = 0, anchor_bits = 0;
    memcpy(&bits, &shifted, sizeof bits);
    memcpy(&anchor_bits, &anchor, sizeof anchor_bits);
    return (int64_t)(bits - anchor_bits);
}

END_C_DECLARATIONS

#endif
