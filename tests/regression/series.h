/* Speckle of a known rate in three regions, and what `dynamics` should make of any frames, by its
 * definitions. */
#ifndef SLABCORR_TESTS_SERIES_H
#define SLABCORR_TESTS_SERIES_H

#include "support/command.h"
#include "support/datasets.h"

#define SERIES_JOB "dynamics in.h5:/images --regions in.h5:/labels"
#define SPECKLE_RATE 0.1

struct test_series {
    size_t frames, height, width, pixels;
    struct test_dataset images, labels; /* 0, 2, 3 and 700 */
    bool *is_dead;
};

/* Whole numbers of about that mean, in a beam that fades if asked. */
struct test_series series_make(size_t frames, size_t height, size_t width, double mean, bool fades);
struct test_series series_at_rate(size_t frames, size_t height, size_t width, double mean,
                                  double rate);
void series_store(struct test_series series, hid_t type);

const double *dynamics_values(const char *name);

/* Of out.h5, whose pixels and frames are those of the series. A `most` of 0 means every lag. */
void expect_g2(struct test_series series, size_t most, bool has_levels);
void expect_two_time(struct test_series series, size_t block);
void expect_structure(struct test_series series, size_t most, bool has_levels);

#endif
