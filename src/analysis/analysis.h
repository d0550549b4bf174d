/* What an analysis tells the engine. It is written once for every kind of device, and knows nothing
 * of files, threads or copies. */
#ifndef SLABCORR_ANALYSIS_ANALYSIS_H
#define SLABCORR_ANALYSIS_ANALYSIS_H

#include <stdio.h>

#include "analysis/common/flags.h"
#include "analysis/pass_kind.h"
#include "base/image.h"
#include "base/loaded_values.h"
#include "base/number_table.h"
#include "base/option.h"
#include "base/output.h"
#include "base/range_set.h"
#include "base/scale.h"
#include "base/text.h"
#include "base/warnings.h"
#include "common/frames.h"
#include "device/workspace.h"

/* It outlives the analysis's plan. */
struct analysis_input {
    struct frame_format frame; /* after selections and corrections */
    struct point corner;       /* of the region of interest, in the whole frame */
    struct shape whole;
    struct channel_layout channels;
    enum pixel_type stored_type;
    bool is_corrected;   /* by a dark or flat field */
    bool has_mask_stack; /* what it masks is NaN in the frames, and is not in `frame.mask` */

    /* The selected frames, among the input's with its leading axes flattened. */
    size_t first_frame, frame_step, frame_count, input_frame_count;
    size_t last_leading;  /* the length of the last of several leading axes; 0 if there is one */
    struct scale scale;   /* that the file states */
    double frame_seconds; /* likewise, by its NXdetector; 0 if not, and NaN if it is no time */

    struct warnings *warnings;
    int threads;        /* that planning may use */
    bool reads_at_once; /* each may read a frame, since these are small and lie in an array */

    /* Reads an image that an option names; it has the frames' number of axes. Free its pixels. */
    struct error *(*load_image)(void *context, const char *name, struct image *image);
    struct error *(*load_bank)(void *context, const char *name, struct image_bank *bank);

    /* Reads a text file or an array of one or two axes. Release it after an error too. */
    struct error *(*load_table)(void *context, const char *name, struct number_table *table);

    /* Reads a dataset of this analysis's result of an earlier run. Free the values. */
    struct error *(*load_result)(void *context, const char *name, struct dataset_part part,
                                 struct loaded_values *loaded);

    /* Likewise, but the values do not count towards the run's identity, so it may come later. */
    struct error *(*read_result)(void *context, const char *name, struct dataset_part part,
                                 struct loaded_values *loaded);

    /* Reads frames in the format above, `frame_step` apart from the input's frame `first`. One that
     * is constant as stored stays constant. A shortage fails the plan, even if that goes on. */
    struct error *(*read_frames)(void *context, size_t first, size_t count, void *frames);

    /* Likewise, in the stored type and with no correction. */
    struct error *(*read_stored_frames)(void *context, size_t first, size_t count, void *frames);
    void *context;
};

/* An image of the whole frame, cut to the region of interest, or one of just that region. Free its
 * pixels, after an error too. */
struct error *analysis_load_frame(const struct analysis_input *input, const char *name,
                                  struct image *image);

/* One float image for the whole run, of the region of interest. */
struct output analysis_image_output(const struct analysis_input *input, const char *name,
                                    const char *description);

enum { MAX_SETTLED_OPTIONS = 8 };

/* What the options that were left at auto came to, so that the stored config repeats the run. */
struct settled_options {
    size_t count;
    struct {
        const char *name;
        struct short_text value;
    } options[MAX_SETTLED_OPTIONS];
};

/* It starts as one kind of pass over single frames. */
struct analysis_plan {
    struct item_frames item;
    size_t output_count;
    struct output outputs[MAX_OUTPUTS];
    size_t kind_count;
    struct pass_kind kinds[MAX_PASS_KINDS];
    void *state; /* the analysis's own, zeroed */
    struct settled_options settled;
    int least_method_version; /* that makes this job's numbers in the same way; or 0 for any */

    /* Its scratch keeps to the site's spare bytes. So if even one item's frames exceed a device's
     * memory, it can do with reading them from the host's. */
    bool works_in_tiles;
    size_t spare_pixel_bytes; /* for each pixel of a batch's frames, which lie where those do */

    /* Any batch keeps a whole device busy, so each device takes one at a time. */
    bool fills_device;

    /* If not 0: a task takes about as long as one that moves so many bytes. */
    size_t task_bytes;

