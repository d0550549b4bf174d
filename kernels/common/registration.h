/* What the stages that register a frame with a reference have in common. */
#ifndef SLABCORR_KERNELS_REGISTRATION_H
#define SLABCORR_KERNELS_REGISTRATION_H

#include "base/status.h"
#include "clean/clean.h"

/* The shift moves the frame onto the reference: frame(x) = reference(x + shift). */
struct frame_shift {
    float shift[AXIS_COUNT];
    float score;
    uint32_t status; /* if it is not 0, the shift means nothing */
};

enum { REGISTRATION_MIN_SIDE = 8 };

struct registration_problem {
    int axis_count;
    struct shape shape;
    double max_shift;
};

/* Clean frames, and the clean references to measure them against. */
struct registration {
    const float *frames, *references;
    const struct clean_level *levels, *reference_levels;
    size_t reference_step;   /* 1 if each frame has its own, or 0 if they share one */
    float reach[AXIS_COUNT]; /* a shift this long is out of range */
    float least_score;
};

/* The slack multiplies the problem's max_shift. */
static inline void registration_set_reach(struct registration *registration,
                                          const struct registration_problem *problem, double slack)
{
    /* A circular correlation cannot tell a shift of over half the side from the opposite one. */
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        registration->reach[axis] =
            axis < AXIS_COUNT - problem->axis_count
                ? 1
                : (float)fmin(problem->max_shift * slack, problem->shape.size[axis] / 2.0);
}

#endif
