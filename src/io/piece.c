#include "io/piece.h"

#include <string.h>

#include "base/file.h"
#include "formats/hdf5/input/probe_driver.h"
#include "io/strided_copy.h"

#define PLAIN_CELL_BYTES (512 * KIBIBYTE)
#define LIBRARY_CELL_BYTES (8 * MEBIBYTE)
#define PLAIN_TASK_BYTES MEBIBYTE
#define DECODING_TASK_BYTES (256 * KIBIBYTE)
enum { MAX_CELLS_PER_TASK = 32 };

/* What a piece needs of one cell. */
struct cell {
    hsize_t chunk_corner[LIMIT_DATASET_AXES];
    hsize_t first[LIMIT_DATASET_AXES];
    hsize_t count[LIMIT_DATASET_AXES];
    uint8_t *destination;
    struct chunk_place place;
};

static bool must_decode(const struct dataset *source)
{
    return source->pipeline.count > 0;
}

void dataset_cell_extents(const struct dataset *source, size_t *extents)
{
    size_t room = source->access == ACCESS_LIBRARY ? LIBRARY_CELL_BYTES : PLAIN_CELL_BYTES;
    room /= pixel_size(source->type);
    for (int axis = source->rank - 1; axis >= 0; axis--) {
        extents[axis] = source->chunk[axis];
        if (!must_decode(source))
            extents[axis] = size_clamp(room, 1, extents[axis]);
        room /= source->chunk[axis];
    }
}

/* Cells are numbered along an axis chunk by chunk; the last of each chunk may be short. */
static size_t cell_number(size_t coordinate, size_t chunk, size_t cell)
{
    return coordinate / chunk * size_divide_up(chunk, cell) + coordinate % chunk / cell;
}

