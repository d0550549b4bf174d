#include "formats/pictures/page_reader.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/strided_copy.h"

struct open_picture {
    struct picture picture;
    struct open_picture *next;
};

void page_reader_start(struct page_reader *reader, const struct page_list *list)
{
    *reader = (struct page_reader){list, PTHREAD_MUTEX_INITIALIZER};
}

static void discard(struct open_picture *own)
{
    if (own)
        picture_close(&own->picture);
    free(own);
}

static struct open_picture *take_idle(struct page_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    struct open_picture *own = reader->idle;
    reader->idle = own ? own->next : NULL;
    pthread_mutex_unlock(&reader->lock);
    return own;
}

static void keep_idle(struct page_reader *reader, struct open_picture *own)
{
    pthread_mutex_lock(&reader->lock);
    own->next = reader->idle;
    reader->idle = own;
    pthread_mutex_unlock(&reader->lock);
}

void page_reader_release(struct page_reader *reader)
{
    while (reader->idle)
        discard(take_idle(reader));
}

static struct error *read_plain(const char *path, const struct listed_page *page,
                                struct frame_form form, void *pixels)
{
    int descriptor = -1;
    size_t size = 0, bytes = frame_form_bytes(form);
    struct error *error = file_open_to_read(path, &descriptor, &size);
    if (error)
        return error;
    ptrdiff_t count = file_read_at(descriptor, pixels, bytes, page->place.address);
    if (count != (ptrdiff_t)bytes)
        error = count < 0 ? error_from_errno("cannot read") : error_failed("the file is truncated");
    else if (page->place.swapped)
        swap_byte_order(pixels, bytes, pixel_size(form.type));
    close(descriptor);
    return page_blame(path, page->page, error);
}

struct error *page_reader_read(struct page_reader *reader, size_t index, void *pixels)
{
    const struct listed_page *page = &reader->list->pages[index];
    const char *path = reader->list->files[page->file].path;
    struct frame_form form = reader->list->forms[page->form];
    if (page->place.is_plain)
        return read_plain(path, page, form, pixels);
    struct error *error = NULL;
    struct open_picture *own = take_idle(reader);
    if (!own || own->picture.path != path) {
        discard(own);
        own = calloc(1, sizeof *own);
        if (!own)
            return error_out_of_memory();
        own->picture.path = path;
        error = picture_open(&own->picture);
    }
    if (!error)
        error = picture_seek(&own->picture, page->page, page->place);
    if (!error && !frame_form_equal(own->picture.form, form))
        error = error_failed("%s changed while it was read; try again once it is complete", path);
    if (!error)
        error = picture_read(&own->picture, pixels);
    if (!error && own->picture.format->seek)
        keep_idle(reader, own);
    else
        discard(own);
    return error;
}
