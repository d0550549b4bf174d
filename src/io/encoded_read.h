/* Reads chunks as they are stored, with a table of their blocks, for a device to decode. It reports
 * no errors: what it declines is for an ordinary read, which names the cause. */
#ifndef SLABCORR_IO_ENCODED_READ_H
#define SLABCORR_IO_ENCODED_READ_H

#include <stdatomic.h>

#include "base/encoded_block.h"
#include "io/frame_read.h"

/* The table grows down from the place where the chunks start, so the two make one run of bytes. */
struct encoded_batch {
    const struct encoded_block *table;
    size_t block_count;
    size_t bytes; /* of both; a multiple of ENCODED_ALIGNMENT */
    size_t most_stored_bytes, most_decoded_bytes;
};

struct encoded_read {
    const struct reader *reader;
    enum device_decoder decoder;
    size_t first_frame, chunk_count;
    size_t chunk_frames, chunk_bytes, chunks_per_task;
    uint8_t *stored;
    size_t stored_room, table_room;

    atomic_size_t stored_bytes, block_count, most_stored_bytes, most_decoded_bytes;
    atomic_size_t tasks_left;
    atomic_bool is_declined;
    struct chunk_list chunks;
    struct thread_pool_job job;
};

/* Whether the stack starts with chunks of whole frames, as they are wanted, and in a codec that
 * names a device decoder. */
bool encoded_read_suits(const struct stack *stack);

/* That decoder. Chunks that need another are declined. */
enum device_decoder encoded_read_decoder(const struct stack *stack);

/* The most rows that the table in a buffer of this size can have. */
size_t encoded_read_most_blocks(const struct stack *stack, size_t buffer_bytes);

/* For a stack that suits, and an aligned buffer under 4 GiB that would hold the decoded frames.
 * Returns false, with nothing to finish, if they are plainly not whole chunks. */
bool encoded_read_start(struct encoded_read *read, const struct reader *reader, size_t first,
                        size_t count, void *buffer, size_t buffer_bytes);

/* Whether finishing would not have to wait. */
bool encoded_read_is_over(const struct encoded_read *read);

/* Returns false if it declines. */
bool encoded_read_finish(struct encoded_read *read, struct encoded_batch *batch);

#endif
