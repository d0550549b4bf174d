#include "io/file_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

/* Each share of a store lists its folder, so more would gain little. */
enum { MOST_SHARES = 8 };

struct share {
    size_t index, count;
};

struct digest {
    size_t files;
    uint64_t hash; /* a sum, since a folder lists its files in no fixed order */
};

static void digest_add(struct digest *digest, uint64_t name, const struct stat *status)
{
    uint64_t sized = hash_bytes(name, &status->st_size, sizeof status->st_size);
    digest->files++;
    digest->hash += hash_bytes(sized, &status->st_mtim, sizeof status->st_mtim);
}

/* What else users and their programs leave in a store changes no pixel. */
static bool is_of_array(const char *name)
{
    return !name[strspn(name, "c.0123456789")] || strcmp(name, "zarr.json") == 0 ||
           strcmp(name, ".zarray") == 0 || strcmp(name, ".zattrs") == 0;
}

bool is_file_of(const char *path, const char *input)
{
    if (same_file(path, input))
        return true;
    if (!is_of_array(path_base_name(path)))
        return false;
    char *real = realpath(path, NULL);
    bool is_within = false;
    for (char *slash = NULL; real && !is_within && (slash = strrchr(real, '/'));) {
        *slash = '\0';
        is_within = same_file(real, input);
    }
    free(real);
    return is_within;
}

/* A folder of a store, and those that lead to it. */
struct trail {
    const struct trail *above;
    const struct stat *status;
    uint64_t key;       /* the hash of its path within the store */
    struct share share; /* of its entries */
};

static bool leads_back(const struct trail *trail, const struct stat *status)
{
    for (; trail; trail = trail->above)
        if (trail->status->st_dev == status->st_dev && trail->status->st_ino == status->st_ino)
            return true;
    return false;
}

/* fts and nftw would look each chunk up by its whole path, and fts holds all of a folder's entries.
 * Whatever cannot be examined is left for the reader to name. */
static void digest_folder(struct digest *digest, int parent, const char *name, struct trail trail)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    if (!entries) {
        if (folder >= 0)
            close(folder);
        return;
    }
    uint64_t prefix = hash_bytes(trail.key, "/", 1);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *child = entry->d_name;
        uint64_t key = hash_bytes(prefix, child, strlen(child));
        bool is_own = key % trail.share.count == trail.share.index;
        bool has_all_chunks = strcmp(child, "c") == 0; /* in version 3 */
        struct stat status;
        if (!(is_own || has_all_chunks) || strcmp(child, "..") == 0 || !is_of_array(child) ||
            fstatat(folder, child, &status, 0) != 0)
            continue;
        struct share share = has_all_chunks ? trail.share : (struct share){0, 1};
        if (S_ISREG(status.st_mode) && is_own)
            digest_add(digest, key, &status);
        else if (S_ISDIR(status.st_mode) && !leads_back(&trail, &status))
            digest_folder(digest, folder, child, (struct trail){&trail, &status, key, share});
    }
    closedir(entries);
}

struct survey {
    char *const *names;
    size_t count;
    const char *written;
    size_t share_count;
    struct digest digests[MOST_SHARES];
};

/* The threads share out the names of a series, or else what is in the one store. */
static struct error *digest_share(void *context, size_t index, int thread)
{
    (void)thread;
    struct survey *survey = context;
    struct share whole = {0, 1}, own = {index, survey->share_count};
    struct share of_names = survey->count > 1 ? own : whole;
    struct share of_chunks = survey->count > 1 ? whole : own;
    struct digest digest = {0};
    for (size_t i = of_names.index; i < survey->count; i += of_names.count) {
        const char *path = survey->names[i], *name = path_base_name(path);
        struct stat status;
        if (stat(path, &status) != 0)
            return error_from_errno("cannot examine %s", path);
        if (S_ISDIR(status.st_mode))
            digest_folder(&digest, AT_FDCWD, path,
                          (struct trail){NULL, &status, HASH_START, of_chunks});
        else if (!(survey->written && same_file(survey->written, path)))
            digest_add(&digest, hash_bytes(HASH_START, name, strlen(name)), &status);
    }
    survey->digests[index] = digest;
    return NULL;
}

static struct error *write_digest(FILE *stream, struct survey *survey, struct thread_pool *pool)
{
    survey->share_count = pool ? size_min((size_t)pool->size, MOST_SHARES) : 1;
    struct error *error = pool ? thread_pool_run(pool, digest_share, survey, survey->share_count)
                               : digest_share(survey, 0, 0);
    if (error)
        return error;
    struct digest sum = {0};
    for (size_t i = 0; i < survey->share_count; i++) {
        sum.files += survey->digests[i].files;
        sum.hash += survey->digests[i].hash;
    }
    fprintf(stream, "%zu files, whose sizes and times have the hash %016" PRIx64 "\n", sum.files,
            sum.hash);
    return NULL;
}

struct error *file_state_write(FILE *stream, char *const *names, size_t count, const char *written,
                               struct thread_pool *pool)
{
    struct stat status;
    char *path = realpath(names[0], NULL);
    if (!path || stat(path, &status) != 0) {
        struct error *error = error_from_errno("cannot examine %s", names[0]);
        free(path);
        return error;
    }
    fputs(count > 1                 ? "the series from "
          : S_ISDIR(status.st_mode) ? "the store "
                                    : "the file ",
          stream);
    text_write_printable(stream, path);
    fputs(" = ", stream);
    free(path);
    if (count > 1 || S_ISDIR(status.st_mode))
        return write_digest(stream, &(struct survey){names, count, written}, pool);
    fprintf(stream, "%jd bytes, modified at %jd.%09ld\n", (intmax_t)status.st_size,
            (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return NULL;
}
