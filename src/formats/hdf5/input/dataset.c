#include "formats/hdf5/input/dataset.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/hdf5/input/probe_driver.h"

/* For H5Dread on a virtual dataset, which may take one of its sources' chunks in several reads. */
#define LIBRARY_CACHE_BYTES (64 * MEBIBYTE)
enum { LIBRARY_CACHE_SLOTS = 1021 };

hid_t dataset_memory_type(const struct dataset *dataset)
{
    hid_t type = pixel_file_type(dataset->part.type);
    /* HDF5 converts a bit field only to another. */
    hid_t stored = H5Dget_type(dataset->id);
    if (H5Tget_class(stored) == H5T_BITFIELD) {
        H5Tset_order(stored, H5Tget_order(H5T_NATIVE_INT));
        hdf5_close(type);
        return stored;
    }
    hdf5_close(stored);
    return type;
}

/* An enumeration, such as h5py's bool, is read as the integers behind it. */
static hid_t stored_type(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    if (H5Tget_class(type) != H5T_ENUM)
        return type;
    hid_t base = H5Tget_super(type);
    hdf5_close(type);
    return base;
}

/* Whether the stored bytes are `pixel`'s, in either byte order. */
static bool has_layout_of(hid_t stored, enum pixel_type pixel)
{
    H5T_order_t order = H5Tget_order(stored);
    hid_t expected = pixel_file_type(pixel);
    bool same = (order == H5T_ORDER_LE || order == H5T_ORDER_BE) &&
                H5Tset_order(expected, order) >= 0 && H5Tequal(stored, expected) > 0;
    hdf5_close(expected);
    return same;
}

bool dataset_pixel_type(hid_t dataset, enum pixel_type *type)
{
    hid_t stored = stored_type(dataset);
    H5T_class_t class = H5Tget_class(stored);
    size_t size = H5Tget_size(stored);
    bool numeric = class == H5T_FLOAT || class == H5T_INTEGER ||
                   (class == H5T_BITFIELD && size <= sizeof(uint64_t) && (size & (size - 1)) == 0);
    *type = PIXEL_F64;
    if (class == H5T_FLOAT && has_layout_of(stored, PIXEL_F16)) {
        *type = PIXEL_F16;
    } else if (class == H5T_FLOAT && size <= sizeof(float)) {
        *type = PIXEL_F32;
    } else if (numeric && class != H5T_FLOAT && size <= sizeof(uint64_t)) {
        *type = class == H5T_INTEGER && H5Tget_sign(stored) == H5T_SGN_2 ? PIXEL_I8 : PIXEL_U8;
        while (pixel_size(*type) < size)
            *type += PIXEL_U16 - PIXEL_U8;
    }
    hdf5_close(stored);
    return numeric;
}

struct error *dataset_blame(const struct dataset *dataset, struct error *error)
{
    if (dataset->data_file && strcmp(dataset->data_file, dataset->file) != 0)
        return error_add_context(error, "%s:%s (in %s)", dataset->file, dataset->path,
                                 dataset->data_file);
    return error_add_context(error, "%s:%s", dataset->file, dataset->path);
}

static struct error *open_dataset(struct dataset *dataset)
{
    hid_t file = H5I_INVALID_HID;
    struct error *error = hdf5_open_file(dataset->file, &file);
    if (error)
        return error;
    hid_t access_list = hdf5_dataset_access();
    if (dataset->part.access == ACCESS_FALLBACK)
        H5Pset_chunk_cache(access_list, LIBRARY_CACHE_SLOTS, LIBRARY_CACHE_BYTES, 1);
    dataset->id = H5Dopen2(file, dataset->path, access_list);
    if (dataset->id < 0) {
        struct short_text reason = hdf5_reason();
        hid_t object = H5I_INVALID_HID;
        error = hdf5_open_object(file, dataset->path, &object);
        error = dataset_blame(dataset, error ? error : error_refused("%s", reason.text));
        hdf5_close(object);
    }
    hdf5_close(access_list);
    hdf5_close(file);
    return error;
}

