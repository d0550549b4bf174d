#include "formats/hdf5/input/array.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/virtual.h"

struct error *array_add_source(struct array *array, const char *file, const char *path,
                               struct name_list *files)
{
    struct error *error = list_grow(&array->sources, array->source_count, sizeof *array->sources);
    if (error)
        return error;
    struct dataset *source = &array->sources[array->source_count++];
    error = dataset_describe(source, file, path, files);
    dataset_close(source);
    return error;
}

struct error *array_add_span(struct array *array, struct span span)
{
    struct error *error = list_grow(&array->spans, array->span_count, sizeof *array->spans);
    if (!error)
        array->spans[array->span_count++] = span;
    return error;
}

void array_drop_sources(struct array *array, size_t first)
{
    while (array->source_count > first)
        dataset_release(&array->sources[--array->source_count]);
}

static struct error *check_member(const struct array *array, const struct dataset *source)
{
    size_t trailing = (size_t)(array->rank - 1) * sizeof(size_t);
    if (source->rank == array->rank && source->type == array->type &&
        memcmp(source->extents + 1, array->extents + 1, trailing) == 0)
        return NULL;
    const struct dataset *first = &array->sources[0];
    int skipped = first->added_axis;
    return dataset_blame(
        source,
        error_refused("it is %s %s, but %s is %s %s; name a single dataset instead",
                      format_extents(source->extents + skipped, source->rank - skipped).text,
                      pixel_type_name(source->type), first->path,
                      format_extents(first->extents + skipped, first->rank - skipped).text,
                      pixel_type_name(first->type)));
}

static struct error *add_member(struct array *array, const struct discovery *found, size_t member,
                                struct name_list *files)
{
    size_t index = array->source_count;
    struct error *error = array_add_source(array, found->file, found->paths.names[member], files);
    if (!error && found->kind == FOUND_FRAMES)
        error = dataset_add_axis(&array->sources[index]);
    if (error)
        return error;
    const struct dataset *source = &array->sources[index];
    if (member == 0) {
        array->rank = source->rank;
        array->type = source->type;
        memcpy(array->extents + 1, source->extents + 1, sizeof array->extents - sizeof(size_t));
    }
    struct span span = {index, array->extents[0], 1, 0, 1, source->extents[0]};
    array->extents[0] = size_add(array->extents[0], span.count);
    error = check_member(array, source);

    bool mapped = false;
    if (!error && source->is_virtual)
        error = virtual_resolve(array, index, found->kind == FOUND_DATASET, files, &mapped);
    return error || mapped || span.count == 0 ? error : array_add_span(array, span);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

struct error *array_open(struct array *array, const struct discovery *found,
                         struct name_list *files)
{
    *array = (struct array){0};
    /* Were the file to close between members, each would read the whole group's names again. */
    hid_t file = H5I_INVALID_HID;
    struct error *error = hdf5_open_file(found->file, &file);
    for (size_t member = 0; !error && member < found->paths.count; member++)
        error = add_member(array, found, member, files);
    hdf5_close(file);
    if (!error && array->span_count > 1)
        qsort(array->spans, array->span_count, sizeof *array->spans, compare_spans);
    return error;
}

void array_release(struct array *array)
{
    array_drop_sources(array, 0);
    free(array->sources);
    free(array->spans);
    *array = (struct array){0};
}

struct span array_span_at(const struct array *array, size_t index)
{
    size_t after = 0;
    for (size_t end = array->span_count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (array->spans[middle].first <= index)
            after = middle + 1;
        else
            end = middle;
    }
    /* Spans interleave where several writers took frames in turn. */
    while (after > 0) {
        struct span span = array->spans[--after];
        size_t skipped = (index - span.first) / span.step;
        if ((index - span.first) % span.step == 0 && skipped < span.count) {
            span.first = index;
            span.source_first += skipped * span.source_step;
            span.count -= skipped;
            return span;
        }
    }
    return (struct span){0, index, 1, index, 1, 1};
}

/* A source stays open while it has users, and its place among the last opened counts as one. */
struct error *array_borrow(struct array *array, size_t index)
{
    struct dataset *source = &array->sources[index];
    if (source->users == 0) {
        struct error *error = dataset_open(source);
        if (error)
            return error;
        size_t *place = &array->open[array->opened_count % ARRAY_MAX_OPEN];
        if (array->opened_count++ >= ARRAY_MAX_OPEN)
            array_put_back(array, *place);
        *place = index;
        source->users++;
    }
    source->users++;
    return NULL;
}

void array_put_back(struct array *array, size_t index)
{
    /* Nearly always another user is left, and readers need not queue for the lock again. */
    struct dataset *source = &array->sources[index];
    int users = source->users;
    while (users > 1)
        if (atomic_compare_exchange_weak(&source->users, &users, users - 1))
            return;
    hdf5_lock();
    if (--source->users == 0)
        dataset_close(source);
    hdf5_unlock();
}
