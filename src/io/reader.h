/* Reading frames for the engine: straight from the file, or through staging where chunks span more
 * frames than a batch has. */
#ifndef SLABCORR_IO_READER_H
#define SLABCORR_IO_READER_H

#include "io/frame_read.h"

struct error *reader_open(struct reader *reader, const struct stack *stack, struct crew *crew);
void reader_close(struct reader *reader);

/* From now on, decodes blocks of frames whole and keeps the last two in `most_bytes`. Reads should
 * then come in about the frames' order, with up to `frames_in_flight` under way at once. */
struct error *reader_stage(struct reader *reader, size_t frames_in_flight, size_t most_bytes);

/* Every start needs its finish, even after an error. */
struct error *reader_start(const struct reader *reader, struct frame_read *read, size_t first,
                           size_t count, void *destination);
struct error *reader_finish(const struct reader *reader, struct frame_read *read);

/* Reads on the calling thread alone. */
struct error *stack_read_now(const struct stack *stack, size_t first, size_t count,
                             void *destination);

#endif
