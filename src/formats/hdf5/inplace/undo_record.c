#include "formats/hdf5/inplace/undo_record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/hdf5/inplace/sheltered_call.h"

#define RECORD_SUFFIX ".slabcorr-undo"

struct record {
    char *path;
    char *draft_path; /* so that a record under its own name is always whole */
    char *folder;
};

static struct error *name_record(struct record *record, const char *path)
{
    *record = (struct record){text_format("%s" RECORD_SUFFIX, path),
                              text_format("%s" RECORD_SUFFIX ".new", path), path_folder(path)};
    return record->path && record->draft_path && record->folder ? NULL : error_out_of_memory();
}

static void release_record(struct record *record)
{
    free(record->path);
    free(record->draft_path);
    free(record->folder);
}

static void remove_record(const struct record *record)
{
    if (unlink(record->path) == 0)
        folder_sync(record->folder);
}

struct application {
    struct record record;
    const struct patch *patch;
    int descriptor;
    uint8_t *encoded;
    size_t encoded_bytes;
    mode_t mode; /* the file's, since the record shows some of its bytes */
};

/* Returns an errno, or 0. */
static int store_record(const struct application *application)
{
    const struct record *record = &application->record;
    unlink(record->draft_path);
    int draft =
        open(record->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, application->mode);
    if (draft < 0)
        return errno;
    bool stored = file_write_at(draft, application->encoded, application->encoded_bytes, 0) &&
                  fsync(draft) == 0 && rename(record->draft_path, record->path) == 0 &&
                  folder_sync(record->folder);
    int failure = stored ? 0 : errno;
    close(draft);
    unlink(record->draft_path);
    return failure;
}

static int record_and_apply(void *context)
{
    const struct application *application = context;
    int failure = store_record(application);
    if (failure)
        return failure;
    if (!patch_write(application->patch, PATCH_AFTER, application->descriptor))
        return errno;
    remove_record(&application->record);
    return 0;
}

static struct error *prepare(struct application *application, struct patch *patch)
{
    struct stat status;
    if (fstat(application->descriptor, &status) != 0)
        return error_from_errno("cannot examine it");
    application->mode = status.st_mode & DEFFILEMODE;
    struct error *error = patch_take_fingerprint(patch, application->descriptor);
    enum patch_state state = PATCH_FOREIGN;
    if (!error)
        error = patch_examine(patch, application->descriptor, &state);
    if (error)
        return error;
    if (state != PATCH_UNAPPLIED)
        return error_failed("another program changed it meanwhile");
    application->encoded = patch_encode(patch, &application->encoded_bytes);
    return application->encoded ? NULL : error_out_of_memory();
}

/* Without a record, either nothing was changed or all of it was. */
static bool take_back(const struct application *application)
{
    enum patch_state state = PATCH_FOREIGN;
    struct error *error = patch_examine(application->patch, application->descriptor, &state);
    bool is_untouched = !error && state == PATCH_UNAPPLIED;
    error_free(error);
    if (!is_untouched && file_exists(application->record.path))
        is_untouched = patch_write(application->patch, PATCH_BEFORE, application->descriptor);
    if (is_untouched)
        remove_record(&application->record);
    return is_untouched;
}

struct error *undo_record_apply(const char *path, int descriptor, struct patch *patch,
                                bool *is_untouched)
{
    struct application application = {.patch = patch, .descriptor = descriptor};
    struct error *error = name_record(&application.record, path);
    if (!error)
        error = prepare(&application, patch);
    /* A file that another program has changed may also have grown. */
    *is_untouched = false;
    int failure = error ? 0 : sheltered_call(record_and_apply, &application);
    if (failure) {
        errno = failure;
        error = error_from_errno("cannot link the result");
        *is_untouched = take_back(&application);
        if (file_exists(application.record.path))
            error = error_add_context(error, "keep %s, which the next run repairs it from",
                                      application.record.path);
    }
    free(application.encoded);
    release_record(&application.record);
    return error;
}

