/* What the reader makes of an input. */
#ifndef SLABCORR_TESTS_INPUT_READING_H
#define SLABCORR_TESTS_INPUT_READING_H

#include "input/forms.h"
#include "support/command.h"

/* Opens the input and reads all of it. */
struct error *try_reading(const char *name);

enum path_taken { FAST_PATH, SLOW_PATH };

/* The values must be equal, in order, and `inspect` must name the path that they took. */
void expect_read(const char *name, struct test_dataset expected, enum path_taken path);

/* Stores a new file and expects it back. */
void expect_form_read(struct test_dataset stack, struct form form, enum path_taken path);

/* The pixels that an analysis is given, shown by a plain correlation with a single 1. */
struct test_dataset pixels_analysed(const char *arguments);
void expect_values(struct test_dataset got, struct test_dataset expected, double tolerance);

/* The input must score as these frames do, whose NaNs take no part. Gives what the run said. */
const char *expect_scores_of(struct test_dataset frames, const char *arguments);

/* The run must end with `status`, and its message must have both the place and the cause. */
void expect_stop(int status, const char *arguments, const char *place, const char *cause);

#endif
