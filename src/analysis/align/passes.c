/* The step on the host after each pass: validating the frames, and choosing what comes next. */
#include <stdlib.h>

#include "analysis/align/align.h"

/* A frame that scores under this share of the median does not belong. */
#define BELONGING_SHARE (1 / 3.0F)

/* The interim mean is sharp once three frames in four move less than this from pass to pass, for
 * each pixel of blur. */
#define SETTLED_PIXELS 0.2
enum { MAX_MEASURING_PASSES = 10 };

/* How much the mean's range grows on its second try. */
#define COARSER_UNITS 0x1p-16

struct verdict {
    size_t measurable, good, moved;
    size_t dismissed; /* though they are in this pass's sums */
    size_t misplaced; /* in a cell of a lattice that matches worse than another */
};

static bool has_moved(const struct align_plan *plan, struct frame_shift before,
                      struct frame_shift after)
{
    if (before.status || after.status)
        return !before.status != !after.status;
    double squares = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        squares += pow(after.shift[axis] - before.shift[axis], 2);
        for (int along = 0; along < AXIS_COUNT; along++)
            squares += pow((after.gradient[axis][along] - before.gradient[axis][along]) *
                               (double)plan->registration.shape.size[along],
                           2) /
                       12;
    }
    return sqrt(squares) > SETTLED_PIXELS * plan->registration.blur;
}

/* Takes the pass's shifts from the result. `was_located` says that the plan's are STEP_LOCATE's. */
static struct error *validate(struct align_plan *plan, const struct result_view *result,
                              bool was_located, struct verdict *verdict)
{
    size_t count = result->item_count;
    struct frame_shift *fresh = calloc(count, sizeof *fresh);
    if (!fresh)
        return error_out_of_memory();
    float median = NAN;
    struct error *error = shifts_read(plan, result, fresh);
    if (!error)
        error = shifts_median(fresh, count, AXIS_COUNT, &median);
    plan->pass_state->least_score = isnan(median) ? 0 : BELONGING_SHARE * median;
    for (size_t i = 0; !error && i < count; i++) {
        verdict->measurable += !is_empty(fresh[i]);
        verdict->moved += has_moved(plan, plan->frame_shifts[i], fresh[i]);
        bool is_dismissed = !fresh[i].status && fresh[i].score < plan->pass_state->least_score;
        verdict->good += !fresh[i].status && !is_dismissed;
        verdict->dismissed += is_dismissed;
        if (was_located && lattice_prefers(plan, plan->frame_shifts[i], fresh[i])) {
            plan->starts[i] = plan->frame_shifts[i];
            verdict->misplaced++;
        }
        plan->frame_shifts[i] = fresh[i];
    }
    free(fresh);
    return error;
}

/* Not while the interim mean is in use: a frame in it keeps its shift, to be taken out of it
 * again. */
static void dismiss_strangers(struct align_plan *plan)
{
    for (size_t i = 0; i < plan->input->frame_count; i++)
        if (!plan->frame_shifts[i].status &&
            plan->frame_shifts[i].score < plan->pass_state->least_score)
            plan->frame_shifts[i].status = FLAG_WEAK;
}

static struct error *after_previous(struct align_plan *plan, const struct result_view *result)
{
    size_t origin = 0;
    struct error *error = align_chain(plan, result, &origin);
    return error ? error : align_write_origin(plan, origin, result);
}

static struct error *before_others(struct align_plan *plan, const int64_t *const *sums)
{
    struct error *error = align_take_interim_mean(plan, sums);
    if (plan->starts)
        lattice_start_again(plan);
    return error;
}

