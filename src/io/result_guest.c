#include "io/result_guest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "io/locator.h"
#include "io/result_layout.h"

/* HDF5 does not wait for another program to close the file. */
enum { LOCK_ATTEMPTS = 50, LOCK_PAUSE_MICROSECONDS = 100000 };

/* `is_last` says that `path` is the result's own group. */
static struct error *examine_step(hid_t file, const char *path, bool is_last, bool *exists)
{
    H5L_info_t link;
    *exists = H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0;
    if (!*exists)
        return NULL;
    if (link.type != H5L_TYPE_HARD)
        return error_refused("%s is a link; name the group that it leads to", path);
    hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    struct error *error = NULL;
    if (H5Iget_type(object) != H5I_GROUP)
        error = error_refused("%s is not a group, and is never replaced", path);
    else if (is_last && !is_result_group(object))
        error = error_refused("slabcorr did not write %s, so it is never replaced", path);
    else if (!is_last && is_result_group(object))
        error = error_refused("%s is itself a result; name the group that holds it", path);
    library_close(object);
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

struct error *guest_examine(const struct result_file *result, bool *is_taken)
{
    hid_t file = H5I_INVALID_HID;
    library_lock();
    struct error *error = library_open_file(result->path, &file);
    size_t length = 0;
    if (!error)
        error = examine_way(file, result->group, is_taken, &length);
    library_close(file);
    library_unlock();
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
    char *file = library_file_name(object);
    bool shares_file = file && same_file(file, result->path);
    free(file);
    hid_t group = shares_file ? H5Gopen2(object, result->group, H5P_DEFAULT) : H5I_INVALID_HID;
    if (group < 0)
        return NULL;
    struct name_list names = {0};
    struct error *error = library_list_group(group, &names);
    hobj_ref_t address = address_of(object, ".");
    *found = address == address_of(group, ".");
    for (size_t i = 0; i < names.count; i++)
        *found = *found || address == address_of(group, names.names[i]);
    name_list_release(&names);
    library_close(group);
    return error;
}

struct error *guest_check_spares(const struct result_file *result, const char *input)
{
    struct locator locator;
    struct error *error = locator_parse(input, &locator);
    hid_t file = H5I_INVALID_HID;
    bool found = false;
    library_lock();
    if (!error && locator.path)
        error_free(library_open_file(locator.file, &file));
    hid_t object = file < 0 ? file : H5Oopen(file, locator.path, H5P_DEFAULT);
    if (object >= 0)
        error = find_in_group(result, object, &found);
    library_close(object);
    library_close(file);
    library_unlock();
    locator_release(&locator);
    if (error || !found)
        return error;
    return error_refused("the result %s:%s would replace the input %s; choose another group",
                         result->path, result->group, input);
}

static bool flush_to_disk(hid_t file)
{
    void *handle = NULL;
    return H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 &&
           H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 && fsync(*(int *)handle) == 0;
}

/* HDF5 writes its structures in no safe order. So all that is new, down from the first missing
 * group, reaches the disk while nothing leads to it, and then a single link changes. */
static struct error *copy_group(const struct result_file *result, hid_t partial, hid_t file,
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
    /* The holder's first link allocates its table, which must not lie at the end of the file, or
     * freeing it would shorten the file too. */
    H5Lcreate_soft("top", holder, "first", H5P_DEFAULT, H5P_DEFAULT);
    /* This keeps the old result whole on the disk until nothing else leads to it. */
    if (is_taken)
        H5Lcreate_hard(file, result->group, holder, "old", H5P_DEFAULT, H5P_DEFAULT);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    if (!link_path || !copy_path)
        error = error_out_of_memory();
    else if (H5Ocopy(partial, result->description->analysis, holder, copy_path, H5P_DEFAULT,
                     links) < 0 ||
             !flush_to_disk(file) || (is_taken && H5Ldelete(file, link_path, H5P_DEFAULT) < 0) ||
             H5Lcreate_hard(holder, "top", file, link_path, H5P_DEFAULT, H5P_DEFAULT) < 0 ||
             !flush_to_disk(file))
        error = error_failed("%s", library_reason().text);
    library_close(holder);
    if (!error && !flush_to_disk(file))
        error = error_failed("%s", library_reason().text);
    library_close(links);
    free(copy_path);
    free(link_path);
    return error;
}

/* A disk that filled up in the middle of the copy could leave the file's structure half written. */
static struct error *reserve_growth(hid_t file, size_t bytes)
{
    void *handle = NULL;
    struct stat status;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 && fstat(*(int *)handle, &status) == 0 &&
        !file_reserve(*(int *)handle, (uint64_t)status.st_size, bytes))
        return error_from_errno("cannot reserve %s", format_bytes(bytes).text);
    return NULL;
}

