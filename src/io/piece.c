#include "io/piece.h"

#include <string.h>

#include "base/file.h"
#include "base/strided_copy.h"
#include "base/text.h"

#define PLAIN_CELL_BYTES (512 * KIBIBYTE)
#define FALLBACK_CELL_BYTES (8 * MEBIBYTE)
#define PLAIN_TASK_BYTES MEBIBYTE
#define DECODING_TASK_BYTES (256 * KIBIBYTE)
enum { MAX_CELLS_PER_TASK = 32 };

/* What a piece needs of one cell. */
struct cell {
    struct part_box box;
    uint8_t *destination;
    struct chunk_place *place;
};

void part_cell_extents(const struct source_part *part, size_t *extents)
{
    size_t room = part->access == ACCESS_FALLBACK ? FALLBACK_CELL_BYTES : PLAIN_CELL_BYTES;
    room /= pixel_size(part->type);
    for (int i = part->rank - 1; i >= 0; i--) {
        int axis = part->order[i];
        extents[axis] = part->chunk[axis];
        if (!part_must_decode(part))
            extents[axis] = size_clamp(room, 1, extents[axis]);
        room /= part->chunk[axis];
    }
}

/* Cells are numbered along an axis chunk by chunk; the last of each chunk may be short. */
static size_t cell_number(size_t coordinate, size_t chunk, size_t cell)
{
    return coordinate / chunk * size_divide_up(chunk, cell) + coordinate % chunk / cell;
}

size_t piece_divide(struct piece *piece, const struct source_part *part)
{
    size_t extents[LIMIT_DATASET_AXES];
    part_cell_extents(part, extents);
    size_t cell_bytes = pixel_size(part->type);
    piece->cell_count = 1;
    for (int i = 0; i < part->rank; i++) {
        struct piece_axis *axis = &piece->axes[i];
        size_t last = axis->start + (axis->count - 1) * axis->step;
        axis->cell = extents[i];
        axis->cell_count = axis->step >= axis->cell
                               ? axis->count
                               : cell_number(last, part->chunk[i], axis->cell) -
                                     cell_number(axis->start, part->chunk[i], axis->cell) + 1;
        piece->cell_count *= axis->cell_count;
        cell_bytes = size_multiply(cell_bytes, axis->cell);
    }
    size_t task_bytes = part_must_decode(part) ? DECODING_TASK_BYTES : PLAIN_TASK_BYTES;
    piece->cells_per_task = size_clamp(task_bytes / size_max(cell_bytes, 1), 1, MAX_CELLS_PER_TASK);
    return size_divide_up(piece->cell_count, piece->cells_per_task);
}

/* Which of the piece's elements along an axis lie in its `index`th cell. */
static void elements_in_cell(const struct piece_axis *axis, size_t chunk, size_t index,
                             size_t *begin, size_t *end)
{
    *begin = index;
    *end = index + 1;
    if (axis->step >= axis->cell)
        return;
    size_t per_chunk = size_divide_up(chunk, axis->cell);
    size_t number = cell_number(axis->start, chunk, axis->cell) + index;
    size_t corner = number / per_chunk * chunk;
    size_t low = corner + number % per_chunk * axis->cell;
    size_t high = size_min(low + axis->cell, corner + chunk);
    *begin = size_divide_up(size_max(low, axis->start) - axis->start, axis->step);
    *end = size_min(axis->count, size_divide_up(high - axis->start, axis->step));
}

/* Returns false if the piece's steps pass over the cell. */
static bool find_cell(const struct piece *piece, const struct source_part *part, size_t index,
                      struct cell *cell)
{
    cell->destination = piece->destination;
    for (int i = part->rank - 1; i >= 0; i--) {
        const struct piece_axis *axis = &piece->axes[i];
        size_t begin = 0, end = 0;
        elements_in_cell(axis, part->chunk[i], index % axis->cell_count, &begin, &end);
        index /= axis->cell_count;
        if (begin >= end)
            return false;
        cell->box.first[i] = axis->start + begin * axis->step;
        cell->box.step[i] = axis->step;
        cell->box.count[i] = end - begin;
        cell->place->corner[i] = cell->box.first[i] / part->chunk[i] * part->chunk[i];
        cell->destination += begin * axis->to_stride;
    }
    return true;
}

void piece_list_chunks(const struct piece *piece, const struct source_part *part,
                       struct chunk_place *places)
{
    for (size_t index = 0; index < piece->cell_count; index++)
        find_cell(piece, part, index, &(struct cell){.place = &places[index]});
}

/* Where a cell's pixels lie in its decoded chunk. */
struct cell_layout {
    struct strided_copy copy;
    size_t offset, chunk_bytes;
};

static struct cell_layout lay_out(const struct piece *piece, const struct source_part *part,
                                  const struct cell *cell)
{
    size_t element = pixel_size(part->type);
    struct cell_layout layout = {{.element = element, .rank = part->rank}, 0, element};
    for (int stored = part->rank - 1; stored >= 0; stored--) {
        int i = part->order[stored];
        const struct piece_axis *axis = &piece->axes[i];
        layout.copy.axes[i] = (struct copy_axis){cell->box.count[i],
                                                 layout.chunk_bytes * axis->step, axis->to_stride};
        layout.offset += (cell->box.first[i] - cell->place->corner[i]) * layout.chunk_bytes;
        layout.chunk_bytes = size_multiply(layout.chunk_bytes, part->chunk[i]);
    }
    strided_copy_simplify(&layout.copy);
    return layout;
}

