#include "formats/hdf5/result/result_values.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/result/result_reader.h"

static struct error *load_part(const struct result_reader *reader, struct dataset_part part,
                               struct loaded_values *loaded)
{
    struct result_dataset source = {0};
    struct error *error = result_reader_describe(reader, part.dataset, &source);
    if (error)
        return error;
    loaded->count = source.value_count;
    for (int i = 0; i < LOADED_EXTENTS && i < source.rank; i++)
        loaded->last_extents[i] = source.extents[source.rank - 1 - i];
    char *identity = result_reader_text(reader, "identity");
    loaded->is_of_region = identity && strstr(identity, "--roi = ");
    free(identity);
    size_t count = size_min(part.most, loaded->count - size_min(part.first, loaded->count));
    return count ? result_reader_load(reader, &source, 1, part.first, count, &loaded->values)
                 : NULL;
}

struct error *result_values_load(const char *name, const char *analysis, struct dataset_part part,
                                 struct input_log *log, struct loaded_values *loaded)
{
    struct result_reader reader;
    struct error *error = result_reader_open(&reader, name, analysis);
    if (!error && log)
        error = name_list_take(&log->files, strdup(reader.file));
    if (!error && log)
        error = input_log_add_name(log, name, reader.name);
    if (!error && result_reader_has(&reader, part.dataset))
        error = load_part(&reader, part, loaded);
    else if (!error && !part.is_optional)
        error = error_refused("%s has no %s, so it is no result of slabcorr %s", name, part.dataset,
                              analysis);
    result_reader_close(&reader);
    return error_as_refusal(error);
}