static struct error *read_record(const struct record *record, struct patch *patch, uid_t *owner)
{
    int descriptor = open(record->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return error_from_errno("cannot open the record");
    struct stat status = {0};
    bool is_plausible = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                        (size_t)status.st_size <= PATCH_MAX_RECORD_BYTES;
    *owner = status.st_uid;
    size_t bytes = is_plausible ? (size_t)status.st_size : 0;
    uint8_t *encoded = malloc(bytes + 1);
    ptrdiff_t count = encoded ? file_read_at(descriptor, encoded, bytes, 0) : -1;
    struct error *error = count < 0 ? error_from_errno("cannot read the record")
                                    : patch_decode(patch, encoded, (size_t)count);
    free(encoded);
    close(descriptor);
    return error;
}

static struct error *examine_file(const char *path, const struct patch *patch,
                                  enum patch_state *state)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_from_errno("cannot open it");
    struct error *error = patch_examine(patch, descriptor, state);
    /* After a kill, what was just read may be in memory alone, and still need the record. */
    if (!error && fsync(descriptor) != 0 && errno != EINVAL && errno != EROFS)
        error = error_from_errno("cannot sync it");
    close(descriptor);
    return error;
}

/* Going back needs nothing but the record; going forward would also trust the appended part. */
static struct error *mend(const char *path, const struct patch *patch, uid_t record_owner)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return error_from_errno("a user who may write to it must run `slabcorr inspect` on it");
    struct stat status;
    struct error *error = NULL;
    /* In a shared folder, anyone could leave a record beside a file that they may not write to. */
    if (record_owner != geteuid() &&
        (fstat(descriptor, &status) != 0 || record_owner != status.st_uid))
        error = error_refused("the record's owner must run `slabcorr inspect` on it");
    if (!error)
        error = lock_as_hdf5_writer(descriptor);
    if (!error && !patch_write(patch, PATCH_BEFORE, descriptor))
        error = error_from_errno("cannot write it");
    close(descriptor);
    return error;
}

/* Without a lock, only time tells a record that was left from one that is in use. */
static bool is_left_over(const struct record *record, const struct turn *turn)
{
    bool must_wait = !turn->is_exclusive && access(record->folder, W_OK) == 0;
    for (int attempt = 0; must_wait && attempt < LOCK_ATTEMPTS && file_exists(record->path);
         attempt++)
        usleep(LOCK_PAUSE_MICROSECONDS);
    return file_exists(record->path);
}

static struct error *repair_from(const struct record *record, const char *path)
{
    struct patch patch = {0};
    enum patch_state state = PATCH_FOREIGN;
    uid_t owner = 0;
    struct error *error = read_record(record, &patch, &owner);
    if (!error)
        error = examine_file(path, &patch, &state);
    if (!error && state == PATCH_FOREIGN)
        error = error_refused("the file has been changed or replaced since; if all of it can be "
                              "read, as by h5dump, remove the record");
    if (!error && state == PATCH_TORN)
        error = mend(path, &patch, owner);
    if (!error)
        remove_record(record);
    patch_release(&patch);
    return error_add_context(error_as_refusal(error),
                             "a write into %s was cut short, and it cannot be repaired from %s",
                             path, record->path);
}

struct error *undo_record_repair_in_turn(const char *path, const struct turn *turn)
{
    struct record record;
    struct error *error = name_record(&record, path);
    if (!error && is_left_over(&record, turn))
        error = repair_from(&record, path);
    release_record(&record);
    return error;
}

struct error *undo_record_repair(const char *path)
{
    struct stat status;
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    const char *file = target ? target : path;
    struct record record;
    struct error *error = name_record(&record, file);
    if (!error && file_exists(record.path) && file_exists(file)) {
        struct turn turn;
        error = turn_wait(&turn, file);
        if (!error)
            error = undo_record_repair_in_turn(file, &turn);
        turn_end(&turn);
    }
    release_record(&record);
    free(target);
    return error;
}
