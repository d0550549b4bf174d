/* Writes 2-D frames to FILE:/images, a chunk for each. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_STACK_WRITER_H
#define SLABCORR_FORMATS_HDF5_RESULT_STACK_WRITER_H

#include "base/error.h"
#include "base/shape.h"
#include "formats/frame_form.h"
#include "formats/hyperstack.h"

struct stack_writer;

/* With `axes`, the frames lie along those, and the dataset names them. The file must not exist.
 * Close the writer after an error too. */
struct error *stack_writer_open(const char *file, struct frame_form form, size_t frames,
                                const struct hyperstack *axes, struct stack_writer **writer);
struct error *stack_writer_put(struct stack_writer *writer, size_t frame, const void *pixels);

/* Fills the frame's row of FILE:/sources. That is text, so the images stay the only ones. */
struct error *stack_writer_put_source(struct stack_writer *writer, size_t frame, const char *file,
                                      size_t page);
struct error *stack_writer_close(struct stack_writer *writer);

#endif
