/* What --mask names: one image, or a stack with a mask for each of the input's frames. */
#ifndef SLABCORR_IO_MASK_FILE_H
#define SLABCORR_IO_MASK_FILE_H

#include "base/image.h"
#include "io/stack.h"

/* Either loads `image`, cut to the input's region, or leaves `masks` open with the frames and
 * pixels that `selection` gave the input. Free the pixels and close the stack, after an error too.
 *
 * `single_taker` is NULL if a stack will do. Otherwise it names what cannot take one. */
struct error *mask_file_open(const char *name, const struct stack *input,
                             const struct selection *selection, const char *single_taker,
                             struct input_log *log, struct image *image, struct stack *masks);

#endif
