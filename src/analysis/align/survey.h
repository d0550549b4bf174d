/* What a sample of the frames shows of the detector, the noise and the scene. Each remedy takes
 * what it finds out of the sample, so that the next sees what the measurement will. */
#ifndef SLABCORR_ANALYSIS_ALIGN_SURVEY_H
#define SLABCORR_ANALYSIS_ALIGN_SURVEY_H

#include "analysis/align/align.h"
#include "analysis/align/spectra.h"
#include "base/thread_pool.h"

/* Fewer than the least do not show what is fixed. */
enum { LEAST_PATTERN_FRAMES = 4, SURVEY_FRAMES = 16 };

/* A polynomial that is fitted to the sample's mean, over cells of it. */
struct glow {
    struct shape cells;
    struct shape terms; /* one more than the degree along each axis */
    double *coefficients;
    float *image;
};

struct survey {
    struct align_plan *plan;
    int axis_count;
    struct shape shape;
    size_t pixels, count;
    float *frames;  /* clean, and each less its mean */
    uint8_t *valid; /* pixels that are not a hole in all of them */
    float *halves;  /* the means of the earlier and of the later frames */
    bool levels_beside_holes;
    struct glow glow;
    struct spectra spectra;
};

static inline float *survey_frame(const struct survey *survey, size_t frame)
{
    return survey->frames + frame * survey->pixels;
}

/* sample.c: fills `frames` and `count`. */
struct error *sample_take(struct survey *survey);

/* survey.c: runs a task that cannot fail for each index, on threads if `pixels` repay them. */
void survey_share(const struct survey *survey, size_t pixels, thread_pool_task *task, void *context,
                  size_t count);

/* The first gives room for an image, which the second adds to the plan's nuisances. The
 * third takes a pattern, or with NULL the nuisances, out of the sample. */
float *survey_new_nuisance(struct survey *survey);
void survey_keep_nuisance(struct survey *survey);
void survey_subtract(struct survey *survey, const float *pattern);

/* Has the plan level the lines along an axis, and does so in the sample. */
struct error *survey_level_lines(struct survey *survey, int axis);

struct cell {
    double count, sum, place[AXIS_COUNT];
};

/* glow.c: the mean of `a(x) + share * b(x + lag)` in each cell, over the valid pixels, and their
 * mean place. */
void glow_take_cells(const struct survey *survey, const float *a, const float *b, float share,
                     struct point lag, struct cell *cells);
double glow_at(const struct survey *survey, const double *place);
struct error *glow_draw(const struct survey *survey);
struct error *glow_fit(struct survey *survey);
struct error *glow_remove(struct survey *survey);

/* Drops the terms that vary along this axis alone, and draws the rest. */
struct error *glow_drop_profile(struct survey *survey, int axis);

/* glow_motion.c: whether the glow matters, and stays while the detail moves. It is drawn if so. */
struct error *glow_is_still(struct survey *survey, bool *is_still);

/* ripple.c */
struct error *ripple_remove(struct survey *survey);

/* patterns.c: offsets and gains of rows, columns and pixels. */
struct error *lines_remove(struct survey *survey);
struct error *pixel_pattern_remove(struct survey *survey);

/* blur.c */
float blur_choose(struct survey *survey);

/* lattice.c */
void lattice_find(struct survey *survey, struct lattice *lattice);

/* still_part.c: whether so much stays still, while the rest moves, that it would hold the frames.
 */
struct error *still_part_find(struct survey *survey, float blur, bool *is_found);

#endif
