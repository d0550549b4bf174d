#include "formats/hdf5/result/result_compress.h"

#include <stdlib.h>
#include <unistd.h>

#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/inplace/file_edit.h"
#include "formats/hdf5/result/chunk_compressor.h"
#include "formats/hdf5/result/chunk_encoder.h"
#include "formats/hdf5/result/result_attributes.h"
#include "formats/hdf5/result/result_plot.h"

/* HDF5 cannot chunk a scalar or an empty dataset. */
static bool is_compressed(const struct result_description *description, size_t output)
{
    return description->outputs[output].is_compressed &&
           result_output_bytes(description, output) > 0 &&
           chunk_grid_of(description, output).rank > 0;
}

bool result_needs_compression(const struct result_description *description)
{
    for (size_t i = 0; i < description->output_count; i++)
        if (is_compressed(description, i))
            return true;
    return false;
}

struct error *result_check_compression(const struct result_description *description)
{
    hdf5_lock();
    bool can = !result_needs_compression(description) || can_encode_chunks();
    hdf5_unlock();
    return can ? NULL
               : error_refused("compressing needs a build with libdeflate, or an HDF5 with zlib");
}

size_t result_compression_overhead(const struct result_description *description)
{
    size_t bytes = 0;
    for (size_t i = 0; i < description->output_count; i++) {
        if (!is_compressed(description, i))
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
    hdf5_close(copy);
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
    return outcome;
}

/* They are not written anew, since after a resume they must be those of the first run. */
static struct error *copy_attributes(hid_t from, hid_t to)
{
    if (H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &to) >= 0)
        return NULL;
    return error_failed("cannot copy an attribute: %s", hdf5_reason().text);
}

static struct error *compress_dataset(struct compression compression, hid_t from, hid_t to)
{
    const struct result_description *description = compression.result->description;
    const char *name = description->outputs[compression.output].name;
    compression.grid = chunk_grid_of(description, compression.output);
    hid_t source = H5Dopen2(from, name, H5P_DEFAULT);
    hid_t type = H5Dget_type(source), space = H5Dget_space(source);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    compression.dataset =
        declare_encoded_chunks(creation, &compression.grid) < 0
            ? H5I_INVALID_HID
            : H5Dcreate2(to, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    struct error *error = compression.dataset < 0
                              ? error_failed("cannot create %s: %s", name, hdf5_reason().text)
                              : copy_attributes(source, compression.dataset);
    if (!error)
        error = compress_chunks(&compression);
    /* Chunks that HDF5 filters itself may still wait in its cache. */
    if (!error && H5Dflush(compression.dataset) < 0)
        error = error_failed("cannot write %s: %s", name, hdf5_reason().text);
    hdf5_close(compression.dataset);
    hdf5_close(creation);
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(source);
    return error;
}

static struct error *compress_group(struct compression compression, hid_t partial, hid_t file)
{
    const struct result_description *description = compression.result->description;
    hid_t from = H5Gopen2(partial, description->analysis, H5P_DEFAULT);
    hid_t to = H5Gcreate2(file, description->analysis, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    char *warnings = warnings_join(description->warnings);
    struct layout layout = {warnings ? copy_attributes(from, to) : error_out_of_memory()};
    if (!layout.error)
        put_text(&layout, to, "warnings", warnings);
    free(warnings);
    struct error *error = layout.error;
    for (; !error && compression.output < description->output_count; compression.output++) {
        const char *name = description->outputs[compression.output].name;
        if (is_compressed(description, compression.output))
            error = compress_dataset(compression, from, to);
        else if (H5Ocopy(from, name, to, name, H5P_DEFAULT, H5P_DEFAULT) < 0)
            error = error_failed("cannot copy %s: %s", name, hdf5_reason().text);
    }
    hdf5_close(to);
    hdf5_close(from);
    return error;
}

/* An edit, unlike a file of the library's own, can be closed after the disk has filled. No space is
 * reserved, since the size is not known. */
static struct error *write_compressed_file(struct compression compression, hid_t partial)
{
    struct file_edit edit;
    struct error *error = file_edit_begin(&edit, compression.result->compressed_path, true, 0);
    compression.write_failure = &edit.overlay.failure;
    if (!error)
        error = compress_group(compression, partial, edit.file);
    if (!error && !compression.result->is_inplace)
        error = result_plot_put(edit.file, compression.result);
    return file_edit_finish(&edit, error);
}

struct error *result_compress(const struct result_file *result, struct thread_pool *pool,
                              const atomic_int *cancel)
{
    unlink(result->compressed_path);
    hid_t partial = H5I_INVALID_HID;
    hdf5_lock();
    struct error *error = hdf5_open_file(result->partial_path, &partial);
    if (!error)
        error = write_compressed_file((struct compression){result, .pool = pool, .cancel = cancel},
                                      partial);
    hdf5_close(partial);
    hdf5_unlock();
    if (error)
        unlink(result->compressed_path);
    return error_add_context(error, "compressing into %s", result->compressed_path);
}
