/* Single images that options name: templates, masks, dark and flat fields. */
#ifndef SLABCORR_IO_IMAGE_FILE_H
#define SLABCORR_IO_IMAGE_FILE_H

#include "base/image.h"
#include "io/stack.h"

/* An image of any size with the input's number of axes. Free its pixels, after an error too. */
struct error *image_load(const char *name, const struct stack *input, struct name_list *files,
                         struct image *image);

/* An image of the input's whole frame, cut to its region. With `average`, it may be a stack, and
 * gives that stack's mean. */
struct error *image_load_frame(const char *name, const struct stack *input, bool average,
                               struct name_list *files, struct image *image);

/* As image_load_frame, for the input's own mask, whose axes are stored in the order of its data. */
struct error *image_load_detector_mask(const struct stack *input, struct name_list *files,
                                       struct image *image);

#endif
