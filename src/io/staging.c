#include "io/staging.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"

#define COPY_TASK_BYTES MEBIBYTE
enum { SHELF_COUNT = 2, CACHE_LINE_BYTES = 64, MIN_PADDED_BYTES = 4096 };

/* Holds the selected frames of one block. */
struct shelf {
    size_t first, end;
    size_t users;
    size_t loaded_at; /* on the staging's clock */
    uint8_t *frames;
    struct frame_read read;
};

struct staging {
    const struct reader *reader;
    size_t block_frames; /* of the input's frames, so that blocks keep to the chunks */
    size_t frame_stride, shelf_bytes;
    size_t clock;
    pthread_mutex_t lock;
    pthread_cond_t shelf_freed;
    struct shelf shelves[SHELF_COUNT];
};

/* Frames are often a power of two apart, and a chunk's pixels in all of them would then compete for
 * one set of the cache. An odd number of lines spreads them over all sets. */
static size_t choose_frame_stride(const struct stack *stack)
{
    size_t bytes = stack_frame_bytes(stack);
    if (bytes < MIN_PADDED_BYTES || !chunks_scatter_over_frames(stack))
        return bytes;
    return (size_divide_up(bytes, CACHE_LINE_BYTES) | 1) * CACHE_LINE_BYTES;
}

struct error *staging_create(const struct reader *reader, size_t frames_in_flight,
                             size_t most_bytes, struct staging **created)
{
    const struct stack *stack = reader->stack;
    size_t step = stack->frame_step;
    size_t frame_stride = choose_frame_stride(stack);
    size_t room = most_bytes / frame_stride;
    size_t sharing = frames_sharing_chunks(stack);
    size_t block_frames = size_round_up(size_multiply(frames_in_flight, step), sharing);
    if (room < stack->frame_count && room / SHELF_COUNT < size_divide_up(block_frames, step)) {
        /* Some chunks are decoded more than once, but in as few equal parts as fit. */
        size_t fitting = room / SHELF_COUNT * step;
        if (fitting <= frames_in_flight * step)
            return NULL;
        block_frames = fitting >= sharing
                           ? fitting / sharing * sharing
                           : size_divide_up(sharing, size_divide_up(sharing, fitting));
    }

    struct staging *staging = *created = calloc(1, sizeof *staging);
    if (!staging)
        return error_out_of_memory();
    staging->reader = reader;
    staging->block_frames = block_frames;
    staging->frame_stride = frame_stride;
    staging->shelf_bytes =
        size_min(size_divide_up(block_frames, step), stack->frame_count) * frame_stride;
    pthread_mutex_init(&staging->lock, NULL);
    pthread_cond_init(&staging->shelf_freed, NULL);
    return NULL;
}

void staging_destroy(struct staging *staging)
{
    if (!staging)
        return;
    for (int i = 0; i < SHELF_COUNT; i++) {
        host_unmap(staging->shelves[i].frames, staging->shelf_bytes);
        frame_read_release(&staging->shelves[i].read);
    }
    pthread_cond_destroy(&staging->shelf_freed);
    pthread_mutex_destroy(&staging->lock);
    free(staging);
}

/* How many selected frames come before the input's `frame`. */
static size_t selected_before(const struct stack *stack, size_t frame)
{
    size_t past_first = size_max(frame, stack->first_frame) - stack->first_frame;
    return size_min(size_divide_up(past_first, stack->frame_step), stack->frame_count);
}

static struct error *load_shelf(struct staging *staging, struct shelf *shelf, size_t selected)
{
    const struct stack *stack = staging->reader->stack;
    if (!shelf->frames)
        shelf->frames = host_map(staging->shelf_bytes);
    if (!shelf->frames)
        return error_from_errno("staging %s of frames", format_bytes(staging->shelf_bytes).text);
    size_t block = (stack->first_frame + selected * stack->frame_step) / staging->block_frames;
    shelf->first = selected_before(stack, block * staging->block_frames);
    shelf->end = selected_before(stack, (block + 1) * staging->block_frames);
    shelf->loaded_at = ++staging->clock;
    error_free(shelf->read.job.error);
    struct error *error =
        frame_read_post(&shelf->read, staging->reader, shelf->first, shelf->end - shelf->first,
                        stack_all_pixels(stack), shelf->frames, staging->frame_stride);
    if (error)
        shelf->end = shelf->first;
    return error;
}

