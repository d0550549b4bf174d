#include "io/reader.h"

#include <omp.h>
#include <stdlib.h>

#include "codec/pipeline.h"
#include "io/chunk_map.h"
#include "io/staging.h"

/* Less than this is read in the time that a team takes to start. */
#define MIN_SHARED_BYTES (2 * MEBIBYTE)

struct error *reader_open(struct reader *reader, const struct stack *stack,
                          struct thread_pool *pool)
{
    *reader = (struct reader){stack, pool, calloc((size_t)pool->size, sizeof *reader->decoders)};
    return reader->decoders ? NULL : error_out_of_memory();
}

void reader_close(struct reader *reader)
{
    staging_destroy(reader->staging);
    chunk_map_destroy(reader->map);
    for (int thread = 0; reader->decoders && thread < reader->pool->size; thread++)
        decoder_release(&reader->decoders[thread]);
    free(reader->decoders);
    *reader = (struct reader){0};
}

struct error *reader_stage(struct reader *reader, size_t frames_in_flight, size_t most_bytes)
{
    return staging_create(reader, frames_in_flight, most_bytes, &reader->staging);
}

struct error *reader_map_or_stage(struct reader *reader, size_t batch, size_t frames_in_flight,
                                  size_t most_bytes)
{
    reader->map = map_for_batches(reader->stack, batch, most_bytes);
    return reader->map ? NULL : reader_stage(reader, frames_in_flight, most_bytes);
}

bool reader_wants_order(const struct reader *reader)
{
    return reader->staging || reader->map;
}

/* Staging decodes whole frames, which is a waste for a box that itself goes through its chunks. */
static bool is_better_staged(const struct stack *stack, size_t count, struct box pixels)
{
    return shape_equal(pixels.shape, stack->region.shape) ||
           count < size_min(size_divide_up(frames_sharing_chunks(stack), stack->frame_step),
                            stack->frame_count);
}

struct error *reader_start_box(const struct reader *reader, struct frame_read *read, size_t first,
                               size_t count, struct box pixels, void *destination)
{
    read->is_staged = reader->staging && is_better_staged(reader->stack, count, pixels);
    if (read->is_staged)
        return staging_copy(reader->staging, first, count, pixels, destination);
    return frame_read_post(read, reader, first, count, pixels, destination,
                           stack_box_bytes(reader->stack, pixels));
}

struct error *reader_start(const struct reader *reader, struct frame_read *read, size_t first,
                           size_t count, void *destination)
{
    return reader_start_box(reader, read, first, count, stack_all_pixels(reader->stack),
                            destination);
}

const void *reader_view(const struct reader *reader, size_t first, size_t count, struct box pixels)
{
    return frames_in_memory(reader->stack, first, count, pixels);
}

struct error *reader_finish(const struct reader *reader, struct frame_read *read)
{
    if (read->is_staged)
        return NULL;
    struct error *error = thread_pool_wait(reader->pool, &read->job);
    chunk_list_close(&read->chunks);
    if (reader->map)
        chunk_map_count_frames(reader->map, read->frame_count);
    return error;
}

/* With one thread, it is the caller, which may be one of a team. */
static struct error *read_with_own_pool(const struct stack *stack, size_t first, size_t count,
                                        struct box pixels, void *destination, int threads)
{
    struct thread_pool pool;
    struct reader reader;
    struct frame_read read = {0};
    thread_pool_init(&pool, threads > 1 ? threads : thread_pool_thread() + 1);
    struct error *error = reader_open(&reader, stack, &pool);
    if (!error) {
        error = reader_start_box(&reader, &read, first, count, pixels, destination);
        if (threads > 1) {
#pragma omp parallel num_threads(threads) default(none) shared(pool, read)
            thread_pool_join(&pool, &read.job);
        }
        error = error_first(error, reader_finish(&reader, &read));
    }
    frame_read_release(&read);
    reader_close(&reader);
    thread_pool_destroy(&pool);
    return error;
}

struct error *stack_read_now(const struct stack *stack, size_t first, size_t count,
                             void *destination)
{
    return stack_read_box_now(stack, first, count, stack_all_pixels(stack), destination);
}

struct error *stack_read_box_now(const struct stack *stack, size_t first, size_t count,
                                 struct box pixels, void *destination)
{
    return read_with_own_pool(stack, first, count, pixels, destination, 1);
}

/* A few frames cost as much as all those that share their chunks. For a smaller team, OpenMP would
 * end its other threads, and have to start them again. */
static int threads_worth_starting(const struct stack *stack, size_t count, int threads)
{
    size_t frames = size_max(count, frames_sharing_chunks(stack));
    return size_multiply(frames, stack_frame_bytes(stack)) < MIN_SHARED_BYTES ? 1 : threads;
}

struct error *stack_read_on_threads(const struct stack *stack, size_t first, size_t count,
                                    void *destination, int threads)
{
    threads = omp_in_parallel() ? 1 : threads_worth_starting(stack, count, threads);
    return read_with_own_pool(stack, first, count, stack_all_pixels(stack), destination, threads);
}
