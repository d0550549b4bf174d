#include "formats/hdf5/result/result_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/hdf5/result/result_layout.h"
#include "io/locator.h"

enum { LONGEST_LINK_CHAIN = 40 };

/* A link is written through, as other programs would, and is not replaced by the rename. Its
 * target need not exist yet. */
static char *resolve_link(const char *link)
{
    char *path = strdup(link);
    for (int step = 0; path && step < LONGEST_LINK_CHAIN; step++) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof target - 1) < 0)
            break;
        char *folder = path_folder(path);
        free(path);
        path = folder ? path_join(folder, target) : NULL;
        free(folder);
    }
    return path;
}

/* Without empty steps or ".", so that one group has one name. */
static char *normal_group(const char *parent, const char *analysis)
{
    char *group = text_format("%s/%s", parent ? parent : "", analysis);
    char *to = group;
    for (const char *from = group; group && *from; from++) {
        if (starts_with(from, "/./"))
            from++;
        else if (!starts_with(from, "//"))
            *to++ = *from;
    }
    if (group)
        *to = '\0';
    return group;
}

/* Runs into different groups of one file, such as /a/b and /a.b, must not share a partial file. */
static char *partial_name(const struct result_file *result)
{
    char *name = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&name, &size);
    if (!stream)
        return NULL;
    fputs(result->path, stream);
    for (const char *letter = result->group; result->is_inplace && *letter; letter++) {
        if (*letter == '.' || *letter == '%')
            fprintf(stream, "%%%02X", (unsigned)*letter);
        else
            fputc(*letter == '/' ? '.' : *letter, stream);
    }
    fputs(".partial", stream);
    if (fclose(stream) == 0)
        return name;
    free(name);
    return NULL;
}

struct error *result_name(struct result_file *result, const char *output, const char *analysis)
{
    *result = (struct result_file){0};
    struct locator locator;
    struct error *error = locator_parse(output, &locator);
    if (!error) {
        result->is_inplace = locator.path != NULL;
        result->path = resolve_link(locator.file);
        result->group = normal_group(locator.path, analysis);
        result->partial_path = result->path && result->group ? partial_name(result) : NULL;
        result->new_host_path =
            result->partial_path ? text_format("%s.new", result->partial_path) : NULL;
        result->compressed_path =
            result->new_host_path ? text_format("%s.packed", result->partial_path) : NULL;
    }
    locator_release(&locator);
    return error || result->compressed_path ? error : error_out_of_memory();
}

static struct error *refuse_second_run(const struct result_file *result)
{
    return error_refused("another run is writing %s; wait for it, or choose another --output",
                         result->path);
}

/* The lock goes with the process. Some cluster file systems have none, and must still work. It is
 * on one byte, because NFS takes a lock on the whole file as leave to write back whole pages, and
 * other ranks write into those too. */
static struct error *open_and_lock(struct result_file *result, int flags)
{
    int descriptor = open(result->partial_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (descriptor < 0 && errno == ENOENT && !flags)
        return NULL;
    if (descriptor < 0 && errno == EEXIST)
        return refuse_second_run(result);
    if (descriptor < 0)
        return error_as_refusal(error_from_errno("cannot write %s", result->partial_path));
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    bool taken = fcntl(descriptor, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
    /* The other run may also have renamed the file between the open and the lock. */
    if (taken || !is_at_path(descriptor, result->partial_path)) {
        close(descriptor);
        return refuse_second_run(result);
    }
    result->descriptor = descriptor;
    result->is_open = true;
    return NULL;
}

struct error *result_find_partial(struct result_file *result, bool *has_checkpoint)
{
    *has_checkpoint = false;
    struct error *error = open_and_lock(result, 0);
    if (error || !result->is_open)
        return error;
    unlink(result->compressed_path);
    error = journal_find(&result->journal, result->descriptor, has_checkpoint);
    if (!error && !*has_checkpoint)
        result_discard_partial(result);
    return error_add_context(error, "%s", result->partial_path);
}

struct error *result_create(struct result_file *result)
{
    /* An old partial file is removed and not emptied: it may have another name as a hard link, or
     * be open in a stray rank of the run that made it. */
    if (result->is_open) {
        unlink(result->partial_path);
        close(result->descriptor);
        result->is_open = false;
    }
    /* One that was not there at the start is another run's, even if that has stopped. */
    struct error *error = open_and_lock(result, O_CREAT | O_EXCL);
    if (error)
        return error;
    result_discard_partial(result);
    struct journal_shape shape = result->description->journal;
    error = result_lay_out(result);
    if (!error)
        error = journal_create(&result->journal, result->descriptor, shape);
    /* A full disk then shows now, and not hours into the run. */
    size_t bytes = result->journal.start + journal_bytes(shape);
    if (!error && !file_reserve(result->descriptor, 0, bytes))
        error = error_from_errno("cannot reserve %s", format_bytes(bytes).text);
    return error_add_context(error, "%s", result->partial_path);
}

struct error *result_write_checkpoint(struct result_file *result,
                                      const struct checkpoint *checkpoint)
{
    /* A checkpoint is of no use after a power cut unless the file's name and structure are there.
     * They wait for the first, since a sync may wait for what other programs have written. */
    if (result->journal.sequence == 0) {
        struct error *error = result_sync(result);
        if (error)
            return error;
        result_sync_folder(result);
    }
    return error_add_context(journal_write(&result->journal, checkpoint), "%s",
                             result->partial_path);
}

struct error *result_join(struct result_file *result)
{
    result->descriptor = open(result->partial_path, O_RDWR | O_CLOEXEC);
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

void result_start_writing_back(const struct result_file *result)
{
    sync_file_range(result->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void result_sync_folder(const struct result_file *result)
{
    char *folder = path_folder(result->path);
    if (folder)
        folder_sync(folder);
    free(folder);
}

void result_refresh(const struct result_file *result)
{
    posix_fadvise(result->descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

struct error *result_write(const struct result_file *result, size_t output, size_t offset,
                           size_t bytes, const void *values)
{
    if (file_write_at(result->descriptor, values, bytes, result->offsets[output] + offset))
        return NULL;
    return error_from_errno("cannot write %s", result->partial_path);
}

struct error *result_read(const struct result_file *result, size_t output, size_t offset,
                          size_t bytes, void *values)
{
    ptrdiff_t read =
        file_read_at(result->descriptor, values, bytes, result->offsets[output] + offset);
    if (read < 0)
        return error_from_errno("cannot read %s", result->partial_path);
    return (size_t)read == bytes ? NULL : error_failed("%s is truncated", result->partial_path);
}

bool result_keeps_partial(const struct result_file *result)
{
    return !result->is_worthless;
}

void result_keep_partial(struct result_file *result)
{
    result->is_worthless = false;
}

void result_discard_partial(struct result_file *result)
{
    result->is_worthless = true;
}

void result_close(struct result_file *result)
{
    if (result->is_open && !result_keeps_partial(result))
        unlink(result->partial_path);
    if (result->is_open)
        close(result->descriptor);
    free(result->path);
    free(result->partial_path);
    free(result->compressed_path);
    free(result->new_host_path);
    free(result->group);
    free(result->stored_warnings);
    *result = (struct result_file){0};
}
