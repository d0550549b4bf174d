/* What an analysis tells the engine. It is written once for every kind of device, and knows nothing
 * of files, threads or copies. */
#ifndef SLABCORR_ANALYSIS_ANALYSIS_H
#define SLABCORR_ANALYSIS_ANALYSIS_H

#include <stdio.h>

#include "analysis/common/flags.h"
#include "base/image.h"
#include "base/option.h"
#include "base/output.h"
#include "common/frames.h"
#include "device/workspace.h"

/* It outlives the analysis's plan. */
struct analysis_input {
    struct frame_format frame; /* after selections and corrections */
    struct point corner;       /* of the region of interest, in the whole frame */
    struct shape whole;
    struct channel_layout channels;
    enum pixel_type stored_type;
    bool is_corrected; /* by a dark or flat field */

    /* The selected frames, among the input's with its leading axes flattened. */
    size_t first_frame, frame_step, frame_count, input_frame_count;

    /* Reads an image that an option names; it has the frames' number of axes. Free its pixels. */
    struct error *(*load_image)(void *context, const char *name, struct image *image);

    /* Reads a dataset of this analysis's result of an earlier run. Free the values. */
    struct error *(*load_result)(void *context, const char *name, const char *dataset,
                                 double **values, size_t *count);

    /* Reads frames in the format above, `frame_step` apart from the input's frame `first`. */
    struct error *(*read_frames)(void *context, size_t first, size_t count, void *frames);
    void *context;
};

/* An image of the whole frame, cut to the region of interest, or one of just that region. Free its
 * pixels, after an error too. */
struct error *analysis_load_frame(const struct analysis_input *input, const char *name,
                                  struct image *image);

/* One float image for the whole run, of the region of interest. */
struct output analysis_image_output(const struct analysis_input *input, const char *name,
                                    const char *description);

/* The frames that make up item i. */
enum item_kind {
    ITEM_FRAME,               /* i */
    ITEM_PAIR_SEQUENCE,       /* i, i + 1 */
    ITEM_PAIR_SEPARATE,       /* 2i, 2i + 1 */
    ITEM_PAIR_WITH_FIRST,     /* 0, i + 1, which i comes with */
    ITEM_FRAME_AFTER_PREVIOUS /* i, which i - 1 comes with; 0 comes with itself */
};

static inline bool is_pair(enum item_kind kind)
{
    return kind != ITEM_FRAME && kind != ITEM_FRAME_AFTER_PREVIOUS;
}

struct analysis_plan {
    enum item_kind item_kind;
    size_t output_count;
    struct output outputs[MAX_OUTPUTS];
    size_t sum_count; /* integers, so that the order in which batches add up cannot matter */
    void *state;      /* the analysis's own, zeroed */

    /* Its scratch keeps to the site's spare bytes. So if even one item's frames exceed a device's
     * memory, it can do with reading them from the host's. */
    bool works_in_tiles;

    /* All that finish_pass changes in the state. It runs in one process, and this is what reaches
     * the others, and what a checkpoint keeps. */
    void *carried;
    size_t carried_bytes;
};

/* Pointers are the device's. The frames are those of the items, each once and in order. Items that
 * could not be read are in no batch. */
struct batch {
    size_t stream;
    int pass;
    size_t first_item;
    size_t item_count;
    const void *frames;
    const void *first_frame;    /* the stack's, for ITEM_PAIR_WITH_FIRST */
    void *outputs[MAX_OUTPUTS]; /* those that have a value for each item */
    int64_t *sums;              /* to add to; the engine collects them for the pass */
};

/* The result so far, for the steps on the host. A `once` output has the single item 0. */
struct result_view {
    size_t item_count;
    struct error *(*read)(void *context, size_t output, size_t first, size_t count, void *values);
    struct error *(*write)(void *context, size_t output, size_t first, size_t count,
                           const void *values);
    void *context;
};

struct sum_rule {
    size_t count;
    bool keeps_greatest; /* of values that are not negative, instead of adding them */
};

struct analysis {
    const char *name;
    const char *purpose;
    const char *example;
    const struct option_spec *options;
    size_t settings_bytes, plan_bytes, worker_bytes;
    bool takes_colour; /* all of the channels, unless --channel chooses one */

    /* Refuses what cannot work, and declares the outputs. */
    struct error *(*plan)(const void *settings, const struct analysis_input *input,
                          struct analysis_plan *plan);
    void (*release)(void *state); /* optional; also after a plan that failed */

    /* Opens the stages and reserves the buffers of one device in `worker`, which starts zeroed. */
    struct error *(*open)(const void *state, struct workspace *workspace, void *worker);
    struct error *(*enqueue)(void *worker, const struct batch *batch);

    /* Optional: whether a pass leaves an output to a later one. */
    bool (*omits)(const void *state, int pass, size_t output);

    /* Optional, where a pass does not add up all of the plan's sums. */
    struct sum_rule (*sums_of)(const void *state, int pass);

    /* Optional: the step on the host after each pass. If it asks for another, the workspaces'
     * constants are copied in again first. A resumed run may repeat the step, so it must not write
     * over what it reads from the result. */
    struct error *(*finish_pass)(void *state, int pass, const int64_t *sums,
                                 const struct result_view *result, bool *again);

    /* A line or two on what was found. */
    struct error *(*summarise)(const void *state, const struct result_view *result, FILE *stream);
};

/* Ends on NULL. */
extern const struct analysis *const analyses[];
const struct analysis *analysis_named(const char *name);

#endif