/* If most frames do not match the seed, it was a bad one, or single frames are too faint. */
static struct error *after_seed(struct align_plan *plan, const int64_t *const *sums,
                                const struct result_view *result, struct verdict verdict,
                                enum step *next)
{
    bool has_worked = verdict.good >= 2 && 2 * verdict.good >= verdict.measurable;
    bool is_translation = plan->model == MODEL_TRANSLATION;
    *next = STEP_INTERIM_MEAN;
    if (verdict.measurable < 2 || (has_worked && is_translation && !verdict.dismissed)) {
        *next = has_worked ? STEP_OTHERS : STEP_APPLY;
        return before_others(plan, sums);
    }
    /* One stranger that is bright enough would be most of the interim mean. */
    if (has_worked) {
        dismiss_strangers(plan);
        return is_translation ? NULL : align_centre(plan, result);
    }
    plan->pass_state->least_score = 0;
    for (size_t i = 0; i < plan->input->frame_count; i++)
        if (!is_empty(plan->frame_shifts[i]))
            plan->frame_shifts[i] = (struct frame_shift){.score = NAN};
    return fields_pass_on(plan, result, NULL, false);
}

static struct error *finish_result(struct align_plan *plan, enum step step,
                                   const int64_t *const *sums, const struct result_view *result)
{
    uint8_t model = (uint8_t)plan->model;
    plan->pass_state->values_left_out = (uint64_t)*sums[SUMS_OVERFLOWS];
    struct error *error = result->write(result->context, ALIGN_MODEL, 0, 1, &model);
    if (!error && step == STEP_APPLY)
        error = shifts_write(plan, result);
    if (!error)
        error = fields_finish(plan, result);
    return error ? error : align_write_images(plan, sums, result);
}

/* After a pass that made the mean. */
static struct error *finish_or_apply(struct align_plan *plan, enum step step,
                                     const int64_t *const *sums, const struct result_view *result,
                                     struct verdict verdict, enum step *next)
{
    struct pass_state *pass_state = plan->pass_state;
    bool lacks_range = *sums[SUMS_OVERFLOWS] > 0 && !pass_state->has_coarse_units;
    if (lacks_range) {
        pass_state->has_coarse_units = true;
        pass_state->units *= COARSER_UNITS;
    }
    if (step != STEP_APPLY)
        dismiss_strangers(plan);
    if (lacks_range || verdict.dismissed || (step == STEP_OTHERS && plan->settings->write_images))
        return NULL;
    *next = STEP_NONE;
    return finish_result(plan, step, sums, result);
}

/* Sets `next` to STEP_NONE once the result is complete. */
static struct error *choose_next(struct align_plan *plan, int pass, const int64_t *const *sums,
                                 const struct result_view *result, struct verdict verdict,
                                 enum step *next)
{
    struct pass_state *pass_state = plan->pass_state;
    enum step step = pass_state->steps[pass];
    if (step == STEP_LOCATE || verdict.misplaced) {
        if (step == STEP_LOCATE)
            lattice_unwrap(plan);
        pass_state->least_score = 0;
        *next = first_measurement(plan);
        return NULL;
    }
    *next = STEP_APPLY;
    if (step == STEP_COPY)
        return earlier_copy_fields(plan, result);
    if (step == STEP_PREVIOUS)
        return after_previous(plan, result);
    if (step == STEP_SEED)
        return after_seed(plan, sums, result, verdict, next);
    if (step == STEP_OTHERS)
        pass_state->is_unsettled = verdict.good >= 2 && 4 * verdict.moved > verdict.measurable;
    bool repeats =
        step == STEP_OTHERS && pass_state->is_unsettled && pass + 1 < MAX_MEASURING_PASSES;
    if (!repeats && step != STEP_INTERIM_MEAN)
        return finish_or_apply(plan, step, sums, result, verdict, next);
    *next = STEP_OTHERS;
    struct error *error = repeats ? fields_pass_on(plan, result, NULL, true) : NULL;
    return error ? error : before_others(plan, sums);
}

struct error *align_finish_pass(void *state, int pass, const int64_t *const *sums,
                                const struct result_view *result, bool *again)
{
    struct align_plan *plan = state;
    const uint8_t *steps = plan->pass_state->steps;
    struct verdict verdict = {0};
    enum step next = STEP_NONE;
    struct error *error =
        measures(steps[pass])
            ? validate(plan, result, pass > 0 && steps[pass - 1] == STEP_LOCATE, &verdict)
            : NULL;
    if (!error)
        error = choose_next(plan, pass, sums, result, verdict, &next);
    plan->pass_state->steps[pass + 1] = (uint8_t)next;
    *again = next != STEP_NONE;
    return error;
}
