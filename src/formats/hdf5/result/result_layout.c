#include "formats/hdf5/result/result_layout.h"

#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/result/result_attributes.h"
#include "formats/hdf5/result/result_plot.h"

static uint64_t put_dataset(struct layout *layout, hid_t group,
                            const struct result_description *description, size_t index)
{
    const struct output *output = &description->outputs[index];
    size_t sizes[LIMIT_DATASET_AXES + OUTPUT_MAX_AXES];
    hsize_t extents[ARRAY_LENGTH(sizes)];
    int rank = result_output_extents(description, index, sizes);
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = sizes[axis];

    hid_t space = H5Screate_simple(rank, extents, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t type = pixel_file_type(output->type);
    hid_t dataset = layout_check(
        layout, H5Dcreate2(group, output->name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    put_text(layout, dataset, "units", output->units);
    put_text(layout, dataset, "description", output->description);
    if (output->origin_count)
        put_attribute(layout, dataset, "origin", H5T_NATIVE_DOUBLE, (hsize_t)output->origin_count,
                      output->origin);
    if (output->is_status) {
        static const uint16_t masks[] = FLAG_MASKS;
        put_attribute(layout, dataset, "flag_masks", H5T_NATIVE_UINT16, ARRAY_LENGTH(masks), masks);
        put_text(layout, dataset, "flag_meanings", FLAG_MEANINGS);
    }
    haddr_t offset = H5Dget_offset(dataset);
    layout_check(layout, offset == HADDR_UNDEF ? -1 : 0);
    hdf5_close(dataset);
    hdf5_close(type);
    hdf5_close(creation);
    hdf5_close(space);
    return offset;
}

static void put_group(struct layout *layout, hid_t file, struct result_file *result)
{
    const struct result_description *description = result->description;
    const int format_version = RESULT_FORMAT_VERSION;
    const uint64_t batch = description->batch;
    hid_t group = layout_check(
        layout, H5Gcreate2(file, description->analysis, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    put_text(layout, group, "NX_class", "NXprocess");
    put_text(layout, group, "program", PACKAGE_NAME);
    put_text(layout, group, "version", PACKAGE_VERSION);
    put_attribute(layout, group, "format_version", H5T_NATIVE_INT, 0, &format_version);
    put_attribute(layout, group, "method_version", H5T_NATIVE_INT, 0, &(int){METHOD_VERSION});
    put_text(layout, group, "command", description->command);
    put_text(layout, group, "config", description->config);
    put_text(layout, group, "devices", description->devices);
    put_text(layout, group, "identity", description->identity);
    put_text(layout, group, "warnings", result->stored_warnings);
    put_scale(layout, group, "input_", &description->scale);
    put_attribute(layout, group, "batch", H5T_NATIVE_UINT64, 0, &batch);
    for (size_t i = 0; i < description->output_count; i++)
        result->offsets[i] = put_dataset(layout, group, description, i);
    hdf5_close(group);
}

struct error *result_lay_out(struct result_file *result)
{
    free(result->stored_warnings);
    result->stored_warnings = warnings_join(result->description->warnings);
    if (!result->stored_warnings)
        return error_out_of_memory();
    struct layout layout = {NULL};
    hdf5_lock();
    hid_t access_list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access_list, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110);
    /* The caller holds a lock of its own, and on NFS the library's would collide with it. */
    H5Pset_file_locking(access_list, false, true);
    hid_t file = layout_check(
        &layout, H5Fcreate(result->partial_path, H5F_ACC_TRUNC, H5P_DEFAULT, access_list));
    if (file >= 0) {
        put_group(&layout, file, result);
        if (!layout.error && !result->is_inplace)
            layout.error = result_plot_put(file, result);
        layout_check(&layout, hdf5_close_file(file));
    }
    hdf5_close(access_list);
    hdf5_unlock();
    return layout.error;
}

bool is_result_group(hid_t group)
{
    return hdf5_attribute_is(group, "program", PACKAGE_NAME) &&
           H5Aexists(group, "format_version") > 0;
}
