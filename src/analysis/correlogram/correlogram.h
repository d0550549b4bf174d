/* correlogram: how colours neighbour each other. */
#ifndef SLABCORR_ANALYSIS_CORRELOGRAM_H
#define SLABCORR_ANALYSIS_CORRELOGRAM_H

#include "analysis/analysis.h"
#include "count/count.h"

enum { SPACE_AUTO = SPACE_CHANNELS + 1 };
enum correlogram_kind { KIND_SAME, KIND_FULL };

struct bins_choice {
    int count; /* 0 for "auto" */
    size_t bins[LIMIT_CHANNELS];
};

struct range_choice {
    bool given;
    double low, high;
};

struct relation_choice {
    size_t count; /* 0 for "none" or "auto" */
    struct relation relations[LIMIT_RELATIONS];
};

struct correlogram_settings {
    int space;
    struct bins_choice bins;
    struct range_choice range;
    struct relation_choice distances, offsets;
    int kind;
    bool features;
};

extern const struct option_spec correlogram_options[];
extern const struct analysis correlogram_analysis;

/* bins.c: settles the space, the bins and the range. */
struct error *correlogram_plan_bins(const struct correlogram_settings *settings,
                                    const struct analysis_input *input,
                                    struct quantise_problem *problem, int *bin_count);

void correlogram_settle_bins(const struct correlogram_settings *settings,
                             const struct quantise_problem *problem, struct analysis_plan *plan);

/* For each bin and component, the low and the high edge. */
void correlogram_edges(const struct quantise_problem *problem, int bin_count, double *edges);

#endif
