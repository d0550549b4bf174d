#include "io/frame_read.h"

#include <stdlib.h>

#include "io/mapped_piece.h"

/* A part of an unfiltered chunk that is worth a read of its own. */
#define WORTHWHILE_READ_BYTES (16 * KIBIBYTE)

/* With less than these of a chunk, a batch would spend its time on finding them in a mapping. */
enum { MIN_MAPPED_RUN_BYTES = 64, MIN_MAPPED_SHARE_BYTES = 1024 };

/* The kernel maps this much around a page that is touched. */
#define FAULT_AROUND_BYTES (64 * KIBIBYTE)

/* How the cells of a stack's first source hold its frames. */
struct sharing {
    const struct dataset *source;
    size_t frames;        /* from the first in a cell to the last */
    size_t frames_in_row; /* along the last t axis */
    size_t frame_share;   /* a cell's bytes of one frame */
    bool interleaved;     /* an image axis comes before one along which frames share a cell */
    bool tiled;           /* a cell has only part of a frame */
};

static struct sharing measure_sharing(const struct stack *stack)
{
    const struct dataset *source = &stack->array->sources[array_span_at(stack->array, 0).source];
    size_t cell[LIMIT_DATASET_AXES];
    dataset_cell_extents(source, cell);
    struct sharing sharing = {source, 1, 1, pixel_size(stack->type)};
    size_t later_frames = 1;
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        size_t extent = size_min(cell[axis], stack->extents[axis]);
        if (stack->letters[axis] != 't') {
            sharing.frame_share *= extent;
            sharing.interleaved |= sharing.frames > 1 && stack->extents[axis] > 1;
            sharing.tiled |= extent < stack->extents[axis];
            continue;
        }
        sharing.frames = extent > 1 ? extent * later_frames : sharing.frames;
        sharing.frames_in_row = later_frames == 1 ? extent : sharing.frames_in_row;
        later_frames *= stack->extents[axis];
    }
    return sharing;
}

size_t frames_sharing_chunks(const struct stack *stack)
{
    struct sharing sharing = measure_sharing(stack);
    if (sharing.source->pipeline.count > 0 || sharing.interleaved)
        return sharing.frames;
    if (!sharing.source->chunked)
        return 1;
    size_t worthwhile = size_divide_up(WORTHWHILE_READ_BYTES, sharing.frame_share);
    return worthwhile <= sharing.frames_in_row ? worthwhile : sharing.frames;
}

bool chunks_scatter_over_frames(const struct stack *stack)
{
    struct sharing sharing = measure_sharing(stack);
    return sharing.frames > 1 && (sharing.interleaved || sharing.tiled);
}

static bool batch_takes_enough(const struct stack *stack, const struct dataset *source,
                               size_t batch)
{
    size_t run = pixel_size(stack->type), share = run;
    bool unbroken = true;
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        char letter = stack->letters[axis];
        size_t step = letter == 't' ? stack->frame_step : 1;
        size_t wanted = letter == 't'   ? batch
                        : letter == 'c' ? 1
                                        : (size_t)stack->region.shape.size[axis_of_letter(letter)];
        size_t taken = size_min(wanted, size_divide_up(source->chunk[axis], step));
        batch = letter == 't' ? size_divide_up(batch, stack->extents[axis]) : batch;
        share *= taken;
        run *= unbroken && step == 1 ? taken : 1;
        unbroken = unbroken && taken == source->chunk[axis];
    }
    return run >= MIN_MAPPED_RUN_BYTES && share >= MIN_MAPPED_SHARE_BYTES;
}

struct chunk_map *map_for_batches(const struct stack *stack, size_t batch, size_t most_bytes)
{
    struct sharing sharing = measure_sharing(stack);
    if (!batch_takes_enough(stack, sharing.source, batch))
        return NULL;
    size_t span = sharing.frames;
    size_t around = size_divide_up(FAULT_AROUND_BYTES, sharing.frame_share);
    if (!sharing.interleaved && around <= sharing.frames_in_row)
        span = around;
    size_t frames = 1, stored_frame_bytes = pixel_size(stack->type);
    for (int axis = 0; axis < stack->rank; axis++) {
        if (stack->letters[axis] == 't')
            frames *= stack->extents[axis];
        else
            stored_frame_bytes = size_multiply(stored_frame_bytes, stack->extents[axis]);
    }
    span = size_min(span, frames);
    return chunk_map_create(stack->array, size_divide_up(span, stack->frame_step),
                            size_multiply(span, stored_frame_bytes), most_bytes);
}

