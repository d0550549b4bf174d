#include "io/result_values.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "io/locator.h"
#include "io/result_layout.h"

static struct error *open_result(hid_t file, const struct locator *locator, const char *analysis,
                                 struct name_list *groups, hid_t *group)
{
    const char *path = locator->path ? locator->path : "";
    struct error *error = library_open_object(file, *path ? path : "/", group);
    if (error)
        return error;
    if (is_result_group(*group))
        return name_list_take(groups, text_format("%s:%s", locator->file, *path ? path : "/"));
    hid_t inner = H5Gopen2(*group, analysis, H5P_DEFAULT);
    library_close(*group);
    *group = inner;
    return inner >= 0 && is_result_group(inner)
               ? name_list_take(groups, text_format("%s:%s/%s", locator->file, path, analysis))
               : error_refused("it holds no result of slabcorr %s", analysis);
}

static struct error *read_values(hid_t dataset, double **values, size_t *count)
{
    hid_t space = H5Dget_space(dataset);
    hssize_t points = H5Sget_simple_extent_npoints(space);
    library_close(space);
    if (points < 0 || (size_t)points > host_available_memory() / sizeof **values)
        return error_refused("it does not fit in memory");
    *count = (size_t)points;
    *values = calloc(*count + 1, sizeof **values);
    if (!*values)
        return error_out_of_memory();
    return H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, *values) < 0
               ? error_refused("cannot read it: %s", library_reason().text)
               : NULL;
}

struct error *result_values_load(const char *name, const char *analysis, const char *dataset,
                                 struct name_list *files, struct name_list *groups, double **values,
                                 size_t *count)
{
    struct locator locator;
    hid_t file = H5I_INVALID_HID, group = H5I_INVALID_HID;
    struct error *error = locator_parse(name, &locator);
    library_lock();
    if (!error)
        error = library_open_file(locator.file, &file);
    if (!error)
        error = name_list_take(files, strdup(locator.file));
    if (!error)
        error =
            error_add_context(open_result(file, &locator, analysis, groups, &group), "%s", name);
    hid_t source = error ? H5I_INVALID_HID : H5Dopen2(group, dataset, H5P_DEFAULT);
    if (!error && source < 0)
        error = error_refused("%s has no %s, so it is no result of slabcorr %s", name, dataset,
                              analysis);
    if (!error)
        error = error_add_context(read_values(source, values, count), "%s of %s", dataset, name);
    library_close(source);
    library_close(group);
    library_close(file);
    library_unlock();
    locator_release(&locator);
    return error_as_refusal(error);
}
