/* Inputs that the suites of the stages of `flow` share. */
#ifndef SLABCORR_TESTS_PAIRS_H
#define SLABCORR_TESTS_PAIRS_H

#include "common/pair_source.h"
#include "common/vectors.h"
#include "support/trial.h"

/* The number picks one of the four in turn. */
enum pixel_type working_type(int number);

/* An image if the shape has one plane. Values from 0 to 200 come out as about -1 to 2. */
struct clean_problem levels_for(struct shape shape, enum pixel_type type);

/* Of `count` first images and as many second ones. */
struct pair_source pairs_of(struct shape shape, enum pixel_type type, size_t count,
                            const double *firsts, const double *seconds);

/* As many windows as fit. */
struct window_grid grid_over(struct shape frame, struct shape window, struct shape step);

/* Declares the pointers of a source or a field that lies in the trial's arguments. */
void trial_input_source(struct trial *trial, const struct pair_source *source);
void trial_input_field(struct trial *trial, const struct field *field);

void expect_vector_near(const struct vector *got, const struct vector *expected, double tolerance);

#endif
