/* The frames that a result came from, selected and corrected as in its run. */
#ifndef SLABCORR_TOOLS_PLOT_INPUT_FRAMES_H
#define SLABCORR_TOOLS_PLOT_INPUT_FRAMES_H

#include "engine/plan/detector.h"

struct input_frames {
    struct stack stack;
    struct detector detector;
    struct error *problem;    /* why they cannot be shown, or NULL; a plot goes on without them */
    const char *changed_file; /* of the log's, one that is not as the run found it; or NULL */
};

/* `identity` is the result's. The log gains the files that the frames lie in. */
void input_frames_open(struct input_frames *frames, const struct analysis *analysis,
                       const struct run_settings *settings, const char *identity,
                       struct input_log *log);
void input_frames_close(struct input_frames *frames);

/* These give pixels to free, with NaN for invalid ones, or else NULL and a problem. */

/* The greatest value along z at each y and x. */
double *input_frames_project(struct input_frames *frames, size_t index);

/* The mean of one plane, over all the frames or over an even sample of very many. */
double *input_frames_average(struct input_frames *frames, size_t plane, size_t *used);

#endif
