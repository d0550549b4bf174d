#include "formats/hdf5/result/result_values.h"

#include <string.h>

#include "formats/hdf5/result/result_reader.h"

struct error *result_values_load(const char *name, const char *analysis, const char *dataset,
                                 struct input_log *log, struct loaded_values *loaded)
{
    struct result_reader reader;
    struct result_dataset source = {0};
    struct error *error = result_reader_open(&reader, name, analysis);
    if (!error)
        error = name_list_take(&log->files, strdup(reader.file));
    if (!error)
        error = input_log_add_name(log, name, reader.name);
    if (!error && !result_reader_has(&reader, dataset))
        error = error_refused("%s has no %s, so it is no result of slabcorr %s", name, dataset,
                              analysis);
    if (!error)
        error = result_reader_describe(&reader, dataset, &source);
    if (!error)
        error = result_reader_load(&reader, &source, source.value_count, 0, 1, &loaded->values);
    loaded->count = source.value_count;
    loaded->last_extent = error ? 0 : source.extents[source.rank - 1];
    result_reader_close(&reader);
    return error_as_refusal(error);
}