/* A new file is made under another name, so that it appears complete. */
static struct error *open_host(const char *path, const char *new_path, hid_t *file)
{
    hid_t access_list = H5Pcreate(H5P_FILE_ACCESS);
    H5F_libver_t newest = H5F_LIBVER_LATEST;
    if (new_path)
        newest = H5F_LIBVER_V110;
    H5Pset_libver_bounds(access_list, H5F_LIBVER_EARLIEST, newest);
    /* Giving back the unused end of a block would shorten the file before its header says so, and
     * a kill just then would leave it looking truncated. */
    H5Pset_meta_block_size(access_list, 0);
    H5Pset_small_data_block_size(access_list, 0);
    struct short_text reason = {""};
    for (int attempt = 0; *file < 0 && attempt < LOCK_ATTEMPTS; attempt++) {
        if (attempt > 0)
            usleep(LOCK_PAUSE_MICROSECONDS);
        *file = new_path ? H5Fcreate(new_path, H5F_ACC_EXCL, H5P_DEFAULT, access_list)
                         : H5Fopen(path, H5F_ACC_RDWR, access_list);
        reason = library_reason();
    }
    library_close(access_list);
    return *file >= 0 ? NULL : error_failed("is it open in another program? (%.80s)", reason.text);
}

/* Unlike a rename, a link never replaces a file that another run has made meanwhile. */
static struct error *publish(const char *new_path, const char *path)
{
    if (link(new_path, path) == 0 ||
        (errno != EEXIST && !file_exists(path) && rename(new_path, path) == 0))
        return NULL;
    return error_from_errno("cannot create it");
}

static struct error *copy_in(const struct result_file *result, size_t bytes, bool may_replace)
{
    bool is_new = !file_exists(result->path);
    const char *new_path = is_new ? result->new_host_path : NULL;
    /* What a killed run left here may be a second name of the file that it published. */
    unlink(result->new_host_path);
    hid_t partial = H5I_INVALID_HID, file = H5I_INVALID_HID;
    library_lock();
    struct error *error = library_open_file(result->partial_path, &partial);
    if (!error)
        error = open_host(result->path, new_path, &file);
    if (!error)
        error = reserve_growth(file, bytes);
    if (!error)
        error = copy_group(result, partial, file, may_replace);
    if (file >= 0 && H5Fclose(file) < 0 && !error)
        error = error_failed("%s", library_reason().text);
    library_close(partial);
    library_unlock();
    if (!error && is_new)
        error = publish(new_path, result->path);
    if (new_path)
        unlink(new_path);
    return error_add_context(error, "cannot write into %s", result->path);
}

/* HDF5 cannot share a file between writers, and clusters often switch its locks off, so runs that
 * end together take turns at a file of their own. Gives -1 if that cannot be made. */
static int wait_for_turn(const char *lock_path)
{
    for (;;) {
        int descriptor = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
        if (descriptor < 0 || fcntl(descriptor, F_OFD_SETLKW, &lock) != 0 ||
            is_at_path(descriptor, lock_path))
            return descriptor;
        close(descriptor);
    }
}

struct error *guest_copy_in(const struct result_file *result, size_t bytes, bool may_replace)
{
    char *lock_path = text_format("%s.slabcorr-lock", result->path);
    if (!lock_path)
        return error_out_of_memory();
    int turn = wait_for_turn(lock_path);
    struct error *error = copy_in(result, bytes, may_replace);
    if (turn >= 0) {
        if (lseek(turn, 0, SEEK_END) == 0)
            unlink(lock_path);
        close(turn);
    }
    free(lock_path);
    return error;
}
