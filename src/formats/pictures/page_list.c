#include "formats/pictures/page_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "base/limits.h"
#include "base/scan.h"
#include "io/locator.h"

/* A path inside any other kind of file stays part of its name. */
static struct error *add_file(struct page_list *list, const char *name)
{
    if (list->file_count == LIMIT_FILES)
        return error_refused("%s: a stack may have at most %d files", name, LIMIT_FILES);
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    size_t image = NO_IMAGE;
    bool has_number = !error && locator.path && kind_is_picture(kind_of_name(name));
    const char *cursor = has_number ? locator.path + 1 : NULL;
    if (cursor && (!read_count(&cursor, &image) || *cursor || image >= NO_IMAGE))
        error = error_refused("%s: after the file's name only the number of an OME image may "
                              "follow, as in %s:/0",
                              name, locator.file);
    if (!error)
        error = list_grow(&list->files, list->file_count, sizeof *list->files);
    if (!error) {
        char *path = strdup(has_number ? locator.file : name);
        list->files[list->file_count++] = (struct listed_file){path, (uint32_t)image};
        error = path ? NULL : error_out_of_memory();
    }
    locator_release(&locator);
    return error;
}

static struct error *add_page(struct page_list *list, const struct picture *picture)
{
    if (list->page_count == LIMIT_PAGES || picture->page >= LIMIT_PAGES)
        return error_refused("%s: files may have at most %d pages in all", picture->path,
                             LIMIT_PAGES);
    struct error *error = NULL;
    if (!list->form_count || !frame_form_equal(list->forms[list->form_count - 1], picture->form)) {
        error = list_grow(&list->forms, list->form_count, sizeof *list->forms);
        if (!error)
            list->forms[list->form_count++] = picture->form;
    }
    if (!error)
        error = list_grow(&list->pages, list->page_count, sizeof *list->pages);
    if (!error)
        list->pages[list->page_count++] = (struct listed_page){
            .file = (uint32_t)list->file_count - 1,
            .page = (uint32_t)picture->page,
            .form = (uint32_t)list->form_count - 1,
            .image = NO_IMAGE,
            .plane = SIZE_MAX,
            .place = picture->place,
        };
    return error;
}

