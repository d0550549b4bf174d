#include "formats/picture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

const struct picture_format *picture_format_of(const char *path)
{
    static const struct {
        char bytes[5];
        const struct picture_format *format;
    } signatures[] = {{"II*\0", &picture_tiff},
                      {"MM\0*", &picture_tiff},
                      {"II+\0", &picture_tiff},
                      {"MM\0+", &picture_tiff},
                      {"\x89PNG", &picture_png}};
    char start[4];
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    bool is_read = file_read_at(descriptor, start, sizeof start, 0) == sizeof start;
    close(descriptor);
    for (size_t i = 0; is_read && i < ARRAY_LENGTH(signatures); i++)
        if (memcmp(start, signatures[i].bytes, sizeof start) == 0)
            return signatures[i].format;
    return NULL;
}

struct error *picture_refuse_as_input(const char *path)
{
    const struct picture_format *format = picture_format_of(path);
    if (!format)
        return NULL;
    char *word = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&word, &size);
    if (!stream)
        return error_out_of_memory();
    shell_write_word(stream, path);
    struct error *error =
        stream_close(stream)
            ? error_refused("%s is a %s file, not an HDF5 file; convert it first: slabcorr import "
                            "%s -o STACK.h5 (for a series, name all of its files)",
                            path, format->name, word)
            : error_out_of_memory();
    free(word);
    return error;
}

struct error *picture_blame(const struct picture *picture, struct error *error)
{
    if (picture->page == 0)
        return error_add_context(error, "%s", picture->path);
    return error_add_context(error, "%s, page %zu", picture->path, picture->page);
}

struct error *picture_open(struct picture *picture, const char *path)
{
    *picture = (struct picture){path};
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_as_refusal(error_from_errno("cannot open %s", path));
    if (S_ISDIR(status.st_mode))
        return error_refused("%s is a folder; name the files in it, with a pattern like *.tif",
                             path);
    const struct picture_format *format = picture_format_of(path);
    if (!format)
        return error_refused("%s is %s", path,
                             S_ISREG(status.st_mode) && status.st_size == 0
                                 ? "empty"
                                 : "neither a TIFF nor a PNG file; save it as one of those");
    if (!format->open)
        return error_refused("%s: this build cannot read %s files; install %s, then configure "
                             "and build slabcorr again",
                             path, format->name, format->library);
    picture->format = format;
    picture->has_page = true;
    return picture_blame(picture, format->open(picture));
}

struct error *picture_advance(struct picture *picture)
{
    return picture_blame(picture, picture->format->advance(picture));
}

struct error *picture_read(struct picture *picture, void *pixels)
{
    return picture_blame(picture, picture->format->read(picture, pixels));
}

void picture_close(struct picture *picture)
{
    if (picture->state)
        picture->format->close(picture);
    picture->state = NULL;
    contents_release(&picture->contents);
}
