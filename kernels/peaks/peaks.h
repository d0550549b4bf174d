/* Finds the best peaks of each map, and their places between the pixels. */
#ifndef SLABCORR_KERNELS_PEAKS_H
#define SLABCORR_KERNELS_PEAKS_H

#include "common/kernel.h"

BEGIN_C_DECLARATIONS

/* A peak is a value of at least `threshold` that none within `distance` along every axis exceeds;
 * among equals the lowest index wins. NaN is no peak and hides none. */
struct peaks_problem {
    int axis_count;
    struct shape map;
    int distance;
    float threshold;
    size_t wanted;
    double origin[AXIS_COUNT]; /* the position of the map's first value */
};

/* The input is float maps. Slots past the count hold NaN. */
enum peaks_output {
    PEAKS_POSITION, /* float [frame][wanted][axis_count], best first */
    PEAKS_SCORE,    /* float [frame][wanted] */
    PEAKS_COUNT,    /* uint64_t [frame] */
};

extern const struct kernel peaks_cpu;
extern const struct kernel peaks_cuda;
struct error *peaks_reference(const struct peaks_problem *problem, const struct kernel_call *call);

END_C_DECLARATIONS

#endif