static int compare_files(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

static int compare_runs(const void *one, const void *other)
{
    const struct page_run *a = one, *b = other;
    int order = compare_files(a->file, b->file);
    return order ? order : (a->image > b->image) - (a->image < b->image);
}

/* The first of a file's, among runs that are sorted; NULL if it has none. */
static const struct page_run *find_runs(const struct picture_contents *contents, const char *file)
{
    size_t first = 0;
    for (size_t end = contents->run_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_files(contents->runs[middle].file, file) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first < contents->run_count && compare_files(contents->runs[first].file, file) == 0
               ? &contents->runs[first]
               : NULL;
}

/* Each file of a set may describe all of them, so that is read once. */
static const struct page_run *find_in_last_set(const struct page_list *list, const char *path)
{
    if (!list->description_count)
        return NULL;
    const struct listed_description *last = &list->descriptions[list->description_count - 1];
    const char *first_path = list->files[last->file].path;
    size_t folder = (size_t)(path_base_name(first_path) - first_path);
    return last->contents.set && !last->contents.is_renamed &&
                   strncmp(path, first_path, folder) == 0
               ? find_runs(&last->contents, path + folder)
               : NULL;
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

static void place_by_runs(const struct picture_contents *contents, const struct page_run *first,
                          struct listed_page *pages, size_t count)
{
    for (const struct page_run *run = first;
         run < contents->runs + contents->run_count && compare_files(run->file, first->file) == 0;
         run++)
        for (size_t i = find_page(pages, count, run->first_page);
             i < count && pages[i].page - run->first_page < run->count; i++) {
            pages[i].image = (uint32_t)run->image;
            pages[i].plane = run->first_plane + (pages[i].page - run->first_page);
        }
}

/* A page that was split from a stack keeps the stack's description, which is then dropped. */
static void place_in_order(struct page_list *list, struct picture *picture,
                           struct listed_page *pages, size_t count)
{
    struct hyperstack *image = &picture->contents.images[0];
    size_t planes = hyperstack_planes(image);
    bool has_channels = strlen(image->letters) > 1 || *image->letters == 'c';
    bool is_telling =
        count > 1 ? strpbrk(image->letters, "zc") != NULL : has_channels && list->file_count == 1;
    if (planes != count && (is_telling || (list->is_one_file && planes > count)))
        warnings_add(&list->log->warnings,
                     "%s describes %s, but has %zu page%s, so each is taken for a frame; --frames "
                     "chooses among them",
                     picture->path, hyperstack_describe(image).text, count, count == 1 ? "" : "s");
    if (planes != count) {
        if (strpbrk(image->letters, "zc"))
            image->scale.time_step = 0;
        *image = (struct hyperstack){.scale = image->scale};
        hyperstack_add_axis(image, 't', count);
    }
    for (size_t i = 0; i < count; i++)
        pages[i].image = 0, pages[i].plane = i;
}

static bool is_same_scale(const struct scale *a, const struct scale *b)
{
    bool is_same = a->time_step == b->time_step && strcmp(a->time_unit, b->time_unit) == 0 &&
                   strcmp(a->length_unit, b->length_unit) == 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        is_same &= a->pixel_size[axis] == b->pixel_size[axis];
    return is_same;
}

/* As the files of a series are, once their pages are placed. */
static bool say_the_same(const struct picture_contents *a, const struct picture_contents *b)
{
    if (a->set || b->set || a->image_count != b->image_count || a->image_count > 1)
        return false;
    return !a->image_count ||
           (strcmp(a->images->letters, b->images->letters) == 0 &&
            strcmp(a->images->array_letters, b->images->array_letters) == 0 &&
            memcmp(a->images->extents, b->images->extents, sizeof a->images->extents) == 0 &&
            is_same_scale(&a->images->scale, &b->images->scale));
}

static struct error *take_description(struct page_list *list, struct picture *picture, size_t first)
{
    struct picture_contents *contents = &picture->contents;
    if (*contents->problem.text)
        warnings_add(&list->log->warnings,
                     "the OME description of %s cannot be read, so its pages are taken as "
                     "they are stored: %s",
                     list->files[list->file_count - 1].path, contents->problem.text);
    if (contents->run_count)
        qsort(contents->runs, contents->run_count, sizeof *contents->runs, compare_runs);
    const struct page_run *own = find_runs(contents, NULL);
    if (own)
        place_by_runs(contents, own, list->pages + first, list->page_count - first);
    else if (!contents->run_count && contents->image_count)
        place_in_order(list, picture, list->pages + first, list->page_count - first);
    size_t count = list->description_count;
    if (count && say_the_same(&list->descriptions[count - 1].contents, contents))
        return NULL;
    struct error *error = list_grow(&list->descriptions, count, sizeof *list->descriptions);
    if (error)
        return error;
    list->descriptions[list->description_count++] =
        (struct listed_description){*contents, list->file_count - 1};
    *contents = (struct picture_contents){0};
    return NULL;
}

static size_t find_group(const struct page_list *list, size_t file)
{
    uint64_t set = page_list_contents(list, file)->set;
    for (size_t i = 0; set && !list->keeps_order && i < list->description_count; i++) {
        const struct listed_description *other = &list->descriptions[i];
        if (other->contents.set == set && list->files[other->file].image == list->files[file].image)
            return other->file;
    }
    return file;
}

static struct error *keep_chosen_image(struct page_list *list, size_t first)
{
    size_t index = list->file_count - 1, kept = first, group = find_group(list, index);
    const struct listed_file *file = &list->files[index];
    const struct picture_contents *contents = page_list_contents(list, index);
    size_t images = size_max(contents->image_count, 1);
    if (file->image != NO_IMAGE && file->image >= images)
        return error_refused("%s has %zu image%s, and they count from 0%s%s", file->path, images,
                             images == 1 ? "" : "s", *contents->problem.text ? "; " : "",
                             contents->problem.text);
    for (size_t i = first; i < list->page_count; i++) {
        list->pages[i].group = (uint32_t)group;
        if (file->image == NO_IMAGE || !contents->image_count ||
            list->pages[i].image == file->image)
            list->pages[kept++] = list->pages[i];
    }
    list->page_count = kept;
    return NULL;
}

static struct error *list_last_file(struct page_list *list)
{
    struct listed_file *file = &list->files[list->file_count - 1];
    size_t first = list->page_count;
    const struct page_run *runs = find_in_last_set(list, file->path);
    struct picture picture = {file->path, list->log, .wants_contents = !runs};
    struct error *error = picture_open(&picture);
    while (!error && picture.has_page) {
        error = add_page(list, &picture);
        if (!error)
            error = picture_advance(&picture);
    }
    if (!error && runs)
        place_by_runs(&list->descriptions[list->description_count - 1].contents, runs,
                      list->pages + first, list->page_count - first);
    else if (!error)
        error = take_description(list, &picture, first);
    picture_close(&picture);
    file->description = (uint32_t)list->description_count - 1;
    return error ? error : keep_chosen_image(list, first);
}

static struct error *add_member(struct page_list *list, const char *name)
{
    const char *first = list->files[0].path;
    char *path = text_format("%.*s%s", (int)(path_base_name(first) - first), first, name);
    struct error *error = path ? NULL : error_out_of_memory();
    if (path && !file_exists(path))
        error = error_refused("%s is one of an OME set whose %s is missing; if they were renamed, "
                              "name all the files of its set. `import` copies one file's pages",
                              first, path);
    if (!error)
        error = add_file(list, path);
    free(path);
    if (error)
        return error;
    list->files[list->file_count - 1].image = list->files[0].image;
    return list_last_file(list);
}

/* Without a choice among several images, there is no telling which files are needed. */
static struct error *complete_set(struct page_list *list)
{
    const struct picture_contents contents = *page_list_contents(list, 0);
    if (!contents.set || (contents.image_count > 1 && list->files[0].image == NO_IMAGE))
        return NULL;
    struct error *error = NULL;
    const char *last = NULL;
    for (size_t i = 0; !error && i < contents.run_count; i++) {
        const struct page_run *run = &contents.runs[i];
        if (compare_files(run->file, last) != 0 &&
            (contents.image_count == 1 || run->image == list->files[0].image))
            error = add_member(list, last = run->file);
    }
    return error;
}

static int compare_pages(const void *one, const void *other)
{
    const struct listed_page *a = one, *b = other;
    const size_t left[] = {a->group, a->image, a->plane, a->file, a->page},
                 right[] = {b->group, b->image, b->plane, b->file, b->page};
    for (size_t i = 0; i < ARRAY_LENGTH(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

struct error *page_list_make(struct page_list *list, const struct name_list *names)
{
    struct error *error = NULL;
    list->is_one_file = names->count == 1;
    for (size_t i = 0; !error && i < names->count; i++) {
        error = add_file(list, names->names[i]);
        if (!error)
            error = list_last_file(list);
    }
    if (!error && list->completes_sets && list->is_one_file)
        error = complete_set(list);
    if (error)
        return error;
    if (!list->page_count)
        return error_refused("the pages of %s are in other files of its set", names->names[0]);
    qsort(list->pages, list->page_count, sizeof *list->pages, compare_pages);
    return NULL;
}

struct error *page_list_check_forms(const struct page_list *list)
{
    struct frame_form form = page_list_form(list);
    const char *first = list->files[list->pages[0].file].path;
    for (const struct listed_page *page = list->pages; page < list->pages + list->page_count;
         page++)
        if (!frame_form_equal(list->forms[page->form], form))
            return page_blame(
                list->files[page->file].path, page->page,
                error_refused("it is %s, but %s starts with %s; a stack has one size and type",
                              frame_form_describe(list->forms[page->form]).text, first,
                              frame_form_describe(form).text));
    /* A strip may be the whole page, and is decoded beside it. */
    if (size_multiply(2, frame_form_bytes(form)) <= host_available_memory())
        return NULL;
    return error_refused("%s: it is %s, too large for the %s of free memory", first,
                         frame_form_describe(form).text,
                         format_bytes(host_available_memory()).text);
}

void page_list_release(struct page_list *list)
{
    for (size_t i = 0; i < list->file_count; i++)
        free(list->files[i].path);
    for (size_t i = 0; i < list->description_count; i++)
        contents_release(&list->descriptions[i].contents);
    free(list->files);
    free(list->pages);
    free(list->forms);
    free(list->descriptions);
    *list = (struct page_list){0};
}
