/* A run's identity has a line "NAME = VALUE" for each thing that decides its numbers. */
#ifndef SLABCORR_IO_IDENTITY_COMPARE_H
#define SLABCORR_IO_IDENTITY_COMPARE_H

#include "io/input_log.h"

/* These refuse with the first difference. */
struct error *identity_compare(const char *stored, const char *current);
struct error *identity_compare_ranks(const char *first, const char *own);

/* For the start and the end of one run, over which some files may have grown. */
struct error *identity_compare_inputs(const char *stored, const char *current,
                                      const struct name_list *growing);

bool identity_names_file(const char *stored, const char *path);

/* The first of the files, or of a series, that the identity has in another state; or NULL. */
const char *identity_find_changed_file(const char *stored, const struct input_log *log);

#endif
