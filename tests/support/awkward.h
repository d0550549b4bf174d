/* Inputs that the suites of the stages of `align` share. */
#ifndef SLABCORR_TESTS_AWKWARD_H
#define SLABCORR_TESTS_AWKWARD_H

#include "common/registration.h"
#include "support/movie.h"
#include "support/trial.h"

enum { AWKWARD_FORMATS = 12 };

/* Images and volumes of each working type, with and without a mask. Their sides are primes, the
 * least allowed, and on either side of where frames are binned and cut into bands. */
struct frame_format awkward_format(struct random *random, int number);

/* Noise up to 200 in the format's type. A floating type also gets NaN and infinities, lone and in a
 * run of rows. */
void *awkward_frames(struct random *random, const struct frame_format *format, size_t count);

/* The second is flagged and has no shift, the third is in halves of pixels, and the fourth leaves
 * the frame. */
struct frame_shift *awkward_frame_shifts(struct random *random, int axis_count, size_t count);

/* The movie made clean, for the coarse or the refine stage. */
struct registration_case {
    struct registration_problem problem;
    size_t count;
    struct registration registration;
};

enum sharing { REFERENCE_FOR_EACH, REFERENCE_SHARED };

/* Every frame but the first is measured: each against the one before, or against the first. */
struct registration_case registration_case(struct movie movie, const uint8_t *mask,
                                           double max_shift, enum sharing sharing);

/* Within 0.4 of the truth. */
struct frame_shift *starts_for(struct random *random, struct movie movie, enum sharing sharing);

/* Noise up to 1, with a few holes. */
float *awkward_clean_frames(struct random *random, size_t values);

/* These declare pointers that lie in the trial's arguments. Its problem starts with a
 * registration's. */
void trial_output_registration(struct trial *trial, const struct registration_outputs *outputs);
void trial_input_registration(struct trial *trial, const struct registration *registration);

#endif
