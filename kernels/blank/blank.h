/* Finds the windows that hold nothing, which a correction would lend its own pattern to. A window
 * is blank if its valid pixels are all one value as stored, or if it owes most of its contrast to
 * the background that is subtracted. Of a pair, either image's makes it so. */
#ifndef SLABCORR_KERNELS_BLANK_BLANK_H
#define SLABCORR_KERNELS_BLANK_BLANK_H

#include "clean/clean.h"
#include "common/vectors.h"

BEGIN_C_DECLARATIONS

/* Subtracting a background raises the variance of a lit window by a few percent at most, and that
 * of an unlit one several times. */
#define UNLIT_VARIANCE_RATIO 1.5

struct blank_problem {
    struct frame_format frame; /* its mask is not used */
    enum pixel_type stored_type;
};

struct blank_image {
    const void *frames, *stored;
    size_t stride; /* in pixels, from item to item */
    const uint8_t *mask;
    float share; /* of the prediction, by which its windows are moved, in whole pixels */
    const float *background; /* may be NULL */
};

/* Any may be NULL. The first three have a value for each item and node of the grid. */
struct blank_outputs {
    uint16_t *statuses; /* FLAG_BLANK or 0; here a window with no valid pixel is blank too */
    struct clean_level *levels; /* those of blank windows are marked */
    struct vector *vectors; /* those of blank windows become unmeasured, unless they are masked */
    float *deformed; /* as the deform stage left them; blank windows become NaN in the first */
};

struct blank_arguments {
    struct blank_image images[2];
    int image_count;
    struct window_grid grid;
    struct box nodes;
    struct field prediction;
    double scale;      /* from the frames' units to the background's */
    struct box region; /* of the deformed images */
    size_t item_count;
    struct blank_outputs outputs;
};

static inline struct error *blank_run(struct open_stage stage, size_t stream,
                                      const struct blank_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void blank_reference(const struct blank_problem *problem, const struct blank_arguments *call);

END_C_DECLARATIONS

#endif
