/* A pass as a count of tasks, and what a run of them reads and writes. The schedule, the ranks and
 * the journal know only the count.
 *
 * Boxes change slowest, then items, then variants. So tasks in a row share frames where they can,
 * and otherwise go on through the stack. */
#ifndef SLABCORR_ENGINE_PLAN_PASS_H
#define SLABCORR_ENGINE_PLAN_PASS_H

#include "engine/plan/plan.h"

struct pass {
    const struct plan *plan;
    const struct pass_kind *kind;
    int number;
    struct item_range items;
    size_t first_frame; /* that items `with_first` have */
    size_t task_count;
    size_t granule;                     /* tasks that share chunks */
    size_t offsets[MAX_REDUCTIONS + 1]; /* of the reductions, which lie end to end */
};

/* Tasks in a row that one batch can hold. */
struct task_run {
    struct item_range tasks, items, variants;
    struct box core, pixels; /* without the halo, and with it */
    size_t part;
};

/* Completes and checks the analysis's kinds of pass, and sets what the plan says of them all. */
struct error *plan_passes(struct plan *plan);

/* Valid once the pass before is finished. */
struct pass_choice plan_choice(const struct plan *plan, int number);
struct pass plan_pass(const struct plan *plan, int number);

/* As many of the tasks as a batch can hold, from the first on. */
struct task_run pass_take(const struct pass *pass, struct item_range tasks);

bool task_runs_share_frames(const struct task_run *a, const struct task_run *b);

static inline size_t pass_reduced_count(const struct pass *pass)
{
    return pass->offsets[MAX_REDUCTIONS];
}

/* Of the reductions that a device holds, which are one part's. */
static inline size_t pass_held_offset(const struct pass *pass, size_t reduction)
{
    return pass->offsets[reduction] / pass->kind->parts;
}

static inline size_t pass_held_count(const struct pass *pass)
{
    return pass_held_offset(pass, MAX_REDUCTIONS);
}

/* The plan's units in some of the tasks. Those of all the runs add up exactly. */
size_t pass_units(const struct pass *pass, struct item_range tasks);

static inline bool pass_has_all_items(const struct pass *pass)
{
    return pass->items.count == pass->plan->item_count;
}

/* Whether an item has several tasks. */
bool pass_is_split(const struct pass *pass);

bool pass_fills(const struct pass *pass, size_t output);
bool pass_reads(const struct pass *pass, size_t output);

/* The part of an output that is the run's. It points into `run`. */
struct output_box pass_output_box(const struct pass *pass, const struct task_run *run,
                                  size_t output);
size_t pass_output_bytes(const struct pass *pass, const struct task_run *run, size_t output);

/* What lies in a batch's buffer: the `lead`, then selected frames. The lead is the pass's first
 * frame, for items that have it, and the stack's for an overlap that reaches before that. */
struct frame_span {
    size_t lead, first, count;
};

struct frame_span pass_frames_of(const struct pass *pass, struct item_range items);
size_t pass_frame_bytes(const struct pass *pass, const struct task_run *run,
                        const struct stack *stack);

/* Puts the lead into `frames`, and returns its bytes. `stack` is the plan's, or that of its masks.
 */
size_t pass_put_lead(const struct pass *pass, const struct task_run *run, const struct stack *stack,
                     void *frames);

/* The most that a batch of `capacity` tasks holds, in any pass. */
struct batch_room {
    size_t items, frames;
    size_t pixels; /* of all its frames */
    size_t output_bytes[MAX_OUTPUTS];
};

struct batch_room plan_room(const struct plan *plan, size_t capacity);

/* The bytes that a task moves to and from a device, in the pass where that is most. */
size_t plan_task_bytes(const struct plan *plan);

#endif
