/* The least-squares gain of a template at some places, beside a free offset. */
#ifndef SLABCORR_KERNELS_AMPLITUDE_H
#define SLABCORR_KERNELS_AMPLITUDE_H

#include "peaks/peaks.h"
#include "score/score.h"

BEGIN_C_DECLARATIONS

struct amplitude_problem {
    const struct score_problem *score;
    size_t per_frame;
};

struct amplitude_arguments {
    size_t frame_count;
    const void *frames;
    const uint32_t *places; /* as the peaks stage gives them */
    float *amplitudes;      /* NaN for NO_PLACE */
};

static inline struct error *amplitude_run(struct open_stage stage, size_t stream,
                                          const struct amplitude_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

END_C_DECLARATIONS

#endif