struct error *dataset_open(struct dataset *dataset)
{
    struct error *error = open_dataset(dataset);
    if (!error)
        dataset->descriptor = probe_driver_descriptor(dataset->id);
    return error;
}

void dataset_close(struct dataset *dataset)
{
    hdf5_close(dataset->id);
    dataset->id = H5I_INVALID_HID;
}

void dataset_release(struct dataset *dataset)
{
    dataset_close(dataset);
    free(dataset->file);
    free(dataset->path);
    free(dataset->data_file);
    *dataset = (struct dataset){0};
}

static struct error *describe_extents(struct dataset *dataset)
{
    hid_t space = H5Dget_space(dataset->id);
    hsize_t in_file[H5S_MAX_RANK] = {0};
    int rank = H5Sget_simple_extent_dims(space, in_file, NULL);
    hdf5_close(space);
    size_t extents[LIMIT_DATASET_AXES];
    for (int axis = 0; axis < LIMIT_DATASET_AXES; axis++)
        extents[axis] = in_file[axis];
    return part_set_extents(&dataset->part, rank, extents);
}

static void use_library(struct dataset *dataset, const char *reason)
{
    if (dataset->part.access != ACCESS_FALLBACK)
        dataset->slow_reason = reason;
    dataset->part.access = ACCESS_FALLBACK;
}

static struct error *describe_filters(struct dataset *dataset, hid_t creation)
{
    int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        struct filter filter = {0};
        size_t value_count = FILTER_MAX_VALUES;
        char name[64] = "";
        filter.id = H5Pget_filter2(creation, (unsigned)i, NULL, &value_count, filter.values,
                                   sizeof name - 1, name, NULL);
        if (!codec_for(filter.id) && H5Zfilter_avail(filter.id) <= 0)
            return error_refused("it needs HDF5 filter %d%s%s%s, which is not built in; install "
                                 "its plugin and name the folder in HDF5_PLUGIN_PATH",
                                 filter.id, *name ? " (" : "", name, *name ? ")" : "");
        if (i < PIPELINE_MAX_FILTERS)
            dataset->part.pipeline.filters[dataset->part.pipeline.count++] = filter;
    }
    if (count > PIPELINE_MAX_FILTERS || !pipeline_is_built_in(&dataset->part.pipeline))
        use_library(dataset, "its filters are not built in");
    return NULL;
}

static struct error *describe_chunks(struct dataset *dataset, hid_t creation)
{
    hsize_t chunk[LIMIT_DATASET_AXES];
    unsigned options = 0;
    if (H5Pget_chunk(creation, dataset->part.rank, chunk) != dataset->part.rank)
        return error_refused("its chunks do not have its axes");
    H5Pget_chunk_opts(creation, &options);
    dataset->part.chunked = true;
    dataset->raw_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    for (int axis = 0; axis < dataset->part.rank; axis++) {
        if (chunk[axis] == 0)
            return error_refused("its chunks are empty");
        dataset->part.chunk[axis] = chunk[axis];
    }
    return describe_filters(dataset, creation);
}

/* HDF5 would read what a short raw file lacks as zeros. */
static struct error *check_external_files(const struct dataset *dataset, hid_t creation,
                                          struct name_list *files)
{
    hid_t type = H5Dget_type(dataset->id);
    size_t needed = H5Tget_size(type);
    hdf5_close(type);
    for (int axis = 0; axis < dataset->part.rank; axis++)
        needed = size_multiply(needed, dataset->part.extents[axis]);

    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    char *folder = hdf5_expand_prefix(prefix && *prefix ? prefix : HDF5_ORIGIN, dataset->data_file);
    struct error *error = folder ? NULL : error_out_of_memory();
    for (int i = 0; !error && needed > 0 && i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t bytes = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &bytes);
        bytes = size_min(bytes, needed);
        needed -= bytes;
        error = name_list_take(files, path_join(folder, name));
        if (error)
            break;
        const char *file = files->names[files->count - 1];
        struct stat status;
        if (stat(file, &status) != 0)
            error = error_as_refusal(error_from_errno("cannot open its raw file %s", file));
        else if ((size_t)status.st_size < size_add((size_t)offset, bytes))
            error = error_refused("its raw file %s is truncated", file);
    }
    free(folder);
    return error;
}

