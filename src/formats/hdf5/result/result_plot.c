#include "formats/hdf5/result/result_plot.h"

#include <string.h>

#include "formats/hdf5/result/result_attributes.h"
#include "formats/hdf5/result/result_xpcs.h"

static const char *entry_name(const struct result_file *result)
{
    return starts_with(result->group, "/entry/") ? "plot" : "entry";
}

static void put_data(struct layout *layout, hid_t data, const struct result_file *result)
{
    const struct result_description *description = result->description;
    size_t signal = 0, frame_index = 0;
    for (size_t i = 0; i < description->output_count; i++) {
        signal = description->outputs[i].is_plotted ? i : signal;
        frame_index = strcmp(description->outputs[i].name, "frame_index") == 0 ? i : frame_index;
    }
    size_t extents[LIMIT_DATASET_AXES + OUTPUT_MAX_AXES];
    const char *axes[ARRAY_LENGTH(extents)];
    for (size_t axis = 0; axis < ARRAY_LENGTH(axes); axis++)
        axes[axis] = ".";
    if (result_output_extents(description, frame_index, extents) == 1 &&
        !description->outputs[signal].once && signal != frame_index) {
        axes[0] = description->outputs[frame_index].name;
        put_link(layout, data, axes[0], result->group, axes[0]);
        put_attribute(layout, data, "frame_index_indices", H5T_NATIVE_INT, 0, &(int){0});
    }
    put_link(layout, data, description->outputs[signal].name, result->group,
             description->outputs[signal].name);
    put_text(layout, data, "NX_class", "NXdata");
    put_text(layout, data, "signal", description->outputs[signal].name);
    put_texts(layout, data, "axes", (hsize_t)result_output_extents(description, signal, extents),
              axes);
    put_text(layout, data, RESULT_ATTRIBUTE, result->group);
}

/* The entry may have gained other things since, so only the plot is made anew. */
struct error *result_plot_put(hid_t file, const struct result_file *result)
{
    if (result->description->xpcs && !result->is_inplace)
        return result_xpcs_put(file, result);
    struct layout layout = {NULL};
    const char *name = entry_name(result);
    hid_t entry = H5Gopen2(file, name, H5P_DEFAULT);
    if (entry >= 0) {
        layout_check(&layout, H5Ldelete(entry, "plot", H5P_DEFAULT));
    } else {
        entry =
            layout_check(&layout, H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        put_text(&layout, file, "default", name);
        put_text(&layout, entry, "NX_class", "NXentry");
        put_text(&layout, entry, "default", "plot");
    }
    hid_t data =
        layout_check(&layout, H5Gcreate2(entry, "plot", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    put_data(&layout, data, result);
    hdf5_close(data);
    hdf5_close(entry);
    return layout.error;
}

bool result_plot_is_of(hid_t file, const struct result_file *result)
{
    H5L_info_t link;
    if (H5Lget_info(file, entry_name(result), &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_HARD)
        return false;
    const char *plot = result->description->xpcs && !result->is_inplace ? "data" : "plot";
    hid_t data = H5Gopen2(file, format_short("%s/%s", entry_name(result), plot).text, H5P_DEFAULT);
    bool is_of = hdf5_attribute_is(data, RESULT_ATTRIBUTE, result->group);
    hdf5_close(data);
    return is_of;
}

bool is_result_plot(hid_t group)
{
    return H5Aexists(group, RESULT_ATTRIBUTE) > 0;
}
