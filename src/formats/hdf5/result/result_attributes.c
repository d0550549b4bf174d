#include "formats/hdf5/result/result_attributes.h"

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
