/* What a run says of its result. */
#include <stdlib.h>

#include "analysis/align/align.h"
#include "analysis/common/host_stages.h"

enum { ROUNDED_FRAMES = 8 };
#define ROUNDED_PIXELS (16 * MEBIBYTE)
#define MOST_ROUNDING_SHARE 0.03

struct rounding {
    struct move_problem moving;
    struct host_stages stages;
    struct open_stage move;
    void *frame;
    float *image, *field;
};

/* Rounding changes a pixel by half a count at most, so it cannot matter to a bright frame. */
static bool is_dim(const struct align_plan *plan)
{
    return fabs(plan->cleaning.offset) < 1 / MOST_ROUNDING_SHARE;
}

static struct error *measure_rounding(const struct align_plan *plan,
                                      const struct result_view *result, struct rounding *own,
                                      size_t frame, double *share)
{
    struct error *error = align_read_frame(plan, frame, own->frame);
    if (!error && field_floats(plan))
        error = result->read(result->context, ALIGN_LOCAL_SHIFT, frame, 1, own->field);
    if (!error)
        error = move_run(own->move, 0,
                         &(struct move_arguments){1, own->frame, &plan->frame_shifts[frame],
                                                  .fields = own->field, .images = own->image});
    struct value_limits range = pixel_range(plan->moving.image_type);
    double change = 0, sum = 0, size = 0;
    for (size_t i = 0; !error && i < plan->pixels; i++) {
        double value = own->image[i];
        change += fmin(fmax(rint(value), range.least), range.most) - value;
        sum += value;
        size += fabs(value);
    }
    /* Signed values may sum to nothing. */
    *share = fmax(*share, size > 0 ? fabs(change) / fmax(fabs(sum), size / 2) : 0);
    return error;
}

/* Of the good frames in a range, the one whose pixels are shared out most evenly; or its end. */
static size_t most_interpolated(const struct align_plan *plan, size_t first, size_t end)
{
    size_t chosen = end;
    double least = INFINITY;
    for (size_t frame = first; frame < end; frame++) {
        const struct frame_shift *own = &plan->frame_shifts[frame];
        double kept = 1;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            kept *= 1 - fabsf(own->shift[axis] - rintf(own->shift[axis]));
        if (!own->status && kept < least) {
            least = kept;
            chosen = frame;
        }
    }
    return chosen;
}

/* Moves a few frames again, into floats. */
static struct error *warn_of_rounding(const struct align_plan *plan,
                                      const struct result_view *result)
{
    struct rounding own = {plan->moving,
                           .frame = calloc(plan->pixels, pixel_size(plan->input->frame.type)),
                           .image = calloc(plan->pixels + field_floats(plan), sizeof(float))};
    own.moving.frame = plan->input->frame;
    own.moving.image_type = PIXEL_F32;
    own.moving.fill = 0;
    if (plan->settings->interpolation == INTERPOLATION_FOURIER)
        own.moving.interpolation = INTERPOLATION_CUBIC;
    struct error *error =
        own.frame && own.image ? host_stages_start(&own.stages, 1) : error_out_of_memory();
    if (!error) {
        own.field = own.image + plan->pixels;
        error = workspace_open_stage(&own.stages.workspace, STAGE_MOVE, &own.moving, &own.move);
    }
    if (!error)
        error = workspace_allocate(&own.stages.workspace);
    size_t count = result->item_count;
    size_t stride =
        size_divide_up(count, size_clamp(ROUNDED_PIXELS / plan->pixels, 2, ROUNDED_FRAMES));
    double share = 0;
    for (size_t first = 0; !error && first < count; first += stride) {
        size_t end = size_min(first + stride, count), frame = most_interpolated(plan, first, end);
        if (frame < end)
            error = measure_rounding(plan, result, &own, frame, &share);
    }
    if (share > MOST_ROUNDING_SHARE)
        warnings_add(plan->input->warnings,
                     "rounding to whole numbers changes the sum of an aligned frame by %.0f%%; "
                     "--image-type float32 keeps the counts",
                     100 * share);
    host_stages_close(&own.stages);
    free(own.image);
    free(own.frame);
    return error;
}

static struct error *warn(const struct align_plan *plan, const struct result_view *result,
                          const struct flag_counts *flags)
{
    if (plan->is_held_still)
        warnings_add(
            plan->input->warnings,
            "no frame was aligned, since a pattern that is fixed to the detector, such as an "
            "aperture or dust, would hold them still; cover it with --mask, divide it out "
            "with --flat, or align to it with --keep-patterns");
    else if (!flags->good)
        warnings_add(plan->input->warnings,
                     "no frame was aligned; see the flags in status, and try %s",
                     plan->settings->shifts ? "another result for --shifts"
                                            : "another --reference, --model or --blur");
    bool rounds = plan->settings->write_images && pixel_is_integer(plan->moving.image_type) &&
                  plan->settings->interpolation != INTERPOLATION_NEAREST;
    return rounds && flags->good && is_dim(plan) ? warn_of_rounding(plan, result) : NULL;
}

static void write_remedies(const struct align_plan *plan, FILE *stream)
{
    static const char *const names[] = {"uneven light", "offsets of rows or columns",
                                        "a pattern of pixels", "a ripple"};
    const char *before = " Left out of the measurement: ";
    for (size_t i = 0; measures_frames(plan) && i < ARRAY_LENGTH(names); i++)
        if (plan->found >> i & 1) {
            fprintf(stream, "%s%s%s", before, names[i], plan->found >> i == 1 ? "." : "");
            before = ", ";
        }
    if (plan->stuck_count)
        fprintf(stream, " Stuck pixels left out of the measurement: %zu.", plan->stuck_count);
    if (plan->starts)
        fputs(" The scene repeats, so of equal matches the nearest was taken.", stream);
    if (plan->registration.blur > 1 && plan->settings->blur == 0)
        fprintf(stream, " The frames were measured with a blur of %g px.", plan->registration.blur);
}

struct error *align_summarise(const void *state, const struct result_view *result,
                              const struct flag_counts *flags, FILE *stream)
{
    const struct align_plan *plan = state;
    double longest = 0, widest = 0;
    for (size_t i = 0; i < result->item_count; i++) {
        const float *shift = plan->frame_shifts[i].shift;
        if (plan->frame_shifts[i].status)
            continue;
        struct affine_map map = map_of_frame(&plan->frame_shifts[i]);
        longest = fmax(longest, hypotf(hypotf(shift[AXIS_Y], shift[AXIS_X]), shift[AXIS_Z]));
        widest = fmax(widest, fabs(angle_of(&map.linear)) * 180 / M_PI);
    }
    float score = NAN;
    struct error *error = shifts_median(plan->frame_shifts, result->item_count, AXIS_COUNT, &score);
    fprintf(stream, "Aligned %zu of %zu frames", flags->good, result->item_count);
    if (flags->good)
        fprintf(stream, ", by up to %.2f px", longest);
    if (flags->good && has_matrix(plan->model))
        fprintf(stream, " and %.2f degrees", widest);
    if (flags->good)
        fprintf(stream, "; the median score is %.2f", score);
    fputc('.', stream);
    flag_counts_write(flags, stream);
    write_remedies(plan, stream);
    if (plan->pass_state->values_left_out)
        fprintf(stream, " Values too large to add to the mean: %zu; mask them.",
                (size_t)plan->pass_state->values_left_out);
    if (plan->pass_state->is_unsettled)
        fputs(" The shifts were still changing in the last pass, so they may be mostly noise.",
              stream);
    fputc('\n', stream);
    return error ? error : warn(plan, result, flags);
}
