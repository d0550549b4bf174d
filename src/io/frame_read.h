/* Reads a run of frames from the file, on all of a pool's threads. */
#ifndef SLABCORR_IO_FRAME_READ_H
#define SLABCORR_IO_FRAME_READ_H

#include "base/thread_pool.h"
#include "io/chunk_list.h"
#include "io/stack.h"

struct reader {
    const struct stack *stack;
    struct thread_pool *pool;
    struct decoder *decoders; /* one for each thread */
    struct staging *staging;  /* or NULL */
    struct chunk_map *map;    /* or NULL */
};

/* Starts zeroed, and is used again and again. */
struct frame_read {
    const struct reader *reader;
    struct piece *pieces;
    size_t frame_count, piece_count, task_count;
    bool is_staged;           /* it has no job of its own */
    struct chunk_list chunks; /* it keeps a file open, until the next read at the latest */
    struct thread_pool_job job;
};

/* Posts the job that puts a box of the region, from each of the selected frames from `first`, at
 * `destination`, `frame_stride` bytes apart, each in z, y, x order and this machine's byte order.
 * Wait for read->job after an error too. */
struct error *frame_read_post(struct frame_read *read, const struct reader *reader, size_t first,
                              size_t count, struct box pixels, void *destination,
                              size_t frame_stride);
void frame_read_release(struct frame_read *read);

/* See reader_view. */
const void *frames_in_memory(const struct stack *stack, size_t first, size_t count,
                             struct box pixels);

/* `offset` is that of the copy's first byte, in frames that land densely. */
typedef struct error *frames_copier(void *context, const struct strided_copy *copy,
                                    const void *from, size_t offset);

/* For an array in memory: leaves the copies that a read would make to `copier`. */
struct error *frames_copy_with(const struct stack *stack, size_t first, size_t count,
                               struct box pixels, frames_copier *copier, void *context);

/* How many of the input's frames are best read together, because chunks span them. */
size_t frames_sharing_chunks(const struct stack *stack);

/* Whether one chunk gives a little to each of several frames. */
bool chunks_scatter_over_frames(const struct stack *stack);

/* A mapping of the stack's file, or NULL if batches of this size are better staged. */
struct chunk_map *map_for_batches(const struct stack *stack, size_t batch, size_t most_bytes);

#endif
