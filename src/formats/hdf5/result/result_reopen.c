#include "formats/hdf5/result/result_reopen.h"

#include "formats/hdf5/result/result_layout.h"

static hid_t open_result(const char *path, const char *group_path)
{
    hid_t file = H5I_INVALID_HID;
    error_free(hdf5_open_file(path, &file));
    hid_t group = file < 0 ? file : H5Gopen2(file, group_path, H5P_DEFAULT);
    hdf5_close(file);
    if (group < 0 || is_result_group(group))
        return group;
    hdf5_close(group);
    return H5I_INVALID_HID;
}

char *result_read_identity(const char *file, const char *group_path)
{
    hdf5_lock();
    hid_t group = open_result(file, group_path);
    char *identity = group < 0 ? NULL : hdf5_text_attribute(group, "identity");
    hdf5_close(group);
    hdf5_unlock();
    return identity;
}

static struct error *find_dataset(struct result_file *result, hid_t group, size_t output)
{
    const char *name = result->description->outputs[output].name;
    size_t bytes = result_output_bytes(result->description, output);
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    result->offsets[output] = H5Dget_offset(dataset);
    bool fits = H5Dget_storage_size(dataset) == bytes &&
                size_add(result->offsets[output], bytes) <= result->journal.start;
    hdf5_close(dataset);
    return fits ? NULL
                : error_refused("its dataset %s does not fit this run; --overwrite starts again",
                                name);
}

static double version_of(hid_t group, const char *name, double absent)
{
    double version = absent;
    return hdf5_number_attribute(group, name, 1, &version) ? version : absent;
}

struct error *result_reopen(struct result_file *result, char **identity)
{
    const struct result_description *description = result->description;
    hdf5_lock();
    hid_t group = open_result(result->partial_path, description->analysis);
    *identity = group < 0 ? NULL : hdf5_text_attribute(group, "identity");
    struct error *error = *identity
                              ? NULL
                              : error_refused("it is not a run of %s; --overwrite starts again",
                                              description->analysis);
    double method = version_of(group, "method_version", FIRST_METHOD_VERSION);
    result->is_outdated = !error && method < description->least_method_version;
    if (!error && (version_of(group, "format_version", 0) != RESULT_FORMAT_VERSION ||
                   method > METHOD_VERSION))
        error = error_refused("a later version of slabcorr wrote it; use that, or remove it");
    for (size_t i = 0; !error && !result->is_outdated && i < description->output_count; i++)
        error = find_dataset(result, group, i);
    result->stored_warnings = error ? NULL : hdf5_text_attribute(group, "warnings");
    hdf5_close(group);
    hdf5_unlock();
    return error;
}
