#include "io/encoded_read.h"

#include "base/file.h"
#include "io/source.h"
#include <string.h>

/* Sparse frames are stored in a small part of this. */
#define TASK_DECODED_BYTES (8 * MEBIBYTE)
enum { MAX_CHUNKS_PER_TASK = 128 };

/* The table has room for blocks of this size. A warp would be wasted on smaller ones. */
enum { MIN_USUAL_BLOCK_BYTES = 512 };

/* A short last block, and the elements after it. */
enum { EXTRA_BLOCKS_PER_CHUNK = 2 };

static int count_leading_time_axes(const struct stack *stack)
{
    int count = 0;
    while (count < stack->rank && stack->letters[count] == 't')
        count++;
    return count;
}

static bool frames_are_wanted_as_stored(const struct stack *stack)
{
    int previous = -1;
    for (int axis = count_leading_time_axes(stack); axis < stack->rank; axis++) {
        int image_axis = axis_of_letter(stack->letters[axis]);
        if (stack->extents[axis] == 1)
            continue;
        if (image_axis == AXIS_COUNT || image_axis < previous ||
            (size_t)stack->region.shape.size[image_axis] != stack->extents[axis])
            return false;
        previous = image_axis;
    }
    return true;
}

static const struct device_codec *device_codec_of(const struct source_part *part)
{
    bool decoded_here = part->access == ACCESS_FILE && part->pipeline.count == 1;
    return decoded_here ? codec_for(part->pipeline.filters[0].id)->on_device : NULL;
}

static enum device_decoder decoder_of(const struct source_part *part)
{
    const struct device_codec *codec = device_codec_of(part);
    return codec && !part->swapped
               ? codec->decoder(&part->pipeline.filters[0], pixel_size(part->type))
               : DEVICE_DECODER_NONE;
}

/* 0 unless its chunks are runs of whole frames that a device can decode. */
static size_t frames_per_chunk(const struct stack *stack, const struct source_part *part)
{
    if (decoder_of(part) == DEVICE_DECODER_NONE)
        return 0;
    int last_time_axis = count_leading_time_axes(stack) - 1;
    for (int axis = 0; axis < stack->rank; axis++) {
        size_t wanted = axis < last_time_axis ? 1 : stack->extents[axis];
        if (part->order[axis] != axis || (axis != last_time_axis && part->chunk[axis] != wanted))
            return 0;
    }
    return last_time_axis < 0 ? 0 : part->chunk[last_time_axis];
}

static size_t frames_in_first_chunk(const struct stack *stack)
{
    return frames_per_chunk(stack, source_first_part(stack->source));
}

bool encoded_read_suits(const struct stack *stack)
{
    size_t frames = frames_in_first_chunk(stack);
    return frames_are_wanted_as_stored(stack) &&
           (frames == 1 || (frames > 1 && stack->frame_step == 1));
}

enum device_decoder encoded_read_decoder(const struct stack *stack)
{
    return decoder_of(source_first_part(stack->source));
}

size_t encoded_read_most_blocks(const struct stack *stack, size_t buffer_bytes)
{
    size_t frames = size_max(frames_in_first_chunk(stack), 1);
    size_t chunks = buffer_bytes / stack_frame_bytes(stack) / frames;
    return buffer_bytes / MIN_USUAL_BLOCK_BYTES + EXTRA_BLOCKS_PER_CHUNK * chunks;
}

