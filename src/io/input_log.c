#include "io/input_log.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SINGLE_FILES = 64 };

struct error *input_log_add_name(struct input_log *log, const char *given, const char *full)
{
    struct error *error = name_list_take(&log->given_names, strdup(given));
    if (!error)
        error = name_list_take(&log->names, strdup(full));
    name_list_shorten(&log->given_names, log->names.count);
    return error;
}

struct error *input_log_join_files(struct input_log *log, size_t first)
{
    if (log->files.count - first <= MOST_SINGLE_FILES)
        return NULL;
    struct error *error = list_grow(&log->series, log->series_count, sizeof *log->series);
    if (!error)
        log->series[log->series_count++] = (struct file_series){first, log->files.count - first};
    return error;
}

size_t input_log_series_length(const struct input_log *log, size_t first)
{
    for (size_t i = 0; i < log->series_count; i++)
        if (log->series[i].first == first)
            return log->series[i].count;
    return 1;
}

const char *input_log_full_name(const struct input_log *log, const char *given)
{
    for (size_t i = 0; i < log->names.count; i++)
        if (strcmp(log->given_names.names[i], given) == 0)
            return log->names.names[i];
    return given;
}

void input_log_release(struct input_log *log)
{
    name_list_release(&log->files);
    name_list_release(&log->growing_files);
    name_list_release(&log->given_names);
    name_list_release(&log->names);
    free(log->series);
    warnings_release(&log->warnings);
}
