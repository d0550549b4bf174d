#include "formats/hdf5/input/survey.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/array.h"
#include "formats/hdf5/input/catalogue.h"
#include "io/locator.h"

/* Keeps the message of a refusal, which is a finding here. */
static struct error *keep_refusal(struct error *error, char **message)
{
    if (!error || error->status != STATUS_REFUSED)
        return error;
    *message = strdup(error->message);
    error_free(error);
    return *message ? NULL : error_out_of_memory();
}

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

static struct error *describe(const struct array *array, struct survey_entry *entry)
{
    entry->rank = array->rank;
    entry->type = array->type;
    memcpy(entry->extents, array->extents, sizeof entry->extents);
    entry->bytes = pixel_size(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        entry->bytes = size_multiply(entry->bytes, array->extents[axis]);
    for (size_t i = 0; i < array->span_count; i++)
        if (array->sources[array->spans[i].source].slow_reason)
            entry->slow_reason = array->sources[array->spans[i].source].slow_reason;
    entry->part_count =
        array->source_count - (array->source_count > 1 && array->sources[0].is_virtual);

    const struct source *first = &array->sources[array->span_count ? array->spans[0].source : 0];
    entry->chunk_rank = first->chunked ? first->rank : 0;
    memcpy(entry->chunk, first->chunk, sizeof entry->chunk);
    struct error *error = NULL;
    for (int i = 0; !error && i < first->pipeline.count; i++)
        error = name_list_take(&entry->filters, filter_name(first->pipeline.filters[i].id));
    return error;
}

static struct error *add_entry(struct survey *survey, const char *file, const char *path)
{
    struct error *error = list_grow(&survey->entries, survey->count, sizeof *survey->entries);
    if (error)
        return error;
    struct survey_entry *entry = &survey->entries[survey->count++];
    *entry = (struct survey_entry){.path = strdup(path)};
    char *name = text_format("%s:%s", file, path);
    struct discovery found = {0};
    struct array array = {0};
    struct name_list files = {0};
    error = entry->path && name ? discover(name, &found) : error_out_of_memory();
    if (!error)
        error = array_open(&array, &found, &files);
    if (!error)
        error = describe(&array, entry);
    name_list_release(&files);
    array_release(&array);
    discovery_release(&found);
    free(name);
    return keep_refusal(error, &entry->problem);
}

static bool has_entry(const struct survey *survey, const char *path)
{
    for (size_t i = 0; i < survey->count; i++)
        if (strcmp(survey->entries[i].path, path) == 0)
            return true;
    return false;
}

static struct error *add_catalogue(struct survey *survey, hid_t id, const char *file)
{
    struct catalogue catalogue;
    struct error *error = catalogue_make(id, &catalogue);
    const struct name_list *lists[] = {&catalogue.stacks, &catalogue.images,
                                       &catalogue.broken_links};
    for (size_t list = 0; list < ARRAY_LENGTH(lists); list++)
        for (size_t i = 0; !error && i < lists[list]->count; i++)
            error = add_entry(survey, file, lists[list]->names[i]);
    catalogue_release(&catalogue);
    return error;
}

static struct error *find_default(struct survey *survey, const char *name,
                                  const struct locator *locator)
{
    struct discovery found;
    struct error *error = discover(name, &found);
    if (!error) {
        survey->default_path = found.path;
        found.path = NULL;
        if (!has_entry(survey, survey->default_path))
            error = add_entry(survey, locator->file, survey->default_path);
    }
    discovery_release(&found);
    return locator->path ? error : keep_refusal(error, &survey->default_problem);
}

struct error *survey_make(const char *name, struct survey *survey)
{
    *survey = (struct survey){0};
    struct locator locator;
    hid_t file = H5I_INVALID_HID;
    library_lock();
    struct error *error = locator_parse(name, &locator);
    if (!error)
        error = library_open_file(locator.file, &file);
    if (!error && !locator.path)
        error = add_catalogue(survey, file, locator.file);
    if (!error)
        error = find_default(survey, name, &locator);
    library_close(file);
    library_unlock();
    locator_release(&locator);
    return error;
}

void survey_release(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->entries[i].path);
        free(survey->entries[i].problem);
        name_list_release(&survey->entries[i].filters);
    }
    free(survey->entries);
    free(survey->default_path);
    free(survey->default_problem);
    *survey = (struct survey){0};
}
