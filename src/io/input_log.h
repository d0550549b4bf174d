/* What a command has learnt about its inputs as it opened them. */
#ifndef SLABCORR_IO_INPUT_LOG_H
#define SLABCORR_IO_INPUT_LOG_H

#include "base/cancel.h"
#include "base/warnings.h"
#include "io/memory_array.h"

/* Files in a row of the log that count as one thing. */
struct file_series {
    size_t first, count;
};

/* It starts zeroed, but for the arrays and the flag. */
struct input_log {
    struct array_list arrays; /* that names may mean; they stay the caller's */
    const atomic_int *cancel; /* stops the averaging of a stack */

    struct name_list files;         /* all that it depends on; a folder stands for its chunks */
    struct name_list growing_files; /* those of them that a writer may only add to */

    struct file_series *series;
    size_t series_count;

    /* Of each array or result: as the user gave it, and in full, as FILE:/path. */
    struct name_list given_names, names;

    struct warnings warnings;
};

struct error *input_log_add_name(struct input_log *log, const char *given, const char *full);

/* The files from `first` on become a series, if they are too many to tell of one by one. */
struct error *input_log_join_files(struct input_log *log, size_t first);

/* How many files count as one from `first` on: 1, unless a series starts there. */
size_t input_log_series_length(const struct input_log *log, size_t first);

/* `given` itself, if nothing was opened by that name. */
const char *input_log_full_name(const struct input_log *log, const char *given);

void input_log_release(struct input_log *log);

#endif