/* Returns false unless the frames of the read's `index`th chunk are all those of one in a file. */
static bool find_chunk(const struct encoded_read *read, size_t index, size_t *part_index,
                       size_t *corner)
{
    const struct stack *stack = read->reader->stack;
    size_t frames = read->chunk_frames;
    size_t frame = stack->first_frame + (read->first_frame + index * frames) * stack->frame_step;
    int time_axes = count_leading_time_axes(stack);
    memset(corner, 0, LIMIT_DATASET_AXES * sizeof *corner);
    for (int axis = time_axes - 1; axis >= 0; axis--) {
        corner[axis] = frame % stack->extents[axis];
        frame /= stack->extents[axis];
    }
    struct span span = source_span_at(stack->source, corner[0]);
    const struct source_part *part = stack->source->parts[span.part];
    *part_index = span.part;
    corner[0] = span.part_first;
    if (frames_per_chunk(stack, part) != frames || decoder_of(part) != read->decoder)
        return false;
    if (frames == 1)
        return true;
    size_t start = corner[time_axes - 1];
    if (time_axes > 1)
        return start % frames == 0 && start + frames <= stack->extents[time_axes - 1];
    return start % frames == 0 && span.step == 1 && span.part_step == 1 && span.count >= frames;
}

static void raise_to(atomic_size_t *most, size_t value)
{
    size_t seen = *most;
    while (seen < value && !atomic_compare_exchange_weak(most, &seen, value))
        continue;
}

static bool list_blocks(struct encoded_read *read, const struct device_codec *codec, size_t chunk,
                        size_t from, size_t stored_bytes)
{
    struct block_walk walk;
    struct coding coding = {read->stored + from, stored_bytes, NULL, read->chunk_bytes};
    size_t count = codec->walk_begin(&walk, coding, pixel_size(read->reader->stack->type));
    size_t end = atomic_fetch_add(&read->block_count, count) + count;
    if (count == 0 || end > read->table_room)
        return false;
    struct encoded_block *rows = (struct encoded_block *)read->stored - end;
    size_t to = chunk * read->chunk_bytes, most_stored = 0, most_decoded = 0;
    for (size_t i = 0; i < count; i++) {
        struct coding block;
        if (!codec->walk_next(&walk, &block) || block.input_bytes > ENCODED_MAX_STORED_BYTES ||
            block.output_bytes > ENCODED_MAX_DECODED_BYTES)
            return false;
        rows[i] = (struct encoded_block){(uint32_t)(block.input - read->stored),
                                         (uint32_t)block.input_bytes, (uint32_t)to,
                                         (uint32_t)block.output_bytes};
        to += block.output_bytes;
        most_stored = size_max(most_stored, block.input_bytes);
        most_decoded = size_max(most_decoded, block.output_bytes);
    }
    raise_to(&read->most_stored_bytes, most_stored);
    raise_to(&read->most_decoded_bytes, most_decoded);
    return true;
}

/* Chunks that follow each other in the file take one read. */
static bool fetch_chunks(struct encoded_read *read, const struct device_codec *codec,
                         const struct chunk_place *places, size_t first_chunk, size_t count)
{
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        int descriptor = places[begin].descriptor;
        size_t bytes = 0;
        for (; end < count && places[end].descriptor == descriptor &&
               places[end].address == places[begin].address + bytes;
             end++) {
            if (places[end].bytes == 0 || places[end].bytes > read->stored_room ||
                places[end].filter_mask)
                return false;
            bytes += places[end].bytes;
        }
        size_t from = atomic_fetch_add(&read->stored_bytes, bytes);
        if (from + bytes > read->stored_room ||
            file_read_at(descriptor, read->stored + from, bytes, places[begin].address) !=
                (ptrdiff_t)bytes)
            return false;
        for (size_t i = begin; i < end; from += places[i++].bytes)
            if (!list_blocks(read, codec, first_chunk + i, from, places[i].bytes))
                return false;
    }
    return true;
}

static bool read_from_one_part(struct encoded_read *read, size_t part, struct chunk_place *places,
                               size_t first_chunk, size_t count)
{
    struct source *source = read->reader->stack->source;
    struct error *error = source_locate(source, part, places, count);
    if (error) {
        error_free(error);
        return false;
    }
    bool fetched =
        fetch_chunks(read, device_codec_of(source->parts[part]), places, first_chunk, count);
    source_put_back(source, part, places, count);
    return fetched;
}

