/* Reading frames for the engine: straight from the file, or through a mapping or staging where
 * chunks span more frames than a batch has. */
#ifndef SLABCORR_IO_READER_H
#define SLABCORR_IO_READER_H

#include "io/frame_read.h"

struct error *reader_open(struct reader *reader, const struct stack *stack,
                          struct thread_pool *pool);
void reader_close(struct reader *reader);

/* From now on, decodes blocks of frames whole and keeps the last two in `most_bytes`. Reads should
 * then come in about the frames' order, with up to `frames_in_flight` under way at once. */
struct error *reader_stage(struct reader *reader, size_t frames_in_flight, size_t most_bytes);

/* As reader_stage, but batches gather from a mapping of the file instead if it is unfiltered, they
 * take enough of each chunk, and `most_bytes` of page cache hold the chunks in use. */
struct error *reader_map_or_stage(struct reader *reader, size_t batch, size_t frames_in_flight,
                                  size_t most_bytes);

/* Whether reads should come in about the frames' order. */
bool reader_wants_order(const struct reader *reader);

/* Every start needs its finish, even after an error. */
struct error *reader_start(const struct reader *reader, struct frame_read *read, size_t first,
                           size_t count, void *destination);
struct error *reader_finish(const struct reader *reader, struct frame_read *read);

/* As reader_start, for a box that lies within the stack's region and counts from its corner. The
 * frames land densely, in the box's shape. */
struct error *reader_start_box(const struct reader *reader, struct frame_read *read, size_t first,
                               size_t count, struct box pixels, void *destination);

/* Where those pixels already lie in memory as a read would put them, aligned for their type, for as
 * long as the stack is open. NULL if they need a read. The memory is a GPU's if the source says so.
 */
const void *reader_view(const struct reader *reader, size_t first, size_t count, struct box pixels);

/* These read on the calling thread alone. */
struct error *stack_read_now(const struct stack *stack, size_t first, size_t count,
                             void *destination);
struct error *stack_read_box_now(const struct stack *stack, size_t first, size_t count,
                                 struct box pixels, void *destination);

/* For use before the team exists: starts up to `threads` of its own, if the read repays them. */
struct error *stack_read_on_threads(const struct stack *stack, size_t first, size_t count,
                                    void *destination, int threads);

#endif
