/* What a command has learnt about its inputs as it opened them. */
#ifndef SLABCORR_IO_INPUT_LOG_H
#define SLABCORR_IO_INPUT_LOG_H

#include "base/warnings.h"

/* It starts zeroed. */
struct input_log {
    struct name_list files;         /* all that it depends on */
    struct name_list growing_files; /* those of them that a writer may only add to */

    /* Of each array or result: as the user gave it, and in full, as FILE:/path. */
    struct name_list given_names, names;

    struct warnings warnings;
};

struct error *input_log_add_name(struct input_log *log, const char *given, const char *full);

/* `given` itself, if nothing was opened by that name. */
const char *input_log_full_name(const struct input_log *log, const char *given);

void input_log_release(struct input_log *log);

#endif
