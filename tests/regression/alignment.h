/* What the suites of `slabcorr align` share. The input is in.h5, and the result out.h5. */
#ifndef SLABCORR_TESTS_ALIGNMENT_H
#define SLABCORR_TESTS_ALIGNMENT_H

#include "base/status.h"
#include "support/command.h"
#include "support/datasets.h"
#include "support/movie.h"

/* A movie of images, in photons. */
struct movie exposed_movie(struct random *random, size_t count, int height, int width, double reach,
                           double dose);

/* It shares the movie's values. */
struct test_dataset movie_dataset(struct movie movie);

/* Replaces in.h5. */
void store_movie(struct movie movie, hid_t type);

void fill_frame(struct movie movie, size_t frame, double value);

/* Puts another scene's frames, which match each other, in the place of some. */
void replace_frames(struct random *random, struct movie movie, size_t first, size_t count,
                    double dose);

const double *aligned(const char *name);

/* One letter for each frame: '.' for none, 'p' for fixed_pattern, or the first of the flag's name.
 * An 'f' is a foreign frame, whose flag depends on where its best match by chance lies. */
void expect_flags(const char *letters);

struct shift_errors {
    double median, largest;
};

/* Over the frames that are not flagged, for a reference that has the shift `onto`. If that is NULL
 * it is fitted, as it must be for a mean. */
struct shift_errors shift_errors(struct movie movie, const double *onto);
#define expect_shifts(movie, onto, tolerance)                                                      \
    expect_near(shift_errors(movie, onto).largest, 0, tolerance)

#endif
