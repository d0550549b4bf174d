#include "formats/hdf5/input/array.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/probe_driver.h"
#include "formats/hdf5/input/virtual.h"

struct error *array_add_dataset(struct array *array, const char *file, const char *path,
                                struct name_list *files)
{
    struct error *error =
        list_grow(&array->datasets, array->dataset_count, sizeof *array->datasets);
    if (error)
        return error;
    struct dataset *dataset = &array->datasets[array->dataset_count++];
    error = dataset_describe(dataset, file, path, files);
    dataset_close(dataset);
    return error;
}

void array_drop_datasets(struct array *array, size_t first)
{
    while (array->dataset_count > first)
        dataset_release(&array->datasets[--array->dataset_count]);
}

static struct error *check_member(const struct array *array, const struct dataset *dataset)
{
    const struct source_part *part = &dataset->part, *first = &array->datasets[0].part;
    size_t trailing = (size_t)(first->rank - 1) * sizeof(size_t);
    if (part->rank == first->rank && part->type == first->type &&
        memcmp(part->extents + 1, first->extents + 1, trailing) == 0)
        return NULL;
    int skipped = first->added_axis;
    return dataset_blame(
        dataset, error_refused("it is %s %s, but %s is %s %s; name a single dataset instead",
                               format_extents(part->extents + skipped, part->rank - skipped).text,
                               pixel_type_name(part->type), array->datasets[0].path,
                               format_extents(first->extents + skipped, first->rank - skipped).text,
                               pixel_type_name(first->type)));
}

static struct error *add_member(struct array *array, const struct discovery *found, size_t member,
                                struct name_list *files)
{
    size_t index = array->dataset_count;
    struct error *error = array_add_dataset(array, found->file, found->paths.names[member], files);
    if (!error && found->kind == FOUND_FRAMES)
        error = dataset_add_axis(&array->datasets[index]);
    if (error)
        return error;
    const struct dataset *dataset = &array->datasets[index];
    if (member == 0) {
        array->source.rank = dataset->part.rank;
        array->source.type = dataset->part.type;
        memcpy(array->source.extents + 1, dataset->part.extents + 1,
               sizeof array->source.extents - sizeof(size_t));
    }
    struct span span = {index, array->source.extents[0], 1, 0, 1, dataset->part.extents[0]};
    array->source.extents[0] = size_add(array->source.extents[0], span.count);
    error = check_member(array, dataset);

    bool mapped = false;
    struct source_validity *validity = &array->source.validity;
    size_t first_lattice = validity->filled_count;
    if (!error && dataset->is_virtual)
        error = virtual_resolve(array, index, found->kind == FOUND_DATASET, files, &mapped);
    for (size_t i = first_lattice; i < validity->filled_count; i++)
        validity->filled[i].axes[0].start += span.first;
    return error || mapped || span.count == 0 ? error : source_add_span(&array->source, span);
}

struct error *array_note_loss(struct array *array, size_t index, struct error *error)
{
    if (!error || error->is_shortage || probe_driver_lacked_descriptors())
        return error;
    struct source *source = &array->source;
    if (source->loss && array->lost_from <= index) {
        error_free(error);
        return NULL;
    }
    error_free(source->loss);
    source->loss = error;
    array->lost_from = index;
    return NULL;
}

/* A series that was aborted links to files that were never written. */
static struct error *add_member_or_end(struct array *array, const struct discovery *found,
                                       size_t member, struct name_list *files)
{
    size_t length = array->source.extents[0], datasets = array->dataset_count,
           file_count = files->count;
    struct error *error = add_member(array, found, member, files);
    if (!error || member == 0 || found->kind != FOUND_SERIES)
        return error;
    array_drop_datasets(array, datasets);
    name_list_shorten(files, file_count);
    return array_note_loss(array, length, error);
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
    /* Were the file to close between members, each would read the whole group's names again. */
    hid_t file = H5I_INVALID_HID;
    struct error *error = hdf5_open_file(found->file, &file);
    for (size_t member = 0; !error && !array->source.loss && member < found->paths.count; member++)
        error = add_member_or_end(array, found, member, files);
    hdf5_close(file);
    if (array->source.loss)
        array->source.extents[0] = size_min(array->source.extents[0], array->lost_from);
    if (!error && array->source.span_count > 1)
        qsort(array->source.spans, array->source.span_count, sizeof *array->source.spans,
              compare_spans);
    for (size_t i = 0; !error && i < array->dataset_count; i++)
        error = source_add_part(&array->source, &array->datasets[i].part);
    return error;
}

struct error *array_open_path(struct array *array, const char *file, const char *path,
                              enum found_kind *kind)
{
    char *name = text_format("%s:%s", file, path);
    if (!name)
        return error_out_of_memory();
    struct discovery found;
    struct name_list files = {0};
    struct error *error = discover(&(struct source_request){name}, &found);
    if (!error)
        error = array_open(array, &found, &files);
    *kind = found.kind;
    name_list_release(&files);
    discovery_release(&found);
    free(name);
    return error;
}

void array_release(struct array *array)
{
    array_drop_datasets(array, 0);
    free(array->datasets);
    source_release(&array->source);
    *array = (struct array){0};
}

/* A dataset stays open while it has users, and its place among the last opened counts as one. */
struct error *array_borrow(struct array *array, size_t index)
{
    struct dataset *dataset = &array->datasets[index];
    if (dataset->users == 0) {
        struct error *error = dataset_open(dataset);
        if (error)
            return error;
        size_t *place = &array->open[array->opened_count % ARRAY_MAX_OPEN];
        if (array->opened_count++ >= ARRAY_MAX_OPEN)
            array_put_back(array, *place);
        *place = index;
        dataset->users++;
    }
    dataset->users++;
    return NULL;
}

void array_put_back(struct array *array, size_t index)
{
    /* Nearly always another user is left, and readers need not queue for the lock again. */
    struct dataset *dataset = &array->datasets[index];
    int users = dataset->users;
    while (users > 1)
        if (atomic_compare_exchange_weak(&dataset->users, &users, users - 1))
            return;
    hdf5_lock();
    if (--dataset->users == 0)
        dataset_close(dataset);
    hdf5_unlock();
}
