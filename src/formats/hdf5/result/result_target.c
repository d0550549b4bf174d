#include "formats/hdf5/result/result_target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/hdf5/inplace/inplace.h"
#include "formats/hdf5/result/result_compress.h"
#include "formats/hdf5/result/result_reopen.h"
#include "io/file_state.h"

#define METADATA_ALLOWANCE (64 * KIBIBYTE)

/* Up to this size, a copy with the run's last warnings takes less time than a safe edit. */
#define QUICKLY_COPIED_BYTES (4 * MEBIBYTE)

static size_t result_bytes(const struct result_description *description)
{
    size_t bytes = METADATA_ALLOWANCE;
    for (size_t i = 0; i < description->output_count; i++)
        bytes = size_add(bytes, result_output_bytes(description, i));
    return bytes;
}

static struct error *examine(const struct result_file *result, const struct name_list *inputs,
                             struct result_target *target)
{
    for (size_t i = 0; i < inputs->count; i++)
        if ((!result->is_inplace && is_file_of(result->path, inputs->names[i])) ||
            same_file(result->partial_path, inputs->names[i]) ||
            same_file(result->compressed_path, inputs->names[i]) ||
            (result->is_inplace && same_file(result->new_host_path, inputs->names[i])))
            return error_refused("it would replace the input %s; choose another --output, or a "
                                 "group in that file, as in %s:/results",
                                 inputs->names[i], inputs->names[i]);
    struct stat status;
    if (stat(result->path, &status) != 0)
        return errno == ENOENT ? NULL : error_as_refusal(error_from_errno("cannot write it"));
    if (!S_ISREG(status.st_mode))
        return error_refused("it is %s; --output needs a file's name",
                             S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
    if (result->is_inplace && access(result->path, W_OK) != 0)
        return error_as_refusal(error_from_errno("cannot write it"));
    target->is_taken = true;
    struct error *error = result->is_inplace ? inplace_examine(result, &target->is_taken) : NULL;
    if (!error && target->is_taken)
        target->identity = result_read_identity(result->path, result->group);
    return error;
}

struct error *result_examine_target(const struct result_file *result,
                                    const struct name_list *inputs, struct result_target *target)
{
    *target = (struct result_target){0};
    char *folder = path_folder(result->path);
    struct error *error = folder ? examine(result, inputs, target) : error_out_of_memory();
    if (!error && access(folder, W_OK | X_OK) != 0)
        error = error_as_refusal(error_from_errno("cannot write in the folder %s", folder));
    free(folder);
    return error_add_context(error, "the result %s", result->path);
}

struct error *result_check_room(const struct result_file *result)
{
    const struct result_description *description = result->description;
    size_t partial_bytes = size_add(result_bytes(description), journal_bytes(description->journal));
    /* How well the values will compress is not known, so they are taken not to. */
    size_t bytes = size_add(result_bytes(description), result_compression_overhead(description));
    size_t copies = (size_t)result_needs_compression(description) + result->is_inplace;
    size_t needed = size_add(partial_bytes, size_multiply(copies, bytes));
    size_t largest_file = size_max(partial_bytes, bytes);
    size_t free_bytes = free_bytes_beside(result->path);
    struct stat status;
    if (result->is_inplace && stat(result->path, &status) == 0)
        largest_file = size_max(largest_file, size_add(bytes, (size_t)status.st_size));
    if (stat(result->partial_path, &status) == 0)
        free_bytes = size_add(free_bytes, (size_t)status.st_blocks * 512 + METADATA_ALLOWANCE);

    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && largest_file > limit.rlim_cur)
        return error_refused("the result %s needs %s, but files are limited to %s (ulimit -f)",
                             result->path, format_bytes(largest_file).text,
                             format_bytes(limit.rlim_cur).text);
    if (needed > free_bytes)
        return error_refused("the result %s needs %s, but only %s is free there", result->path,
                             format_bytes(needed).text, format_bytes(free_bytes).text);
    return NULL;
}

static struct error *rename_into_place(const struct result_file *result, const char *source,
                                       bool may_replace)
{
    if (!may_replace && file_exists(result->path))
        return error_failed("%s appeared during the run", result->path);
    if (rename(source, result->path) != 0)
        return error_from_errno("cannot rename it to %s", result->path);
    return NULL;
}

static struct error *put_in_place(const struct result_file *result, const char *source,
                                  size_t bytes, bool may_replace)
{
    struct error *error = result->is_inplace ? inplace_copy_in(result, source, bytes, may_replace)
                                             : rename_into_place(result, source, may_replace);
    result_sync_folder(result);
    return error;
}

static struct error *commit_partial(struct result_file *result, bool may_replace)
{
    struct error *error = result_sync(result);
    if (!error)
        error = put_in_place(result, result->partial_path, result_bytes(result->description),
                             may_replace);
    if (error)
        return error;
    /* The journal goes last: a file that still has it opens just as well. */
    if (result->is_inplace)
        result_discard_partial(result);
    else
        (void)!ftruncate(result->descriptor, (off_t)result->journal.start);
    return NULL;
}

/* The compressed file goes first, since the next run looks for one only beside a partial file. */
static struct error *commit_compressed(struct result_file *result, bool may_replace)
{
    struct stat compressed;
    if (stat(result->compressed_path, &compressed) != 0)
        return error_from_errno("cannot open %s", result->compressed_path);
    struct error *error =
        put_in_place(result, result->compressed_path,
                     (size_t)compressed.st_size + METADATA_ALLOWANCE, may_replace);
    unlink(result->compressed_path);
    if (!error)
        result_discard_partial(result);
    return error;
}

static struct error *store_late_warnings(struct result_file *result, const char *warnings)
{
    /* On NFS the lock that came with the partial file would collide with the edit's. */
    struct flock lock = {.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (is_at_path(result->descriptor, result->path))
        fcntl(result->descriptor, F_OFD_SETLK, &lock);
    return error_add_context(inplace_amend(result, warnings),
                             "the result is in %s, but lacks this run's warnings", result->path);
}

struct error *result_commit(struct result_file *result, bool may_replace)
{
    char *warnings = warnings_join(result->description->warnings);
    if (!warnings)
        return error_out_of_memory();
    bool are_late = !result->stored_warnings || strcmp(warnings, result->stored_warnings) != 0;
    bool is_copied = result_needs_compression(result->description);
    struct error *error = NULL;
    if (!is_copied && are_late && result_bytes(result->description) <= QUICKLY_COPIED_BYTES) {
        error = result_compress(result, NULL, NULL);
        is_copied = true;
    }
    if (!error)
        error = is_copied ? commit_compressed(result, may_replace)
                          : commit_partial(result, may_replace);
    result->is_committed = !error;
    if (!error && are_late && !is_copied)
        error = store_late_warnings(result, warnings);
    free(warnings);
    if (result->is_committed)
        return error;
    return error_add_context(
        error, "the result is complete in %s, and --resume will try again to put it in place",
        result->partial_path);
}
