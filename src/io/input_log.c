#include "io/input_log.h"

#include <string.h>

struct error *input_log_add_name(struct input_log *log, const char *given, const char *full)
{
    struct error *error = name_list_take(&log->given_names, strdup(given));
    if (!error)
        error = name_list_take(&log->names, strdup(full));
    name_list_shorten(&log->given_names, log->names.count);
    return error;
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
    warnings_release(&log->warnings);
}
