#include "io/file_state.h"

#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

struct digest {
    size_t files;
    uint64_t hash; /* a sum, since a folder lists its files in no fixed order */
};

static void digest_add(struct digest *digest, uint64_t name, const struct stat *status)
{
    const int64_t state[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    digest->files++;
    digest->hash += hash_bytes(name, state, sizeof state);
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

static struct error *digest_folder(struct digest *digest, char *folder)
{
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_from_errno("cannot examine %s", folder);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        const char *key = entry->fts_path + strlen(folder);
        if (entry->fts_level > 0 && !is_of_array(entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            digest_add(digest, hash_bytes(HASH_START, key, strlen(key)), entry->fts_statp);
    }
    fts_close(walk);
    return NULL;
}

static struct error *write_digest(FILE *stream, char *const *names, size_t count,
                                  const char *written)
{
    struct digest digest = {0};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (stat(names[i], &status) != 0)
            return error_from_errno("cannot examine %s", names[i]);
        struct error *error = S_ISDIR(status.st_mode) ? digest_folder(&digest, names[i]) : NULL;
        if (error)
            return error;
        const char *name = path_base_name(names[i]);
        if (!S_ISDIR(status.st_mode) && !(written && same_file(written, names[i])))
            digest_add(&digest, hash_bytes(HASH_START, name, strlen(name)), &status);
    }
    fprintf(stream, "%zu files, whose sizes and times have the hash %016" PRIx64 "\n", digest.files,
            digest.hash);
    return NULL;
}

struct error *file_state_write(FILE *stream, char *const *names, size_t count, const char *written)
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
        return write_digest(stream, names, count, written);
    fprintf(stream, "%jd bytes, modified at %jd.%09ld\n", (intmax_t)status.st_size,
            (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return NULL;
}
