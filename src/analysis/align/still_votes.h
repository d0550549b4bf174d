/* Whether pairs of the survey's frames have a part that stays still while the rest moves. */
#ifndef SLABCORR_ANALYSIS_ALIGN_STILL_VOTES_H
#define SLABCORR_ANALYSIS_ALIGN_STILL_VOTES_H

#include "analysis/align/survey.h"

enum { POINTS = 8192, ZONES = 4 };

/* The last is the second again, but of the frames less their mean. */
enum { LAG_NONE, LAG_ONCE, LAG_UNDER_TWICE, LAG_OVER_TWICE, LAG_UNSHARED, LAGS };

struct comparison {
    const struct survey *survey;
    const float *mean;
    float blur;
    int reach; /* of a slope, to each side */
    ptrdiff_t strides[AXIS_COUNT];
    size_t count;
    struct point points[POINTS];
    double steepness[POINTS], sorted[POINTS];
    float products[POINTS][LAGS];
    size_t edge_count, place_count;
    struct point places[POINTS]; /* those on the mean's edges come first */
};

struct ballot {
    int votes[2];
    double moving[ZONES * ZONES];
};

/* `own` is zeroed. It makes the mean of the survey's halves in the first of them. */
void comparison_start(struct comparison *own, struct survey *survey, float blur);

/* `is_clear` says that the leap is too long for bending to pass for a still part. */
void vote_on_leap(struct comparison *own, const struct pair_shift *pair, bool is_clear,
                  struct ballot *ballot);
void vote_on_creep(struct comparison *own, const struct pair_shift *pair, struct ballot *ballot);
void vote_on_edges(const struct comparison *own, const struct pair_shift *pair,
                   struct ballot *ballot);

#endif
