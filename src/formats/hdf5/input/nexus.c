#include "formats/hdf5/input/nexus.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"
#include "formats/hdf5/input/catalogue.h"

/* An entry, a subentry, an instrument, and a detector. */
enum { DEEPEST_DETECTOR = 4 };

/* A group in which the detector of one dataset is sought. */
struct entry {
    hid_t file;
    const char *file_name;
    struct object_identity stack; /* the dataset's, or its first */
    struct name_list detectors;
    char *own_detector, *data; /* the NXdetector and the NXdata that hold the dataset, if any do */
    char *path;
    bool holds_stack;
    size_t seen_count;
    struct object_identity *seen;
};

static bool has_class(hid_t object, const char *name)
{
    return object >= 0 && hdf5_attribute_is(object, "NX_class", name);
}

static struct error *note_group(struct entry *entry, hid_t group, bool *is_new)
{
    struct object_identity identity = hdf5_identity(group);
    *is_new = true;
    for (size_t i = 0; i < entry->seen_count; i++)
        *is_new &= !hdf5_same_object(entry->seen[i], identity);
    struct error *error =
        *is_new ? list_grow(&entry->seen, entry->seen_count, sizeof identity) : NULL;
    if (*is_new && !error)
        entry->seen[entry->seen_count++] = identity;
    return error;
}

static struct error *note_holder(struct entry *entry, hid_t group, const char *path)
{
    entry->holds_stack = true;
    char **holder = has_class(group, "NXdetector") ? &entry->own_detector
                    : has_class(group, "NXdata")   ? &entry->data
                                                   : NULL;
    if (!holder || *holder)
        return NULL;
    *holder = strdup(path);
    return *holder ? NULL : error_out_of_memory();
}

/* Only groups that have a class are entered, and only one of a master's many files is opened. */
static struct error *search(struct entry *entry, hid_t group, const char *path, int depth)
{
    bool is_new = false;
    struct name_list names = {0};
    struct error *error = note_group(entry, group, &is_new);
    if (!error && is_new && has_class(group, "NXdetector"))
        error = name_list_take(&entry->detectors, strdup(path));
    if (!error && is_new)
        error = hdf5_list_group(group, &names);
    for (size_t i = 0; !error && i < names.count; i++) {
        if (i > 0 && is_series_name(names.names[i]) && is_series_name(names.names[i - 1]))
            continue;
        hid_t child = hdf5_try_object(group, names.names[i]);
        H5I_type_t type = child < 0 ? H5I_BADID : H5Iget_type(child);
        if (type == H5I_DATASET && hdf5_same_object(hdf5_identity(child), entry->stack)) {
            error = note_holder(entry, group, path);
        } else if (type == H5I_GROUP && depth < DEEPEST_DETECTOR &&
                   H5Aexists(child, "NX_class") > 0) {
            char *child_path = hdf5_child_path(path, names.names[i]);
            error =
                child_path ? search(entry, child, child_path, depth + 1) : error_out_of_memory();
            free(child_path);
        }
        hdf5_close(child);
    }
    name_list_release(&names);
    return error;
}

static void entry_clear(struct entry *entry)
{
    name_list_release(&entry->detectors);
    free(entry->own_detector);
    free(entry->data);
    free(entry->path);
    free(entry->seen);
    *entry = (struct entry){entry->file, entry->file_name, entry->stack};
}

/* Leaves the entry that holds the dataset by any name, or has `named` below it; or else none. */
static struct error *find_entry(struct entry *entry, const char *named)
{
    struct name_list paths = {0};
    struct error *error = NULL;
    for (const char *end = strrchr(named, '/'); !error && end && end > named;
         end = memrchr(named, '/', (size_t)(end - named)))
        error = name_list_take(&paths, strndup(named, (size_t)(end - named)));
    size_t ancestors = paths.count;
    struct name_list top = {0};
    if (!error)
        error = hdf5_list_group(entry->file, &top);
    for (size_t i = 0; !error && i < top.count; i++)
        error = name_list_take(&paths, hdf5_child_path("/", top.names[i]));
    for (size_t i = 0; !error && !entry->holds_stack && i < paths.count; i++) {
        entry_clear(entry);
        hid_t group = H5Gopen2(entry->file, paths.names[i], H5P_DEFAULT);
        if (has_class(group, "NXentry")) {
            entry->path = strdup(paths.names[i]);
            error = entry->path ? search(entry, group, entry->path, 1) : error_out_of_memory();
            entry->holds_stack |= i < ancestors;
        }
        hdf5_close(group);
    }
    if (!entry->holds_stack)
        entry_clear(entry);
    name_list_release(&top);
    name_list_release(&paths);
    return error;
}

static bool is_mask_name(const char *name)
{
    static const char numbered[] = "pixel_mask_";
    const char *number = starts_with(name, numbered) ? name + strlen(numbered) : "";
    return strcmp(name, "pixel_mask") == 0 || (*number && !number[strspn(number, "0123456789")]);
}

static bool read_limit(hid_t group, const char *name, double *value)
{
    hid_t dataset = hdf5_try_object(group, name);
    hid_t space = H5Dget_space(dataset);
    bool has_it = H5Sget_simple_extent_npoints(space) == 1 &&
                  H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, value) >= 0;
    hdf5_close(space);
    hdf5_close(dataset);
    return has_it;
}