static bool read_chunks(struct encoded_read *read, size_t first_chunk, size_t count)
{
    const struct chunk_list *list = &read->chunks;
    if (list->places)
        return fetch_chunks(read, device_codec_of(list->source->parts[list->part]),
                            list->places + first_chunk, first_chunk, count);
    size_t parts[MAX_CHUNKS_PER_TASK];
    struct chunk_place places[MAX_CHUNKS_PER_TASK];
    for (size_t i = 0; i < count; i++)
        if (!find_chunk(read, first_chunk + i, &parts[i], places[i].corner))
            return false;
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && parts[end] == parts[begin])
            end++;
        if (!read_from_one_part(read, parts[begin], places + begin, first_chunk + begin,
                                end - begin))
            return false;
    }
    return true;
}

static void locate_chunks(void *context)
{
    struct encoded_read *read = context;
    struct chunk_list *list = &read->chunks;
    for (size_t i = 0, part = 0; i < list->count; i++)
        if (!find_chunk(read, i, &part, list->places[i].corner) || part != list->part) {
            chunk_list_close(list);
            return;
        }
    chunk_list_locate(list);
}

static struct error *read_task(void *context, size_t task, int thread)
{
    (void)thread;
    struct encoded_read *read = context;
    size_t first = task * read->chunks_per_task;
    if (!read->is_declined &&
        !read_chunks(read, first, size_min(read->chunks_per_task, read->chunk_count - first)))
        read->is_declined = true;
    read->tasks_left--;
    return NULL;
}

bool encoded_read_start(struct encoded_read *read, const struct reader *reader, size_t first,
                        size_t count, void *buffer, size_t buffer_bytes)
{
    const struct stack *stack = reader->stack;
    size_t frames = frames_in_first_chunk(stack);
    size_t table_room = encoded_read_most_blocks(stack, buffer_bytes);
    size_t table_bytes = table_room * sizeof(struct encoded_block);
    if (reader->staging || frames == 0 || count % frames != 0 || table_bytes >= buffer_bytes)
        return false;
    size_t chunk_bytes = frames * stack_frame_bytes(stack);
    *read = (struct encoded_read){
        .reader = reader,
        .decoder = encoded_read_decoder(stack),
        .first_frame = first,
        .chunk_count = count / frames,
        .chunk_frames = frames,
        .chunk_bytes = chunk_bytes,
        .chunks_per_task = size_clamp(TASK_DECODED_BYTES / chunk_bytes, 1, MAX_CHUNKS_PER_TASK),
        .stored = (uint8_t *)buffer + table_bytes,
        .stored_room = (buffer_bytes - table_bytes) / ENCODED_ALIGNMENT * ENCODED_ALIGNMENT,
        .table_room = table_room,
    };
    size_t part = 0, corner[LIMIT_DATASET_AXES];
    if (!find_chunk(read, 0, &part, corner))
        return false;
    size_t tasks = size_divide_up(read->chunk_count, read->chunks_per_task);
    read->tasks_left = tasks;
    bool lists = chunk_list_open(&read->chunks, stack->source, part, read->chunk_count);
    thread_pool_post_prepared(reader->pool, &read->job, lists ? locate_chunks : NULL, read_task,
                              read, tasks);
    return true;
}

bool encoded_read_is_over(const struct encoded_read *read)
{
    return read->tasks_left == 0;
}

bool encoded_read_finish(struct encoded_read *read, struct encoded_batch *batch)
{
    thread_pool_join(read->reader->pool, &read->job);
    chunk_list_close(&read->chunks);
    if (read->is_declined)
        return false;
    size_t count = read->block_count;
    *batch = (struct encoded_batch){
        (const struct encoded_block *)read->stored - count,
        count,
        count * sizeof(struct encoded_block) + size_round_up(read->stored_bytes, ENCODED_ALIGNMENT),
        read->most_stored_bytes,
        read->most_decoded_bytes,
    };
    return true;
}
