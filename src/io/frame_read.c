#include "io/frame_read.h"

#include <stdlib.h>

#include "io/mapped_piece.h"

/* A part of an unfiltered chunk that is worth a read of its own. */
#define WORTHWHILE_READ_BYTES (16 * KIBIBYTE)

/* With less than these of a chunk, a batch would spend its time on finding them in a mapping. */
enum { MIN_MAPPED_RUN_BYTES = 64, MIN_MAPPED_SHARE_BYTES = 1024 };

/* The kernel maps this much around a page that is touched. */
#define FAULT_AROUND_BYTES (64 * KIBIBYTE)

/* How the cells of a stack's first part hold its frames. */
struct sharing {
    const struct source_part *part;
    size_t frames;        /* from the first in a cell to the last */
    size_t frames_in_row; /* along the last t axis */
    size_t frame_share;   /* a cell's bytes of one frame */
    bool interleaved;     /* an image axis comes before one along which frames share a cell */
    bool tiled;           /* a cell has only part of a frame */
};

/* How many frames one step along a t axis passes. */
static size_t frames_per_index(const struct stack *stack, int axis)
{
    size_t frames = 1;
    for (int later = axis + 1; later < stack->rank; later++)
        frames *= stack->letters[later] == 't' ? stack->extents[later] : 1;
    return frames;
}

static struct sharing measure_sharing(const struct stack *stack)
{
    const struct source_part *part = source_first_part(stack->source);
    size_t cell[LIMIT_DATASET_AXES];
    part_cell_extents(part, cell);
    struct sharing sharing = {part, 1, 1, pixel_size(stack->type)};
    for (int stored = stack->rank - 1; stored >= 0; stored--) {
        int axis = part->order[stored];
        size_t extent = size_min(cell[axis], stack->extents[axis]);
        if (stack->letters[axis] != 't') {
            sharing.frame_share *= extent;
            sharing.interleaved |= sharing.frames > 1 && stack->extents[axis] > 1;
            sharing.tiled |= extent < stack->extents[axis];
            continue;
        }
        if (extent == 1)
            continue;
        size_t later_frames = frames_per_index(stack, axis);
        sharing.frames = size_max(sharing.frames, extent * later_frames);
        sharing.frames_in_row = later_frames == 1 ? extent : sharing.frames_in_row;
    }
    return sharing;
}

size_t frames_sharing_chunks(const struct stack *stack)
{
    struct sharing sharing = measure_sharing(stack);
    if (sharing.part->access == ACCESS_MEMORY)
        return 1;
    if (part_must_decode(sharing.part) || sharing.interleaved)
        return sharing.frames;
    if (!sharing.part->chunked)
        return 1;
    size_t worthwhile = size_divide_up(WORTHWHILE_READ_BYTES, sharing.frame_share);
    return worthwhile <= sharing.frames_in_row ? worthwhile : sharing.frames;
}

bool chunks_scatter_over_frames(const struct stack *stack)
{
    struct sharing sharing = measure_sharing(stack);
    return sharing.frames > 1 && (sharing.interleaved || sharing.tiled);
}

static bool batch_takes_enough(const struct stack *stack, const struct source_part *part,
                               size_t batch)
{
    size_t run = pixel_size(stack->type), share = run;
    bool unbroken = true;
    for (int stored = stack->rank - 1; stored >= 0; stored--) {
        int axis = part->order[stored];
        char letter = stack->letters[axis];
        size_t step = letter == 't' ? stack->frame_step : 1;
        size_t wanted = letter == 't'   ? size_divide_up(batch, frames_per_index(stack, axis))
                        : letter == 'c' ? 1
                                        : (size_t)stack->region.shape.size[axis_of_letter(letter)];
        size_t taken = size_min(wanted, size_divide_up(part->chunk[axis], step));
        share *= taken;
        run *= unbroken && step == 1 ? taken : 1;
        unbroken = unbroken && taken == part->chunk[axis];
    }
    return run >= MIN_MAPPED_RUN_BYTES && share >= MIN_MAPPED_SHARE_BYTES;
}

struct chunk_map *map_for_batches(const struct stack *stack, size_t batch, size_t most_bytes)
{
    struct sharing sharing = measure_sharing(stack);
    if (!batch_takes_enough(stack, sharing.part, batch))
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
    return chunk_map_create(stack->source, size_divide_up(span, stack->frame_step),
                            size_multiply(span, stored_frame_bytes), most_bytes);
}

