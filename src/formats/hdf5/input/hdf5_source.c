#include "formats/hdf5/input/hdf5_source.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/array.h"
#include "formats/hdf5/input/file_use.h"
#include "formats/hdf5/input/nexus.h"
#include "formats/hdf5/input/probe_driver.h"
#include "formats/hdf5/input/stated_axes.h"

/* Opening says what is wrong with a name that is no format's. */
static bool probe(const char *name)
{
    (void)name;
    return true;
}

static struct error *note_writers(struct input_log *log, size_t first_file)
{
    struct error *error = NULL;
    bool has_warned = false;
    for (size_t i = first_file; !error && i < log->files.count; i++) {
        const char *file = log->files.names[i];
        if (i > first_file && strcmp(file, log->files.names[i - 1]) == 0)
            continue;
        enum file_use use = file_use_of(file);
        if (use == FILE_GROWING)
            error = name_list_take(&log->growing_files, strdup(file));
        if (use == FILE_BEING_WRITTEN && !has_warned)
            warnings_add(&log->warnings,
                         "%s is being written, or its writer died, so frames may be missing or "
                         "half written; wait for it, or choose those that are whole with --frames",
                         file);
        has_warned |= use == FILE_BEING_WRITTEN;
    }
    return error;
}

static struct error *open_found(struct array *array, const struct discovery *found,
                                struct input_log *log)
{
    size_t first_file = log->files.count;
    array->source.name = text_format("%s:%s", found->file, found->path);
    struct error *error = array->source.name ? name_list_take(&log->files, strdup(found->file))
                                             : error_out_of_memory();
    if (!error)
        error = array_open(array, found, &log->files);
    if (!error && found->kind == FOUND_DATASET)
        error = read_stated_axes(array);
    if (!error)
        error = nexus_read_detector(array, found);
    if (!error && found->passed_over)
        warnings_add(&log->warnings,
                     "%s; the file is taken to mean %s, so name that if it is right",
                     found->passed_over, array->source.name);
    return error_first(error, note_writers(log, first_file));
}

static struct error *open_source(const struct source_request *request, struct input_log *log,
                                 struct source **source)
{
    struct array *array = calloc(1, sizeof *array);
    if (!array)
        return error_out_of_memory();
    *source = &array->source;
    array->source.format = &hdf5_format;
    struct discovery found;
    hdf5_lock();
    struct error *error = discover(request, &found);
    if (!error)
        error = open_found(array, &found, log);
    hdf5_unlock();
    discovery_release(&found);
    return error;
}

static void close_source(struct source *source)
{
    hdf5_lock();
    array_release((struct array *)source);
    hdf5_unlock();
    free(source);
}

/* Leaves out an axis that was added. */
static void to_file_axes(const struct source_part *part, const size_t *values, hsize_t *in_file)
{
    for (int axis = part->added_axis; axis < part->rank; axis++)
        in_file[axis - part->added_axis] = values[axis];
}

static void locate_chunk(const struct dataset *dataset, struct chunk_place *place)
{
    const struct source_part *part = &dataset->part;
    place->descriptor = dataset->descriptor;
    if (!part->chunked) {
        place->address = dataset->address;
        place->bytes = SIZE_MAX;
        return;
    }
    hsize_t corner[LIMIT_DATASET_AXES];
    to_file_axes(part, place->corner, corner);
    probe_chunk(dataset->id, corner, place);
    for (int axis = 0; dataset->raw_edges && axis < part->rank; axis++)
        if (place->corner[axis] + part->chunk[axis] > part->extents[axis])
            place->filter_mask = UINT32_MAX;
}

/* It is no damage, so it must not be skipped. */
static struct error *lack_of_descriptors(void)
{
    return error_as_shortage(error_failed(
        "it has more source files than may be open at once; raise the limit with ulimit -n"));
}

static struct error *locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count)
{
    struct array *array = (struct array *)source;
    const struct dataset *dataset = &array->datasets[part];
    hdf5_lock();
    struct error *error = array_borrow(array, part);
    if (error && probe_driver_lacked_descriptors())
        error = error_first(lack_of_descriptors(), error);
    for (size_t i = 0; !error && dataset->part.access == ACCESS_FILE && i < count; i++) {
        size_t corner_bytes = (size_t)dataset->part.rank * sizeof *places->corner;
        if (i > 0 && memcmp(places[i].corner, places[i - 1].corner, corner_bytes) == 0)
            places[i] = places[i - 1];
        else
            locate_chunk(dataset, &places[i]);
    }
    hdf5_unlock();
    return error;
}

static void put_back(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count)
{
    (void)places, (void)count;
    array_put_back((struct array *)source, part);
}

/* With no fill value, HDF5 leaves the zeros where nothing was ever written. */
static struct error *read_box(struct source *source, size_t part, const struct part_box *box,
                              void *pixels)
{
    const struct dataset *dataset = &((struct array *)source)->datasets[part];
    hsize_t first[LIMIT_DATASET_AXES], step[LIMIT_DATASET_AXES], count[LIMIT_DATASET_AXES];
    to_file_axes(&dataset->part, box->first, first);
    to_file_axes(&dataset->part, box->step, step);
    to_file_axes(&dataset->part, box->count, count);
    hdf5_lock();
    hid_t type = dataset_memory_type(dataset);
    hid_t file_space = H5Dget_space(dataset->id);
    hid_t memory_space =
        H5Screate_simple(dataset->part.rank - dataset->part.added_axis, count, NULL);
    struct error *error = NULL;
    if (H5Sselect_hyperslab(file_space, H5S_SELECT_SET, first, step, count, NULL) < 0 ||
        H5Dread(dataset->id, type, memory_space, file_space, H5P_DEFAULT, pixels) < 0)
        error = error_failed("cannot read it: %s", hdf5_reason().text);
    if (dataset->is_virtual && probe_driver_lacked_descriptors())
        error = error_first(lack_of_descriptors(), error);
    hdf5_close(memory_space);
    hdf5_close(file_space);
    hdf5_close(type);
    hdf5_unlock();
    return error;
}

static struct error *blame(const struct source *source, size_t part, struct error *error)
{
    return dataset_blame(&((const struct array *)source)->datasets[part], error);
}

const struct source_format hdf5_format = {
    .probe = probe,
    .open = open_source,
    .close = close_source,
    .locate = locate,
    .put_back = put_back,
    .locates_under_lock = true,
    .read = read_box,
    .blame = blame,
};
