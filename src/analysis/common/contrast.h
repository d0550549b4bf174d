/* The level, the contrast and the spikes of one image, from a sample of its pixels. */
#ifndef SLABCORR_ANALYSIS_COMMON_CONTRAST_H
#define SLABCORR_ANALYSIS_COMMON_CONTRAST_H

#include "clean/clean.h"

/* Fills in a problem that has its frame. What is no rarer than `spike_share` of the pixels is
 * signal, like the photons of a sparse frame, and not a spike. `is_blank` may be NULL. */
struct error *contrast_measure(struct clean_problem *problem, const void *image, double spike_share,
                               bool *is_blank);

/* The same from a quarter of the sample. */
struct error *contrast_glance(struct clean_problem *problem, const void *image, double spike_share,
                              bool *is_blank);

bool contrast_is_spike(const struct clean_problem *problem, const void *image, struct point at);

/* Whether a frame at this level lies far above or below one that was measured. */
bool contrast_is_flooded(const struct clean_problem *typical, double offset);

/* Of up to this many frames that were measured, the one with the median contrast; or if that is
 * flooded, the one at the median level. */
enum { WITNESSES = 5 };
size_t contrast_find_typical(const struct clean_problem *witnesses, size_t count);

#endif