/* Sets the box's image and channel axes, and every stride. */
static void select_pixels(const struct stack *stack, size_t frame_stride, struct piece *box)
{
    const struct box *region = &stack->region;
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        struct piece_axis *along = &box->axes[axis];
        int image_axis = axis_of_letter(stack->letters[axis]);
        *along = (struct piece_axis){.start = stack->channel, .step = 1, .count = 1};
        if (stack->letters[axis] == 't') {
            along->to_stride = frame_stride;
            frame_stride *= stack->extents[axis];
        } else if (image_axis < AXIS_COUNT) {
            along->start = (size_t)region->corner.at[image_axis];
            along->count = (size_t)region->shape.size[image_axis];
            along->to_stride = pixel_size(stack->type);
            for (int later = image_axis + 1; later < AXIS_COUNT; later++)
                along->to_stride *= (size_t)region->shape.size[later];
        }
    }
}

/* Sets the t axes to the largest box of frames that starts at the input's `frame`, and returns how
 * many it has. Whole rows of a scan go together, so that a chunk across them is decoded once. */
static size_t select_frames(const struct stack *stack, size_t frame, size_t most, struct piece *box)
{
    size_t taken = 1;
    size_t step = stack->frame_step;
    bool growing = true;
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        if (stack->letters[axis] != 't')
            continue;
        struct piece_axis *along = &box->axes[axis];
        size_t extent = stack->extents[axis];
        along->start = frame % extent;
        frame /= extent;
        along->step = growing ? step : 1;
        along->count =
            growing ? size_min(most / taken, size_divide_up(extent - along->start, step)) : 1;
        taken *= along->count;
        growing = growing && along->count == extent && (step == 1 || extent == 1);
    }
    return taken;
}

/* Cuts a box where the array's first axis passes from one source to another. */
static struct error *add_pieces(struct frame_read *read, const struct piece *box)
{
    const struct array *array = read->reader->stack->array;
    const struct piece_axis *first = &box->axes[0];
    for (size_t done = 0; done < first->count;) {
        struct error *error = list_grow(&read->pieces, read->piece_count, sizeof *read->pieces);
        if (error)
            return error;
        struct span span = array_span_at(array, first->start + done * first->step);
        size_t stride = first->step % span.step == 0 ? first->step / span.step : 0;
        struct piece *piece = &read->pieces[read->piece_count++];
        *piece = *box;
        piece->source = span.source;
        piece->destination += done * first->to_stride;
        piece->axes[0].start = span.source_first;
        piece->axes[0].step = stride ? stride * span.source_step : 1;
        piece->axes[0].count =
            stride ? size_min(first->count - done, size_divide_up(span.count, stride)) : 1;
        piece->first_task = read->task_count;
        const struct dataset *source = &array->sources[span.source];
        read->task_count +=
            read->reader->map ? mapped_piece_divide(piece, source) : piece_divide(piece, source);
        done += piece->axes[0].count;
    }
    return NULL;
}

static struct error *read_task(void *context, size_t task, int thread)
{
    const struct frame_read *read = context;
    size_t low = 0;
    for (size_t high = read->piece_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (read->pieces[middle].first_task <= task)
            low = middle;
        else
            high = middle;
    }
    const struct piece *piece = &read->pieces[low];
    const struct reader *reader = read->reader;
    task -= piece->first_task;
    if (reader->map)
        return mapped_piece_read_task(piece, reader->map, task, &reader->decoders[thread]);
    return piece_read_task(piece, reader->stack->array, task, &reader->decoders[thread]);
}

struct error *frame_read_post(struct frame_read *read, const struct reader *reader, size_t first,
                              size_t count, void *destination, size_t frame_stride)
{
    const struct stack *stack = reader->stack;
    read->reader = reader;
    read->frame_count = count;
    read->piece_count = read->task_count = 0;
    struct piece box = {0};
    select_pixels(stack, frame_stride, &box);
    struct error *error = NULL;
    for (size_t done = 0; !error && done < count;) {
        size_t frame = stack->first_frame + (first + done) * stack->frame_step;
        box.destination = (uint8_t *)destination + done * frame_stride;
        done += select_frames(stack, frame, count - done, &box);
        error = add_pieces(read, &box);
    }
    thread_pool_post(reader->pool, &read->job, read_task, read, error ? 0 : read->task_count);
    return error;
}

void frame_read_release(struct frame_read *read)
{
    error_free(read->job.error);
    free(read->pieces);
    *read = (struct frame_read){0};
}
