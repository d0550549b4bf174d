/* What a user should know about a command that goes on all the same. */
#ifndef SLABCORR_BASE_WARNINGS_H
#define SLABCORR_BASE_WARNINGS_H

#include "base/list.h"

/* It starts zeroed. Each text is one line of UTF-8, and is there once. */
struct warnings {
    struct name_list texts;
    bool lacked_memory; /* for one of them */
};

/* A warning names the option that would help. */
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);

/* A line for each, to free; NULL if memory ran out, now or before. */
char *warnings_join(const struct warnings *warnings);
void warnings_add_joined(struct warnings *warnings, const char *lines);

void warnings_release(struct warnings *warnings);

#endif
