#include <stdlib.h>

#include "analysis/align/align.h"
#include "base/quantile.h"

enum { PIECE = 1024 };

struct piece {
    float shifts[PIECE * AXIS_COUNT], scores[PIECE];
    uint16_t statuses[PIECE];
};

struct error *shifts_read(const struct align_plan *plan, const struct result_view *result,
                          struct frame_shift *frame_shifts)
{
    int axes = plan->input->frame.axis_count;
    struct piece piece;
    struct error *error = NULL;
    for (size_t first = 0; !error && first < result->item_count; first += PIECE) {
        size_t count = size_min(PIECE, result->item_count - first);
        error = result->read(result->context, ALIGN_SHIFT, first, count, piece.shifts);
        if (!error)
            error = result->read(result->context, ALIGN_SCORE, first, count, piece.scores);
        if (!error)
            error = result->read(result->context, ALIGN_STATUS, first, count, piece.statuses);
        for (size_t i = 0; !error && i < count; i++) {
            frame_shifts[first + i] =
                (struct frame_shift){.score = piece.scores[i], .status = piece.statuses[i]};
            memcpy(frame_shifts[first + i].shift + AXIS_COUNT - axes,
                   piece.shifts + i * (size_t)axes, (size_t)axes * sizeof(float));
        }
    }
    return error;
}

/* Flags are only added, so a resumed run may repeat this. */
struct error *shifts_write(const struct align_plan *plan, const struct result_view *result)
{
    int axes = plan->input->frame.axis_count;
    struct piece piece;
    struct error *error = NULL;
    for (size_t first = 0; !error && first < result->item_count; first += PIECE) {
        size_t count = size_min(PIECE, result->item_count - first);
        error = result->read(result->context, ALIGN_STATUS, first, count, piece.statuses);
        for (size_t i = 0; !error && i < count; i++) {
            struct frame_shift *own = &plan->frame_shifts[first + i];
            own->status |= piece.statuses[i];
            piece.statuses[i] = (uint16_t)own->status;
            piece.scores[i] = is_empty(*own) ? NAN : own->score;
            for (int axis = 0; axis < axes; axis++)
                piece.shifts[i * (size_t)axes + (size_t)axis] =
                    own->status ? NAN : own->shift[AXIS_COUNT - axes + axis];
        }
        if (!error)
            error = result->write(result->context, ALIGN_SHIFT, first, count, piece.shifts);
        if (!error)
            error = result->write(result->context, ALIGN_SCORE, first, count, piece.scores);
        if (!error)
            error = result->write(result->context, ALIGN_STATUS, first, count, piece.statuses);
    }
    return error;
}

/* Users edit shifts, to smooth them or to drop a frame, so a finite shift counts whatever its
 * status. */
static struct frame_shift earlier_frame_shift(const double *shift, int axes, double score,
                                              double status)
{
    struct frame_shift frame_shift = {.score = fabs(score) <= 1 ? (float)score : NAN};
    uint32_t flags = status >= 1 && status <= UINT16_MAX ? (uint32_t)status : FLAG_OUT_OF_RANGE;
    for (int axis = 0; axis < axes; axis++) {
        if (fabs(shift[axis]) <= LIMIT_IMAGE_SIDE)
            frame_shift.shift[AXIS_COUNT - axes + axis] = (float)shift[axis];
        else
            frame_shift.status = flags;
    }
    return frame_shift;
}

struct error *shifts_load(struct align_plan *plan)
{
    static const char *const names[] = {"shift", "score", "status"};
    const struct analysis_input *input = plan->input;
    size_t frames = input->frame_count, axes = (size_t)input->frame.axis_count;
    struct loaded_values loaded[ARRAY_LENGTH(names)] = {0};
    const struct loaded_values *shifts = &loaded[ALIGN_SHIFT], *scores = &loaded[ALIGN_SCORE],
                               *statuses = &loaded[ALIGN_STATUS];
    struct error *error = NULL;
    for (size_t i = 0; !error && i < ARRAY_LENGTH(names); i++)
        error = input->load_result(input->context, plan->settings->shifts, names[i], &loaded[i]);
    if (!error && (scores->count != frames || statuses->count != frames))
        error = error_refused("%s has %zu frames, but the input has %zu; --frames chooses some",
                              plan->settings->shifts, statuses->count, frames);
    if (!error && (shifts->count != frames * axes || shifts->last_extent != axes))
        error = error_refused("the shifts of %s are not for frames of %zu axes, which need a row "
                              "of %zu numbers for each frame; see --axes",
                              plan->settings->shifts, axes, axes);
    for (size_t i = 0; !error && i < frames; i++)
        plan->frame_shifts[i] = earlier_frame_shift(shifts->values + i * axes, (int)axes,
                                                    scores->values[i], statuses->values[i]);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        free(loaded[i].values);
    return error;
}

struct error *shifts_median(const struct frame_shift *frame_shifts, size_t count, int axis,
                            float *median)
{
    double *values = calloc(count + 1, sizeof *values);
    if (!values)
        return error_out_of_memory();
    size_t good = 0;
    for (size_t i = 0; i < count; i++) {
        values[good] = axis == AXIS_COUNT ? frame_shifts[i].score : frame_shifts[i].shift[axis];
        good += !frame_shifts[i].status && !isnan(values[good]);
    }
    /* The lower, so that of two frames the one that is its own reference does not set the score. */
    *median = good ? (float)value_at_rank(values, good, (good - 1) / 2) : NAN;
    free(values);
    return NULL;
}