    /* If not NULL: what progress and reports count, which the kinds of pass share out. */
    const char *unit_name;

    /* Later passes are likely to want the same frames, so a GPU may keep them. */
    bool rereads_frames;

    /* No pass changes what an earlier one has read, so a kill may lose several. */
    bool passes_repeat;

    /* Devices share out something other than the items, so each gets all of a pass's in order, and
     * one batch is over before the kernels of the next start. It may keep what it makes of them
     * from pass to pass. Its constants do not change, and it says where checkpoints are. */
    bool is_series;

    /* All that finish_pass changes in the state. It runs in one process, and this is what reaches
     * the others, and what a checkpoint keeps. */
    void *carried;
    size_t carried_bytes;
    size_t unshared_bytes; /* the last of those, which the others get only when a run resumes */

    bool is_xpcs; /* a file of its own is an NXxpcs entry too */
};

void analysis_settle(struct analysis_plan *plan, const char *option, struct short_text value);

/* Some tasks in a row: its items with each of its variants. Pointers are the device's. Items that
 * could not be read are in no batch, but for a series. */
struct batch {
    size_t stream;
    int pass;
    size_t first_item;
    size_t item_count;
    struct item_range variants;
    struct box core, pixels; /* of the frame: what the outputs hold, and what the frames do */
    bool has_same_frames;    /* as the stream's last batch, so what was made of them still holds */
    bool is_unreadable;

    const void *frames;      /* the overlap, and then the items', each once and in order */
    const void *first_frame; /* the pass's, for items that have it */
    const void *stored_frames, *first_stored_frame; /* the same, before any correction */
    void *spare_frames;                             /* if the plan asks for them */

    /* These start at the batch's first item, if they have values for each. */
    const void *inputs[MAX_OUTPUTS];
    void *outputs[MAX_OUTPUTS];
    int64_t *reductions[MAX_REDUCTIONS];
};

/* The result so far, for the steps on the host. A `once` output has the single item 0. */
struct result_view {
    size_t item_count;
    struct error *(*read)(void *context, size_t output, size_t first, size_t count, void *values);
    struct error *(*write)(void *context, size_t output, size_t first, size_t count,
                           const void *values);
    void *context;

    /* Some bytes of an output that is too large to hold. */
    struct error *(*write_bytes)(void *context, size_t output, size_t offset, size_t bytes,
                                 const void *values);

    struct thread_pool *pool; /* whose threads help a series' finish_pass */
};

struct analysis {
    const char *name;
    const char *purpose;
    const char *example;
    const struct option_spec *options;
    size_t settings_bytes, plan_bytes, worker_bytes;
    bool takes_colour;        /* all of the channels, unless --channel chooses one */
    bool compares_frames;     /* with their neighbours, so no channels may lie between them */
    bool takes_mask_stack;    /* a mask for each frame, which reaches it as NaNs */
    bool takes_stored_pixels; /* with no mask, correction or conversion */

    /* Refuses what cannot work, and declares the outputs. */
    struct error *(*plan)(const void *settings, const struct analysis_input *input,
                          struct analysis_plan *plan);
    void (*release)(void *state); /* optional; also after a plan that failed */

    /* Opens the stages and reserves the buffers of one device in `worker`, which starts zeroed. */
    struct error *(*open)(const void *state, struct workspace *workspace, void *worker);
    struct error *(*enqueue)(void *worker, const struct batch *batch);

    /* For a series: the rows that a device needs. It gets whole frames if they are compressed. */
    struct box (*pixels_of)(const void *worker);

    /* Optional. Otherwise the passes take the kinds in turn, the last repeats, and all have every
     * item. */
    struct pass_choice (*choose_pass)(const void *state, int pass);

    /* Optional: the step on the host after each pass. If it asks for another, the workspaces'
     * constants are copied in again first. A resumed run may repeat the step, so it must not write
     * over what it reads from the result. */
    struct error *(*finish_pass)(void *state, int pass, const int64_t *const *reductions,
                                 const struct result_view *result, bool *again);

    /* Optional: a line or two on what was found. `flags` counts the result's statuses. */
    struct error *(*summarise)(const void *state, const struct result_view *result,
                               const struct flag_counts *flags, FILE *stream);
};

/* Ends on NULL. */
extern const struct analysis *const analyses[];
const struct analysis *analysis_named(const char *name);

#endif
