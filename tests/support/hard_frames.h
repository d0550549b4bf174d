/* Frames on which a correlation by transforms goes wrong, unless it bounds its errors. */
#ifndef SLABCORR_TESTS_HARD_FRAMES_H
#define SLABCORR_TESTS_HARD_FRAMES_H

#include "common/frames.h"
#include "support/pixels.h"

enum scene {
    SCENE_NOISE,
    SCENE_OFFSET,
    SCENE_BEAM,
    SCENE_FLAT_PATCHES,
    SCENE_SPARSE,
    SCENE_BLANK,
    /* The rest need a floating type. */
    SCENE_SATURATED_PIXEL,
    SCENE_FRACTIONAL_PATCHES,
    SCENE_TINY,
    SCENE_HUGE,
    SCENE_NOT_FINITE,
    SCENE_WIDE_RANGE,
    SCENE_COUNT,
};

enum { FIRST_FLOATING_SCENE = SCENE_SATURATED_PIXEL };

void *hard_frames(const struct frame_format *format, const enum scene *scenes, size_t count,
                  struct random *random);

/* Scattered pixels and a wide gap, with the first pixel among them. */
uint8_t *hard_mask(struct shape shape, struct random *random);

enum feature { SPIKE, CORNER_SPIKE, ROW, STEP, TONE, FEATURE_COUNT };

/* Frames of floats with a feature beside faint noise, each `growth` times as bright as the last. In
 * the first, its norm over 64 x 64 is about 40 times that of the noise over `pixels`. */
float *brightening_frames(struct shape shape, enum feature feature, size_t count, double growth,
                          size_t pixels, struct random *random);

#endif
