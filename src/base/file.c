#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

char *path_folder(const char *path)
{
    size_t length = (size_t)(path_base_name(path) - path);
    return length ? strndup(path, length > 1 ? length - 1 : 1) : strdup(".");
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
