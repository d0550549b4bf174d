#include "formats/hdf5/input/inspect.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/array.h"
#include "formats/hdf5/input/catalogue.h"
#include "formats/hdf5/input/stated_axes.h"
#include "io/locator.h"

static char *filter_name(int id)
{
    static const char *const library_filters[] = {[H5Z_FILTER_DEFLATE] = "gzip",
                                                  [H5Z_FILTER_SZIP] = "szip",
                                                  [H5Z_FILTER_NBIT] = "n-bit",
                                                  [H5Z_FILTER_SCALEOFFSET] = "scale-offset"};
    if (codec_for(id))
        return strdup(codec_for(id)->name);
    if (id >= 0 && (size_t)id < ARRAY_LENGTH(library_filters) && library_filters[id])
        return strdup(library_filters[id]);
    return text_format("filter %d", id);
}

static struct error *describe(const struct array *array, struct inspection_entry *entry)
{
    inspection_describe(entry, &array->source);
    for (size_t i = 0; i < array->source.span_count; i++)
        if (array->datasets[array->source.spans[i].part].slow_reason)
            entry->slow_reason = array->datasets[array->source.spans[i].part].slow_reason;
    entry->part_count =
        array->dataset_count - (array->dataset_count > 1 && array->datasets[0].is_virtual);

    const struct dataset *first =
        &array->datasets[array->source.span_count ? array->source.spans[0].part : 0];
    entry->chunk_rank = first->part.chunked ? first->part.rank : 0;
    memcpy(entry->chunk, first->part.chunk, sizeof entry->chunk);
    struct error *error = NULL;
    for (int i = 0; !error && i < first->part.pipeline.count; i++)
        error = name_list_take(&entry->filters, filter_name(first->part.pipeline.filters[i].id));
    return error;
}

static struct error *add_entry(struct inspection *inspection, const char *file, const char *path)
{
    struct inspection_entry *entry = NULL;
    struct error *error = inspection_add(inspection, path, &entry);
    if (error)
        return error;
    struct array array = {0};
    enum found_kind kind = FOUND_DATASET;
    error = array_open_path(&array, file, path, &kind);
    if (!error && array.source.loss)
        error = error_refused("%s", array.source.loss->message);
    if (!error && kind == FOUND_DATASET)
        error = read_stated_axes(&array);
    if (!error)
        error = describe(&array, entry);
    array_release(&array);
    return inspection_keep_refusal(error, &entry->problem);
}

static bool has_entry(const struct inspection *inspection, const char *path)
{
    for (size_t i = 0; i < inspection->count; i++)
        if (strcmp(inspection->entries[i].path, path) == 0)
            return true;
    return false;
}

static struct error *add_catalogue(struct inspection *inspection, hid_t id, const char *file)
{
    struct catalogue catalogue;
    struct error *error = catalogue_make(id, &catalogue);
    const struct name_list *lists[] = {&catalogue.stacks, &catalogue.images, &catalogue.aligned,
                                       &catalogue.unreadable, &catalogue.broken_links};
    for (size_t list = 0; list < ARRAY_LENGTH(lists); list++)
        for (size_t i = 0; !error && i < lists[list]->count; i++)
            error = add_entry(inspection, file, lists[list]->names[i]);
    catalogue_release(&catalogue);
    return error;
}

static struct error *find_default(struct inspection *inspection, const char *name,
                                  const struct locator *locator)
{
    struct discovery found;
    struct error *error = discover(&(struct source_request){name}, &found);
    if (!error) {
        inspection->default_path = found.path;
        found.path = NULL;
        if (!has_entry(inspection, inspection->default_path))
            error = add_entry(inspection, locator->file, inspection->default_path);
    }
    discovery_release(&found);
    return locator->path ? error : inspection_keep_refusal(error, &inspection->default_problem);
}

struct error *hdf5_inspect(const char *name, struct inspection *inspection)
{
    struct locator locator;
    hid_t file = H5I_INVALID_HID;
    hdf5_lock();
    struct error *error = locator_parse(name, &locator);
    if (!error)
        error = hdf5_open_file(locator.file, &file);
    if (!error && !locator.path)
        error = add_catalogue(inspection, file, locator.file);
    if (!error)
        error = find_default(inspection, name, &locator);
    hdf5_close(file);
    hdf5_unlock();
    locator_release(&locator);
    return error;
}
