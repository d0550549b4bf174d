#include "formats/pictures/page_axes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

#define SCALE_TOLERANCE 1e-4

enum { IMAGES_SHOWN = 8 };

/* Pages in a row, of one file or set. */
struct group {
    const struct listed_page *pages;
    size_t count;
    const char *path;
    struct hyperstack axes;
};

/* NULL for a page that nothing describes. */
static const struct hyperstack *image_of(const struct page_list *list,
                                         const struct listed_page *page)
{
    return page->image == NO_IMAGE ? NULL
                                   : &page_list_contents(list, page->file)->images[page->image];
}

static bool is_stray(const struct page_list *list, const struct listed_page *page)
{
    return page->image == NO_IMAGE && page_list_contents(list, page->file)->image_count;
}

/* Free it. */
static char *list_images(const struct page_list *list, size_t file)
{
    const struct picture_contents *contents = page_list_contents(list, file);
    struct name_list names = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < size_min(contents->image_count, IMAGES_SHOWN + 1); i++) {
        const struct hyperstack *image = &contents->images[i];
        error = name_list_take(&names, text_format("%s:/%zu (%s%s%s)", list->files[file].path, i,
                                                   image->name.text, *image->name.text ? ", " : "",
                                                   hyperstack_describe(image).text));
    }
    char *text = error ? NULL : name_list_join(&names, ", ", IMAGES_SHOWN);
    error_free(error);
    name_list_release(&names);
    return text;
}

/* An acquisition that is stopped may end between the channels or slices of one time. */
static void drop_last_partial_time(struct page_list *list)
{
    size_t count = list->page_count;
    const struct listed_page *last = &list->pages[count - 1];
    const struct hyperstack *image = image_of(list, last);
    if (!image || image->letters[0] != 't' || last->group != list->pages[0].group ||
        last->plane != count - 1)
        return;
    size_t planes = size_max(hyperstack_planes(image) / size_max(image->extents[0], 1), 1);
    if (count < planes || count % planes == 0)
        return;
    warnings_add(&list->log->warnings,
                 "%s ends after %zu of the %zu planes of its last time, which is left out; "
                 "`import` without --keep-axes takes them all",
                 list->files[last->file].path, count % planes, planes);
    list->page_count -= count % planes;
}

struct error *page_axes_require_one_image(struct page_list *list)
{
    for (size_t file = 0; file < list->file_count; file++) {
        size_t count = page_list_contents(list, file)->image_count;
        if (count < 2 || list->files[file].image != NO_IMAGE)
            continue;
        char *images = list_images(list, file);
        struct error *error =
            error_refused("%s has %zu images, such as stage positions; name one: %s",
                          list->files[file].path, count, images ? images : "FILE:/0");
        free(images);
        return error;
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->page_count; i++) {
        const struct listed_page *page = &list->pages[i];
        if (!is_stray(list, page))
            list->pages[kept++] = *page;
        else if (kept == i)
            warnings_add(&list->log->warnings,
                         "the OME description of %s does not place its page %u, so such pages are "
                         "left out; `import` without --keep-axes takes them all",
                         list->files[page->file].path, page->page);
    }
    list->page_count = kept;
    if (kept)
        drop_last_partial_time(list);
    return kept ? NULL
                : error_refused("the OME description of %s places none of its pages; `import` "
                                "without --keep-axes takes them all",
                                list->files[0].path);
}

static int compare_sizes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Some of an image's planes, such as one channel or the times until it was stopped, lie along
 * shorter axes. Indices with gaps have no step. */
static struct error *shorten_axes(const struct hyperstack *image, struct group *group)
{
    size_t *indices = calloc(group->count, sizeof *indices), stride = hyperstack_planes(image);
    if (!indices)
        return error_out_of_memory();
    group->axes = (struct hyperstack){.scale = image->scale};
    for (size_t axis = 0; image->letters[axis]; axis++) {
        stride = size_max(stride / image->extents[axis], 1);
        for (size_t i = 0; i < group->count; i++)
            indices[i] = group->pages[i].plane / stride % image->extents[axis];
        qsort(indices, group->count, sizeof *indices, compare_sizes);
        size_t distinct = 1;
        for (size_t i = 1; i < group->count; i++)
            distinct += indices[i] != indices[i - 1];
        hyperstack_add_axis(&group->axes, image->letters[axis], distinct);
        bool has_gaps = indices[group->count - 1] - indices[0] >= distinct;
        if (has_gaps && image->letters[axis] == 't')
            group->axes.scale.time_step = 0;
        if (has_gaps && image->letters[axis] == 'z')
            group->axes.scale.pixel_size[AXIS_Z] = 0;
    }
    free(indices);
    return NULL;
}

