#include "formats/hdf5/input/catalogue.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/hdf5/input/dataset.h"
#include "formats/hdf5/input/probe_driver.h"
#include "formats/hdf5/result/result_layout.h"

enum { DEEPEST_GROUP = 64 };

struct identity {
    uint64_t device, inode;
    uint8_t address[16];
};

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

int image_rank(hid_t object)
{
    enum pixel_type type = PIXEL_U8;
    if (H5Iget_type(object) != H5I_DATASET || !dataset_pixel_type(object, &type))
        return 0;
    hsize_t extents[H5S_MAX_RANK];
    hid_t space = H5Dget_space(object);
    int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    hdf5_close(space);
    int long_axes = 0;
    for (int axis = 0; axis < rank; axis++)
        long_axes += extents[axis] > 1;
    return long_axes >= 2 ? rank : 0;
}

static int compare_identities(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct identity));
}

static struct error *note_visit(struct walk *walk, hid_t object, bool *is_new)
{
    struct identity *identity = calloc(1, sizeof *identity);
    if (!identity)
        return error_out_of_memory();
    struct stat status = {0};
    fstat(probe_driver_descriptor(object), &status);
    identity->device = status.st_dev;
    identity->inode = status.st_ino;
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info = {0};
    H5Oget_info3(object, &info, H5O_INFO_BASIC);
    memcpy(identity->address, &info.token, sizeof info.token);
#else
    H5O_info_t info = {0};
    H5Oget_info2(object, &info, H5O_INFO_BASIC);
    memcpy(identity->address, &info.addr, sizeof info.addr);
#endif
    struct identity **node = tsearch(identity, &walk->seen, compare_identities);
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

static struct error *visit(struct walk *walk, const char *path, int depth)
{
    struct catalogue *catalogue = walk->catalogue;
    hid_t object = H5Oopen(walk->file, path, H5P_DEFAULT);
    if (object < 0)
        return name_list_take(&catalogue->broken_links, strdup(path));
    bool is_new = false;
    struct error *error = note_visit(walk, object, &is_new);
    int rank = is_new ? image_rank(object) : 0;
    if (rank > 0)
        error = name_list_take(rank > 2 ? &catalogue->stacks : &catalogue->images, strdup(path));
    else if (is_new && depth < DEEPEST_GROUP && H5Iget_type(object) == H5I_GROUP &&
             !is_result_group(object))
        error = visit_group(walk, object, path, depth);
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
    name_list_release(&catalogue->broken_links);
}
