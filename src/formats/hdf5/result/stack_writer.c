#include "formats/hdf5/result/stack_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/input/stated_axes.h"
#include "formats/hdf5/result/result_attributes.h"

/* The reader takes a last axis up to this long for colour. */
enum { WIDEST_AMBIGUOUS_FRAME = 4 };

struct stack_writer {
    size_t frames;
    int leading_count;
    hid_t type, file, images, sources;
};

static struct error *state_axes(hid_t images, const struct hyperstack *axes, bool has_colours)
{
    struct layout layout = {NULL};
    put_text(&layout, images, AXES_ATTRIBUTE,
             format_short("%syx%s", axes->letters, has_colours ? "c" : "").text);
    put_scale(&layout, images, "", &axes->scale);
    return layout.error;
}

static struct error *create_images(struct stack_writer *writer, struct frame_form form,
                                   const struct hyperstack *axes)
{
    int rank = writer->leading_count = axes ? (int)strlen(axes->letters) : 1;
    hsize_t extents[MAX_PAGE_AXES + 3], chunk[ARRAY_LENGTH(extents)];
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = axes ? axes->extents[axis] : writer->frames;
        chunk[axis] = 1;
    }
    /* A chunk holds less than 4 GiB. */
    size_t most_rows = UINT32_MAX / (form.width * form.channels * pixel_size(form.type));
    extents[rank] = form.height;
    chunk[rank++] = size_clamp(most_rows, 1, form.height);
    chunk[rank] = extents[rank] = form.width;
    chunk[rank + 1] = extents[rank + 1] = form.channels;
    rank += 1 + (form.channels > 1 || (!axes && form.width <= WIDEST_AMBIGUOUS_FRAME));
    hid_t space = H5Screate_simple(rank, extents, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, chunk);
    writer->images =
        H5Dcreate2(writer->file, "images", writer->type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    struct error *error = writer->images < 0 ? hdf5_write_failure() : NULL;
    if (!error && axes)
        error = state_axes(writer->images, axes, form.channels > 1);
    hdf5_close(creation);
    hdf5_close(space);
    return error;
}

struct error *stack_writer_open(const char *file, struct frame_form form, size_t frames,
                                const struct hyperstack *axes, struct stack_writer **writer)
{
    *writer = malloc(sizeof **writer);
    if (!*writer)
        return error_out_of_memory();
    hdf5_lock();
    hid_t type = pixel_file_type(form.type);
    errno = 0;
    **writer = (struct stack_writer){frames,
                                     1,
                                     type,
                                     H5Fcreate(file, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT),
                                     H5I_INVALID_HID,
                                     H5I_INVALID_HID};
    struct error *error =
        (*writer)->file < 0 ? hdf5_write_failure() : create_images(*writer, form, axes);
    hdf5_unlock();
    return error;
}

/* One index of the leading axes, flattened. */
static struct error *write_slice(hid_t dataset, int leading_count, hid_t type, size_t index,
                                 const void *values)
{
    hsize_t start[H5S_MAX_RANK] = {0}, extents[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    for (int axis = leading_count - 1; axis >= 0; axis--) {
        start[axis] = index % extents[axis];
        index /= extents[axis];
        extents[axis] = 1;
    }
    hid_t slice = H5Screate_simple(rank, extents, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, extents, NULL);
    errno = 0;
    struct error *error = H5Dwrite(dataset, type, slice, space, H5P_DEFAULT, values) < 0
                              ? hdf5_write_failure()
                              : NULL;
    hdf5_close(slice);
    hdf5_close(space);
    return error;
}

struct error *stack_writer_put(struct stack_writer *writer, size_t frame, const void *pixels)
{
    hdf5_lock();
    struct error *error =
        write_slice(writer->images, writer->leading_count, writer->type, frame, pixels);
    hdf5_unlock();
    return error;
}

static struct error *create_sources(struct stack_writer *writer, hid_t text)
{
    hsize_t extents[] = {writer->frames, 2};
    hid_t space = H5Screate_simple(ARRAY_LENGTH(extents), extents, NULL);
    writer->sources =
        H5Dcreate2(writer->file, "sources", text, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    struct error *error = writer->sources < 0 ? hdf5_write_failure() : NULL;
    hdf5_close(space);
    return error;
}

struct error *stack_writer_put_source(struct stack_writer *writer, size_t frame, const char *file,
                                      size_t page)
{
    struct short_text number = format_short("%zu", page);
    const char *row[] = {file, number.text};
    hdf5_lock();
    hid_t text = hdf5_text_type();
    struct error *error = writer->sources < 0 ? create_sources(writer, text) : NULL;
    if (!error)
        error = write_slice(writer->sources, 1, text, frame, row);
    hdf5_close(text);
    hdf5_unlock();
    return error;
}

struct error *stack_writer_close(struct stack_writer *writer)
{
    if (!writer)
        return NULL;
    struct error *error = NULL;
    hid_t parts[] = {writer->type, writer->sources, writer->images, writer->file};
    hdf5_lock();
    errno = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        if (parts[i] >= 0 && H5Idec_ref(parts[i]) < 0 && !error)
            error = hdf5_write_failure();
    hdf5_unlock();
    free(writer);
    return error;
}
