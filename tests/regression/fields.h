/* What the suites of `slabcorr flow` share. The input is in.h5, and the result out.h5. */
#ifndef SLABCORR_TESTS_FIELDS_H
#define SLABCORR_TESTS_FIELDS_H

#include "regression/alignment.h"
#include "support/footage.h"

/* Draws it, and stores it as bytes. */
struct movie store_footage(struct footage footage);

/* Its pattern turns into an unrelated one in so many frames. It is stored as floats. */
struct movie store_fading(struct footage footage, double lifetime);

struct box rectangle(int top, int left, int height, int width);
void fill_box(struct movie movie, size_t frame, struct box box, double value);

/* Replaces mask.h5. */
void store_mask(struct shape shape, struct box masked);

struct test_dataset flow_dataset(const char *name);
const double *flowed(const char *name);

/* Among one pair's vectors, the one nearest to a place in an image. */
size_t node_near(double y, double x);

/* Which vectors to compare with the truth, and which point each is of. */
struct scope {
    bool is_dic;
    size_t first_pair, pair_count; /* a count of 0 is all */
    double border;                 /* leaves out points that come this near an edge of the frame */
    struct box spared;             /* and positions in here */
};

/* The lengths of the error vectors, over those that are not flagged. */
struct field_errors {
    double rms, largest, good_share;
};

struct field_errors field_errors(struct footage footage, struct scope scope);

/* At least 97% are good, and none of them is off by over six times the RMS that is allowed. */
#define expect_field(footage, most_rms, ...)                                                       \
    expect_field_at(__FILE__, __LINE__, footage, most_rms, (struct scope){__VA_ARGS__})
void expect_field_at(const char *file, int line, struct footage footage, double most_rms,
                     struct scope scope);

/* Of the vectors of one pair, how many have any of these flags. */
size_t count_flagged(size_t pair, unsigned flags);

#endif
