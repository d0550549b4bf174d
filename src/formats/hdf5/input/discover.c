#include "formats/hdf5/input/discover.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/hdf5/input/catalogue.h"
#include "formats/hdf5/result/result_layout.h"
#include "io/locator.h"

enum { LONGEST_DEFAULT_CHAIN = 16, CANDIDATES_SHOWN = 8 };

static const char master_mask_path[] = "/entry/instrument/detector/detectorSpecific/pixel_mask";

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
        if (H5Iget_type(object) == H5I_GROUP && !is_result_group(object)) {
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

static struct error *refuse_ambiguity(const char *file, const struct name_list *candidates,
                                      const char *kind)
{
    char *list = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&list, &size);
    if (!stream)
        return error_out_of_memory();
    for (size_t i = 0; i < size_min(candidates->count, CANDIDATES_SHOWN); i++)
        fprintf(stream, "%s%s", i ? ", " : "", candidates->names[i]);
    if (candidates->count > CANDIDATES_SHOWN)
        fputs(", ...", stream);
    fclose(stream);
    struct error *error =
        error_refused("it holds %zu %s (%s); name one, as in %s:%s, or a group of frames",
                      candidates->count, kind, list, file, candidates->names[0]);
    free(list);
    return error;
}

static struct error *choose_only_candidate(hid_t file, struct discovery *found)
{
    struct catalogue catalogue;
    struct error *error = catalogue_make(file, &catalogue);
    bool has_stacks = catalogue.stacks.count > 0;
    const struct name_list *candidates = has_stacks ? &catalogue.stacks : &catalogue.images;
    if (!error && !has_stacks && catalogue.broken_links.count > 0) {
        /* The stack may be what is missing; some other image must not stand in for it. */
        hid_t object = H5I_INVALID_HID;
        error = hdf5_open_object(file, catalogue.broken_links.names[0], &object);
        hdf5_close(object);
    }
    if (!error && candidates->count == 1)
        error = move_to(found, strdup(candidates->names[0]));
    else if (!error && candidates->count == 0)
        error = error_refused("it holds no numeric dataset with two or more axes");
    else if (!error)
        error = refuse_ambiguity(found->file, candidates, has_stacks ? "stacks" : "images");
    catalogue_release(&catalogue);
    return error;
}

static struct error *add_if_member(hid_t file, struct discovery *found, const char *name)
{
    char *path = hdf5_child_path(found->path, name);
    if (!path)
        return error_out_of_memory();
    hid_t object = H5I_INVALID_HID;
    bool series = found->kind == FOUND_SERIES;
    struct error *error = series ? NULL : hdf5_open_object(file, path, &object);
    bool is_member = series ? is_series_name(name) : !error && image_rank(object) > 0;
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

static struct error *list_members(hid_t file, hid_t group, struct discovery *found)
{
    struct name_list names = {0};
    struct error *error = hdf5_list_group(group, &names);
    size_t first = 0;
    while (first < names.count && !is_series_name(names.names[first]))
        first++;
    bool series = first < names.count && starts_series(group, names.names[first]);
    found->kind = series ? FOUND_SERIES : FOUND_FRAMES;
    for (size_t i = 0; !error && i < names.count; i++)
        error = add_if_member(file, found, names.names[i]);
    name_list_release(&names);
    if (error)
        return error;

    if (found->paths.count == 0)
        return error_refused("the group %s holds no images; `slabcorr inspect` lists the file's",
                             found->path);
    if (!series && found->paths.count == 1)
        found->kind = FOUND_DATASET;
    hid_t mask = series ? hdf5_try_object(file, master_mask_path) : H5I_INVALID_HID;
    hdf5_close(mask);
    if (mask < 0)
        return NULL;
    found->mask_path = strdup(master_mask_path);
    return found->mask_path ? NULL : error_out_of_memory();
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

static struct error *search_file(hid_t file, bool bare, struct discovery *found)
{
    bool moved = false;
    struct error *error = follow_defaults(file, found, &moved);
    if (!error && bare && !(moved && leads_to_images(file, found->path)))
        error = choose_only_candidate(file, found);
    hid_t object = H5I_INVALID_HID;
    if (!error)
        error = hdf5_open_object(file, found->path, &object);
    if (!error)
        error = H5Iget_type(object) == H5I_GROUP
                    ? list_members(file, object, found)
                    : name_list_take(&found->paths, strdup(found->path));
    hdf5_close(object);
    return error;
}

struct error *discover(const char *name, struct discovery *found)
{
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
        error = error_add_context(search_file(file, bare, found), "%s", name);
    hdf5_close(file);
    return error;
}

void discovery_release(struct discovery *found)
{
    free(found->file);
    free(found->path);
    free(found->mask_path);
    name_list_release(&found->paths);
    *found = (struct discovery){0};
}