static struct error *read_exactly(const struct chunk_place *place, void *data, size_t bytes,
                                  size_t offset)
{
    ptrdiff_t count = file_read_at(place->descriptor, data, bytes, place->address + offset);
    if (count < 0)
        return error_from_errno("cannot read");
    return (size_t)count == bytes ? NULL : error_failed("the file is truncated");
}

static struct error *decode_chunk(const struct source_part *part, const struct cell *cell,
                                  struct decoder *decoder, uint8_t *chunk, size_t chunk_bytes)
{
    uint8_t *stored = scratch_get(&decoder->stored, cell->place->bytes);
    if (!stored)
        return error_out_of_memory();
    struct error *error = read_exactly(cell->place, stored, cell->place->bytes, 0);
    if (error)
        return error;
    return pipeline_decode(&part->pipeline, cell->place->filter_mask, decoder,
                           (struct coding){stored, cell->place->bytes, chunk, chunk_bytes});
}

static struct error *read_directly(const struct piece *piece, struct source *source,
                                   const struct cell *cell, struct decoder *decoder)
{
    const struct source_part *part = source->parts[piece->part];
    struct cell_layout layout = lay_out(piece, part, cell);
    size_t reach = strided_copy_reach(&layout.copy);
    size_t bytes = part_must_decode(part) ? layout.chunk_bytes : reach;
    bool in_place = strided_copy_is_plain(&layout.copy) && bytes == reach;
    uint8_t *pixels = in_place ? cell->destination : scratch_get(&decoder->decoded, bytes);
    if (!pixels)
        return error_out_of_memory();
    struct error *error = NULL;
    if (part_must_decode(part)) {
        error = part->access == ACCESS_DECODER
                    ? source->format->decode(source, cell->place->corner, pixels)
                    : decode_chunk(part, cell, decoder, pixels, bytes);
        pixels += layout.offset;
    } else if (cell->place->bytes < layout.chunk_bytes) {
        error =
            error_failed("it has %zu bytes instead of %zu", cell->place->bytes, layout.chunk_bytes);
    } else {
        error = read_exactly(cell->place, pixels, bytes, layout.offset);
    }
    if (!error && part->swapped)
        swap_byte_order(pixels, reach, layout.copy.element);
    if (!error && !in_place)
        strided_copy_run(&layout.copy, pixels, cell->destination);
    return error;
}

static struct error *read_through_format(const struct piece *piece, struct source *source,
                                         const struct cell *cell, struct decoder *decoder)
{
    const struct source_part *part = source->parts[piece->part];
    struct strided_copy copy = {.element = pixel_size(part->type), .rank = part->rank};
    size_t bytes = copy.element;
    for (int i = part->rank - 1; i >= 0; i--) {
        copy.axes[i] = (struct copy_axis){cell->box.count[i], bytes, piece->axes[i].to_stride};
        bytes *= cell->box.count[i];
    }
    strided_copy_simplify(&copy);
    bool in_place = strided_copy_is_plain(&copy);
    uint8_t *pixels = in_place ? cell->destination : scratch_get(&decoder->decoded, bytes);
    if (!pixels)
        return error_out_of_memory();
    memset(pixels, 0, bytes);
    struct error *error = source->format->read(source, piece->part, &cell->box, pixels);
    if (!error && !in_place)
        strided_copy_run(&copy, pixels, cell->destination);
    return error;
}

static struct error *blame_chunk(const struct source_part *part, const struct chunk_place *place,
                                 struct error *error)
{
    if (!part->chunked || part->access == ACCESS_DECODER)
        return error;
    struct short_text corner =
        format_extents(place->corner + part->added_axis, part->rank - part->added_axis);
    for (char *cross = strchr(corner.text, 'x'); cross; cross = strchr(cross, 'x'))
        *cross = ',';
    return error_add_context(error, "the chunk at (%s)", corner.text);
}

struct error *piece_read_task(const struct piece *piece, struct source *source, size_t task,
                              struct decoder *decoder)
{
    const struct source_part *part = source->parts[piece->part];
    struct cell cells[MAX_CELLS_PER_TASK];
    struct chunk_place places[MAX_CELLS_PER_TASK];
    size_t count = 0;
    size_t end = size_min((task + 1) * piece->cells_per_task, piece->cell_count);
    for (size_t index = task * piece->cells_per_task; index < end; index++) {
        cells[count].place = &places[count];
        if (piece->places)
            places[count] = piece->places[index];
        count += find_cell(piece, part, index, &cells[count]);
    }

    struct error *error = piece->places ? NULL : source_locate(source, piece->part, places, count);
    if (error)
        return error;
    for (size_t i = 0; !error && i < count; i++) {
        error = places[i].bytes == 0 && part->access != ACCESS_DECODER
                    ? read_through_format(piece, source, &cells[i], decoder)
                    : read_directly(piece, source, &cells[i], decoder);
        if (error)
            error = source_blame(source, piece->part, blame_chunk(part, &places[i], error));
    }
    if (!piece->places)
        source_put_back(source, piece->part, places, count);
    return error;
}