static struct error *find_group(const struct page_list *list, size_t first, struct group *group)
{
    const struct listed_page *pages = &list->pages[first];
    const struct hyperstack *image = image_of(list, pages);
    *group = (struct group){pages, 1, list->files[pages->file].path};
    bool has_repeats = false;
    for (; first + group->count < list->page_count && pages[group->count].group == pages->group;
         group->count++)
        has_repeats |= pages[group->count].plane == pages[group->count - 1].plane;
    if (!image) {
        hyperstack_add_axis(&group->axes, 't', group->count);
        return NULL;
    }
    group->axes = *image;
    struct error *error =
        group->count == hyperstack_planes(image) ? NULL : shorten_axes(image, group);
    if (error || (!has_repeats && hyperstack_planes(&group->axes) == group->count))
        return error;
    return error_refused("the %zu pages from %s do not fill its %s; name all the files of its set, "
                         "each once. `import` without --keep-axes makes each page a frame",
                         group->count, group->path, hyperstack_describe(image).text);
}

static void put_time_first(struct hyperstack *axes, enum joining joining)
{
    char *slices = strchr(axes->letters, 'z');
    if (joining == JOIN_FRAMES && slices && !strchr(axes->letters, 't')) {
        *slices = 't';
        axes->scale.time_step = 0;
    }
    if (axes->letters[0] == 't' && joining != JOIN_FILES)
        return;
    struct hyperstack longer = {"t", {1}, axes->scale};
    for (size_t axis = 0; axes->letters[axis]; axis++)
        hyperstack_add_axis(&longer, axes->letters[axis], axes->extents[axis]);
    *axes = longer;
}

/* Each page that was split from a stack still describes all of it. */
static bool warn_of_lost_planes(const struct page_list *list, const struct group *group)
{
    const struct hyperstack *image = image_of(list, group->pages);
    if (!image || group->count == hyperstack_planes(image) ||
        (group->count == 1 && list->page_count > 1))
        return false;
    warnings_add(&list->log->warnings,
                 "%s describes %s, but the files that were named hold %s; if some are missing, "
                 "name them all",
                 group->path, hyperstack_describe(image).text,
                 hyperstack_describe(&group->axes).text);
    return true;
}

static bool differ(double a, double b)
{
    return fabs(a - b) > SCALE_TOLERANCE * fmax(a, b);
}

/* What the files do not agree on is not known of the stack. */
static void join_scales(const struct page_list *list, const char *path, const struct scale *own,
                        struct hyperstack *whole)
{
    struct scale *kept = &whole->scale;
    const char *first = list->files[list->pages[0].file].path;
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        if (!kept->pixel_size[axis] ||
            !differ(scale_length_in(kept, axis, "m"), scale_length_in(own, axis, "m")))
            continue;
        if (axis != AXIS_Z || strchr(whole->letters, 'z'))
            warnings_add(&list->log->warnings,
                         "%s does not have the pixel size of %s, so the stack has none; flow "
                         "takes one as --pixel-size",
                         path, first);
        kept->pixel_size[AXIS_Z] = 0;
        if (axis != AXIS_Z)
            kept->pixel_size[AXIS_Y] = kept->pixel_size[AXIS_X] = 0;
    }
    if (kept->time_step && differ(scale_seconds(kept), scale_seconds(own))) {
        warnings_add(&list->log->warnings,
                     "%s does not have the time step of %s, so the stack has none; flow takes one "
                     "as --time-step",
                     path, first);
        kept->time_step = 0;
    }
}

