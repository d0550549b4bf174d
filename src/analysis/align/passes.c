/* The step on the host after each pass: validating the frames, and choosing what comes next. */
#include <stdlib.h>

#include "analysis/align/align.h"

/* A frame that scores under this share of the median does not belong. */
#define BELONGING_SHARE (1 / 3.0F)

/* The interim mean is sharp once three frames in four move less than this from pass to pass. */
#define SETTLED_PIXELS 0.2
enum { MAX_MEASURING_PASSES = 10 };

/* How much the mean's range grows on its second try. */
#define COARSER_UNITS 0x1p-16

struct verdict {
    size_t measurable, good, moved;
    size_t dismissed; /* though they are in this pass's sums */
};

static bool has_moved(struct frame_shift before, struct frame_shift after)
{
    if (before.status || after.status)
        return !before.status != !after.status;
    double squares = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        squares += pow(after.shift[axis] - before.shift[axis], 2);
    return squares > SETTLED_PIXELS * SETTLED_PIXELS;
}

/* Takes the pass's shifts from the result. */
static struct error *validate(struct align_plan *plan, const struct result_view *result,
                              struct verdict *verdict)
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
        verdict->moved += has_moved(plan->frame_shifts[i], fresh[i]);
        bool is_dismissed = !fresh[i].status && fresh[i].score < plan->pass_state->least_score;
        verdict->good += !fresh[i].status && !is_dismissed;
        verdict->dismissed += is_dismissed;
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

/* The interim mean and the shifts move by whole pixels, to the median position. */
static struct error *take_interim_mean(struct align_plan *plan, const int64_t *const *sums)
{
    struct shape shape = plan->input->frame.shape;
    struct point centre = {{0}};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float median = NAN;
        struct error *error =
            shifts_median(plan->frame_shifts, plan->input->frame_count, axis, &median);
        if (error)
            return error;
        centre.at[axis] = isnan(median) ? 0 : (int)rintf(median);
        for (size_t i = 0; i < plan->input->frame_count; i++)
            plan->frame_shifts[i].shift[axis] -= (float)centre.at[axis];
    }
    const int64_t *totals = sums[SUMS_INTERIM];
    const int64_t *counts = sums[SUMS_COUNTS];
    for (size_t i = 0; i < plan->pixels; i++) {
        struct point from = point_add(shape_point(shape, i), centre);
        size_t source = shape_index(shape, from);
        int64_t count = shape_contains(shape, from) ? counts[source] / INTERIM_COUNT_STEP : 0;
        double mean = count ? (double)totals[source] / plan->interim_units / (double)count : 0;
        plan->interim_mean[i] = (struct mean_pixel){(float)mean, (float)count};
    }
    return NULL;
}

static double reference_pixel(const struct align_plan *plan, size_t index)
{
    if (plan->interim_mean)
        return plan->interim_mean[index].count > 0
                   ? plan->interim_mean[index].mean / plan->cleaning.scale + plan->cleaning.offset
                   : NAN;
    const uint8_t *mask = plan->input->frame.mask;
    return plan->reference && !(mask && mask[index]) ? plan->given_reference[index] : NAN;
}

static struct error *write_images(const struct align_plan *plan, const int64_t *const *sums,
                                  const struct result_view *result)
{
    const int64_t *totals = sums[SUMS_TOTALS];
    const int64_t *counts = sums[SUMS_COUNTS];
    float *image = calloc(plan->pixels, sizeof *image);
    if (!image)
        return error_out_of_memory();
    for (size_t i = 0; i < plan->pixels; i++) {
        int64_t count = counts[i] % INTERIM_COUNT_STEP;
        image[i] = count ? (float)(plan->moving.offset +
                                   (double)totals[i] / (double)count / plan->pass_state->units)
                         : NAN;
    }
    struct error *error = result->write(result->context, ALIGN_MEAN, 0, 1, image);
    for (size_t i = 0; i < plan->pixels; i++)
        image[i] = (float)reference_pixel(plan, i);
    if (!error && plan->pass_state->steps[0] != STEP_PREVIOUS)
        error = result->write(result->context, ALIGN_REFERENCE, 0, 1, image);
    free(image);
    return error;
}

