/* How a pass is split into tasks, and what it gathers over them. */
#ifndef SLABCORR_ANALYSIS_PASS_KIND_H
#define SLABCORR_ANALYSIS_PASS_KIND_H

#include "base/shape.h"

enum { MAX_PASS_KINDS = 16, MAX_REDUCTIONS = 8 };

/* An item is what the result has a row for. Item i has `count` frames, from frame i * `step` on. */
struct item_frames {
    size_t step, count;
    bool with_first; /* it also has the stack's first frame, and the others count from the second */
};

static inline bool is_pair(struct item_frames item)
{
    return item.count + item.with_first == 2;
}

enum reduction_rule { REDUCE_ADD, REDUCE_GREATEST };

/* An array of int64 that starts at 0. They are integers so that the order of the tasks cannot
 * matter; kernels/common/reduce.h has the arithmetic. */
struct reduction {
    const char *name;
    size_t count;
    enum reduction_rule rule;
    bool per_item; /* each item of the pass has `count` values of its own */
};

/* A task is some items, a box of their pixels, and a variant. Zeroed, it is one whole item. */
struct pass_kind {
    size_t items_per_task;
    size_t overlap;    /* frames before its own that a task gets too; the first frame repeats */
    struct shape box;  /* the frame is cut into these; 0 leaves an axis whole */
    struct point halo; /* pixels on each side of its box that a task gets too, within the frame */
    size_t variants;   /* such as rotations */

    /* The variants fall into so many equal parts, each with reductions of its own: [part][item].
     * A device holds only one part's. The plan must say that it `fills_device`. */
    size_t parts;

    size_t units_per_item; /* of the plan's `unit_name` */

    bool has_no_frames; /* of a series: its one batch only lets each device give what it holds */

    size_t items_per_pass; /* if not 0: for reductions that would be too large for all items */

    /* A bit for each output. It fills those that have a value for each item, but for `omits`. A
     * task with a box fills that box of image-shaped ones, and one with a variant can fill none. */
    uint32_t omits;
    uint32_t reads; /* of those that it omits: its batches get what an earlier pass wrote */

    struct reduction reductions[MAX_REDUCTIONS];
};

#define OUTPUT_BIT(output) (UINT32_C(1) << (output))
#define ALL_OUTPUTS UINT32_MAX

/* The outputs of items that the pass does not have stay as they are. */
struct pass_choice {
    size_t kind;
    size_t first_item;
    size_t item_count; /* if not 0: at most so many */

    /* For items `with_first`: the selected frame that takes the place of the stack's first. If it
     * cannot be read, no item of the pass can. */
    size_t first_frame;

    bool is_checkpoint; /* of a series: the carried bytes alone let a run go on from this pass */
};

#endif
