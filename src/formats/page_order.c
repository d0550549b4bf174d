#include "formats/page_order.h"

#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "io/locator.h"

enum { IMAGES_SHOWN = 8 };

static struct error *add_file(struct page_order *order, const char *name)
{
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    size_t image = SIZE_MAX;
    const char *cursor = error || !locator.path ? NULL : locator.path + 1;
    if (cursor && (!read_count(&cursor, &image) || *cursor || image == SIZE_MAX))
        error = error_refused("%s: after the file's name only the number of an OME image may "
                              "follow, as in %s:/0",
                              name, locator.file);
    if (!error)
        error = list_grow(&order->files, order->file_count, sizeof *order->files);
    if (!error) {
        order->files[order->file_count++] =
            (struct listed_file){locator.file, image, order->page_count};
        locator.file = NULL;
    }
    locator_release(&locator);
    return error;
}

static struct error *list_pages(struct page_order *order, size_t group, struct picture *picture)
{
    struct error *error = NULL;
    while (!error && picture->has_page) {
        error = list_grow(&order->pages, order->page_count, sizeof *order->pages);
        if (error)
            break;
        order->pages[order->page_count++] = (struct listed_page){
            order->file_count - 1, picture->page, 0, group, SIZE_MAX, SIZE_MAX, picture->form};
        error = picture_advance(picture);
    }
    return error;
}

/* The first of `count` pages that is not before this one in their file. */
static size_t find_page(const struct listed_page *pages, size_t count, size_t page)
{
    size_t first = 0;
    while (first < count) {
        size_t middle = first + (count - first) / 2;
        if (pages[middle].page < page)
            first = middle + 1;
        else
            count = middle;
    }
    return first;
}

/* A page that was split from a stack keeps the stack's description, which is then dropped. */
static void place_pages(struct picture_contents *contents, struct listed_page *pages, size_t count)
{
    if (!contents->run_count && !contents->set && contents->image_count) {
        struct hyperstack *image = &contents->images[0];
        if (hyperstack_planes(image) != count) {
            *image = (struct hyperstack){.scale = image->scale};
            hyperstack_add_axis(image, 't', count);
        }
        for (size_t i = 0; i < count; i++)
            pages[i].image = 0, pages[i].plane = i;
    }
    for (const struct page_run *run = contents->runs; run < contents->runs + contents->run_count;
         run++)
        for (size_t i = find_page(pages, count, run->first_page);
             i < count && pages[i].page - run->first_page < run->count; i++) {
            pages[i].image = run->image;
            pages[i].plane = run->first_plane + (pages[i].page - run->first_page);
        }
    free(contents->runs);
    contents->runs = NULL;
    contents->run_count = 0;
}

static struct error *keep_chosen_image(struct page_order *order, size_t first)
{
    const struct listed_file *file = &order->files[order->file_count - 1];
    size_t images = size_max(file->contents.image_count, 1), kept = first;
    if (file->image == SIZE_MAX || (file->image == 0 && !file->contents.image_count))
        return NULL;
    if (file->image >= images)
        return error_refused("%s has %zu image%s, and they count from 0%s%s", file->path, images,
                             images == 1 ? "" : "s", *file->contents.problem.text ? "; " : "",
                             file->contents.problem.text);
    for (size_t i = first; i < order->page_count; i++)
        if (order->pages[i].image == file->image)
            order->pages[kept++] = order->pages[i];
    order->page_count = kept;
    return kept > first
               ? NULL
               : error_refused("the pages of image %zu are not in %s", file->image, file->path);
}

struct error *page_order_add(struct page_order *order, const char *name, bool keeps_order,
                             struct warnings *warnings)
{
    struct error *error = add_file(order, name);
    if (error)
        return error;
    size_t group = order->file_count - 1, first = order->page_count;
    struct listed_file *file = &order->files[group];
    struct picture picture;
    error = picture_open(&picture, file->path);
    for (size_t i = 0; picture.contents.set && !keeps_order && i < group; i++)
        if (order->files[i].contents.set == picture.contents.set &&
            order->files[i].image == file->image)
            group = i;
    if (!error)
        error = list_pages(order, group, &picture);
    file->contents = picture.contents;
    picture.contents = (struct picture_contents){0};
    picture_close(&picture);
    if (error)
        return error;
    if (*file->contents.problem.text)
        warnings_add(warnings,
                     "the OME description of %s cannot be read, so its pages are taken as "
                     "they are stored: %s",
                     file->path, file->contents.problem.text);
    place_pages(&file->contents, order->pages + first, order->page_count - first);
    return keep_chosen_image(order, first);
}

