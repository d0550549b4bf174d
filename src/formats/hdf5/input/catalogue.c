#include "formats/hdf5/input/catalogue.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/result/result_layout.h"
#include "formats/hdf5/result/result_plot.h"

enum { DEEPEST_GROUP = 64 };

struct walk {
    hid_t file;
    struct catalogue *catalogue;
    void *seen; /* a tree of identities */
};

bool is_series_name(const char *name)
{
    static const char prefix[] = "data_";
    enum { DIGITS = 6 };
    return starts_with(name, prefix) && strlen(name) == strlen(prefix) + DIGITS &&
           strspn(name + strlen(prefix), "0123456789") == DIGITS;
}

static int rank_unless_thin(hid_t dataset)
{
    hsize_t extents[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    hdf5_close(space);
    int long_axes = 0;
    for (int axis = 0; axis < rank; axis++)
        long_axes += extents[axis] > 1;
    return long_axes >= 2 ? rank : 0;
}

int image_rank(hid_t object)
{
    enum pixel_type type = PIXEL_U8;
    return H5Iget_type(object) == H5I_DATASET && dataset_pixel_type(object, &type)
               ? rank_unless_thin(object)
               : 0;
}

/* A table of text or references is no image to anyone. */
static bool holds_other_pixels(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    H5T_class_t class = H5Tget_class(type);
    hdf5_close(type);
    return class != H5T_STRING && class != H5T_REFERENCE && rank_unless_thin(dataset) > 0;
}

static int compare_identities(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct object_identity));
}

static struct error *note_visit(struct walk *walk, hid_t object, bool *is_new)
{
    struct object_identity *identity = malloc(sizeof *identity);
    if (!identity)
        return error_out_of_memory();
    *identity = hdf5_identity(object);
    struct object_identity **node = tsearch(identity, &walk->seen, compare_identities);
    *is_new = node && *node == identity;
    if (!*is_new)
        free(identity);
    return node ? NULL : error_out_of_memory();
}

static struct error *visit(struct walk *walk, const char *path, int depth);

static struct error *visit_group(struct walk *walk, hid_t group, const char *path, int depth)
{
    struct name_list names = {0};
    struct error *error = hdf5_list_group(group, &names);
    bool has_series = false;
    for (size_t i = 0; !error && i < names.count; i++) {
        if (is_series_name(names.names[i])) {
            has_series = true;
            continue;
        }
        /* MATLAB keeps the parts of its cell arrays and objects under such names. */
        if (names.names[i][0] == '#')
            continue;
        char *child = hdf5_child_path(path, names.names[i]);
        error = child ? visit(walk, child, depth + 1) : error_out_of_memory();
        free(child);
    }
    if (!error && has_series)
        error = name_list_take(&walk->catalogue->stacks, strdup(path));
    name_list_release(&names);
    return error;
}

static struct error *visit_object(struct walk *walk, hid_t object, const char *path, int depth)
{
    struct catalogue *catalogue = walk->catalogue;
    int rank = image_rank(object);
    if (rank > 0)
        return name_list_take(rank > 2 ? &catalogue->stacks : &catalogue->images, strdup(path));
    if (H5Iget_type(object) == H5I_DATASET && holds_other_pixels(object))
        return name_list_take(&catalogue->unreadable, strdup(path));
    if (H5Iget_type(object) != H5I_GROUP || depth >= DEEPEST_GROUP || is_result_plot(object))
        return NULL;
    if (!is_result_group(object))
        return visit_group(walk, object, path, depth);
    return H5Lexists(object, "images", H5P_DEFAULT) > 0
               ? name_list_take(&catalogue->aligned, hdf5_child_path(path, "images"))
               : NULL;
}

static struct error *visit(struct walk *walk, const char *path, int depth)
{
    struct catalogue *catalogue = walk->catalogue;
    hid_t object = H5Oopen(walk->file, path, H5P_DEFAULT);
    if (object < 0)
        return name_list_take(&catalogue->broken_links, strdup(path));
    bool is_new = false;
    struct error *error = note_visit(walk, object, &is_new);
    if (!error && is_new)
        error = visit_object(walk, object, path, depth);
    hdf5_close(object);
    return error;
}

struct error *catalogue_make(hid_t file, struct catalogue *catalogue)
{
    *catalogue = (struct catalogue){0};
    struct walk walk = {file, catalogue, NULL};
    struct error *error = visit(&walk, "/", 0);
    tdestroy(walk.seen, free);
    return error;
}

void catalogue_release(struct catalogue *catalogue)
{
    name_list_release(&catalogue->stacks);
    name_list_release(&catalogue->images);
    name_list_release(&catalogue->aligned);
    name_list_release(&catalogue->unreadable);
    name_list_release(&catalogue->broken_links);
}
