#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"

ptrdiff_t file_read_at(int descriptor, void *data, size_t bytes, uint64_t offset)
{
    size_t done = 0;
    while (done < bytes) {
        ssize_t count =
            pread(descriptor, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    return (ptrdiff_t)done;
}

bool file_write_at(int descriptor, const void *data, size_t bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count =
            pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool file_reserve(int descriptor, uint64_t offset, size_t bytes)
{
    return fallocate(descriptor, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)bytes) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

bool file_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *file_open_to_read(const char *path, int *descriptor, size_t *size)
{
    struct stat status = {0};
    struct error *error = NULL;
    *descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*descriptor < 0 || fstat(*descriptor, &status) != 0)
        error = error_as_refusal(error_from_errno("cannot open %s", path));
    else if (!S_ISREG(status.st_mode))
        error = error_refused("cannot open %s: it is a %s", path,
                              S_ISDIR(status.st_mode) ? "folder" : "device or pipe");
    *size = (size_t)status.st_size;
    if (error && *descriptor >= 0) {
        close(*descriptor);
        *descriptor = -1;
    }
    return error;
}

struct error *file_read_text(const char *path, size_t most, char **text)
{
    int descriptor = -1;
    size_t size = 0;
    *text = NULL;
    struct error *error = file_open_to_read(path, &descriptor, &size);
    if (error)
        return error;
    *text = size <= most ? calloc(size + 1, 1) : NULL;
    if (size > most)
        error = error_refused("%s has %s, but may have at most %s", path, format_bytes(size).text,
                              format_bytes(most).text);
    else if (!*text)
        error = error_out_of_memory();
    else if (file_read_at(descriptor, *text, size, 0) < 0)
        error = error_from_errno("cannot read %s", path);
    close(descriptor);
    return error;
}

struct error *folder_list(const char *folder, struct name_list *paths)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return error_as_refusal(error_from_errno("cannot open %s", folder));
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    struct error *error = NULL;
    while (!error) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            error = errno ? error_from_errno("cannot list %s", folder) : NULL;
            break;
        }
        if (entry->d_name[0] != '.')
            error = name_list_take(paths, text_format("%s%s%s", folder, slash, entry->d_name));
    }
    closedir(entries);
    return error;
}

bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool same_place(const char *a, const char *b)
{
    char *folder_a = path_folder(a);
    char *folder_b = path_folder(b);
    bool same = same_file(a, b) || (folder_a && folder_b && same_file(folder_a, folder_b) &&
                                    strcmp(path_base_name(a), path_base_name(b)) == 0);
    free(folder_a);
    free(folder_b);
    return same;
}

bool is_at_path(int descriptor, const char *path)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

size_t free_bytes_beside(const char *path)
{
    struct statvfs volume;
    char *folder = path_folder(path);
    bool is_known = folder && statvfs(folder, &volume) == 0 && volume.f_blocks > 0;
    free(folder);
    return is_known ? size_multiply(volume.f_bavail, volume.f_frsize) : INT64_MAX;
}

bool folder_make(const char *folder)
{
    if (mkdir(folder, 0777) != 0 && errno == ENOENT) {
        char *above = path_folder(folder);
        if (above && strcmp(above, folder) != 0 && folder_make(above))
            mkdir(folder, 0777);
        free(above);
    }
    int cause = errno;
    bool exists = is_folder(folder);
    errno = cause;
    return exists;
}

/* Not every file system can sync a folder, nor every user read one. */
bool folder_sync(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    bool synced = fsync(descriptor) == 0 || (errno != EIO && errno != ENOSPC && errno != EDQUOT);
    close(descriptor);
    return synced;
}

bool stream_close(FILE *stream)
{
    bool has_failed = ferror(stream);
    return fclose(stream) == 0 && !has_failed;
}

bool file_is_writable(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        errno = EISDIR;
        return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
    }
    char *folder = errno == ENOENT ? path_folder(path) : NULL;
    bool writable = folder && access(folder, W_OK | X_OK) == 0;
    free(folder);
    return writable;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_suffix(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

char *path_renamed_here(const char *path, const char *suffix)
{
    const char *name = path_base_name(path), *dot = strrchr(name, '.');
    size_t length = dot && dot > name ? (size_t)(dot - name) : strlen(name);
    return text_format("%.*s%s", (int)length, name, suffix);
}

char *path_folder(const char *path)
{
    size_t length = (size_t)(path_base_name(path) - path);
    return length ? strndup(path, length > 1 ? length - 1 : 1) : strdup(".");
}

char *path_last_part(const char *path)
{
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    char *real = strspn(path + start, ".") == end - start ? realpath(path, NULL) : NULL;
    char *name = real ? strdup(path_base_name(real)) : strndup(path + start, end - start);
    free(real);
    return name;
}

char *path_join(const char *folder, const char *path)
{
    if (path[0] == '/' || strcmp(folder, ".") == 0)
        return strdup(path);
    while (starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return text_format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

char *path_absolute(const char *path)
{
    char *folder = realpath(".", NULL);
    char *absolute = path_join(folder ? folder : ".", path);
    free(folder);
    return absolute;
}