static int compare_pages(const void *one, const void *other)
{
    const struct listed_page *a = *(struct listed_page *const *)one,
                             *b = *(struct listed_page *const *)other;
    const size_t left[] = {a->group, a->image, a->plane}, right[] = {b->group, b->image, b->plane};
    for (size_t i = 0; i < ARRAY_LENGTH(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return (a > b) - (a < b);
}

struct error *page_order_settle(struct page_order *order)
{
    struct listed_page **sorted = calloc(order->page_count + 1, sizeof(struct listed_page *));
    if (!sorted)
        return error_out_of_memory();
    for (size_t i = 0; i < order->page_count; i++)
        sorted[i] = &order->pages[i];
    qsort(sorted, order->page_count, sizeof(struct listed_page *), compare_pages);
    for (size_t i = 0; i < order->page_count; i++)
        sorted[i]->place = i;
    free(sorted);
    return NULL;
}

/* NULL for a page that nothing describes. */
static const struct hyperstack *image_of(const struct page_order *order,
                                         const struct listed_page *page)
{
    const struct picture_contents *contents = &order->files[page->file].contents;
    return page->image < contents->image_count ? &contents->images[page->image] : NULL;
}

/* Free it. */
static char *list_images(const struct listed_file *file)
{
    struct name_list names = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < size_min(file->contents.image_count, IMAGES_SHOWN + 1); i++) {
        const struct hyperstack *image = &file->contents.images[i];
        error = name_list_take(&names, text_format("%s:/%zu (%s%s%s)", file->path, i,
                                                   image->name.text, *image->name.text ? ", " : "",
                                                   hyperstack_describe(image).text));
    }
    char *list = error ? NULL : name_list_join(&names, ", ", IMAGES_SHOWN);
    error_free(error);
    name_list_release(&names);
    return list;
}

/* The first page that is of another image than the one before it in the same group; or NULL. */
static const struct listed_page *find_second_image(const struct page_order *order)
{
    for (const struct listed_page *page = order->pages + 1; page < order->pages + order->page_count;
         page++)
        if (page->group == page[-1].group && page->image != page[-1].image &&
            image_of(order, page) && image_of(order, page - 1))
            return page;
    return NULL;
}

void page_order_warn(const struct page_order *order, struct warnings *warnings)
{
    const struct listed_page *second = find_second_image(order);
    if (second) {
        const struct listed_file *file = &order->files[second->file];
        char *list = list_images(file);
        warnings_add(warnings,
                     "%s has %zu images, such as stage positions, and they are joined; to "
                     "take one, name it: %s",
                     file->path, file->contents.image_count, list ? list : "FILE:/0");
        free(list);
    }
    bool has_axes = false, has_strays = false;
    for (const struct listed_page *page = order->pages; page < order->pages + order->page_count;
         page++) {
        const struct hyperstack *image = image_of(order, page);
        const struct listed_file *file = &order->files[page->file];
        if (image && !has_axes && (strlen(image->letters) > 1 || *image->letters == 'c')) {
            has_axes = true;
            warnings_add(warnings,
                         "%s has %s, and each page becomes a frame; --keep-axes keeps them apart",
                         file->path, hyperstack_describe(image).text);
        }
        if (!image && !has_strays && file->contents.image_count) {
            has_strays = true;
            warnings_add(warnings,
                         "the OME description of %s does not place its page %zu, which comes "
                         "last; %s:/0 leaves out such pages",
                         file->path, page->page, file->path);
        }
    }
}

/* The slowest axis ends where the planes do, as after an acquisition that was stopped. */
static struct error *find_group_axes(const struct page_order *order, size_t group,
                                     struct hyperstack *axes)
{
    const struct listed_file *file = &order->files[group];
    const struct hyperstack *image = NULL;
    size_t count = 0, first_place = SIZE_MAX;
    bool is_alone = !file->contents.set && group + 1 < order->file_count;
    const struct listed_page *first = order->pages + file->first_page,
                             *end =
                                 order->pages + (is_alone ? file[1].first_page : order->page_count);
    for (const struct listed_page *page = first; page < end; page++)
        if (page->group == group) {
            image = count++ ? image : image_of(order, page);
            first_place = size_min(first_place, page->place);
        }
    *axes = image ? *image : (struct hyperstack){0};
    if (!file->contents.image_count) {
        hyperstack_add_axis(axes, 't', count);
        return NULL;
    }
    size_t each = *axes->letters ? hyperstack_planes(axes) / axes->extents[0] : 1;
    bool fills = image && count % each == 0;
    for (const struct listed_page *page = first; page < end; page++)
        fills &= page->group != group || page->plane == page->place - first_place;
    if (!fills)
        return error_refused("--keep-axes: the %zu pages from %s do not fill its %s; name all the "
                             "files of its set, or one image as %s:/0",
                             count, file->path, hyperstack_describe(axes).text, file->path);
    if (*axes->letters)
        axes->extents[0] = count / each;
    return NULL;
}

/* Files follow each other in time. */
static struct hyperstack with_time_first(struct hyperstack axes)
{
    if (axes.letters[0] == 't')
        return axes;
    struct hyperstack longer = {"t", {1}, axes.scale};
    for (size_t axis = 0; axes.letters[axis]; axis++)
        hyperstack_add_axis(&longer, axes.letters[axis], axes.extents[axis]);
    return longer;
}

struct error *page_order_find_axes(const struct page_order *order, struct hyperstack *whole)
{
    struct error *error = find_group_axes(order, 0, whole);
    for (size_t i = 1; !error && i < order->page_count; i++) {
        const struct listed_page *page = &order->pages[i];
        if (page->file != page->group || page[-1].file == page->file)
            continue;
        struct hyperstack axes;
        error = find_group_axes(order, page->group, &axes);
        axes = with_time_first(axes);
        *whole = with_time_first(*whole);
        if (!error && (strcmp(axes.letters, whole->letters) != 0 ||
                       memcmp(axes.extents + 1, whole->extents + 1,
                              sizeof axes.extents - sizeof(size_t)) != 0))
            error = error_refused("--keep-axes: %s has %s, but the files before it have %s",
                                  order->files[page->file].path, hyperstack_describe(&axes).text,
                                  hyperstack_describe(whole).text);
        whole->extents[0] += axes.extents[0];
    }
    if (!error && hyperstack_planes(whole) != order->page_count)
        error = error_refused("--keep-axes: these files have too many axes");
    return error;
}

void page_order_release(struct page_order *order)
{
    for (size_t i = 0; i < order->file_count; i++) {
        free(order->files[i].path);
        contents_release(&order->files[i].contents);
    }
    free(order->files);
    free(order->pages);
    *order = (struct page_order){0};
}