/* Sets the box's image and channel axes, and every stride. */
static void select_pixels(const struct stack *stack, struct box pixels, size_t frame_stride,
                          struct piece *box)
{
    struct point corner = point_add(stack->region.corner, pixels.corner);
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        struct piece_axis *along = &box->axes[axis];
        int image_axis = axis_of_letter(stack->letters[axis]);
        *along = (struct piece_axis){.start = stack->channel, .step = 1, .count = 1};
        if (stack->letters[axis] == 't') {
            along->to_stride = frame_stride;
            frame_stride *= stack->extents[axis];
        } else if (image_axis < AXIS_COUNT) {
            along->start = (size_t)corner.at[image_axis];
            along->count = (size_t)pixels.shape.size[image_axis];
            along->to_stride = pixel_size(stack->type);
            for (int later = image_axis + 1; later < AXIS_COUNT; later++)
                along->to_stride *= (size_t)pixels.shape.size[later];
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

/* What one part has of a box, from the `done`th index of its first axis on. */
static struct piece cut_piece(const struct source *source, const struct piece *box, size_t done)
{
    const struct piece_axis *first = &box->axes[0];
    struct span span = source_span_at(source, first->start + done * first->step);
    size_t stride = first->step % span.step == 0 ? first->step / span.step : 0;
    struct piece piece = *box;
    piece.part = span.part;
    piece.axes[0].start = span.part_first;
    piece.axes[0].step = stride ? stride * span.part_step : 1;
    piece.axes[0].count =
        stride ? size_min(first->count - done, size_divide_up(span.count, stride)) : 1;
    return piece;
}

static struct error *add_pieces(struct frame_read *read, const struct piece *box)
{
    const struct source *source = read->reader->stack->source;
    for (size_t done = 0; done < box->axes[0].count;) {
        struct error *error = list_grow(&read->pieces, read->piece_count, sizeof *read->pieces);
        if (error)
            return error;
        struct piece *piece = &read->pieces[read->piece_count++];
        *piece = cut_piece(source, box, done);
        piece->destination += done * box->axes[0].to_stride;
        piece->first_task = read->task_count;
        const struct source_part *part = source->parts[piece->part];
        read->task_count += read->reader->map || part->access == ACCESS_MEMORY
                                ? mapped_piece_divide(piece, source)
                                : piece_divide(piece, part);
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
    struct source *source = reader->stack->source;
    task -= piece->first_task;
    if (source->parts[piece->part]->access == ACCESS_MEMORY)
        return memory_piece_read_task(piece, source, task, &reader->decoders[thread]);
    if (reader->map)
        return mapped_piece_read_task(piece, reader->map, task, &reader->decoders[thread]);
    return piece_read_task(piece, source, task, &reader->decoders[thread]);
}

/* For a read that has one part, and several tasks. */
static bool open_chunk_list(struct frame_read *read)
{
    if (read->task_count < 2 || read->reader->map)
        return false;
    size_t cells = 0, part = read->pieces[0].part;
    for (size_t i = 0; i < read->piece_count; i++) {
        if (read->pieces[i].part != part)
            return false;
        cells += read->pieces[i].cell_count;
    }
    return chunk_list_open(&read->chunks, read->reader->stack->source, part, cells);
}

static void locate_chunks(void *context)
{
    struct frame_read *read = context;
    struct chunk_list *chunks = &read->chunks;
    struct chunk_place *next = chunks->places;
    for (size_t i = 0; i < read->piece_count; next += read->pieces[i++].cell_count)
        piece_list_chunks(&read->pieces[i], chunks->source->parts[chunks->part], next);
    next = chunk_list_locate(chunks) ? chunks->places : NULL;
    for (size_t i = 0; next && i < read->piece_count; next += read->pieces[i++].cell_count)
        read->pieces[i].places = next;
}

struct error *frame_read_post(struct frame_read *read, const struct reader *reader, size_t first,
                              size_t count, struct box pixels, void *destination,
                              size_t frame_stride)
{
    const struct stack *stack = reader->stack;
    read->reader = reader;
    read->frame_count = count;
    read->piece_count = read->task_count = 0;
    chunk_list_close(&read->chunks);
    struct piece box = {0};
    select_pixels(stack, pixels, frame_stride, &box);
    struct error *error = NULL;
    for (size_t done = 0; !error && done < count;) {
        size_t frame = stack->first_frame + (first + done) * stack->frame_step;
        box.destination = (uint8_t *)destination + done * frame_stride;
        done += select_frames(stack, frame, count - done, &box);
        error = add_pieces(read, &box);
    }
    if (error)
        read->task_count = 0;
    thread_pool_post_prepared(reader->pool, &read->job,
                              open_chunk_list(read) ? locate_chunks : NULL, read_task, read,
                              read->task_count);
    return error;
}

void frame_read_release(struct frame_read *read)
{
    error_free(read->job.error);
    chunk_list_close(&read->chunks);
    free(read->pieces);
    *read = (struct frame_read){0};
}

const void *frames_in_memory(const struct stack *stack, size_t first, size_t count,
                             struct box pixels)
{
    size_t frame_bytes = stack_box_bytes(stack, pixels);
    struct piece box = {0};
    select_pixels(stack, pixels, frame_bytes, &box);
    const uint8_t *start = NULL;
    for (size_t done = 0, taken = 0; done < count; done += taken) {
        size_t frame = stack->first_frame + (first + done) * stack->frame_step;
        taken = select_frames(stack, frame, count - done, &box);
        struct piece piece = cut_piece(stack->source, &box, 0);
        const uint8_t *view = piece.axes[0].count == box.axes[0].count
                                  ? memory_piece_view(&piece, stack->source)
                                  : NULL;
        start = done == 0 ? view : start;
        if (!view || view != start + done * frame_bytes)
            return NULL;
    }
    return start;
}

struct error *frames_copy_with(const struct stack *stack, size_t first, size_t count,
                               struct box pixels, frames_copier *copier, void *context)
{
    size_t frame_bytes = stack_box_bytes(stack, pixels);
    struct piece box = {0};
    select_pixels(stack, pixels, frame_bytes, &box);
    struct error *error = NULL;
    for (size_t done = 0, taken = 0; !error && done < count; done += taken) {
        size_t frame = stack->first_frame + (first + done) * stack->frame_step;
        taken = select_frames(stack, frame, count - done, &box);
        const uint8_t *from = NULL;
        struct strided_copy copy;
        error = memory_piece_find(&box, stack->source, &from, &copy);
        if (!error)
            error = copier(context, &copy, from, done * frame_bytes);
    }
    return error;
}
