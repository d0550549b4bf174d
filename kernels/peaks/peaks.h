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
    bool are_sharp;            /* narrower than a pixel, so that a quadratic would misplace them */
};

#define NO_PLACE UINT32_MAX

/* Slots past a frame's count hold NaN. */
struct peaks_arguments {
    size_t frame_count;
    const float *maps;
    const uint8_t
        *barred;      /* optional, as the maps: a peak there is dropped, and still hides others */
    float *positions; /* [frame][wanted][axis_count], best first */
    float *scores;    /* [frame][wanted] */
    uint64_t *counts; /* [frame] */
    uint32_t *places; /* [frame][wanted]: indices in the map, or NO_PLACE */
};

static inline struct error *peaks_run(struct open_stage stage, size_t stream,
                                      const struct peaks_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

struct error *peaks_reference(const struct peaks_problem *problem,
                              const struct peaks_arguments *call);

END_C_DECLARATIONS

#endif
