#include "formats/hdf5/input/discover.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/catalogue.h"
#include "formats/hdf5/input/only_stack.h"
#include "formats/hdf5/result/result_layout.h"
#include "formats/hdf5/result/result_plot.h"
#include "io/locator.h"

enum { LONGEST_DEFAULT_CHAIN = 16 };

/* The images that a group leaves out. */
struct exclusions {
    size_t count;
    struct object_identity images[MAX_NOT_FRAMES];
};

/* Takes `path`, which may be the NULL of a failed allocation. */
static struct error *move_to(struct discovery *found, char *path)
{
    free(found->path);
    found->path = path;
    return path ? NULL : error_out_of_memory();
}

/* Follows NeXus's `default` and `signal` from found->path, but stops at a master's data group. A
 * result's own default leads to no input. */
static struct error *follow_defaults(hid_t file, struct discovery *found, bool *moved)
{
    for (int step = 0; step < LONGEST_DEFAULT_CHAIN; step++) {
        hid_t object = H5I_INVALID_HID;
        struct error *error = hdf5_open_object(file, found->path, &object);
        if (error)
            return error;
        char *next = NULL;
        if (H5Iget_type(object) == H5I_GROUP && !is_result_group(object) &&
            !is_result_plot(object)) {
            next = hdf5_text_attribute(object, "signal");
            next = next ? next : hdf5_text_attribute(object, "default");
        }
        hdf5_close(object);
        bool follows = next && *next && !is_series_name(next);
        *moved = *moved || (next && *next);
        if (follows)
            error = move_to(found, hdf5_child_path(found->path, next));
        free(next);
        if (error || !follows)
            return error;
    }
    return error_refused("its NeXus defaults form a loop; name a dataset as FILE:/dataset");
}

static bool is_excluded(hid_t object, const struct exclusions *exclusions)
{
    for (size_t i = 0; i < exclusions->count; i++)
        if (hdf5_same_object(exclusions->images[i], hdf5_identity(object)))
            return true;
    return false;
}

/* A name that means nothing is for its own option to refuse. */
static struct exclusions find_exclusions(const struct source_request *request)
{
    struct exclusions exclusions = {0};
    for (size_t i = 0; i < MAX_NOT_FRAMES; i++) {
        if (!request->not_frames[i])
            continue;
        struct discovery found;
        hid_t file = H5I_INVALID_HID;
        struct error *error = discover(&(struct source_request){request->not_frames[i]}, &found);
        if (!error && found.kind == FOUND_DATASET && found.paths.names)
            error = hdf5_open_file(found.file, &file);
        hid_t image = file < 0 ? file : hdf5_try_object(file, found.paths.names[0]);
        if (image >= 0)
            exclusions.images[exclusions.count++] = hdf5_identity(image);
        hdf5_close(image);
        hdf5_close(file);
        error_free(error);
        discovery_release(&found);
    }
    return exclusions;
}

static struct error *add_if_member(hid_t file, struct discovery *found, const char *name,
                                   const struct exclusions *exclusions)
{
    char *path = hdf5_child_path(found->path, name);
    if (!path)
        return error_out_of_memory();
    hid_t object = H5I_INVALID_HID;
    bool series = found->kind == FOUND_SERIES;
    struct error *error = series ? NULL : hdf5_open_object(file, path, &object);
    bool is_member = series ? is_series_name(name)
                            : !error && image_rank(object) > 0 && !is_excluded(object, exclusions);
    hdf5_close(object);
    if (is_member)
        return name_list_take(&found->paths, path);
    free(path);
    return error;
}

/* Frames may be named as a master's files are; those hold stacks. */
static bool starts_series(hid_t group, const char *name)
{
    if (!is_series_name(name))
        return false;
    hid_t object = hdf5_try_object(group, name);
    bool is_image = object >= 0 && image_rank(object) == 2;
    hdf5_close(object);
    return !is_image;
}

static struct error *list_members(hid_t file, hid_t group, const struct source_request *request,
                                  struct discovery *found)
{
    struct name_list names = {0};
    struct error *error = hdf5_list_group(group, &names);
    size_t first = 0;
    while (first < names.count && !is_series_name(names.names[first]))
        first++;
    bool series = first < names.count && starts_series(group, names.names[first]);
    found->kind = series ? FOUND_SERIES : FOUND_FRAMES;
    struct exclusions exclusions = series ? (struct exclusions){0} : find_exclusions(request);
    for (size_t i = 0; !error && i < names.count; i++)
        error = add_if_member(file, found, names.names[i], &exclusions);
    name_list_release(&names);
    if (error)
        return error;

    if (found->paths.count == 0)
        return error_refused("the group %s holds no images; `slabcorr inspect` lists the file's",
                             found->path);
    if (!series && found->paths.count == 1)
        found->kind = FOUND_DATASET;
    return NULL;
}

/* A default may lead to a spectrum or a curve, which leaves the choice open. */
static bool leads_to_images(hid_t file, const char *path)
{
    hid_t object = hdf5_try_object(file, path);
    char *signal = hdf5_text_attribute(object, "signal");
    bool suits = image_rank(object) > 0 || (signal && is_series_name(signal));
    free(signal);
    hdf5_close(object);
    return suits;
}

static struct error *search_file(hid_t file, bool bare, const struct source_request *request,
                                 struct discovery *found)
{
    bool moved = false;
    struct error *error = follow_defaults(file, found, &moved);
    if (!error && bare && !(moved && leads_to_images(file, found->path)))
        error = choose_only_stack(file, found);
    hid_t object = H5I_INVALID_HID;
    if (!error)
        error = hdf5_open_object(file, found->path, &object);
    if (!error)
        error = H5Iget_type(object) == H5I_GROUP
                    ? list_members(file, object, request, found)
                    : name_list_take(&found->paths, strdup(found->path));
    hdf5_close(object);
    return error;
}

struct error *discover(const struct source_request *request, struct discovery *found)
{
    const char *name = request->name;
    *found = (struct discovery){0};
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    bool bare = !locator.path;
    found->file = locator.file;
    found->path = locator.path;
    if (!error && bare)
        error = move_to(found, strdup("/"));
    hid_t file = H5I_INVALID_HID;
    if (!error)
        error = hdf5_open_file(found->file, &file);
    if (!error)
        error = error_add_context(search_file(file, bare, request, found), "%s", name);
    hdf5_close(file);
    return error;
}

void discovery_release(struct discovery *found)
{
    free(found->file);
    free(found->path);
    free(found->passed_over);
    name_list_release(&found->paths);
    *found = (struct discovery){0};
}
