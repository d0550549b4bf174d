#include "formats/hdf5/result/result_load.h"

#include <stdlib.h>

#include "base/host.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/result/result_reader.h"

enum { MOST_NUMBERS = 64 };

/* Null for what is neither one text nor a few numbers, as a user may have added. */
static json_t *attribute_to_json(hid_t object, const char *name)
{
    char *text = hdf5_text_attribute(object, name);
    if (text) {
        json_t *string = string_to_json(text);
        free(text);
        return string;
    }
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    json_t *(*convert)(double) = H5Tget_class(type) == H5T_INTEGER ? whole_to_json : real_to_json;
    size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    bool is_list = H5Sget_simple_extent_ndims(space) > 0;
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
    double numbers[MOST_NUMBERS];
    if (count == 0 || count > MOST_NUMBERS || !hdf5_number_attribute(object, name, count, numbers))
        return json_null();
    json_t *value = is_list ? json_array() : convert(numbers[0]);
    for (size_t i = 0; is_list && i < count; i++)
        value = with_element(value, convert(numbers[i]));
    return value;
}

static herr_t note_attribute(hid_t object, const char *name, const H5A_info_t *about, void *context)
{
    (void)about;
    json_t **attributes = context;
    if (is_utf8(name))
        *attributes = with_member(*attributes, name, attribute_to_json(object, name));
    return 0;
}

static json_t *attributes_of(hid_t object)
{
    json_t *attributes = json_object();
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, note_attribute, &attributes);
    return attributes;
}

static struct error *read_values(hid_t dataset, const struct result_array *array)
{
    if (array->bytes > host_available_memory())
        return error_refused(
            "%s needs %s, which does not fit in memory; read it in parts, as with h5py",
            array->name, format_bytes(array->bytes).text);
    hid_t type = pixel_file_type(array->type);
    struct error *error = H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->values) < 0
                              ? error_refused("cannot read %s: %s", array->name, hdf5_reason().text)
                              : NULL;
    hdf5_close(type);
    return error;
}

/* Passes over what is no array of numbers, such as a link that leads nowhere. */
static struct error *load_member(hid_t group, const char *name, struct memory_result *result)
{
    H5L_info_t link;
    if (H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD &&
        H5Oexists_by_name(group, name, H5P_DEFAULT) <= 0)
        return NULL;
    hid_t member = H5I_INVALID_HID;
    struct error *error = hdf5_open_object(group, name, &member);
    struct result_array array = {0};
    if (!error && H5Iget_type(member) == H5I_DATASET && dataset_pixel_type(member, &array.type)) {
        hsize_t extents[H5S_MAX_RANK];
        hid_t space = H5Dget_space(member);
        array.rank = H5Sget_simple_extent_dims(space, extents, NULL);
        hdf5_close(space);
        if (array.rank < 0 || array.rank > RESULT_MAX_AXES)
            error = error_refused("cannot take the shape of %s", name);
        for (int axis = 0; !error && axis < array.rank; axis++)
            array.extents[axis] = extents[axis];
        if (!error)
            error = memory_result_add(result, name, array, attributes_of(member));
        if (!error)
            error = read_values(member, &result->arrays[result->count - 1]);
    }
    hdf5_close(member);
    return error;
}

struct error *result_load(const char *name, struct memory_result *result)
{
    struct result_reader reader;
    struct name_list members = {0};
    struct error *error = result_reader_open(&reader, name, NULL);
    if (!error) {
        hdf5_lock();
        error = memory_result_describe(result, attributes_of(reader.group));
        if (!error)
            error = hdf5_list_group(reader.group, &members);
        for (size_t i = 0; !error && i < members.count; i++)
            error = load_member(reader.group, members.names[i], result);
        hdf5_unlock();
        error = error_add_context(error, "%s", reader.name);
    }
    name_list_release(&members);
    result_reader_close(&reader);
    return error;
}
