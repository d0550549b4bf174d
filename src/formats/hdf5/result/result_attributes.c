#include "formats/hdf5/result/result_attributes.h"

#include <stdlib.h>

#include "formats/hdf5/input/stated_axes.h"

hid_t layout_check(struct layout *layout, hid_t outcome)
{
    if (outcome < 0 && !layout->error)
        layout->error = error_failed("cannot write it: %s", hdf5_reason().text);
    return outcome;
}

void put_attribute(struct layout *layout, hid_t object, const char *name, hid_t type, hsize_t count,
                   const void *values)
{
    if (H5Aexists(object, name) > 0)
        layout_check(layout, H5Adelete(object, name));
    hid_t space = count ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    hid_t attribute =
        layout_check(layout, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    layout_check(layout, H5Awrite(attribute, type, values));
    hdf5_close(attribute);
    hdf5_close(space);
}

void put_texts(struct layout *layout, hid_t object, const char *name, hsize_t count,
               const char *const *texts)
{
    hid_t type = hdf5_text_type();
    put_attribute(layout, object, name, type, count, texts);
    hdf5_close(type);
}

void put_text(struct layout *layout, hid_t object, const char *name, const char *text)
{
    put_texts(layout, object, name, 0, &text);
}

void put_scale(struct layout *layout, hid_t object, const char *prefix, const struct scale *scale)
{
    if (scale->pixel_size[AXIS_X] > 0) {
        put_attribute(layout, object, format_short("%s" PIXEL_SIZE_ATTRIBUTE, prefix).text,
                      H5T_NATIVE_DOUBLE, AXIS_COUNT, scale->pixel_size);
        put_text(layout, object, format_short("%s" PIXEL_SIZE_UNITS_ATTRIBUTE, prefix).text,
                 scale->length_unit);
    }
    if (scale->time_step > 0) {
        put_attribute(layout, object, format_short("%s" TIME_STEP_ATTRIBUTE, prefix).text,
                      H5T_NATIVE_DOUBLE, 0, &scale->time_step);
        put_text(layout, object, format_short("%s" TIME_STEP_UNITS_ATTRIBUTE, prefix).text,
                 scale->time_unit);
    }
}

void put_link(struct layout *layout, hid_t from, const char *name, const char *group,
              const char *dataset)
{
    char *target = hdf5_child_path(group, dataset);
    if (target)
        layout_check(layout, H5Lcreate_soft(target, from, name, H5P_DEFAULT, H5P_DEFAULT));
    else
        layout->error = error_first(layout->error, error_out_of_memory());
    free(target);
}