/* The first good frame, which the chain of shifts leads to. */
static struct error *write_origin(const struct align_plan *plan, size_t origin,
                                  const struct result_view *result)
{
    const struct analysis_input *input = plan->input;
    float *image = calloc(plan->pixels, sizeof *image);
    void *frame = calloc(plan->pixels, pixel_size(input->frame.type));
    bool exists = origin < input->frame_count;
    struct error *error = image && frame ? NULL : error_out_of_memory();
    if (!error && exists)
        error = input->read_frames(input->context, input->first_frame + origin * input->frame_step,
                                   1, frame);
    for (size_t i = 0; !error && i < plan->pixels; i++)
        image[i] =
            exists ? (float)frame_pixel(&input->frame, frame, 0, shape_point(input->frame.shape, i))
                   : NAN;
    if (!error)
        error = result->write(result->context, ALIGN_REFERENCE, 0, 1, image);
    free(frame);
    free(image);
    return error;
}

static struct error *after_previous(struct align_plan *plan, const struct result_view *result)
{
    size_t origin = 0;
    struct error *error = align_chain(plan, &origin);
    return error ? error : write_origin(plan, origin, result);
}

/* If most frames do not match the seed, it was a bad one, or single frames are too faint. */
static struct error *after_seed(struct align_plan *plan, const int64_t *const *sums,
                                struct verdict verdict, enum step *next)
{
    bool has_worked = verdict.good >= 2 && 2 * verdict.good >= verdict.measurable;
    /* One stranger that is bright enough would be most of the interim mean. */
    if (has_worked && verdict.dismissed) {
        dismiss_strangers(plan);
        *next = STEP_INTERIM_MEAN;
        return NULL;
    }
    *next = has_worked ? STEP_OTHERS : verdict.measurable < 2 ? STEP_APPLY : STEP_INTERIM_MEAN;
    if (*next != STEP_INTERIM_MEAN)
        return take_interim_mean(plan, sums);
    plan->pass_state->least_score = 0;
    for (size_t i = 0; i < plan->input->frame_count; i++)
        if (!is_empty(plan->frame_shifts[i]))
            plan->frame_shifts[i] = (struct frame_shift){.score = NAN};
    return NULL;
}

/* Sets `next` unless the result is complete. */
static struct error *choose_next(struct align_plan *plan, int pass, const int64_t *const *sums,
                                 const struct result_view *result, struct verdict verdict,
                                 enum step *next)
{
    struct pass_state *pass_state = plan->pass_state;
    enum step step = pass_state->steps[pass];
    *next = step == STEP_INTERIM_MEAN ? STEP_OTHERS : STEP_APPLY;
    if (step == STEP_PREVIOUS)
        return after_previous(plan, result);
    if (step == STEP_SEED)
        return after_seed(plan, sums, verdict, next);
    if (step == STEP_OTHERS) {
        pass_state->is_unsettled = verdict.good >= 2 && 4 * verdict.moved > verdict.measurable;
        if (pass_state->is_unsettled && pass + 1 < MAX_MEASURING_PASSES)
            *next = STEP_OTHERS;
    }
    if (*next == STEP_OTHERS)
        return take_interim_mean(plan, sums);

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
    pass_state->values_left_out = (uint64_t)*sums[SUMS_OVERFLOWS];
    struct error *error = step == STEP_APPLY ? shifts_write(plan, result) : NULL;
    return error ? error : write_images(plan, sums, result);
}

struct error *align_finish_pass(void *state, int pass, const int64_t *const *sums,
                                const struct result_view *result, bool *again)
{
    struct align_plan *plan = state;
    struct verdict verdict = {0};
    enum step next = STEP_NONE;
    struct error *error =
        measures(plan->pass_state->steps[pass]) ? validate(plan, result, &verdict) : NULL;
    if (!error)
        error = choose_next(plan, pass, sums, result, verdict, &next);
    plan->pass_state->steps[pass + 1] = (uint8_t)next;
    *again = next != STEP_NONE;
    return error;
}
