/* Small analyses that use what the engine offers, on the CPU and on the fake GPUs. */
#ifndef SLABCORR_TESTS_TOYS_H
#define SLABCORR_TESTS_TOYS_H

#include "engine/job.h"

enum { TOY_VARIANTS = 11, TOY_ITEMS_PER_PASS = 4, TOY_SUM_LENGTH = 2, TOY_PART_LENGTH = 3 };

/* Each writes an `image` and a `number` for each frame, both as doubles. */
enum toy {
    /* The image is the sum of the 3x3 pixels around each, less the frame before. The number is
     * the image's total. Tasks are boxes of TOY_SUM_LENGTH frames. */
    TOY_BOXES,

    /* The image has the k, below TOY_VARIANTS, for which the pixel k further along the row is
     * greatest; the last of equals, and rows wrap. Tasks are a frame and a k, and each pass takes
     * TOY_ITEMS_PER_PASS frames. The number stays 0. */
    TOY_VARIANT_SEARCH,

    /* The number is the frame's total. A second pass reads it, and the image is the frame less
     * that. */
    TOY_TWO_PASSES,

    /* Items are the frames after the first, in parts of TOY_PART_LENGTH with two passes each. The
     * number is the total of the frame before. The image is the frame less the one before its
     * part. */
    TOY_PARTS,
};

struct toy_settings {
    enum toy toy;
    bool fills_too_much; /* the number too, in a pass that cannot */
    size_t part_length;  /* if not 0, in place of TOY_PART_LENGTH */

    /* Where given, for the test. */
    atomic_int *cancel;
    atomic_int *batches_left; /* until the run is cancelled */
    atomic_int *kept_batches; /* that had the same frames as the one before */
    const void **first_frames;
};

extern const struct analysis toy_analysis;

#endif
