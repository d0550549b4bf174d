#include "formats/pictures/picture.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

struct error *page_blame(const char *path, size_t page, struct error *error)
{
    return page == 0 ? error_add_context(error, "%s", path)
                     : error_add_context(error, "%s, page %zu", path, page);
}

/* A source names itself. */
static struct error *blame(const struct picture *picture, struct error *error)
{
    return picture->format == &picture_array ? error
                                             : page_blame(picture->path, picture->page, error);
}

static struct error *explain_no_picture(const char *path)
{
    int descriptor = -1;
    size_t size = 0;
    struct error *error = file_open_to_read(path, &descriptor, &size);
    if (error)
        return error;
    close(descriptor);
    return error_refused("%s is %s", path,
                         size ? "neither a TIFF, PNG, JPEG nor BMP file; save it as one of those"
                              : "empty");
}

struct error *picture_open(struct picture *picture)
{
    static const struct picture_format *const formats[] = {[KIND_TIFF] = &picture_tiff,
                                                           [KIND_PNG] = &picture_png,
                                                           [KIND_JPEG] = &picture_jpeg,
                                                           [KIND_BMP] = &picture_bmp};
    const char *path = picture->path;
    enum file_kind kind = kind_by_contents(path);
    if (kind == KIND_OTHER && kind_is_picture(kind_by_suffix(path)))
        return explain_no_picture(path);
    const struct picture_format *format = kind_is_picture(kind) ? formats[kind] : &picture_array;
    if (!format->open)
        return error_refused("%s: this build cannot read %s files; install %s, then configure "
                             "and build slabcorr again",
                             path, kind_name(kind), format->library);
    picture->format = format;
    picture->has_page = true;
    struct error *error = picture->log && format != &picture_array
                              ? name_list_take(&picture->log->files, strdup(path))
                              : NULL;
    return error ? error : blame(picture, format->open(picture));
}

struct error *picture_advance(struct picture *picture)
{
    picture->has_page = picture->format->advance != NULL;
    return picture->has_page ? blame(picture, picture->format->advance(picture)) : NULL;
}

struct error *picture_seek(struct picture *picture, size_t page, struct page_place place)
{
    if (page == picture->page || !picture->format->seek)
        return NULL;
    picture->page = page;
    picture->place = place;
    return blame(picture, picture->format->seek(picture));
}

struct error *picture_read(struct picture *picture, void *pixels)
{
    return blame(picture, picture->format->read(picture, pixels));
}

void picture_close(struct picture *picture)
{
    if (picture->state)
        picture->format->close(picture);
    picture->state = NULL;
    contents_release(&picture->contents);
}