struct error *page_axes_find(const struct page_list *list, enum joining joining,
                             struct hyperstack *whole)
{
    struct group group;
    bool has_warned = false;
    for (size_t first = 0; first < list->page_count; first += group.count) {
        struct error *error = find_group(list, first, &group);
        if (error)
            return error;
        has_warned = has_warned || warn_of_lost_planes(list, &group);
        struct hyperstack axes = group.axes;
        if (*axes.array_letters && (group.count < list->page_count || joining != JOIN_FRAMES))
            return error_refused("%s has the axes %s, so its pages are no images, and it can only "
                                 "be analysed as it is, alone or with --each",
                                 group.path, axes.array_letters);
        if (group.count < list->page_count || joining == JOIN_FILES)
            put_time_first(&axes, joining);
        if (first == 0)
            *whole = axes;
        else if (strcmp(axes.letters, whole->letters) == 0 &&
                 memcmp(axes.extents + 1, whole->extents + 1,
                        sizeof axes.extents - sizeof(size_t)) == 0)
            whole->extents[0] += axes.extents[0];
        else
            return error_refused("%s has %s, but the files before it have %s", group.path,
                                 hyperstack_describe(&axes).text, hyperstack_describe(whole).text);
        join_scales(list, group.path, &axes.scale, whole);
    }
    /* Slices that count as frames are not that far apart in time. */
    if (!strchr(whole->letters, 't'))
        whole->scale.time_step = 0;
    if (page_list_form(list).channels > 1 && strchr(whole->letters, 'c'))
        return error_refused("the channels of %s are each in colour, and a stack has one axis for "
                             "both; `import` without --keep-axes makes each page a frame",
                             list->files[0].path);
    return hyperstack_planes(whole) == list->page_count
               ? NULL
               : error_refused("%s has too many axes", list->files[0].path);
}

struct error *page_axes_require_single_frames(const struct page_list *list)
{
    struct group group;
    for (size_t first = 0; first < list->page_count; first += group.count) {
        struct error *error = find_group(list, first, &group);
        if (error)
            return error;
        if (group.count < list->page_count && strpbrk(group.axes.letters, "tz"))
            return error_refused("%s has %s, and several stacks need --each, which gives each its "
                                 "own result; to join them, name their folder or quote a glob",
                                 group.path, hyperstack_describe(&group.axes).text);
    }
    return NULL;
}

static void warn_of_joined_images(const struct page_list *list)
{
    for (const struct listed_page *page = list->pages + 1; page < list->pages + list->page_count;
         page++) {
        if (page->group != page[-1].group || page->image == page[-1].image || !image_of(list, page))
            continue;
        char *images = list_images(list, page->file);
        warnings_add(&list->log->warnings,
                     "%s has %zu images, such as stage positions, and they are joined; to "
                     "take one, name it: %s",
                     list->files[page->file].path,
                     page_list_contents(list, page->file)->image_count,
                     images ? images : "FILE:/0");
        free(images);
        return;
    }
}

void page_axes_warn_of_flattening(const struct page_list *list)
{
    warn_of_joined_images(list);
    bool has_axes = false, has_strays = false;
    for (const struct listed_page *page = list->pages; page < list->pages + list->page_count;
         page++) {
        const struct hyperstack *image = image_of(list, page);
        const char *path = list->files[page->file].path;
        if (image && !has_axes && *image->array_letters) {
            has_axes = true;
            warnings_add(&list->log->warnings,
                         "%s has the axes %s, so its pages, which become the frames, are no "
                         "images; an analysis reads the file as it is",
                         path, image->array_letters);
        }
        if (image && !has_axes && (strlen(image->letters) > 1 || *image->letters == 'c')) {
            has_axes = true;
            warnings_add(&list->log->warnings,
                         "%s has %s, and each page becomes a frame; --keep-axes keeps them apart",
                         path, hyperstack_describe(image).text);
        }
        if (!has_strays && is_stray(list, page)) {
            has_strays = true;
            warnings_add(&list->log->warnings,
                         "the OME description of %s does not place its page %u, which comes "
                         "last; %s:/0 leaves out such pages",
                         path, page->page, path);
        }
    }
}
