/* Applies what a stack's file says about valid pixels to the frames that are selected. */
#ifndef SLABCORR_IO_VALID_PIXELS_H
#define SLABCORR_IO_VALID_PIXELS_H

#include "io/stack.h"

/* Of channels that take turns, the values that are valid in all. */
struct value_limits valid_values(const struct stack *stack);

/* These set the bytes of `mask`, which has the region's shape, that stand for invalid pixels. */

/* By the detector's own masks, and where some selected frame that holds pixels has none. */
struct error *mark_invalid_pixels(const struct stack *stack, struct input_log *log, uint8_t *mask);

/* By the masks of one of its channels. */
struct error *mark_channel_pixels(const struct stack *stack, size_t channel, struct input_log *log,
                                  uint8_t *mask);

#endif
