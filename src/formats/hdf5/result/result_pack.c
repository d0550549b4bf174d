#include "formats/hdf5/result/result_pack.h"

#include <stdlib.h>
#include <unistd.h>

#include "formats/hdf5/inplace/file_edit.h"
#include "formats/hdf5/library.h"
#include "formats/hdf5/result/chunk_encoder.h"
#include "formats/hdf5/result/chunk_packer.h"

/* HDF5 cannot chunk a scalar or an empty dataset. */
static bool is_packed(const struct result_description *description, size_t output)
{
    return description->outputs[output].is_compressed &&
           result_output_bytes(description, output) > 0 &&
           chunk_grid_of(description, output).rank > 0;
}

bool result_needs_packing(const struct result_description *description)
{
    for (size_t i = 0; i < description->output_count; i++)
        if (is_packed(description, i))
            return true;
    return false;
}

struct error *result_check_packing(const struct result_description *description)
{
    library_lock();
    bool can = !result_needs_packing(description) || can_encode_chunks();
    library_unlock();
    return can ? NULL
               : error_refused("compressing needs a build with libdeflate, or an HDF5 with zlib");
}

size_t result_packing_overhead(const struct result_description *description)
{
    size_t bytes = 0;
    for (size_t i = 0; i < description->output_count; i++) {
        if (!is_packed(description, i))
            continue;
        struct chunk_grid grid = chunk_grid_of(description, i);
        /* A key and an address, in a B-tree node that may be half empty. */
        size_t index_bytes = 2 * sizeof(uint64_t) * ((size_t)grid.rank + 3);
        size_t most = size_multiply(grid.chunk_count, encoded_chunk_bound(&grid) + index_bytes);
        bytes = size_add(bytes, most - result_output_bytes(description, i));
    }
    return bytes;
}

static herr_t copy_attribute(hid_t object, const char *name, const H5A_info_t *info,
                             void *destination)
{
    (void)info;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    void *values = count > 0 ? calloc((size_t)count, H5Tget_size(type)) : NULL;
    hid_t copy = H5Acreate2(*(hid_t *)destination, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    herr_t outcome = -1;
    if (values && H5Aread(attribute, type, values) >= 0) {
        outcome = H5Awrite(copy, type, values);
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    }
    free(values);
    library_close(copy);
    library_close(space);
    library_close(type);
    library_close(attribute);
    return outcome;
}

/* They are not written anew, since after a resume they must be those of the first run. */
static struct error *copy_attributes(hid_t from, hid_t to)
{
    if (H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &to) >= 0)
        return NULL;
    return error_failed("cannot copy an attribute: %s", library_reason().text);
}

static struct error *pack_dataset(struct packing packing, hid_t from, hid_t to)
{
    const struct result_description *description = packing.result->description;
    const char *name = description->outputs[packing.output].name;
    packing.grid = chunk_grid_of(description, packing.output);
    hid_t source = H5Dopen2(from, name, H5P_DEFAULT);
    hid_t type = H5Dget_type(source), space = H5Dget_space(source);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    packing.dataset = declare_encoded_chunks(creation, &packing.grid) < 0
                          ? H5I_INVALID_HID
                          : H5Dcreate2(to, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    struct error *error = packing.dataset < 0
                              ? error_failed("cannot create %s: %s", name, library_reason().text)
                              : copy_attributes(source, packing.dataset);
    if (!error)
        error = pack_chunks(&packing);
    /* Chunks that HDF5 filters itself may still wait in its cache. */
    if (!error && H5Dflush(packing.dataset) < 0)
        error = error_failed("cannot write %s: %s", name, library_reason().text);
    library_close(packing.dataset);
    library_close(creation);
    library_close(space);
    library_close(type);
    library_close(source);
    return error;
}

static struct error *pack_group(struct packing packing, hid_t partial, hid_t file)
{
    const struct result_description *description = packing.result->description;
    hid_t from = H5Gopen2(partial, description->analysis, H5P_DEFAULT);
    hid_t to = H5Gcreate2(file, description->analysis, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    struct error *error = copy_attributes(from, to);
    for (; !error && packing.output < description->output_count; packing.output++) {
        const char *name = description->outputs[packing.output].name;
        if (is_packed(description, packing.output))
            error = pack_dataset(packing, from, to);
        else if (H5Ocopy(from, name, to, name, H5P_DEFAULT, H5P_DEFAULT) < 0)
            error = error_failed("cannot copy %s: %s", name, library_reason().text);
    }
    library_close(to);
    library_close(from);
    return error;
}

/* An edit, unlike a file of the library's own, can be closed after the disk has filled. No space is
 * reserved, since the size is not known. */
static struct error *write_packed_file(struct packing packing, hid_t partial)
{
    struct file_edit edit;
    struct error *error = file_edit_begin(&edit, packing.result->packed_path, true, 0);
    packing.write_failure = &edit.held.failure;
    if (!error)
        error = pack_group(packing, partial, edit.file);
    return file_edit_finish(&edit, error);
}

struct error *result_pack(const struct result_file *result, struct error *(*check_stop)(void))
{
    unlink(result->packed_path);
    hid_t partial = H5I_INVALID_HID;
    library_lock();
    struct error *error = library_open_file(result->partial_path, &partial);
    if (!error)
        error = write_packed_file((struct packing){result, .check_stop = check_stop}, partial);
    library_close(partial);
    library_unlock();
    if (error)
        unlink(result->packed_path);
    return error_add_context(error, "compressing into %s", result->packed_path);
}
