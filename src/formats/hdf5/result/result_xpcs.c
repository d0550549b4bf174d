#include "formats/hdf5/result/result_xpcs.h"

#include "formats/hdf5/result/result_attributes.h"

static hid_t put_group(struct layout *layout, hid_t parent, const char *name, const char *class)
{
    hid_t group =
        layout_check(layout, H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    put_text(layout, group, "NX_class", class);
    return group;
}

static void put_definition(struct layout *layout, hid_t entry)
{
    const char *text = "NXxpcs";
    hid_t type = hdf5_text_type(), space = H5Screate(H5S_SCALAR);
    hid_t dataset = layout_check(layout, H5Dcreate2(entry, "definition", type, space, H5P_DEFAULT,
                                                    H5P_DEFAULT, H5P_DEFAULT));
    layout_check(layout,
                 H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (const void *)&text));
    hdf5_close(dataset);
    hdf5_close(space);
    hdf5_close(type);
}

static void put_data(struct layout *layout, hid_t entry, const char *result)
{
    static const char *const links[][2] = {
        {"g2", "g2"}, {"g2_derr", "g2_error"}, {"delay_difference", "lag"}};
    hid_t data = put_group(layout, entry, "data", "NXdata");
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++) {
        put_link(layout, data, links[i][0], result, links[i][1]);
        hid_t dataset = layout_check(layout, H5Dopen2(data, links[i][0], H5P_DEFAULT));
        put_text(layout, dataset, "storage_mode", "one_array");
        hdf5_close(dataset);
    }
    put_link(layout, data, "frame_average", result, "mean");
    put_text(layout, data, "signal", "g2");
    put_texts(layout, data, "axes", 2, (const char *[]){"delay_difference", "."});
    put_attribute(layout, data, "delay_difference_indices", H5T_NATIVE_INT, 0, &(int){0});
    put_text(layout, data, RESULT_ATTRIBUTE, result);
    hdf5_close(data);
}

static void put_two_time(struct layout *layout, hid_t entry, const char *result)
{
    static const char name[] = "two_time_corr_func";
    if (H5Lexists(entry, format_short("%s/two_time", result).text, H5P_DEFAULT) <= 0)
        return;
    hid_t group = put_group(layout, entry, "twotime", "NXdata");
    put_link(layout, group, name, result, "two_time");
    put_text(layout, group, "signal", name);
    put_texts(layout, group, "axes", 3, (const char *[]){".", ".", "."});
    put_text(layout, group, RESULT_ATTRIBUTE, result);
    hid_t dataset = layout_check(layout, H5Dopen2(group, name, H5P_DEFAULT));
    put_text(layout, dataset, "storage_mode", "one_array_q_first");
    put_attribute(layout, dataset, "baseline_reference", H5T_NATIVE_INT, 0, &(int){1});
    put_text(layout, dataset, "time_origin_location", "upper_left");
    put_text(layout, dataset, "populated_elements", "all");
    hdf5_close(dataset);
    hdf5_close(group);
}

/* Those of the names, which end on NULL, that the input's group has. */
static void copy_fields(struct layout *layout, hid_t from, hid_t to, const char *const *names)
{
    for (; from >= 0 && *names; names++) {
        hid_t field = hdf5_try_object(from, *names);
        if (field >= 0)
            layout_check(layout, H5Ocopy(field, ".", to, *names, H5P_DEFAULT, H5P_DEFAULT));
        hdf5_close(field);
    }
}

/* Closes `from`. */
static void copy_group(struct layout *layout, hid_t from, hid_t parent, const char *name,
                       const char *class, const char *const *fields)
{
    hid_t group = from < 0 ? H5I_INVALID_HID : put_group(layout, parent, name, class);
    copy_fields(layout, from, group, fields);
    hdf5_close(group);
    hdf5_close(from);
}

/* The first of the class in a group; invalid if there is none. */
static hid_t open_of_class(hid_t parent, const char *class)
{
    struct name_list names = {0};
    hid_t found = H5I_INVALID_HID;
    if (parent >= 0)
        error_free(hdf5_list_group(parent, &names));
    for (size_t i = 0; found < 0 && i < names.count; i++) {
        hid_t child = H5Gopen2(parent, names.names[i], H5P_DEFAULT);
        if (child >= 0 && hdf5_attribute_is(child, "NX_class", class))
            found = child;
        else
            hdf5_close(child);
    }
    name_list_release(&names);
    return found;
}

static void copy_experiment(struct layout *layout, const struct nexus_place *input, hid_t entry,
                            hid_t instrument)
{
    static const char *const of_entry[] = {
        "entry_identifier", "entry_identifier_uuid", "scan_number", "start_time", "end_time", NULL};
    static const char *const of_detector[] = {"description",  "distance",      "count_time",
                                              "frame_time",   "beam_center_x", "beam_center_y",
                                              "x_pixel_size", "y_pixel_size",  NULL};
    static const char *const of_beam[] = {"incident_energy",
                                          "incident_energy_spread",
                                          "incident_wavelength",
                                          "incident_polarization_type",
                                          "extent",
                                          NULL};
    static const char *const of_sample[] = {"temperature_set", "temperature", "position_x",
                                            "position_y",      "position_z",  NULL};
    hid_t file = H5I_INVALID_HID;
    layout->error = error_first(layout->error, hdf5_open_file(input->file, &file));
    hid_t theirs = H5Gopen2(file, input->entry, H5P_DEFAULT);
    hid_t their_instrument = open_of_class(theirs, "NXinstrument");
    copy_fields(layout, theirs, entry, of_entry);
    if (input->detector)
        copy_group(layout, H5Gopen2(file, input->detector, H5P_DEFAULT), instrument, "detector",
                   "NXdetector", of_detector);
    copy_group(layout, open_of_class(their_instrument, "NXbeam"), instrument, "incident_beam",
               "NXbeam", of_beam);
    copy_group(layout, open_of_class(theirs, "NXsample"), entry, "sample", "NXsample", of_sample);
    hdf5_close(their_instrument);
    hdf5_close(theirs);
    hdf5_close(file);
}

struct error *result_xpcs_put(hid_t file, const struct result_file *result)
{
    struct layout layout = {NULL};
    hid_t entry = put_group(&layout, file, "entry", "NXentry");
    put_text(&layout, file, "default", "entry");
    put_text(&layout, entry, "default", "data");
    put_definition(&layout, entry);
    put_data(&layout, entry, result->group);
    put_two_time(&layout, entry, result->group);
    hid_t instrument = put_group(&layout, entry, "instrument", "NXinstrument");
    hid_t masks = put_group(&layout, instrument, "masks", "NXnote");
    put_link(&layout, masks, "dynamic_roi_map", result->group, "region_map");
    put_text(&layout, masks, RESULT_ATTRIBUTE, result->group);
    if (result->description->xpcs->file)
        copy_experiment(&layout, result->description->xpcs, entry, instrument);
    hdf5_close(masks);
    hdf5_close(instrument);
    hdf5_close(entry);
    return layout.error;
}
