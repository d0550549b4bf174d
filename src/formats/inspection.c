#include "formats/inspection.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/hdf5/input/hdf5_source.h"
#include "formats/hdf5/input/inspect.h"
#include "formats/pictures/picture.h"
#include "formats/zarr/zarr_store.h"
#include "io/locator.h"

struct error *inspection_keep_refusal(struct error *error, char **message)
{
    if (!error || error->status != STATUS_REFUSED)
        return error;
    *message = strdup(error->message);
    error_free(error);
    return *message ? NULL : error_out_of_memory();
}

struct error *inspection_add(struct inspection *inspection, const char *path,
                             struct inspection_entry **entry)
{
    struct error *error =
        list_grow(&inspection->entries, inspection->count, sizeof *inspection->entries);
    if (error)
        return error;
    *entry = &inspection->entries[inspection->count++];
    **entry = (struct inspection_entry){.path = strdup(path)};
    return (*entry)->path ? NULL : error_out_of_memory();
}

void inspection_describe(struct inspection_entry *entry, const struct source *source)
{
    entry->rank = source->rank;
    entry->type = source->type;
    entry->part_count = source->part_count;
    memcpy(entry->extents, source->extents, sizeof entry->extents);
    memcpy(entry->letters, source->letters, sizeof entry->letters);
    entry->bytes = pixel_size(source->type);
    for (int axis = 0; axis < source->rank; axis++)
        entry->bytes = size_multiply(entry->bytes, source->extents[axis]);
}

static struct error *add_source(struct inspection *inspection, const char *path,
                                const struct source *source)
{
    const struct source_part *part = source->parts[0];
    struct inspection_entry *entry = NULL;
    struct error *error = inspection_add(inspection, path, &entry);
    if (error)
        return error;
    inspection_describe(entry, source);
    entry->chunk_rank = part->chunked ? part->rank : 0;
    memcpy(entry->chunk, part->chunk, sizeof entry->chunk);
    for (int i = 0; !error && i < part->pipeline.count; i++)
        error =
            name_list_take(&entry->filters, strdup(codec_for(part->pipeline.filters[i].id)->name));
    return error;
}

/* A file that holds one array has it at "/". */
static struct error *add_named(struct inspection *inspection, const char *name, bool is_default)
{
    struct input_log log = {0};
    struct source *source = NULL;
    struct locator locator = {0};
    struct error *refusal = source_open(&(struct source_request){name}, &log, &source);
    struct error *error = locator_parse(refusal ? name : source->name, &locator);
    const char *path = locator.path ? locator.path : "/";
    struct inspection_entry *entry = NULL;
    if (!error && is_default && !refusal) {
        inspection->default_path = strdup(path);
        error = inspection->default_path ? NULL : error_out_of_memory();
    }
    if (!error && !refusal && !(is_default && inspection->count))
        error = add_source(inspection, path, source);
    if (!error && refusal && !is_default)
        error = inspection_add(inspection, path, &entry);
    if (!error && refusal && inspection->count)
        refusal = inspection_keep_refusal(refusal,
                                          entry ? &entry->problem : &inspection->default_problem);
    locator_release(&locator);
    source_close(source);
    input_log_release(&log);
    return error_first(error, refusal);
}

static struct error *list_arrays(const char *store, struct name_list *names)
{
    struct zarr_catalogue catalogue;
    struct error *error = zarr_catalogue_make(store, NULL, &catalogue);
    const struct name_list *lists[] = {&catalogue.stacks, &catalogue.images};
    for (size_t list = 0; list < ARRAY_LENGTH(lists); list++)
        for (size_t i = 0; !error && i < lists[list]->count; i++)
            if (*lists[list]->names[i])
                error = name_list_take(names, text_format("%s:%s", store, lists[list]->names[i]));
    zarr_catalogue_release(&catalogue);
    return error;
}

static struct error *list_ome_images(const char *file, struct name_list *names)
{
    struct picture picture = {file, .wants_contents = true};
    struct error *error = picture_open(&picture);
    size_t count = picture.contents.image_count;
    for (size_t i = 0; !error && count > 1 && i < count; i++)
        error = name_list_take(names, text_format("%s:/%zu", file, i));
    picture_close(&picture);
    return error;
}

struct error *inspect_file(const char *name, struct inspection *inspection)
{
    *inspection = (struct inspection){0};
    if (source_format_of(name) == &hdf5_format)
        return hdf5_inspect(name, inspection);
    struct name_list names = {0};
    struct error *error = is_zarr_folder(name)                  ? list_arrays(name, &names)
                          : kind_by_contents(name) == KIND_TIFF ? list_ome_images(name, &names)
                                                                : NULL;
    for (size_t i = 0; !error && i < names.count; i++)
        error = add_named(inspection, names.names[i], false);
    name_list_release(&names);
    return error ? error : add_named(inspection, name, true);
}

void inspection_release(struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->count; i++) {
        free(inspection->entries[i].path);
        free(inspection->entries[i].problem);
        name_list_release(&inspection->entries[i].filters);
    }
    free(inspection->entries);
    free(inspection->default_path);
    free(inspection->default_problem);
    *inspection = (struct inspection){0};
}
