#include "io/result_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "io/result_layout.h"

#define METADATA_ALLOWANCE (64 * KIBIBYTE)

static size_t result_bytes(const struct result_description *description)
{
    size_t items = 1;
    for (int axis = 0; axis < description->leading_count; axis++)
        items = size_multiply(items, description->leading[axis]);
    size_t bytes = METADATA_ALLOWANCE;
    for (size_t i = 0; i < description->output_count; i++) {
        const struct output *output = &description->outputs[i];
        bytes = size_add(bytes, size_multiply(output_bytes(output), output->once ? 1 : items));
    }
    return bytes;
}

static struct error *check_target(const struct result_file *result, const struct name_list *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (same_file(result->path, inputs->names[i]) ||
            same_file(result->partial_path, inputs->names[i]))
            return error_refused("it would replace the input %s; choose another --output",
                                 inputs->names[i]);
    struct stat status;
    if (stat(result->path, &status) != 0)
        return errno == ENOENT ? NULL : error_as_refusal(error_from_errno("cannot write it"));
    if (!S_ISREG(status.st_mode))
        return error_refused("it is %s; --output needs a file's name",
                             S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
    return result->overwrite ? NULL : error_refused("it exists; --overwrite replaces it");
}

static struct error *check_room(const struct result_file *result, const char *folder)
{
    size_t bytes = result_bytes(result->description);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return error_refused("it needs %s, but files are limited to %s (ulimit -f)",
                             format_bytes(bytes).text, format_bytes(limit.rlim_cur).text);

    struct statvfs volume;
    struct stat partial;
    size_t free_bytes = INT64_MAX;
    if (statvfs(folder, &volume) == 0 && volume.f_blocks > 0)
        free_bytes = size_multiply(volume.f_bavail, volume.f_frsize);
    if (stat(result->partial_path, &partial) == 0)
        free_bytes = size_add(free_bytes, (size_t)partial.st_blocks * 512);
    if (bytes > free_bytes)
        return error_refused("it needs %s, but only %s is free there", format_bytes(bytes).text,
                             format_bytes(free_bytes).text);
    return NULL;
}

/* A link is written through, as other programs would, and is not replaced by the rename. */
static char *resolve_link(const char *path)
{
    struct stat status;
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    return target ? target : strdup(path);
}

struct error *result_name(struct result_file *result, const char *path, bool overwrite,
                          const struct result_description *description)
{
    *result = (struct result_file){description, resolve_link(path), .overwrite = overwrite};
    result->partial_path = result->path ? text_format("%s.partial", result->path) : NULL;
    return result->partial_path ? NULL : error_out_of_memory();
}

struct error *result_check_target(const struct result_file *result, const struct name_list *inputs)
{
    char *folder = path_folder(result->path);
    struct error *error = folder ? check_target(result, inputs) : error_out_of_memory();
    if (!error && access(folder, W_OK | X_OK) != 0)
        error = error_as_refusal(error_from_errno("cannot write in the folder %s", folder));
    free(folder);
    return error_add_context(error, "the result %s", result->path);
}

struct error *result_check_room(const struct result_file *result)
{
    char *folder = path_folder(result->path);
    struct error *error = folder ? check_room(result, folder) : error_out_of_memory();
    free(folder);
    return error_add_context(error, "the result %s", result->path);
}

static bool is_at_path(int descriptor, const char *path)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* The lock goes with the process. Some cluster file systems have none, and must still work. It is
 * on one byte, because NFS takes a lock on the whole file as leave to write back whole pages, and
 * other ranks write into those too. */
static struct error *open_and_lock(struct result_file *result)
{
    int descriptor = open(result->partial_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
        return error_as_refusal(error_from_errno("cannot create %s", result->partial_path));
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    bool taken = fcntl(descriptor, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
    /* The other run may also have renamed the file between the open and the lock. */
    if (taken || !is_at_path(descriptor, result->partial_path)) {
        close(descriptor);
        return error_refused("another run is writing %s; wait for it, or choose another --output",
                             result->path);
    }
    result->descriptor = descriptor;
    result->is_open = result->is_owner = true;
    return NULL;
}

/* A full disk then shows now, and not hours into the run. */
static struct error *reserve_space(const struct result_file *result)
{
    struct stat status;
    if (fstat(result->descriptor, &status) == 0 &&
        fallocate(result->descriptor, 0, 0, status.st_size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        return error_from_errno("cannot reserve %s", format_bytes((size_t)status.st_size).text);
    return NULL;
}

struct error *result_create(struct result_file *result)
{
    struct error *error = open_and_lock(result);
    if (error)
        return error;
    error = result_lay_out(result->partial_path, result->description, result->offsets);
    return error_add_context(error ? error : reserve_space(result), "%s", result->partial_path);
}

struct error *result_join(struct result_file *result)
{
    result->descriptor = open(result->partial_path, O_WRONLY | O_CLOEXEC);
    result->is_open = result->descriptor >= 0;
    if (result->is_open)
        return NULL;
    return error_from_errno("every rank must see the output's folder, but it cannot open %s",
                            result->partial_path);
}

struct error *result_sync(const struct result_file *result)
{
    return fdatasync(result->descriptor) == 0
               ? NULL
               : error_from_errno("cannot write %s", result->partial_path);
}

void result_refresh(const struct result_file *result)
{
    posix_fadvise(result->descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

struct error *result_write(const struct result_file *result, size_t output, size_t first,
                           size_t count, const void *values)
{
    size_t bytes = output_bytes(&result->description->outputs[output]);
    if (file_write_at(result->descriptor, values, count * bytes,
                      result->offsets[output] + first * bytes))
        return NULL;
    return error_from_errno("cannot write %s", result->partial_path);
}

struct error *result_read(const struct result_file *result, size_t output, size_t first,
                          size_t count, void *values)
{
    size_t bytes = output_bytes(&result->description->outputs[output]);
    ptrdiff_t read = file_read_at(result->descriptor, values, count * bytes,
                                  result->offsets[output] + first * bytes);
    if (read < 0)
        return error_from_errno("cannot read %s", result->partial_path);
    return (size_t)read == count * bytes ? NULL
                                         : error_failed("%s is truncated", result->partial_path);
}

static void sync_folder(const char *path)
{
    char *folder = path_folder(path);
    int descriptor = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(folder);
}

struct error *result_commit(struct result_file *result)
{
    struct error *error = result_sync(result);
    if (error)
        return error;
    if (!result->overwrite && file_exists(result->path))
        error = error_failed("%s appeared during the run", result->path);
    else if (rename(result->partial_path, result->path) != 0)
        error = error_from_errno("cannot rename it to %s", result->path);
    else
        sync_folder(result->path);
    close(result->descriptor);
    result->is_open = false;
    return error_add_context(error, "the result is complete, but stays in %s",
                             result->partial_path);
}

void result_close(struct result_file *result)
{
    if (result->is_open && result->is_owner)
        unlink(result->partial_path);
    if (result->is_open)
        close(result->descriptor);
    free(result->path);
    free(result->partial_path);
    *result = (struct result_file){0};
}
