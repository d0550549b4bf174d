#include "io/mapped_piece.h"

#include "base/size.h"
#include "base/strided_copy.h"

#define BLOCK_BYTES (128 * KIBIBYTE)
#define FETCHED_BLOCK_BYTES (4 * MEBIBYTE) /* each copy from a GPU is waited for */
#define AMPLE_RUN_BYTES (4 * KIBIBYTE)
enum {
    BLOCKS_PER_TASK = 8,
    SHARES_AT_ONCE = CHUNK_MAP_AT_ONCE,
    CACHE_LINE_BYTES = 64,
    LINES_AHEAD = 16
};

/* The axes from the destination's fastest to its slowest. */
static void order_axes(const struct piece *piece, int rank, int *order)
{
    for (int axis = 0; axis < rank; axis++) {
        int place = axis;
        for (; place > 0 && piece->axes[order[place - 1]].to_stride > piece->axes[axis].to_stride;
             place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

size_t mapped_piece_divide(struct piece *piece, const struct source *source)
{
    const struct source_part *part = source->parts[piece->part];
    size_t block_bytes = source->gpu.fetch ? FETCHED_BLOCK_BYTES : BLOCK_BYTES;
    /* A block starts as one run of the file, and grows along the runs of the destination. */
    size_t bytes = pixel_size(part->type);
    bool unbroken = true;
    for (int stored = part->rank - 1; stored >= 0; stored--) {
        int i = part->order[stored];
        struct piece_axis *axis = &piece->axes[i];
        size_t in_chunk = size_min(axis->count, size_divide_up(part->chunk[i], axis->step));
        axis->cell = unbroken ? size_clamp(AMPLE_RUN_BYTES / bytes, 1, in_chunk) : 1;
        bytes *= axis->cell;
        unbroken = unbroken && (axis->cell == part->chunk[i] || bytes < CACHE_LINE_BYTES);
    }
    int order[LIMIT_DATASET_AXES];
    order_axes(piece, part->rank, order);
    piece->cell_count = 1;
    for (int i = 0; i < part->rank; i++) {
        struct piece_axis *axis = &piece->axes[order[i]];
        size_t grown = size_min(block_bytes / bytes * axis->cell, axis->count);
        bytes = bytes / axis->cell * grown;
        axis->cell = grown;
        axis->cell_count = size_divide_up(axis->count, grown);
        piece->cell_count *= axis->cell_count;
    }
    piece->cells_per_task = source->gpu.fetch ? 1 : BLOCKS_PER_TASK;
    return size_divide_up(piece->cell_count, piece->cells_per_task);
}

static struct piece cut_block(const struct piece *piece, int rank, size_t index)
{
    struct piece block = *piece;
    for (int i = rank - 1; i >= 0; i--) {
        struct piece_axis *axis = &block.axes[i];
        size_t begin = index % axis->cell_count * axis->cell;
        index /= axis->cell_count;
        axis->start += begin * axis->step;
        axis->count = size_min(axis->cell, axis->count - begin);
        block.destination += begin * axis->to_stride;
    }
    return block;
}

/* What a block needs of one chunk. */
struct share {
    size_t counts[LIMIT_DATASET_AXES];
    size_t in_chunk, in_block; /* offsets in bytes */
};

struct gathering {
    const struct piece *block;
    const struct source_part *part;
    size_t file_strides[LIMIT_DATASET_AXES], block_strides[LIMIT_DATASET_AXES];
    uint8_t *packed;   /* one share, in the file's order */
    uint8_t *arranged; /* the block, in the destination's */

    size_t next[LIMIT_DATASET_AXES]; /* the first element of the share to list next */
    bool all_listed;
    size_t count;
    struct share shares[SHARES_AT_ONCE];
    size_t chunk_numbers[SHARES_AT_ONCE];
    uint64_t addresses[SHARES_AT_ONCE];
};

/* Returns the bytes that the block takes. Long strides are made an odd number of lines, or the rows
 * that a share is spread over would compete for one set of the cache. */
static size_t choose_strides(struct gathering *gathering)
{
    const struct source_part *part = gathering->part;
    const struct piece_axis *axes = gathering->block->axes;
    int order[LIMIT_DATASET_AXES];
    order_axes(gathering->block, part->rank, order);
    size_t in_file = pixel_size(part->type), in_block = in_file;
    for (int i = 0; i < part->rank; i++) {
        int axis = part->order[part->rank - 1 - i];
        gathering->file_strides[axis] = in_file;
        in_file *= part->chunk[axis];
        if (in_block >= 8 * CACHE_LINE_BYTES)
            in_block = (size_divide_up(in_block, CACHE_LINE_BYTES) | 1) * CACHE_LINE_BYTES;
        gathering->block_strides[order[i]] = in_block;
        in_block *= axes[order[i]].count;
    }
    return in_block;
}

static void list_share(struct gathering *gathering)
{
    const struct source_part *part = gathering->part;
    struct share *share = &gathering->shares[gathering->count];
    size_t number = 0;
    share->in_chunk = share->in_block = 0;
    for (int i = 0; i < part->rank; i++) {
        const struct piece_axis *axis = &gathering->block->axes[i];
        size_t chunk = part->chunk[i], next = gathering->next[i];
        size_t first = axis->start + next * axis->step;
        number = number * size_divide_up(part->extents[i], chunk) + first / chunk;
        share->in_chunk += first % chunk * gathering->file_strides[i];
        share->counts[i] =
            size_min(axis->count - next, size_divide_up(chunk - first % chunk, axis->step));
        share->in_block += next * gathering->block_strides[i];
    }
    gathering->chunk_numbers[gathering->count++] = number;

    for (int i = part->rank - 1; i >= 0; i--) {
        gathering->next[i] += share->counts[i];
        if (gathering->next[i] < gathering->block->axes[i].count)
            return;
        gathering->next[i] = 0;
    }
    gathering->all_listed = true;
}

/* Starts the share's first lines on their way, supposing that it has the layout of `last`. */
static void prefetch_share(const struct gathering *gathering, size_t index,
                           const struct strided_copy *last, const uint8_t *file)
{
    const uint8_t *first = file + gathering->addresses[index] + gathering->shares[index].in_chunk;
    size_t stride = last->rank > 1 ? last->axes[last->rank - 2].from_stride : CACHE_LINE_BYTES;
    for (size_t line = 0; line < LINES_AHEAD; line++)
        __builtin_prefetch(first + line * stride);
}

static size_t gather_shares(void *context, const uint8_t *file)
{
    const struct gathering *gathering = context;
    const struct source_part *part = gathering->part;
    size_t element = pixel_size(part->type), end = 0;
    for (size_t i = 0; i < gathering->count; i++) {
        const struct share *share = &gathering->shares[i];
        struct strided_copy pack = {.element = element, .rank = part->rank}, arrange = pack;
        size_t bytes = element;
        for (int stored = part->rank - 1; stored >= 0; stored--) {
            int axis = part->order[stored];
            size_t count = share->counts[axis];
            size_t stride = gathering->file_strides[axis] * gathering->block->axes[axis].step;
            pack.axes[axis] = (struct copy_axis){count, stride, bytes};
            arrange.axes[axis] = (struct copy_axis){count, bytes, gathering->block_strides[axis]};
            bytes *= count;
        }
        strided_copy_simplify(&pack);
        strided_copy_simplify(&arrange);
        size_t offset = gathering->addresses[i] + share->in_chunk;
        end = size_max(end, offset + strided_copy_reach(&pack));
        strided_copy_run(&pack, file + offset, gathering->packed);
        if (i + 1 < gathering->count)
            prefetch_share(gathering, i + 1, &pack, file);
        if (part->swapped)
            swap_byte_order(gathering->packed, bytes, element);
        strided_copy_run(&arrange, gathering->packed, gathering->arranged + share->in_block);
    }
    return end;
}

static bool read_from_mapping(const struct piece *block, struct chunk_map *map,
                              struct decoder *decoder)
{
    const struct source_part *part = map->source->parts[0];
    struct gathering gathering = {.block = block, .part = part};
    size_t bytes = size_round_up(choose_strides(&gathering), CACHE_LINE_BYTES);
    uint8_t *scratch = scratch_get(&decoder->decoded, 2 * bytes + CACHE_LINE_BYTES);
    if (!scratch)
        return false;
    gathering.arranged = scratch + -(uintptr_t)scratch % CACHE_LINE_BYTES;
    gathering.packed = gathering.arranged + bytes;
    while (!gathering.all_listed) {
        gathering.count = 0;
        while (!gathering.all_listed && gathering.count < SHARES_AT_ONCE)
            list_share(&gathering);
        if (!chunk_map_locate(map, gathering.chunk_numbers, gathering.count, gathering.addresses) ||
            !file_map_visit(&map->file, gather_shares, &gathering))
            return false;
    }
    struct strided_copy deliver = {.element = pixel_size(part->type), .rank = part->rank};
    for (int i = 0; i < part->rank; i++)
        deliver.axes[i] = (struct copy_axis){block->axes[i].count, gathering.block_strides[i],
                                             block->axes[i].to_stride};
    strided_copy_simplify(&deliver);
    strided_copy_run(&deliver, gathering.arranged, block->destination);
    return true;
}

/* This fills in chunks that were never written, and can say why a read fails. */
static struct error *read_from_file(struct piece *block, struct source *source,
                                    struct decoder *decoder)
{
    size_t tasks = piece_divide(block, source->parts[0]);
    struct error *error = NULL;
    for (size_t task = 0; !error && task < tasks; task++)
        error = piece_read_task(block, source, task, decoder);
    return error;
}

struct error *mapped_piece_read_task(const struct piece *piece, struct chunk_map *map, size_t task,
                                     struct decoder *decoder)
{
    size_t end = size_min((task + 1) * piece->cells_per_task, piece->cell_count);
    struct error *error = NULL;
    for (size_t index = task * piece->cells_per_task; !error && index < end; index++) {
        struct piece block = cut_block(piece, map->source->rank, index);
        if (!read_from_mapping(&block, map, decoder))
            error = read_from_file(&block, map->source, decoder);
    }
    return error;
}

struct error *memory_piece_find(const struct piece *piece, struct source *source,
                                const uint8_t **first, struct strided_copy *copy)
{
    const struct source_part *part = source->parts[piece->part];
    struct chunk_place place = {0};
    struct error *error = source_locate(source, piece->part, &place, 1);
    if (error)
        return error;
    source_put_back(source, piece->part, &place, 1);
    *first = place.pointer;
    *copy = (struct strided_copy){.element = pixel_size(part->type), .rank = part->rank};
    for (int i = 0; i < part->rank; i++) {
        const struct piece_axis *axis = &piece->axes[i];
        *first += (ptrdiff_t)axis->start * part->strides[i];
        copy->axes[i] = (struct copy_axis){axis->count, (ptrdiff_t)axis->step * part->strides[i],
                                           axis->to_stride};
    }
    strided_copy_simplify(copy);
    return NULL;
}

static struct error *fetch_from_gpu(const struct source *source, struct strided_copy copy,
                                    const uint8_t *from, uint8_t *to, struct decoder *decoder)
{
    struct strided_copy deliver = copy;
    size_t bytes = copy.element;
    for (int i = copy.rank - 1; i >= 0; i--) {
        copy.axes[i].to_stride = bytes;
        deliver.axes[i].from_stride = (ptrdiff_t)bytes;
        bytes *= copy.axes[i].count;
    }
    if (strided_copy_is_plain(&deliver))
        return source->gpu.fetch(source->gpu.ordinal, &copy, from, to);
    uint8_t *packed = scratch_get(&decoder->decoded, bytes);
    if (!packed)
        return error_out_of_memory();
    struct error *error = source->gpu.fetch(source->gpu.ordinal, &copy, from, packed);
    strided_copy_run(&deliver, packed, to);
    return error;
}

struct error *memory_piece_read_task(const struct piece *piece, struct source *source, size_t task,
                                     struct decoder *decoder)
{
    size_t end = size_min((task + 1) * piece->cells_per_task, piece->cell_count);
    struct error *error = NULL;
    for (size_t index = task * piece->cells_per_task; !error && index < end; index++) {
        struct piece block = cut_block(piece, source->rank, index);
        const uint8_t *first = NULL;
        struct strided_copy copy;
        error = memory_piece_find(&block, source, &first, &copy);
        if (!error && source->gpu.fetch)
            error = fetch_from_gpu(source, copy, first, block.destination, decoder);
        else if (!error)
            strided_copy_run(&copy, first, block.destination);
    }
    return error;
}

const void *memory_piece_view(const struct piece *piece, struct source *source)
{
    const struct source_part *part = source->parts[piece->part];
    if (part->access != ACCESS_MEMORY)
        return NULL;
    const uint8_t *first = NULL;
    struct strided_copy copy;
    struct error *error = memory_piece_find(piece, source, &first, &copy);
    bool suits = !error && strided_copy_is_plain(&copy) && (uintptr_t)first % copy.element == 0;
    error_free(error);
    return suits ? first : NULL;
}
