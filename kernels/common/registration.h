/* What the stages that register a frame with a reference have in common. */
#ifndef SLABCORR_KERNELS_REGISTRATION_H
#define SLABCORR_KERNELS_REGISTRATION_H

#include "clean/clean.h"
#include "common/evidence.h"
#include "common/frame_shift.h"

enum { REGISTRATION_MIN_SIDE = 8, MAX_NOISE_TILES = 32 };

/* Of a frame, as match_evidence gives it. */
#define LEAST_FRAME_EVIDENCE 6.0F

/* Scenes may be alike in part, as mirror images are along their axis. So a frame needs this much
 * more if it scores low though it has features of its own, and so under this share of noise's. */
#define LIKENESS_EVIDENCE 16.0F
#define LIKENESS_SCORE 0.3F
#define LIKENESS_FEATURES 0.6F

/* A part of the reference in which the noise is sampled. It stands for `weight` such parts. */
struct noise_tile {
    struct point corner;
    float weight;
};

struct registration_problem {
    int axis_count;
    struct shape shape;
    double max_shift;
    float blur;          /* in pixels, 1 or more: that of the stages, with any of the images' own */
    struct point corner; /* of the frames in the whole ones, which a result's matrix goes by */
    bool is_periodic;    /* the scene is a lattice, so no peak stands out from the others */
    int tile_count;
    const struct noise_tile *tiles;
};

SHARED_INLINE int noise_tile_side(int axis_count)
{
    return axis_count == 3 ? 8 : 16;
}

/* From one of a tile's samples to the next. */
SHARED_INLINE int noise_tile_stride(const struct registration_problem *problem)
{
    return (int)roundf(problem->blur);
}

/* Clean frames, and the clean references to measure them against. */
struct registration {
    const float *frames, *references;
    const struct clean_level *levels, *reference_levels;
    size_t reference_step;   /* 1 if each frame has its own, or 0 if they share one */
    float reach[AXIS_COUNT]; /* a shift this long is out of range */
    float least_score;
};

/* The slack multiplies the problem's max_shift. */
static inline void registration_set_reach(struct registration *registration,
                                          const struct registration_problem *problem, double slack)
{
    /* A circular correlation cannot tell a shift of over half the side from the opposite one. */
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        registration->reach[axis] =
            axis < AXIS_COUNT - problem->axis_count
                ? 1
                : (float)fmin(problem->max_shift * slack, problem->shape.size[axis] / 2.0);
}

/* Whether chance explains a score over so many pixels, or it is under the least. White noise might
 * score as well at some shift within reach. So might an unrelated scene, whose features are as many
 * as the coarse stage's `prominence` says, at any of `searches` turns. */
SHARED_INLINE bool is_weak_match(const struct registration_problem *problem,
                                 const struct registration *call, float score, double pixels,
                                 float prominence, float searches)
{
    double shifts = 1;
    for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++) {
        shifts *= 2 * call->reach[axis] + 1;
        pixels /= 2; /* for the blur */
    }
    float features = (1 + 1 / (score * score)) * prominence * prominence;
    float share = float_min((float)shifts / (float)shape_volume(problem->shape), 1);
    float least = LEAST_FRAME_EVIDENCE + logf(float_max(searches * share, 0.02F));
    float grain = 2.8F * problem->blur; /* of white noise, to the coarse stage */
    float of_noise = (float)shape_volume(problem->shape) / powf(grain, (float)problem->axis_count);
    if (score < LIKENESS_SCORE && features < LIKENESS_FEATURES * of_noise)
        least += LIKENESS_EVIDENCE;
    return score < call->least_score ||
           !(score > tanh((sqrt(2 * log(shifts)) + 1) / sqrt(pixels))) ||
           (!problem->is_periodic && match_evidence(score, float_max(features, 1), 0) < least);
}

/* Those after the first are its fields as a result holds them. */
struct registration_outputs {
    struct frame_shift *frame_shifts;
    float *shifts, *uncertainties; /* for each axis of the image */
    float *matrices, *scores;
    uint16_t *statuses;
};

SHARED_INLINE void registration_publish(const struct registration_problem *problem,
                                        const struct frame_shift *given, size_t frame,
                                        const struct registration_outputs *outputs)
{
    const size_t axes = (size_t)problem->axis_count, first = AXIS_COUNT - axes;
    const struct frame_shift own = *given;
    outputs->frame_shifts[frame] = own;
    outputs->scores[frame] = own.score;
    outputs->statuses[frame] = (uint16_t)own.status;
    float *matrix = outputs->matrices + frame * (axes + 1) * (axes + 1);
    for (size_t i = 0; i < axes; i++, matrix += axes + 1) {
        double offset = own.shift[first + i];
        for (size_t j = 0; j < axes; j++) {
            float gradient = own.gradient[first + i][first + j];
            offset -= gradient * (problem->corner.at[first + j] +
                                  frame_centre(problem->shape, (int)(first + j)));
            matrix[j] = own.status ? NAN : gradient + (i == j ? 1.0F : 0.0F);
        }
        matrix[axes] = own.status ? NAN : (float)offset;
        outputs->shifts[frame * axes + i] = own.status ? NAN : own.shift[first + i];
        outputs->uncertainties[frame * axes + i] = own.status ? NAN : own.uncertainty[first + i];
    }
    for (size_t j = 0; j <= axes; j++)
        matrix[j] = own.status ? NAN : j == axes ? 1.0F : 0.0F;
}

#endif
