#include "formats/hdf5/inplace/inplace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/hdf5/inplace/file_edit.h"
#include "formats/hdf5/inplace/undo_record.h"
#include "formats/hdf5/result/result_attributes.h"
#include "formats/hdf5/result/result_layout.h"
#include "formats/hdf5/result/result_plot.h"
#include "io/locator.h"

/* `is_last` says that `path` is the result's own group. */
static struct error *examine_step(hid_t file, const char *path, bool is_last, bool *exists)
{
    H5L_info_t link;
    *exists = H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0;
    if (!*exists)
        return NULL;
    if (link.type != H5L_TYPE_HARD)
        return error_refused("%s is a link; name the group that it leads to", path);
    hid_t object = hdf5_try_object(file, path);
    struct error *error = NULL;
    if (H5Iget_type(object) != H5I_GROUP)
        error = error_refused("%s is not a group, and is never replaced", path);
    else if (is_last && !is_result_group(object))
        error = error_refused("slabcorr did not write %s, so it is never replaced", path);
    else if (!is_last && is_result_group(object))
        error = error_refused("%s is itself a result; name the group that holds it", path);
    hdf5_close(object);
    return error;
}

/* `length` is that of the path to the first step that is missing, or else of the whole. */
static struct error *examine_way(hid_t file, const char *group, bool *is_taken, size_t *length)
{
    struct error *error = NULL;
    *is_taken = true;
    for (*length = 0; !error && *is_taken && group[*length];) {
        *length += 1 + strcspn(group + *length + 1, "/");
        char *path = strndup(group, *length);
        error = path ? examine_step(file, path, !group[*length], is_taken) : error_out_of_memory();
        free(path);
    }
    return error;
}

struct error *inplace_examine(const struct result_file *result, bool *is_taken)
{
    hid_t file = H5I_INVALID_HID;
    hdf5_lock();
    struct error *error = hdf5_open_file(result->path, &file);
    size_t length = 0;
    if (!error)
        error = examine_way(file, result->group, is_taken, &length);
    hdf5_close(file);
    hdf5_unlock();
    return error;
}

/* 0 for what cannot be opened. */
static hobj_ref_t address_of(hid_t object, const char *path)
{
    hobj_ref_t address = 0;
    return H5Rcreate(&address, object, path, H5R_OBJECT, H5I_INVALID_HID) < 0 ? 0 : address;
}

/* Objects are compared by address, since links give one object any number of paths. */
static struct error *find_in_group(const struct result_file *result, hid_t object, bool *found)
{
    char *file = hdf5_file_name(object);
    bool shares_file = file && same_file(file, result->path);
    free(file);
    hid_t group = shares_file ? H5Gopen2(object, result->group, H5P_DEFAULT) : H5I_INVALID_HID;
    if (group < 0)
        return NULL;
    struct name_list names = {0};
    struct error *error = hdf5_list_group(group, &names);
    hobj_ref_t address = address_of(object, ".");
    *found = address == address_of(group, ".");
    for (size_t i = 0; i < names.count; i++)
        *found = *found || address == address_of(group, names.names[i]);
    name_list_release(&names);
    hdf5_close(group);
    return error;
}

struct error *inplace_check_spares(const struct result_file *result, const char *input)
{
    struct locator locator;
    struct error *error = locator_parse(input, &locator);
    hid_t file = H5I_INVALID_HID;
    bool found = false;
    hdf5_lock();
    if (!error && locator.path)
        error_free(hdf5_open_file(locator.file, &file));
    hid_t object = file < 0 ? file : hdf5_try_object(file, locator.path);
    if (object >= 0)
        error = find_in_group(result, object, &found);
    hdf5_close(object);
    hdf5_close(file);
    hdf5_unlock();
    locator_release(&locator);
    if (error || !found)
        return error;
    return error_refused("the result %s:%s would replace the input %s; choose another group",
                         result->path, result->group, input);
}

/* The copy is made in a group with no name, which also keeps an old result until the new one has
 * its link. So nothing new takes the old one's space, and a file needs few changes to its own
 * bytes. */
