/* The parts of a frame that its file has no pixels for, as between a detector's modules. */
#ifndef SLABCORR_IO_UNFILLED_H
#define SLABCORR_IO_UNFILLED_H

#include "io/stack.h"

/* Sets the bytes of `mask`, which has the region's shape, that any selected frame lacks. A frame
 * that lacks all is left to be found blank. */
struct error *mark_unfilled_pixels(const struct stack *stack, uint8_t *mask);

#endif
