#include "formats/hdf5/result/result_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "formats/hdf5/input/stated_axes.h"
#include "formats/hdf5/result/result_layout.h"
#include "io/locator.h"

struct search {
    const char *start, *analysis;
    struct name_list paths;
    struct error *error;
};

static bool holds_result_at(hid_t group, const char *path)
{
    hid_t inner = H5Gopen2(group, path, H5P_DEFAULT);
    bool is_result = inner >= 0 && is_result_group(inner);
    hdf5_close(inner);
    return is_result;
}

static herr_t note_result(hid_t group, const char *path, const H5L_info_t *link, void *context)
{
    struct search *search = context;
    bool is_wanted = !search->analysis || strcmp(path_base_name(path), search->analysis) == 0;
    if (link->type == H5L_TYPE_HARD && is_wanted && holds_result_at(group, path))
        search->error = name_list_take(&search->paths, hdf5_child_path(search->start, path));
    return search->error ? -1 : 0;
}

static struct error *refuse_several(const char *file, const struct name_list *paths)
{
    char *separator = text_format(", %s:", file);
    char *list = separator ? name_list_join(paths, separator, SIZE_MAX) : NULL;
    free(separator);
    struct error *error =
        list ? error_refused("it holds %zu results; name one of %s:%s", paths->count, file, list)
             : error_out_of_memory();
    free(list);
    return error;
}

static struct error *search_under(hid_t start, struct search *search)
{
    if (is_result_group(start))
        return name_list_take(&search->paths, strdup(search->start));
    if (search->analysis && holds_result_at(start, search->analysis))
        return name_list_take(&search->paths, hdf5_child_path(search->start, search->analysis));
    if (H5Iget_type(start) == H5I_GROUP &&
        H5Lvisit(start, H5_INDEX_NAME, H5_ITER_INC, note_result, search) < 0)
        return search->error ? search->error
                             : error_refused("cannot list it: %s", hdf5_reason().text);
    return NULL;
}

static struct error *open_group(struct result_reader *reader, hid_t file, const char *path,
                                const char *analysis)
{
    struct search search = {path, analysis};
    hid_t start = H5I_INVALID_HID;
    struct error *error = hdf5_open_object(file, path, &start);
    if (!error)
        error = search_under(start, &search);
    if (!error && search.paths.count == 0)
        error = error_refused("it holds no result of slabcorr%s%s; name the file that the run "
                              "wrote, such as NAME.%s.h5",
                              analysis ? " " : "", analysis ? analysis : "",
                              analysis ? analysis : "ANALYSIS");
    if (!error && search.paths.count > 1)
        error = refuse_several(reader->file, &search.paths);
    if (!error)
        error = hdf5_open_object(file, search.paths.names[0], &reader->group);
    if (!error)
        reader->name = text_format("%s:%s", reader->file, search.paths.names[0]);
    hdf5_close(start);
    name_list_release(&search.paths);
    if (error || !reader->name)
        return error ? error : error_out_of_memory();
    for (size_t end = strlen(reader->name) - 1;
         reader->name[end] == '/' && reader->name[end - 1] != ':'; end--)
        reader->name[end] = '\0';
    reader->analysis = strrchr(reader->name, '/') + 1;
    return NULL;
}

struct error *result_reader_open(struct result_reader *reader, const char *name,
                                 const char *analysis)
{
    *reader = (struct result_reader){0};
    struct locator locator;
    hid_t file = H5I_INVALID_HID;
    struct error *error = locator_parse(name, &locator);
    hdf5_lock();
    if (!error && path_has_suffix(locator.file, ".partial"))
        error = error_refused("%s is of an unfinished run; --resume finishes it", locator.file);
    if (!error)
        error = hdf5_open_file(locator.file, &file);
    if (!error) {
        reader->file = locator.file;
        locator.file = NULL;
        const char *path = locator.path && *locator.path ? locator.path : "/";
        error = error_add_context(open_group(reader, file, path, analysis), "%s", name);
    }
    hdf5_close(file);
    hdf5_unlock();
    locator_release(&locator);
    return error_as_refusal(error);
}

void result_reader_close(struct result_reader *reader)
{
    hdf5_lock();
    hdf5_close(reader->group);
    hdf5_unlock();
    free(reader->file);
    free(reader->name);
    *reader = (struct result_reader){0};
}

