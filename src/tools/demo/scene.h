/* Generated frames whose truth is known, for one analysis. */
#ifndef SLABCORR_TOOLS_DEMO_SCENE_H
#define SLABCORR_TOOLS_DEMO_SCENE_H

#include "base/error.h"
#include "base/loaded_values.h"
#include "base/random.h"
#include "base/text.h"
#include "formats/frame_form.h"

enum { SCENE_MAX_DATASETS = 2 };

struct verdict {
    struct short_text finding;
    double error; /* NaN counts as too large */
};

struct verdict verdict_of_rms(size_t count, const char *things, double pixels);

struct scene {
    const char *analysis;
    const char *subject;  /* what the frames show */
    const char *settings; /* the analysis's section of the config */
    struct frame_form form;
    size_t frames;
    size_t truth_bytes;
    const char *datasets[SCENE_MAX_DATASETS]; /* of the result, for validate */
    double acceptable_error;
    const char *input_alias, *result_alias; /* optional: second names for those files */

    /* Both `truth` and `pixels` start zeroed. */
    void (*draw)(void *truth, void *pixels, struct random *random);
    struct verdict (*validate)(const void *truth, const struct loaded_values *found);
};

/* Writes the frames to `file`, which must not exist. Free the truth, after an error too. */
struct error *scene_generate(const struct scene *scene, const char *file, void **truth);

/* Prints how far the result is from the truth, and fails if that is too far. */
struct error *scene_check(const struct scene *scene, const void *truth, const char *result);

#endif