static struct error *copy_group(const struct result_file *result, hid_t finished, hid_t file,
                                bool may_replace)
{
    bool is_taken = false;
    size_t length = 0;
    struct error *error = examine_way(file, result->group, &is_taken, &length);
    if (!error && is_taken && !may_replace)
        error = error_failed("%s appeared during the run", result->group);
    if (error)
        return error;
    char *link_path = strndup(result->group, length);
    char *copy_path = text_format("top%s", result->group + length);
    hid_t holder = H5Gcreate_anon(file, H5P_DEFAULT, H5P_DEFAULT);
    if (is_taken)
        H5Lcreate_hard(file, result->group, holder, "old", H5P_DEFAULT, H5P_DEFAULT);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    if (!link_path || !copy_path)
        error = error_out_of_memory();
    else if (H5Ocopy(finished, result->description->analysis, holder, copy_path, H5P_DEFAULT,
                     links) < 0 ||
             (is_taken && H5Ldelete(file, link_path, H5P_DEFAULT) < 0) ||
             H5Lcreate_hard(holder, "top", file, link_path, H5P_DEFAULT, H5P_DEFAULT) < 0)
        error = error_failed("%s", hdf5_reason().text);
    hdf5_close(holder);
    hdf5_close(links);
    free(copy_path);
    free(link_path);
    return error;
}

/* Unlike a rename, a link never replaces a file that another run has made meanwhile. */
static struct error *publish(const char *new_path, const char *path)
{
    if (link(new_path, path) == 0 ||
        (errno != EEXIST && !file_exists(path) && rename(new_path, path) == 0))
        return NULL;
    return error_from_errno("cannot create it");
}

static struct error *edit_host(const struct result_file *result, const char *source, bool is_new,
                               size_t bytes, bool may_replace)
{
    hid_t finished = H5I_INVALID_HID;
    struct error *error = hdf5_open_file(source, &finished);
    if (error)
        return error;
    /* A new file is made under another name, so that it appears complete. */
    struct file_edit edit;
    error = file_edit_begin(&edit, is_new ? result->new_host_path : result->path, is_new, bytes);
    if (!error)
        error = copy_group(result, finished, edit.file, may_replace);
    if (!error && (is_new || result_plot_is_of(edit.file, result)))
        error = result_plot_put(edit.file, result);
    error = file_edit_finish(&edit, error);
    hdf5_close(finished);
    return error;
}

static struct error *copy_in(const struct result_file *result, const char *source, size_t bytes,
                             bool may_replace)
{
    bool is_new = !file_exists(result->path);
    /* What a killed run left here may be a second name of the file that it published. */
    unlink(result->new_host_path);
    hdf5_lock();
    struct error *error = edit_host(result, source, is_new, bytes, may_replace);
    hdf5_unlock();
    if (!error && is_new)
        error = publish(result->new_host_path, result->path);
    if (is_new)
        unlink(result->new_host_path);
    return error;
}

struct error *inplace_copy_in(const struct result_file *result, const char *source, size_t bytes,
                              bool may_replace)
{
    struct turn turn;
    struct error *error = turn_wait(&turn, result->path);
    if (!error)
        error = undo_record_repair_in_turn(result->path, &turn);
    if (!error)
        error = copy_in(result, source, bytes, may_replace);
    turn_end(&turn);
    return error_add_context(error, "cannot write into %s", result->path);
}

static struct error *amend(const struct result_file *result, const char *warnings)
{
    struct file_edit edit;
    struct layout layout = {file_edit_begin(&edit, result->path, false, strlen(warnings))};
    if (!layout.error) {
        hid_t group = layout_check(&layout, H5Gopen2(edit.file, result->group, H5P_DEFAULT));
        put_text(&layout, group, "warnings", warnings);
        hdf5_close(group);
    }
    if (!layout.error && !result->is_inplace && !result_plot_is_of(edit.file, result))
        layout.error = result_plot_put(edit.file, result);
    return file_edit_finish(&edit, layout.error);
}

struct error *inplace_amend(const struct result_file *result, const char *warnings)
{
    struct turn turn;
    struct error *error = turn_wait(&turn, result->path);
    hdf5_lock();
    if (!error)
        error = amend(result, warnings);
    hdf5_unlock();
    turn_end(&turn);
    return error;
}