/* A group that is not there says nothing. */
static struct error *read_validity(const struct entry *entry, const char *detector,
                                   const char *child, struct validity *validity)
{
    char *path = child ? hdf5_child_path(detector, child) : strdup(detector);
    if (!path)
        return error_out_of_memory();
    hid_t group = H5Gopen2(entry->file, path, H5P_DEFAULT);
    struct name_list names = {0};
    struct error *error = group < 0 ? NULL : hdf5_list_group(group, &names);
    for (size_t i = 0; !error && i < names.count; i++) {
        if (is_mask_name(names.names[i]))
            error = name_list_take(&validity->masks,
                                   text_format("%s:%s/%s", entry->file_name, path, names.names[i]));
        else if (strcmp(names.names[i], "saturation_value") == 0)
            validity->has_most = read_limit(group, names.names[i], &validity->most);
        else if (strcmp(names.names[i], "underload_value") == 0)
            validity->has_least = read_limit(group, names.names[i], &validity->least);
    }
    name_list_release(&names);
    hdf5_close(group);
    free(path);
    return error;
}

/* `detector` may be NULL. */
static struct error *read_channels(const struct entry *entry, const char *detector,
                                   struct source *source)
{
    struct source_validity *validity = &source->validity;
    hid_t data = entry->data ? H5Gopen2(entry->file, entry->data, H5P_DEFAULT) : H5I_INVALID_HID;
    double axis = 0;
    struct error *error = NULL;
    if (hdf5_number_attribute(data, "channel_indices", 1, &axis) && axis >= 0 &&
        axis < source->rank - 2 && source->extents[(int)axis] <= LIMIT_IMAGE_SIDE) {
        validity->channel_axis = (int)axis;
        validity->channels = calloc(source->extents[(int)axis] + 1, sizeof *validity->channels);
        validity->channel_count = validity->channels ? source->extents[(int)axis] : 0;
        error = validity->channels ? NULL : error_out_of_memory();
    }
    hid_t names = hdf5_try_object(data, "channel");
    for (size_t i = 0; !error && detector && i < validity->channel_count; i++) {
        char *name = hdf5_dataset_text(names, i);
        char *group = name ? text_format("%s_channel", name) : NULL;
        if (name)
            error = group ? read_validity(entry, detector, group, &validity->channels[i])
                          : error_out_of_memory();
        free(group);
        free(name);
    }
    hdf5_close(names);
    hdf5_close(data);
    return error;
}

static struct error *note_ambiguity(const struct entry *entry, struct source_validity *validity)
{
    struct validity all = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < entry->detectors.count; i++)
        error = read_validity(entry, entry->detectors.names[i], NULL, &all);
    validity->is_ambiguous = all.masks.count > 0;
    name_list_release(&all.masks);
    return error;
}

/* In seconds unless it has a unit; 0 if there is none, and NaN if it is no single time. */
static double read_frame_time(hid_t file, const char *detector)
{
    hid_t group = H5Gopen2(file, detector, H5P_DEFAULT);
    hid_t dataset = hdf5_try_object(group, "frame_time");
    char *unit = dataset < 0 ? NULL : hdf5_text_attribute(dataset, "units");
    struct scale scale = {0};
    double value = 0;
    if (dataset >= 0 && read_limit(group, "frame_time", &value))
        scale_take_time(&scale, value, unit && *unit ? unit : "s");
    free(unit);
    hdf5_close(dataset);
    hdf5_close(group);
    return dataset >= 0 && scale.time_step == 0 ? NAN : scale_seconds(&scale);
}

static struct error *note_place(const struct entry *entry, const char *detector,
                                struct nexus_place *place)
{
    if (place->file || (!entry->path && !detector))
        return NULL;
    *place = (struct nexus_place){
        strdup(entry->file_name), strdup(entry->path ? entry->path : "/entry"),
        detector ? strdup(detector) : NULL, detector ? read_frame_time(entry->file, detector) : 0};
    return place->file && place->entry && (place->detector || !detector) ? NULL
                                                                         : error_out_of_memory();
}

/* A master is known by its layout, with or without classes. */
static struct error *read_entry(const struct entry *entry, const char *named, bool is_series,
                                struct source *source)
{
    static const char specific[] = "detectorSpecific";
    const char *detector = entry->own_detector;
    if (!detector && entry->detectors.count == 1)
        detector = entry->detectors.names[0];
    hid_t master =
        H5Gopen2(entry->file, "/entry/instrument/detector/detectorSpecific", H5P_DEFAULT);
    bool is_raw = is_series || (master >= 0 && starts_with(named, "/entry/data/data"));
    hdf5_close(master);
    if (!detector && is_raw && master >= 0)
        detector = "/entry/instrument/detector";
    struct source_validity *validity = &source->validity;
    validity->is_raw = is_series;
    validity->marks_dead_pixels = is_raw;
    struct error *error = error_first(note_place(entry, detector, &source->nexus),
                                      read_channels(entry, detector, source));
    if (error || !detector)
        return error ? error : note_ambiguity(entry, validity);
    error = read_validity(entry, detector, NULL, &validity->detector);
    return error ? error : read_validity(entry, detector, specific, &validity->detector);
}

static struct error *read_file(const char *file, const char *named, const struct discovery *found,
                               struct array *array, bool *has_entry)
{
    struct entry entry = {H5I_INVALID_HID, file, array->datasets[0].identity};
    struct error *error = hdf5_open_file(file, &entry.file);
    if (!error)
        error = find_entry(&entry, named);
    if (!error)
        error = read_entry(&entry, named, found->kind == FOUND_SERIES, &array->source);
    *has_entry = entry.detectors.count || entry.data || array->source.validity.marks_dead_pixels;
    entry_clear(&entry);
    hdf5_close(entry.file);
    return error;
}

/* The name may be a link into the detector's own file. */
struct error *nexus_read_detector(struct array *array, const struct discovery *found)
{
    const char *data_file = array->datasets[0].data_file;
    bool has_entry = false;
    struct error *error = read_file(found->file, found->paths.names[0], found, array, &has_entry);
    if (!error && !has_entry && !same_file(data_file, found->file))
        error = read_file(data_file, "/", found, array, &has_entry);
    return error;
}