static struct error *describe_storage(struct dataset *dataset, struct name_list *files)
{
    hid_t creation = H5Dget_create_plist(dataset->id);
    H5D_layout_t layout = H5Pget_layout(creation);
    H5D_space_status_t allocation = H5D_SPACE_STATUS_ERROR;
    struct error *error = NULL;
    dataset->is_virtual = layout == H5D_VIRTUAL;
    if (layout == H5D_CHUNKED) {
        error = describe_chunks(dataset, creation);
    } else if (layout != H5D_CONTIGUOUS) {
        use_library(dataset, dataset->is_virtual
                                 ? "it is a virtual dataset that does not map whole "
                                   "frames of its own type"
                                 : "it is stored in its header");
    } else if (H5Pget_external_count(creation) > 0) {
        use_library(dataset, "it is stored in external raw files");
        error = check_external_files(dataset, creation, files);
    } else if (H5Dget_space_status(dataset->id, &allocation) < 0 ||
               allocation != H5D_SPACE_STATUS_ALLOCATED) {
        use_library(dataset, "it was never written");
    } else {
        dataset->address = H5Dget_offset(dataset->id);
    }
    hdf5_close(creation);
    return error;
}

static struct error *describe_open(struct dataset *dataset, struct name_list *files)
{
    dataset->data_file = hdf5_file_name(dataset->id);
    dataset->identity = hdf5_identity(dataset->id);
    struct error *error =
        name_list_take(files, dataset->data_file ? strdup(dataset->data_file) : NULL);
    if (error)
        return error;
    if (!dataset_pixel_type(dataset->id, &dataset->part.type))
        return error_refused("it does not hold plain integers or floating-point numbers");
    error = describe_extents(dataset);
    if (!error)
        error = describe_storage(dataset, files);

    hid_t stored = stored_type(dataset->id);
    if (!has_layout_of(stored, dataset->part.type) || dataset->descriptor < 0)
        use_library(dataset, "its numbers have an unusual layout");
    dataset->part.swapped = dataset->part.access != ACCESS_FALLBACK &&
                            pixel_size(dataset->part.type) > 1 &&
                            H5Tget_order(stored) != H5Tget_order(H5T_NATIVE_INT);
    hdf5_close(stored);
    return error;
}

struct error *dataset_describe(struct dataset *dataset, const char *file, const char *path,
                               struct name_list *files)
{
    *dataset = (struct dataset){.file = strdup(file), .path = strdup(path)};
    if (!dataset->file || !dataset->path)
        return error_out_of_memory();
    struct error *error = dataset_open(dataset);
    return error ? error : dataset_blame(dataset, describe_open(dataset, files));
}

struct error *dataset_add_axis(struct dataset *dataset)
{
    if (dataset->part.rank == LIMIT_DATASET_AXES)
        return dataset_blame(dataset, error_refused("it has too many axes"));
    size_t bytes = (size_t)dataset->part.rank++ * sizeof(size_t);
    memmove(dataset->part.extents + 1, dataset->part.extents, bytes);
    memmove(dataset->part.chunk + 1, dataset->part.chunk, bytes);
    dataset->part.extents[0] = dataset->part.chunk[0] = 1;
    dataset->part.order[dataset->part.rank - 1] = dataset->part.rank - 1;
    dataset->part.added_axis = true;
    return NULL;
}
