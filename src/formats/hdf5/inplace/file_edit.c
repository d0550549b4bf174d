#include "formats/hdf5/inplace/file_edit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/inplace/undo_record.h"
#include "formats/hdf5/input/probe_driver.h"

/* HDF5 fills the gaps of a file that keeps a list of them, with more than a patch can hold. The
 * file is asked read-only, since opening it to write may free what it still uses on the disk. */
static void find_free_gaps(struct file_edit *edit)
{
    hid_t access_list = probe_driver_access_list();
    hid_t file = H5Fopen(edit->path, H5F_ACC_RDONLY, access_list);
    hid_t creation = H5Fget_create_plist(file);
    hsize_t user_block = 0;
    ssize_t count = H5Pget_userblock(creation, &user_block) < 0
                        ? 0
                        : H5Fget_free_sections(file, H5FD_MEM_DEFAULT, 0, NULL);
    H5F_sect_info_t *gaps = count > 0 ? calloc((size_t)count, sizeof *gaps) : NULL;
    if (gaps && H5Fget_free_sections(file, H5FD_MEM_DEFAULT, (size_t)count, gaps) == count) {
        for (ssize_t i = 0; i < count; i++)
            gaps[i].addr += user_block;
        edit->overlay.free_gap_count = (size_t)count;
    }
    edit->overlay.free_gaps = gaps;
    hdf5_close(creation);
    hdf5_close(file);
    hdf5_close(access_list);
}

static struct error *create_through_driver(struct file_edit *edit)
{
    hid_t access_list = overlay_driver_access_list(&edit->overlay);
    H5Pset_libver_bounds(access_list, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110);
    edit->file = H5Fcreate(edit->path, H5F_ACC_TRUNC, H5P_DEFAULT, access_list);
    struct error *error = edit->file < 0 ? error_failed("%s", hdf5_reason().text) : NULL;
    hdf5_close(access_list);
    return error;
}

/* A file in the 1.10 format says itself that a writer has it open, and HDF5 does not wait. */
static struct error *open_through_driver(struct file_edit *edit)
{
    struct overlay *overlay = &edit->overlay;
    hid_t access_list = overlay_driver_access_list(overlay);
    H5Pset_libver_bounds(access_list, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    struct short_text reason = {""};
    for (int attempt = 0; edit->file < 0 && attempt < LOCK_ATTEMPTS; attempt++) {
        if (attempt > 0)
            usleep(LOCK_PAUSE_MICROSECONDS);
        patch_release(&overlay->patch);
        off_t size = lseek(overlay->descriptor, 0, SEEK_END);
        edit->first_size = size > 0 ? (uint64_t)size : 0;
        *overlay = (struct overlay){
            .descriptor = overlay->descriptor, .used_end = UINT64_MAX, .size = edit->first_size};
        edit->file = H5Fopen(edit->path, H5F_ACC_RDWR, access_list);
        reason = hdf5_reason();
    }
    hdf5_close(access_list);
    if (edit->file < 0)
        return error_failed("is it open in another program? (%.80s)", reason.text);
    /* What a killed copy left beyond this end is written over. */
    overlay->used_end = overlay->highest_address;
    find_free_gaps(edit);
    return NULL;
}

struct error *file_edit_begin(struct file_edit *edit, const char *path, bool is_new, size_t bytes)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | (is_new ? O_CREAT | O_EXCL : 0), 0666);
    *edit = (struct file_edit){
        .file = H5I_INVALID_HID, .path = path, .is_new = is_new, .overlay.descriptor = descriptor};
    if (descriptor < 0)
        return error_from_errno("cannot open it");
    struct error *error = lock_as_hdf5_writer(descriptor);
    if (!error)
        error = is_new ? create_through_driver(edit) : open_through_driver(edit);
    edit->can_be_cut_back = !error;
    if (!error && !file_reserve(descriptor, edit->overlay.used_end, bytes))
        error = error_from_errno("cannot reserve %s", format_bytes(bytes).text);
    return error;
}

static struct error *explain_failure(int failure)
{
    if (failure == ENOBUFS)
        return error_failed("more than %s of it would change; write to a file of its own",
                            format_bytes(PATCH_MAX_BYTES).text);
    errno = failure;
    return error_from_errno("cannot copy the result");
}

/* The file gets shorter only once nothing on the disk needs its end. */
static struct error *commit(struct file_edit *edit)
{
    struct overlay *overlay = &edit->overlay;
    if ((lseek(overlay->descriptor, 0, SEEK_END) < (off_t)overlay->size &&
         ftruncate(overlay->descriptor, (off_t)overlay->size) != 0) ||
        fsync(overlay->descriptor) != 0)
        return explain_failure(errno);
    struct error *error = edit->is_new ? NULL
                                       : undo_record_apply(edit->path, overlay->descriptor,
                                                           &overlay->patch, &edit->can_be_cut_back);
    if (!error)
        (void)!ftruncate(overlay->descriptor, (off_t)overlay->size);
    return error;
}

struct error *file_edit_finish(struct file_edit *edit, struct error *error)
{
    struct overlay *overlay = &edit->overlay;
    if (edit->file >= 0 && hdf5_close_file(edit->file) < 0 && !error)
        error = error_failed("%s", hdf5_reason().text);
    if (overlay->failure)
        error = error_first(explain_failure(overlay->failure), error);
    if (!error)
        error = commit(edit);
    if (error && edit->can_be_cut_back)
        (void)!ftruncate(overlay->descriptor, (off_t)edit->first_size);
    if (overlay->descriptor >= 0)
        close(overlay->descriptor);
    patch_release(&overlay->patch);
    free(overlay->free_gaps);
    return error;
}