size_t piece_divide(struct piece *piece, const struct dataset *source)
{
    size_t extents[LIMIT_DATASET_AXES];
    dataset_cell_extents(source, extents);
    size_t cell_bytes = pixel_size(source->type);
    piece->cell_count = 1;
    for (int i = 0; i < source->rank; i++) {
        struct piece_axis *axis = &piece->axes[i];
        size_t last = axis->start + (axis->count - 1) * axis->step;
        axis->cell = extents[i];
        axis->cell_count = axis->step >= axis->cell
                               ? axis->count
                               : cell_number(last, source->chunk[i], axis->cell) -
                                     cell_number(axis->start, source->chunk[i], axis->cell) + 1;
        piece->cell_count *= axis->cell_count;
        cell_bytes = size_multiply(cell_bytes, axis->cell);
    }
    size_t task_bytes = must_decode(source) ? DECODING_TASK_BYTES : PLAIN_TASK_BYTES;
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
static bool find_cell(const struct piece *piece, const struct dataset *source, size_t index,
                      struct cell *cell)
{
    cell->destination = piece->destination;
    cell->place = (struct chunk_place){source->address, SIZE_MAX, 0};
    for (int i = source->rank - 1; i >= 0; i--) {
        const struct piece_axis *axis = &piece->axes[i];
        size_t begin = 0, end = 0;
        elements_in_cell(axis, source->chunk[i], index % axis->cell_count, &begin, &end);
        index /= axis->cell_count;
        if (begin >= end)
            return false;
        cell->first[i] = axis->start + begin * axis->step;
        cell->count[i] = end - begin;
        cell->chunk_corner[i] = cell->first[i] / source->chunk[i] * source->chunk[i];
        cell->destination += begin * axis->to_stride;
    }
    return true;
}

/* Where a cell's pixels lie in its decoded chunk. */
struct cell_layout {
    struct strided_copy copy;
    size_t offset, chunk_bytes;
};

static struct cell_layout lay_out(const struct piece *piece, const struct dataset *source,
                                  const struct cell *cell)
{
    size_t element = pixel_size(source->type);
    struct cell_layout layout = {{.element = element, .rank = source->rank}, 0, element};
    for (int i = source->rank - 1; i >= 0; i--) {
        const struct piece_axis *axis = &piece->axes[i];
        layout.copy.axes[i] =
            (struct copy_axis){cell->count[i], layout.chunk_bytes * axis->step, axis->to_stride};
        layout.offset += (cell->first[i] - cell->chunk_corner[i]) * layout.chunk_bytes;
        layout.chunk_bytes = size_multiply(layout.chunk_bytes, source->chunk[i]);
    }
    strided_copy_simplify(&layout.copy);
    return layout;
}

static struct error *read_exactly(const struct dataset *source, void *data, size_t bytes,
                                  uint64_t address)
{
    ptrdiff_t count = file_read_at(source->descriptor, data, bytes, address);
    if (count < 0)
        return error_from_errno("cannot read");
    return (size_t)count == bytes ? NULL : error_failed("the file is truncated");
}

static uint32_t skipped_filters(const struct dataset *source, const struct cell *cell)
{
    for (int axis = 0; source->raw_edges && axis < source->rank; axis++)
        if (cell->chunk_corner[axis] + source->chunk[axis] > source->extents[axis])
            return UINT32_MAX;
    return cell->place.filter_mask;
}

static struct error *decode_chunk(const struct dataset *source, const struct cell *cell,
                                  struct decoder *decoder, uint8_t *chunk, size_t chunk_bytes)
{
    uint8_t *stored = scratch_get(&decoder->stored, cell->place.bytes);
    if (!stored)
        return error_out_of_memory();
    struct error *error = read_exactly(source, stored, cell->place.bytes, cell->place.address);
    if (error)
        return error;
    return pipeline_decode(&source->pipeline, skipped_filters(source, cell), decoder,
                           (struct coding){stored, cell->place.bytes, chunk, chunk_bytes});
}

static struct error *read_directly(const struct piece *piece, const struct dataset *source,
                                   const struct cell *cell, struct decoder *decoder)
{
    struct cell_layout layout = lay_out(piece, source, cell);
    size_t reach = strided_copy_reach(&layout.copy);
    size_t bytes = must_decode(source) ? layout.chunk_bytes : reach;
    bool in_place = strided_copy_is_plain(&layout.copy) && bytes == reach;
    uint8_t *pixels = in_place ? cell->destination : scratch_get(&decoder->decoded, bytes);
    if (!pixels)
        return error_out_of_memory();
    struct error *error = NULL;
    if (must_decode(source)) {
        error = decode_chunk(source, cell, decoder, pixels, bytes);
        pixels += layout.offset;
    } else if (cell->place.bytes < layout.chunk_bytes) {
        error =
            error_failed("it has %zu bytes instead of %zu", cell->place.bytes, layout.chunk_bytes);
    } else {
        error = read_exactly(source, pixels, bytes, cell->place.address + layout.offset);
    }
    if (!error && source->swapped)
        swap_byte_order(pixels, reach, layout.copy.element);
    if (!error && !in_place)
        strided_copy_run(&layout.copy, pixels, cell->destination);
    return error;
}

static struct error *call_library(const struct piece *piece, const struct dataset *source,
                                  const struct cell *cell, void *pixels)
{
    int skipped = source->added_axis;
    hsize_t steps[LIMIT_DATASET_AXES];
    for (int i = 0; i < source->rank; i++)
        steps[i] = piece->axes[i].step;
    hdf5_lock();
    hid_t type = dataset_memory_type(source);
    hid_t file_space = H5Dget_space(source->dataset);
    hid_t memory_space = H5Screate_simple(source->rank - skipped, cell->count + skipped, NULL);
    struct error *error = NULL;
    if (H5Sselect_hyperslab(file_space, H5S_SELECT_SET, cell->first + skipped, steps + skipped,
                            cell->count + skipped, NULL) < 0 ||
        H5Dread(source->dataset, type, memory_space, file_space, H5P_DEFAULT, pixels) < 0)
        error = error_failed("cannot read it: %s", hdf5_reason().text);
    if (source->is_virtual && probe_driver_lacked_descriptors())
        error = error_first(error_failed("it has more source files than may be open at once; "
                                         "raise the limit with ulimit -n"),
                            error);
    hdf5_close(memory_space);
    hdf5_close(file_space);
    hdf5_close(type);
    hdf5_unlock();
    return error;
}

static struct error *read_through_library(const struct piece *piece, const struct dataset *source,
                                          const struct cell *cell, struct decoder *decoder)
{
    struct strided_copy copy = {.element = pixel_size(source->type), .rank = source->rank};
    size_t bytes = copy.element;
    for (int i = source->rank - 1; i >= 0; i--) {
        copy.axes[i] = (struct copy_axis){cell->count[i], bytes, piece->axes[i].to_stride};
        bytes *= cell->count[i];
    }
    strided_copy_simplify(&copy);
    bool in_place = strided_copy_is_plain(&copy);
    uint8_t *pixels = in_place ? cell->destination : scratch_get(&decoder->decoded, bytes);
    if (!pixels)
        return error_out_of_memory();
    /* With no fill value, HDF5 leaves alone what was never written. */
    memset(pixels, 0, bytes);
    struct error *error = call_library(piece, source, cell, pixels);
    if (!error && !in_place)
        strided_copy_run(&copy, pixels, cell->destination);
    return error;
}

static struct error *blame_cell(const struct dataset *source, const struct cell *cell,
                                struct error *error)
{
    if (!error || !source->chunked)
        return dataset_blame(source, error);
    size_t corner[LIMIT_DATASET_AXES];
    for (int axis = source->added_axis; axis < source->rank; axis++)
        corner[axis - source->added_axis] = cell->chunk_corner[axis];
    struct short_text place = format_extents(corner, source->rank - source->added_axis);
    for (char *cross = strchr(place.text, 'x'); cross; cross = strchr(cross, 'x'))
        *cross = ',';
    return dataset_blame(source, error_add_context(error, "the chunk at (%s)", place.text));
}

struct error *piece_read_task(const struct piece *piece, struct array *array, size_t task,
                              struct decoder *decoder)
{
    const struct dataset *source = &array->sources[piece->source];
    struct cell cells[MAX_CELLS_PER_TASK];
    size_t count = 0;
    size_t end = size_min((task + 1) * piece->cells_per_task, piece->cell_count);
    for (size_t index = task * piece->cells_per_task; index < end; index++)
        count += find_cell(piece, source, index, &cells[count]);

    hdf5_lock();
    struct error *error = array_borrow(array, piece->source);
    bool borrowed = !error;
    for (size_t i = 0; !error && source->access == ACCESS_CHUNKS && i < count; i++)
        cells[i].place = probe_chunk(source->dataset, cells[i].chunk_corner + source->added_axis);
    hdf5_unlock();

    for (size_t i = 0; !error && i < count; i++) {
        error = source->access == ACCESS_LIBRARY || cells[i].place.bytes == 0
                    ? read_through_library(piece, source, &cells[i], decoder)
                    : read_directly(piece, source, &cells[i], decoder);
        error = blame_cell(source, &cells[i], error);
    }
    if (borrowed)
        array_put_back(array, piece->source);
    return error;
}
