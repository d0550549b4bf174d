/* Picture files, and series of any files, as one array with a chunk for each page. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/pictures/page_axes.h"
#include "formats/pictures/page_reader.h"
#include "formats/pictures/series.h"
#include "formats/source_formats.h"
#include "io/locator.h"
#include "io/stack.h"

struct pictures {
    struct source source;
    struct source_part part;
    struct page_list list;
    struct page_reader reader;
    int page_axes;
    int descriptor; /* of the only file, if its pages are plain; or -1 */
};

static bool probe(const char *name)
{
    return name_is_list(name) || names_a_series(name) || kind_is_picture(kind_of_name(name));
}

static struct error *list_names(const struct source_request *request, struct name_list *names,
                                struct warnings *warnings, bool *is_list)
{
    struct name_list given = {0};
    struct error *error = name_split(request->name, &given);
    *is_list = given.count > 1;
    for (size_t i = 0; !error && i < given.count; i++) {
        const char *name = given.names[i];
        if (!names_a_series(name))
            error = name_list_take(names, strdup(name));
        else if (given.count > 1 && is_folder(name))
            error = error_refused("%s is a folder, and several stacks need --each, which gives "
                                  "each its own result",
                                  name);
        else
            error = series_expand(name, names, is_list);
    }
    name_list_release(&given);
    if (!error)
        series_leave_out(names, request->not_frames, warnings);
    return error;
}

static size_t count_image_axes(struct frame_form form)
{
    return form.channels > 1 ? 3 : 2;
}

/* With one more letter than the files have axes, --axes gives the files one of their own. */
static struct error *find_axes(const struct page_list *list, const char *letters, bool is_list,
                               struct hyperstack *axes)
{
    struct error *error = NULL;
    if (letters) {
        error = page_axes_find(list, JOIN_FILES, axes);
        size_t rank = error ? 0 : strlen(axes->letters) + count_image_axes(page_list_form(list));
        if (strlen(letters) == rank && (!is_list || strpbrk(letters, "zZ")))
            return NULL;
        error_free(error);
    }
    error = is_list ? page_axes_require_single_frames(list) : NULL;
    return error ? error : page_axes_find(list, JOIN_FRAMES, axes);
}

static bool are_plain(const struct page_list *list)
{
    for (size_t i = 0; i < list->page_count; i++)
        if (!list->pages[i].place.is_plain ||
            list->pages[i].place.swapped != list->pages[0].place.swapped)
            return false;
    return true;
}

static struct error *describe(struct pictures *own, const struct hyperstack *axes)
{
    struct frame_form form = page_list_form(&own->list);
    size_t count = strlen(axes->letters), extents[MAX_PAGE_AXES + 3];
    memcpy(extents, axes->extents, sizeof axes->extents);
    memcpy(extents + count, (size_t[]){form.height, form.width, form.channels}, 3 * sizeof(size_t));
    bool is_plain = are_plain(&own->list);
    struct source_part *part = &own->part;
    *part = (struct source_part){.type = form.type,
                                 .swapped = is_plain && own->list.pages[0].place.swapped,
                                 .access = is_plain ? ACCESS_FILE : ACCESS_DECODER,
                                 .chunked = true};
    struct error *error = part_set_extents(part, (int)(count + count_image_axes(form)), extents);
    for (size_t axis = 0; axis < count; axis++)
        part->chunk[axis] = 1;
    own->page_axes = (int)count;
    snprintf(own->source.letters, sizeof own->source.letters, "%syx%s", axes->letters,
             form.channels > 1 ? "c" : "");
    if (*axes->array_letters && (strlen(axes->array_letters) != (size_t)part->rank ||
                                 !are_axis_letters(axes->array_letters)))
        error = error_first(error, error_refused("%s: its pages do not fit its axes, %s",
                                                 own->source.name, axes->array_letters));
    else if (*axes->array_letters)
        snprintf(own->source.letters, sizeof own->source.letters, "%s", axes->array_letters);
    own->source.scale = axes->scale;
    size_t size = 0;
    if (!error && is_plain && own->list.file_count == 1)
        error = file_open_to_read(own->list.files[0].path, &own->descriptor, &size);
    return error ? error : source_set_only_part(&own->source, part);
}

static struct error *list_pages(struct pictures *own, const struct source_request *request,
                                bool *is_list)
{
    struct input_log *log = own->list.log;
    struct name_list names = {0};
    size_t first_file = log->files.count;
    struct error *error = list_names(request, &names, &log->warnings, is_list);
    if (!error) {
        series_sort(&names, &log->warnings);
        own->source.name = name_is_list(request->name) ? text_format("%s to %s", names.names[0],
                                                                     names.names[names.count - 1])
                                                       : strdup(request->name);
        error = own->source.name ? page_list_make(&own->list, &names) : error_out_of_memory();
    }
    name_list_release(&names);
    return error ? error : input_log_join_files(log, first_file);
}

static struct error *open_pictures(const struct source_request *request, struct input_log *log,
                                   struct source **source)
{
    struct pictures *own = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    *source = &own->source;
    *own = (struct pictures){
        {&pictures_format}, .list = {log, .completes_sets = true}, .descriptor = -1};
    page_reader_start(&own->reader, &own->list);
    struct hyperstack axes;
    bool is_list = false;
    struct error *error = list_pages(own, request, &is_list);
    if (!error)
        error = page_axes_require_one_image(&own->list);
    if (!error)
        error = find_axes(&own->list, request->axes, is_list, &axes);
    if (!error)
        error = page_list_check_forms(&own->list);
    return error ? error : describe(own, &axes);
}

static void close_pictures(struct source *source)
{
    struct pictures *own = (struct pictures *)source;
    if (own->descriptor >= 0)
        close(own->descriptor);
    page_reader_release(&own->reader);
    page_list_release(&own->list);
    source_release(source);
    free(own);
}

static size_t page_at(const struct pictures *own, const size_t *corner)
{
    size_t page = 0;
    for (int axis = 0; axis < own->page_axes; axis++)
        page = page * own->part.extents[axis] + corner[axis];
    return page;
}

static void put_back(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count)
{
    (void)part;
    for (size_t i = 0; i < count; i++)
        if (places[i].descriptor != ((struct pictures *)source)->descriptor)
            close(places[i].descriptor);
}

static struct error *locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count)
{
    const struct pictures *own = (struct pictures *)source;
    for (size_t i = 0; own->part.access == ACCESS_FILE && i < count; i++) {
        const struct listed_page *page = &own->list.pages[page_at(own, places[i].corner)];
        places[i].descriptor = own->descriptor;
        places[i].address = page->place.address;
        places[i].bytes = SIZE_MAX;
        size_t size = 0;
        struct error *error =
            own->descriptor < 0
                ? file_open_to_read(own->list.files[page->file].path, &places[i].descriptor, &size)
                : NULL;
        if (error) {
            put_back(source, part, places, i);
            return error_as_failure(error);
        }
    }
    return NULL;
}

static struct error *decode(struct source *source, const size_t *corner, void *pixels)
{
    struct pictures *own = (struct pictures *)source;
    return error_as_failure(page_reader_read(&own->reader, page_at(own, corner), pixels));
}

/* A page that is decoded names its own file. */
static struct error *blame(const struct source *source, size_t part, struct error *error)
{
    return source->parts[part]->access == ACCESS_DECODER
               ? error
               : error_add_context(error, "%s", source->name);
}

const struct source_format pictures_format = {
    .probe = probe,
    .open = open_pictures,
    .close = close_pictures,
    .locate = locate,
    .put_back = put_back,
    .decode = decode,
    .blame = blame,
};
