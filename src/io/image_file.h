/* Single images that options name: templates, masks, dark and flat fields. One in colour serves if
 * it is grey. Free the pixels, after an error too. */
#ifndef SLABCORR_IO_IMAGE_FILE_H
#define SLABCORR_IO_IMAGE_FILE_H

#include "base/image.h"
#include "io/stack.h"

/* An image of any size with the input's number of axes. */
struct error *image_load(const char *name, const struct stack *input, struct input_log *log,
                         struct image *image);

/* Likewise, each of a stack. */
struct error *image_load_bank(const char *name, const struct stack *input, struct input_log *log,
                              struct image_bank *bank);

/* Of an open stack's frames. A pixel that is ever beyond the limits is NaN. */
struct error *image_read_mean(const struct stack *stack, struct value_limits limits,
                              const atomic_int *cancel, struct image *image);

/* An image of the input's whole frame, cut to its region. `stack` stays open, so that what is no
 * such image can be tried as a stack; close it after an error too. */
struct error *image_load_frame(const char *name, const struct stack *input, struct input_log *log,
                               struct stack *stack, struct image *image);

/* Likewise, for what the same detector took. A stack gives its mean, and a detector's own file the
 * input's channel. With `heeds_limits`, a pixel is NaN if that file says that it is ever invalid.
 */
struct error *image_load_exposure(const char *name, const struct stack *input, bool heeds_limits,
                                  struct input_log *log, struct image *image);

#endif
