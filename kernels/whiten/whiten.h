/* Filters each frame so that its radial power spectrum is flat up to Nyquist and 0 beyond, and a
 * bank of templates alike.
 *
 * The spectrum is the mean over tapered patches, and the filter is applied in overlapping tiles, so
 * a frame of any size takes the same memory. Missing pixels are bridged for the filter, and stay
 * missing. A constant window stays constant. Beyond its edges a frame is mirrored, and a template
 * is 0. */
#ifndef SLABCORR_KERNELS_WHITEN_H
#define SLABCORR_KERNELS_WHITEN_H

#include "common/frames.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

struct whiten_problem {
    struct frame_format frame;
    struct shape window;
    int template_count;
    size_t most_frames; /* in a call */
};

struct whiten_arguments {
    size_t frame_count;
    const void *frames;
    const double *bank;
    float *white_frames;
    double *white_banks; /* one for each frame */
};

static inline struct error *whiten_run(struct open_stage stage, size_t stream,
                                       const struct whiten_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

END_C_DECLARATIONS

#endif
