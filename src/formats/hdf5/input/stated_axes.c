#include "formats/hdf5/input/stated_axes.h"

#include <stdlib.h>
#include <string.h>

#include "io/stack.h"

static bool is_velox_series(const struct dataset *dataset)
{
    char path[sizeof "/Data/Image/"] = "";
    H5Iget_name(dataset->id, path, sizeof path);
    if (dataset->part.rank != 3 || strcmp(path, "/Data/Image/") != 0)
        return false;
    hid_t version = hdf5_try_object(dataset->id, "/Version");
    char *text = hdf5_dataset_text(version, 0);
    bool is_velox = text && strstr(text, "\"Velox\"");
    free(text);
    hdf5_close(version);
    return is_velox;
}

static void read_unit(hid_t dataset, const char *name, char unit[UNIT_BYTES])
{
    char *text = hdf5_text_attribute(dataset, name);
    if (text && strlen(text) < UNIT_BYTES)
        memcpy(unit, text, strlen(text) + 1);
    free(text);
}

struct scale read_stated_scale(hid_t object, const char *prefix)
{
    struct scale scale = {0};
    hdf5_number_attribute(object, format_short("%s" PIXEL_SIZE_ATTRIBUTE, prefix).text, AXIS_COUNT,
                          scale.pixel_size);
    hdf5_number_attribute(object, format_short("%s" TIME_STEP_ATTRIBUTE, prefix).text, 1,
                          &scale.time_step);
    read_unit(object, format_short("%s" PIXEL_SIZE_UNITS_ATTRIBUTE, prefix).text,
              scale.length_unit);
    read_unit(object, format_short("%s" TIME_STEP_UNITS_ATTRIBUTE, prefix).text, scale.time_unit);
    return scale;
}

static void read_own_attributes(hid_t dataset, struct source *source)
{
    char *letters = hdf5_text_attribute(dataset, AXES_ATTRIBUTE);
    if (letters && strlen(letters) == (size_t)source->rank && are_axis_letters(letters) &&
        !strpbrk(letters, "TZYXC")) {
        memcpy(source->letters, letters, strlen(letters) + 1);
        source->scale = read_stated_scale(dataset, "");
    }
    free(letters);
}

struct error *read_stated_axes(struct array *array)
{
    const struct dataset *dataset = &array->datasets[0];
    struct error *error = array_borrow(array, 0);
    if (error)
        return error;
    if (is_velox_series(dataset))
        memcpy(array->source.letters, "yxt", sizeof "yxt");
    else
        read_own_attributes(dataset->id, &array->source);
    array_put_back(array, 0);
    return NULL;
}
