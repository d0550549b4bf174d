/* Moves each frame, as a periodic band-limited image, by what its shift has beyond the whole pixels
 * that INTERPOLATION_NEAREST takes. A pixel that takes no part stays NaN in its place. */
#ifndef SLABCORR_KERNELS_SUBSHIFT_H
#define SLABCORR_KERNELS_SUBSHIFT_H

#include "common/complex_math.h"
#include "move/move.h"

BEGIN_C_DECLARATIONS

struct subshift_problem {
    struct frame_format frame;
    double level; /* a typical value, for a hole that has only holes beside it */
};

struct subshift_arguments {
    size_t frame_count;
    const void *frames;
    const struct frame_shift *frame_shifts;
    double *shifted;
};

static inline struct error *subshift_run(struct open_stage stage, size_t stream,
                                         const struct subshift_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

struct error *subshift_reference(const struct subshift_problem *problem,
                                 const struct subshift_arguments *call);

/* What is transformed: the pixel less the level, or for a hole the mean of those around it. */
SHARED_INLINE double subshift_source(const struct subshift_problem *problem, const void *frames,
                                     size_t frame, struct point at)
{
    double value = frame_pixel(&problem->frame, frames, frame, at);
    if (!isnan(value))
        return value - problem->level;
    double sum = 0, count = 0;
    for (int i = 0; i < 27; i++) {
        value = frame_pixel(&problem->frame, frames, frame,
                            point_add(at, point_make(i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1)));
        sum += isnan(value) ? 0 : value - problem->level;
        count += !isnan(value);
    }
    return count > 0 ? sum / count : 0;
}

/* One axis's factor for a frequency, with its share of the normalisation. */
SHARED_INLINE struct complex_double subshift_turn(struct frame_shift frame_shift, int axis,
                                                  int index, int side)
{
    float shift = frame_shift.status ? 0 : frame_shift.shift[axis];
    struct move_taps taps = move_taps_of(INTERPOLATION_NEAREST, shift);
    double fraction = (double)shift + move_nearest_lag(&taps);
    double angle = -2 * M_PI * fraction * (2 * index > side ? index - side : index) / side;
    /* The highest frequency of an even side is its own opposite. */
    return complex_make(cos(angle) / side, 2 * index == side ? 0 : sin(angle) / side);
}

END_C_DECLARATIONS

#endif
