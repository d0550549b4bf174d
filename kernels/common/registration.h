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

/* A call's input is clean frames. These are its extras, */
enum { EXTRA_LEVELS, EXTRA_REFERENCES, EXTRA_REFERENCE_LEVELS, EXTRA_STARTS };
/* and these its numbers. The slack multiplies max_shift. */
enum { NUMBER_SHARING, NUMBER_SLACK, NUMBER_MIN_SCORE };

enum reference_sharing {
    REFERENCE_FOR_EACH,
    REFERENCE_SHARED,
    REFERENCE_SHARED_AGAIN /* the one that this stream's last shared call had */
};

/* A call's arguments, with their types. */
struct registration {
    const float *frames, *references;
    const struct clean_level *levels, *reference_levels;
    size_t reference_step;   /* 0 or 1 */
    float reach[AXIS_COUNT]; /* a shift this long is out of range */
    float least_score;
};

static inline struct registration registration_of(const struct registration_problem *problem,
                                                  const struct kernel_call *call)
{
    struct registration own = {
        (const float *)call->input,
        (const float *)call->extras[EXTRA_REFERENCES],
        (const struct clean_level *)call->extras[EXTRA_LEVELS],
        (const struct clean_level *)call->extras[EXTRA_REFERENCE_LEVELS],
        (int)call->numbers[NUMBER_SHARING] == REFERENCE_FOR_EACH,
        {1, 1, 1},
        (float)call->numbers[NUMBER_MIN_SCORE],
    };
    /* A circular correlation cannot tell a shift of over half the side from the opposite one. */
    for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++)
        own.reach[axis] = (float)fmin(problem->max_shift * call->numbers[NUMBER_SLACK],
                                      problem->shape.size[axis] / 2.0);
    return own;
}

#endif