/* Called with the lock held. The shelf may still be loading. */
static struct error *find_shelf(struct staging *staging, size_t selected, struct shelf **found)
{
    for (;;) {
        struct shelf *oldest = &staging->shelves[0];
        for (struct shelf *shelf = oldest; shelf < staging->shelves + SHELF_COUNT; shelf++) {
            *found = shelf;
            if (shelf->first <= selected && selected < shelf->end)
                return NULL;
            oldest = shelf->loaded_at < oldest->loaded_at ? shelf : oldest;
        }
        *found = oldest;
        if (oldest->users == 0)
            return load_shelf(staging, oldest, selected);
        pthread_cond_wait(&staging->shelf_freed, &staging->lock);
    }
}

struct copy_work {
    const struct stack *stack;
    struct box pixels;
    const uint8_t *from;
    uint8_t *to;
    size_t bytes, from_stride;
};

/* How many of a box's pixels follow each other in a frame. */
static size_t run_length(struct shape box, struct shape frame)
{
    size_t run = (size_t)box.size[AXIS_X];
    for (int axis = AXIS_X; axis > AXIS_Z && box.size[axis] == frame.size[axis]; axis--)
        run *= (size_t)box.size[axis - 1];
    return run;
}

static struct error *copy_task(void *context, size_t index, int thread)
{
    (void)thread;
    const struct copy_work *work = context;
    struct shape box = work->pixels.shape, frame = work->stack->region.shape;
    size_t element = pixel_size(work->stack->type);
    size_t box_bytes = shape_volume(box) * element, run_bytes = run_length(box, frame) * element;
    size_t end = size_min((index + 1) * COPY_TASK_BYTES, work->bytes);
    for (size_t offset = index * COPY_TASK_BYTES; offset < end;) {
        struct point first =
            point_add(work->pixels.corner, shape_point(box, offset % box_bytes / element));
        size_t from = offset / box_bytes * work->from_stride + shape_index(frame, first) * element;
        size_t bytes = size_min(run_bytes - offset % run_bytes, end - offset);
        memcpy(work->to + offset, work->from + from, bytes);
        offset += bytes;
    }
    return NULL;
}

/* Copies those of the frames that lie in the first one's block. */
static struct error *copy_from_block(struct staging *staging, size_t first, size_t *count,
                                     struct box pixels, uint8_t *destination)
{
    struct shelf *shelf = NULL;
    pthread_mutex_lock(&staging->lock);
    struct error *error = find_shelf(staging, first, &shelf);
    shelf->users += !error;
    pthread_mutex_unlock(&staging->lock);
    if (error)
        return error;

    struct thread_pool *pool = staging->reader->pool;
    const struct stack *stack = staging->reader->stack;
    thread_pool_join(pool, &shelf->read.job);
    *count = size_min(*count, shelf->end - first);
    struct copy_work work = {
        .stack = stack,
        .pixels = pixels,
        .from = shelf->frames + (first - shelf->first) * staging->frame_stride,
        .to = destination,
        .bytes = *count * stack_box_bytes(stack, pixels),
        .from_stride = staging->frame_stride,
    };
    const struct error *failure = shelf->read.job.error;
    error = failure ? error_new(failure->status, "%s", failure->message)
                    : thread_pool_run(pool, copy_task, &work,
                                      size_divide_up(work.bytes, COPY_TASK_BYTES));

    pthread_mutex_lock(&staging->lock);
    if (--shelf->users == 0)
        pthread_cond_broadcast(&staging->shelf_freed);
    pthread_mutex_unlock(&staging->lock);
    return error;
}

struct error *staging_copy(struct staging *staging, size_t first, size_t count, struct box pixels,
                           void *destination)
{
    size_t frame_bytes = stack_box_bytes(staging->reader->stack, pixels);
    struct error *error = NULL;
    for (size_t done = 0; !error && done < count;) {
        size_t copied = count - done;
        error = copy_from_block(staging, first + done, &copied, pixels,
                                (uint8_t *)destination + done * frame_bytes);
        done += copied;
    }
    return error;
}
