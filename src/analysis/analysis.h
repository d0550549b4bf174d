/* What an analysis tells the engine. It is written once for every kind of device, and knows nothing
 * of files, threads or copies. */
#ifndef SLABCORR_ANALYSIS_ANALYSIS_H
#define SLABCORR_ANALYSIS_ANALYSIS_H

#include <stdio.h>

#include "base/image.h"
#include "base/option.h"
#include "base/output.h"
#include "common/frames.h"
#include "device/workshop.h"

struct analysis_input {
    struct frame_format frame; /* after selections and corrections */
    struct point corner;       /* of the region of interest, in the whole frame */
    size_t frame_count;

    /* Reads an image that an option names; it has the frames' number of axes. Free its pixels. */
    struct error *(*load_image)(void *context, const char *name, struct image *image);
    void *context;
};

/* The frames that make up item i. */
enum item_kind {
    ITEM_FRAME,          /* i */
    ITEM_PAIR_SEQUENCE,  /* i, i + 1 */
    ITEM_PAIR_SEPARATE,  /* 2i, 2i + 1 */
    ITEM_PAIR_WITH_FIRST /* 0, i + 1 */
};

struct analysis_plan {
    enum item_kind item_kind;
    size_t output_count;
    struct output outputs[MAX_OUTPUTS];
    size_t sum_count; /* integers, so that the order in which batches add up cannot matter */
    void *state;      /* the analysis's own, zeroed */

    /* All that finish_pass changes in the state. It runs in one process, and this is what reaches
     * the others, and what a checkpoint keeps. */
    void *carried;
    size_t carried_bytes;
};

/* Pointers are the device's. The frames are those of the items, each once and in order. */
struct batch {
    size_t stream;
    int pass;
    size_t first_item;
    size_t item_count;
    const void *frames;
    void *outputs[MAX_OUTPUTS]; /* those that have a value for each item */
    int64_t *sums;              /* zeroed; the engine adds them to the pass's */
};

/* The result so far, for the steps on the host. A `once` output has the single item 0. */
struct result_view {
    size_t item_count;
    struct error *(*read)(void *context, size_t output, size_t first, size_t count, void *values);
    struct error *(*write)(void *context, size_t output, size_t first, size_t count,
                           const void *values);
    void *context;
};

struct analysis {
    const char *name;
    const char *purpose;
    const char *example;
    const struct option_spec *options;
    size_t settings_bytes, plan_bytes, worker_bytes;

    /* Refuses what cannot work, and declares the outputs. */
    struct error *(*plan)(const void *settings, const struct analysis_input *input,
                          struct analysis_plan *plan);
    void (*release)(void *state); /* also after a plan that failed */

    /* Opens the stages and reserves the buffers of one device in `worker`, which starts zeroed. */
    struct error *(*open)(const void *state, struct workshop *workshop, void *worker);
    struct error *(*enqueue)(const void *worker, const struct batch *batch);

    /* Optional: the step on the host after each pass. If it asks for another, the workshops'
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