char *result_reader_text(const struct result_reader *reader, const char *attribute)
{
    hdf5_lock();
    char *text = hdf5_text_attribute(reader->group, attribute);
    hdf5_unlock();
    return text;
}

struct scale result_reader_input_scale(const struct result_reader *reader)
{
    hdf5_lock();
    struct scale scale = read_stated_scale(reader->group, "input_");
    hdf5_unlock();
    return scale;
}

bool result_reader_has(const struct result_reader *reader, const char *name)
{
    hdf5_lock();
    bool exists = H5Lexists(reader->group, name, H5P_DEFAULT) > 0;
    hdf5_unlock();
    return exists;
}

static void describe_attributes(hid_t source, struct result_dataset *dataset)
{
    char *units = hdf5_text_attribute(source, "units");
    snprintf(dataset->units, sizeof dataset->units, "%s", units ? units : "");
    free(units);
    hid_t origin = H5Aopen(source, "origin", H5P_DEFAULT);
    hid_t space = H5Aget_space(origin);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count > 0 && count <= AXIS_COUNT &&
        H5Aread(origin, H5T_NATIVE_DOUBLE, dataset->origin) >= 0)
        dataset->origin_count = (int)count;
    hdf5_close(space);
    hdf5_close(origin);
}

struct error *result_reader_describe(const struct result_reader *reader, const char *name,
                                     struct result_dataset *dataset)
{
    *dataset = (struct result_dataset){.name = name, .value_count = 1};
    hsize_t extents[H5S_MAX_RANK];
    hdf5_lock();
    hid_t source = H5Dopen2(reader->group, name, H5P_DEFAULT);
    hid_t space = H5Dget_space(source);
    int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    describe_attributes(source, dataset);
    hdf5_close(space);
    hdf5_close(source);
    hdf5_unlock();
    if (rank < 1 || rank > RESULT_MAX_AXES)
        return error_refused("%s has no array %s", reader->name, name);
    dataset->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        dataset->extents[axis] = extents[axis];
        dataset->value_count = size_multiply(dataset->value_count, extents[axis]);
    }
    return NULL;
}

/* The largest box that starts at value `first` and is a run of at most `most` values. */
static size_t box_at(const struct result_dataset *dataset, size_t first, size_t most,
                     hsize_t *corner, hsize_t *extents)
{
    size_t values = 1;
    bool can_grow = true;
    for (int axis = dataset->rank - 1; axis >= 0; axis--) {
        size_t extent = dataset->extents[axis];
        corner[axis] = first % extent;
        first /= extent;
        extents[axis] = can_grow ? size_min(extent - corner[axis], most / values) : 1;
        can_grow = can_grow && extents[axis] == extent;
        values *= extents[axis];
    }
    return values;
}

struct error *result_reader_read(const struct result_reader *reader,
                                 const struct result_dataset *dataset, size_t item_values,
                                 size_t first, size_t count, double *values)
{
    size_t end = size_multiply(size_add(first, count), item_values);
    if (end > dataset->value_count)
        return error_refused("%s of %s is smaller than the rest of the result", dataset->name,
                             reader->name);
    struct error *error = NULL;
    hdf5_lock();
    hid_t source = H5Dopen2(reader->group, dataset->name, H5P_DEFAULT);
    hid_t space = H5Dget_space(source);
    for (size_t next = first * item_values; !error && next < end;) {
        hsize_t corner[RESULT_MAX_AXES], extents[RESULT_MAX_AXES];
        size_t taken = box_at(dataset, next, end - next, corner, extents);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, extents, NULL);
        hid_t memory = H5Screate_simple(dataset->rank, extents, NULL);
        if (H5Dread(source, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values) < 0)
            error = error_refused("cannot read %s of %s: %s", dataset->name, reader->name,
                                  hdf5_reason().text);
        hdf5_close(memory);
        values += taken;
        next += taken;
    }
    hdf5_close(space);
    hdf5_close(source);
    hdf5_unlock();
    return error;
}

struct error *result_reader_load(const struct result_reader *reader,
                                 const struct result_dataset *dataset, size_t item_values,
                                 size_t first, size_t count, double **values)
{
    *values = NULL;
    size_t value_count = size_multiply(count, item_values);
    if (value_count > host_available_memory() / sizeof **values)
        return error_refused("%s of %s does not fit in memory", dataset->name, reader->name);
    *values = calloc(value_count + 1, sizeof **values);
    return *values ? result_reader_read(reader, dataset, item_values, first, count, *values)
                   : error_out_of_memory();
}
