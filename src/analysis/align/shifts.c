/* Between the plan's shifts and the datasets of the result that hold them. */
#include <stdlib.h>

#include "analysis/align/align.h"
#include "base/quantile.h"

enum { PIECE = 256 };

struct piece {
    struct frame_shift frame_shifts[PIECE];
    float shifts[PIECE * AXIS_COUNT], uncertainties[PIECE * AXIS_COUNT], scores[PIECE];
    float matrices[PIECE * (AXIS_COUNT + 1) * (AXIS_COUNT + 1)];
    uint16_t statuses[PIECE];
};

static struct error *transfer(const struct result_view *result, size_t first, size_t count,
                              bool writes, struct piece *piece)
{
    void *const arrays[] = {[ALIGN_SHIFT] = piece->shifts,
                            [ALIGN_SCORE] = piece->scores,
                            [ALIGN_STATUS] = piece->statuses,
                            [ALIGN_UNCERTAINTY] = piece->uncertainties,
                            [ALIGN_MATRIX] = piece->matrices};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < ARRAY_LENGTH(arrays); i++)
        error = writes ? result->write(result->context, i, first, count, arrays[i])
                       : result->read(result->context, i, first, count, arrays[i]);
    return error;
}

static struct frame_shift frame_of_piece(const struct piece *piece, size_t axes, size_t index)
{
    struct frame_shift own = {.score = piece->scores[index], .status = piece->statuses[index]};
    const float *matrix = piece->matrices + index * (axes + 1) * (axes + 1);
    for (size_t i = 0, first = AXIS_COUNT - axes; i < axes; i++) {
        own.shift[first + i] = piece->shifts[index * axes + i];
        own.uncertainty[first + i] = piece->uncertainties[index * axes + i];
        for (size_t j = 0; !own.status && j < axes; j++)
            own.gradient[first + i][first + j] =
                matrix[i * (axes + 1) + j] - (i == j ? 1.0F : 0.0F);
    }
    return own;
}

struct error *shifts_read(const struct align_plan *plan, const struct result_view *result,
                          struct frame_shift *frame_shifts)
{
    struct piece piece;
    struct error *error = NULL;
    for (size_t first = 0; !error && first < result->item_count; first += PIECE) {
        size_t count = size_min(PIECE, result->item_count - first);
        error = transfer(result, first, count, false, &piece);
        for (size_t i = 0; !error && i < count; i++)
            frame_shifts[first + i] =
                frame_of_piece(&piece, (size_t)plan->input->frame.axis_count, i);
    }
    return error;
}

/* Flags are only added, so a resumed run may repeat this. */
struct error *shifts_write(const struct align_plan *plan, const struct result_view *result)
{
    struct piece piece;
    const struct registration_outputs outputs = {piece.frame_shifts,  piece.shifts,
                                                 piece.uncertainties, piece.matrices,
                                                 piece.scores,        piece.statuses};
    struct error *error = NULL;
    for (size_t first = 0; !error && first < result->item_count; first += PIECE) {
        size_t count = size_min(PIECE, result->item_count - first);
        error = result->read(result->context, ALIGN_STATUS, first, count, piece.statuses);
        for (size_t i = 0; !error && i < count; i++) {
            struct frame_shift *own = &plan->frame_shifts[first + i];
            own->status |= piece.statuses[i];
            own->score = is_empty(*own) ? NAN : own->score;
            registration_publish(&plan->registration, own, i, &outputs);
        }
        if (!error)
            error = transfer(result, first, count, true, &piece);
    }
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
