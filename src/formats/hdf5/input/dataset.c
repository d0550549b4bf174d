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

/* HDF5 ends a numbered series of sources at the first that is missing. Looking this far past it
 * turns a lost file into a refusal instead of a shorter stack. */
enum { LONGEST_NOTICED_GAP = 16 };

hid_t dataset_memory_type(const struct dataset *source)
{
    hid_t type = pixel_file_type(source->type);
    /* HDF5 converts a bit field only to another. */
    hid_t stored = H5Dget_type(source->dataset);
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

struct error *dataset_blame(const struct dataset *source, struct error *error)
{
    if (source->data_file && strcmp(source->data_file, source->file) != 0)
        return error_add_context(error, "%s:%s (in %s)", source->file, source->path,
                                 source->data_file);
    return error_add_context(error, "%s:%s", source->file, source->path);
}

static struct error *open_dataset(struct dataset *source)
{
    hid_t file = H5I_INVALID_HID;
    struct error *error = hdf5_open_file(source->file, &file);
    if (error)
        return error;
    hid_t access_list = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_efile_prefix(access_list, "${ORIGIN}");
    H5Pset_virtual_printf_gap(access_list, LONGEST_NOTICED_GAP);
    if (source->access == ACCESS_LIBRARY)
        H5Pset_chunk_cache(access_list, LIBRARY_CACHE_SLOTS, LIBRARY_CACHE_BYTES, 1);
    source->dataset = H5Dopen2(file, source->path, access_list);
    if (source->dataset < 0) {
        struct short_text reason = hdf5_reason();
        hid_t object = H5I_INVALID_HID;
        error = hdf5_open_object(file, source->path, &object);
        error = dataset_blame(source, error ? error : error_refused("%s", reason.text));
        hdf5_close(object);
    }
    hdf5_close(access_list);
    hdf5_close(file);
    return error;
}

struct error *dataset_open(struct dataset *source)
{
    struct error *error = open_dataset(source);
    if (!error)
        source->descriptor = probe_driver_descriptor(source->dataset);
    return error;
}

void dataset_close(struct dataset *source)
{
    hdf5_close(source->dataset);
    source->dataset = H5I_INVALID_HID;
}

void dataset_release(struct dataset *source)
{
    dataset_close(source);
    free(source->file);
    free(source->path);
    free(source->data_file);
    *source = (struct dataset){0};
}

static struct error *describe_extents(struct dataset *source)
{
    hid_t space = H5Dget_space(source->dataset);
    hsize_t extents[H5S_MAX_RANK] = {0};
    source->rank = H5Sget_simple_extent_dims(space, extents, NULL);
    hdf5_close(space);
    if (source->rank < 1)
        return error_refused("it is a single value, not an image");
    if (source->rank > LIMIT_DATASET_AXES)
        return error_refused("it has %d axes; the limit is %d", source->rank, LIMIT_DATASET_AXES);
    for (int axis = 0; axis < source->rank; axis++) {
        source->extents[axis] = extents[axis];
        source->chunk[axis] = size_max(extents[axis], 1);
    }
    return NULL;
}

static void use_library(struct dataset *source, const char *reason)
{
    if (source->access != ACCESS_LIBRARY)
        source->slow_reason = reason;
    source->access = ACCESS_LIBRARY;
}

static struct error *describe_filters(struct dataset *source, hid_t creation)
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
            source->pipeline.filters[source->pipeline.count++] = filter;
    }
    if (count > PIPELINE_MAX_FILTERS || !pipeline_is_built_in(&source->pipeline))
        use_library(source, "its filters are not built in");
    return NULL;
}

static struct error *describe_chunks(struct dataset *source, hid_t creation)
{
    hsize_t chunk[LIMIT_DATASET_AXES];
    unsigned options = 0;
    if (H5Pget_chunk(creation, source->rank, chunk) != source->rank)
        return error_refused("its chunks do not have its axes");
    H5Pget_chunk_opts(creation, &options);
    source->chunked = true;
    source->raw_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    for (int axis = 0; axis < source->rank; axis++) {
        if (chunk[axis] == 0)
            return error_refused("its chunks are empty");
        source->chunk[axis] = chunk[axis];
    }
    return describe_filters(source, creation);
}

/* HDF5 would read what a short raw file lacks as zeros. */
static struct error *check_external_files(const struct dataset *source, hid_t creation,
                                          struct name_list *files)
{
    hid_t type = H5Dget_type(source->dataset);
    size_t needed = H5Tget_size(type);
    hdf5_close(type);
    for (int axis = 0; axis < source->rank; axis++)
        needed = size_multiply(needed, source->extents[axis]);

    char *folder = path_folder(source->data_file);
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

static struct error *describe_storage(struct dataset *source, struct name_list *files)
{
    hid_t creation = H5Dget_create_plist(source->dataset);
    H5D_layout_t layout = H5Pget_layout(creation);
    H5D_space_status_t allocation = H5D_SPACE_STATUS_ERROR;
    struct error *error = NULL;
    source->access = layout == H5D_CHUNKED ? ACCESS_CHUNKS : ACCESS_CONTIGUOUS;
    source->is_virtual = layout == H5D_VIRTUAL;
    if (layout == H5D_CHUNKED) {
        error = describe_chunks(source, creation);
    } else if (layout != H5D_CONTIGUOUS) {
        use_library(source, source->is_virtual ? "it is a virtual dataset that does not map whole "
                                                 "frames of its own type"
                                               : "it is stored in its header");
    } else if (H5Pget_external_count(creation) > 0) {
        use_library(source, "it is stored in external raw files");
        error = check_external_files(source, creation, files);
    } else if (H5Dget_space_status(source->dataset, &allocation) < 0 ||
               allocation != H5D_SPACE_STATUS_ALLOCATED) {
        use_library(source, "it was never written");
    } else {
        source->address = H5Dget_offset(source->dataset);
    }
    hdf5_close(creation);
    return error;
}

static struct error *describe_open(struct dataset *source, struct name_list *files)
{
    source->data_file = hdf5_file_name(source->dataset);
    struct error *error =
        name_list_take(files, source->data_file ? strdup(source->data_file) : NULL);
    if (error)
        return error;
    if (!dataset_pixel_type(source->dataset, &source->type))
        return error_refused("it does not hold plain integers or floating-point numbers");
    error = describe_extents(source);
    if (!error)
        error = describe_storage(source, files);

    hid_t stored = stored_type(source->dataset);
    if (!has_layout_of(stored, source->type) || source->descriptor < 0)
        use_library(source, "its numbers have an unusual layout");
    source->swapped = source->access != ACCESS_LIBRARY && pixel_size(source->type) > 1 &&
                      H5Tget_order(stored) != H5Tget_order(H5T_NATIVE_INT);
    hdf5_close(stored);
    return error;
}

struct error *dataset_describe(struct dataset *source, const char *file, const char *path,
                               struct name_list *files)
{
    *source = (struct dataset){.file = strdup(file), .path = strdup(path)};
    if (!source->file || !source->path)
        return error_out_of_memory();
    struct error *error = dataset_open(source);
    return error ? error : dataset_blame(source, describe_open(source, files));
}

struct error *dataset_add_axis(struct dataset *source)
{
    if (source->rank == LIMIT_DATASET_AXES)
        return dataset_blame(source, error_refused("it has too many axes"));
    size_t bytes = (size_t)source->rank++ * sizeof(size_t);
    memmove(source->extents + 1, source->extents, bytes);
    memmove(source->chunk + 1, source->chunk, bytes);
    source->extents[0] = source->chunk[0] = 1;
    source->added_axis = true;
    return NULL;
}
