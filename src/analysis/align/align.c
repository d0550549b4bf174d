#include "analysis/align/align.h"

#include <stdlib.h>

#include "base/host.h"
#include "common/reduce.h"

/* The mean takes values up to this many times the typical contrast, or else a second try more. */
#define MEAN_RANGE 0x1p18

/* Of host memory, for each pixel: the prescan's means, the reference, the interim mean and three
 * copies of the sums. */
enum { HOST_BYTES_PER_PIXEL = 100 };

static struct error *check_request(const struct align_plan *plan)
{
    const struct align_settings *settings = plan->settings;
    const struct frame_format *frame = &plan->input->frame;
    struct short_text shape = format_shape(frame->shape, frame->axis_count);
    if (settings->compress && !settings->write_images)
        return error_refused("--compress is for the aligned frames; add --write-images");
    if (settings->shifts && settings->reference.kind != ONTO_MEAN)
        return error_refused("--shifts measures nothing, so it takes no --reference");
    for (int axis = AXIS_COUNT - frame->axis_count; axis < AXIS_COUNT; axis++)
        if (!settings->shifts && frame->shape.size[axis] < REGISTRATION_MIN_SIDE)
            return error_refused(
                "frames of %s are too small to align; each side must be at least %d", shape.text,
                REGISTRATION_MIN_SIDE);
    if (plan->input->frame_count > LIMIT_SUMMED_FRAMES)
        return error_refused("align takes at most %zu frames; use --frames", LIMIT_SUMMED_FRAMES);
    size_t bytes = plan->pixels * HOST_BYTES_PER_PIXEL +
                   plan->input->frame_count * 3 * sizeof(struct frame_shift);
    if (bytes > host_available_memory())
        return error_refused(
            "aligning %zu frames of %s needs over %s, but only %s of memory is free; use --roi",
            plan->input->frame_count, shape.text, format_bytes(bytes).text,
            format_bytes(host_available_memory()).text);
    return NULL;
}

static struct error *make_pass_state(struct align_plan *align, struct analysis_plan *plan)
{
    size_t shift_bytes = align->input->frame_count * sizeof(struct frame_shift);
    plan->carried_bytes = sizeof(struct pass_state) + shift_bytes +
                          (has_interim_mean(align) ? align->pixels * sizeof(struct mean_pixel) : 0);
    plan->carried = align->pass_state = calloc(1, plan->carried_bytes);
    if (!align->pass_state)
        return error_out_of_memory();
    align->frame_shifts = (struct frame_shift *)(align->pass_state + 1);
    if (has_interim_mean(align))
        align->interim_mean =
            (struct mean_pixel *)(align->frame_shifts + align->input->frame_count);
    enum reference_kind kind = align->settings->reference.kind;
    enum step first = kind == ONTO_PREVIOUS ? STEP_PREVIOUS
                      : kind == ONTO_MEAN   ? STEP_SEED
                                            : STEP_FIXED;
    align->pass_state->steps[0] = align->settings->shifts ? STEP_APPLY : first;
    return NULL;
}

static void pose_problems(struct align_plan *plan)
{
    const struct align_settings *settings = plan->settings;
    const struct analysis_input *input = plan->input;
    struct frame_format clean = {input->frame.axis_count, input->frame.shape, PIXEL_F32};
    double largest_term = fmin(MOVE_LARGEST_TERM, fixed_point_room(input->frame_count));
    plan->registration =
        (struct registration_problem){clean.axis_count, clean.shape, settings->max_shift};
    plan->others_cleaning = (struct clean_problem){clean, 0, 1, INFINITY};
    plan->subshifting = (struct subshift_problem){input->frame, plan->cleaning.offset};
    plan->moving = (struct move_problem){
        .frame = input->frame,
        .interpolation = settings->interpolation,
        /* Corrected values are no longer counts, and rounding would wipe out a ratio. */
        .image_type =
            input->is_corrected && input->stored_type != PIXEL_F64 ? PIXEL_F32 : input->stored_type,
        .fill = settings->fill,
        .offset = plan->cleaning.offset,
        .largest_term = largest_term,
        .count_step = 1,
    };
    if (settings->interpolation == INTERPOLATION_FOURIER) {
        plan->moving.frame = (struct frame_format){clean.axis_count, clean.shape, PIXEL_F64};
        plan->moving.interpolation = INTERPOLATION_NEAREST;
    }
    plan->interim_summing = (struct move_problem){clean,
                                                  true,
                                                  INTERPOLATION_CUBIC,
                                                  PIXEL_F32,
                                                  .largest_term = largest_term,
                                                  .count_step = INTERIM_COUNT_STEP};
    plan->leaving_out = plan->interim_summing;
    plan->leaving_out.whole_mean = plan->interim_mean;
    plan->interim_units = largest_term / (2 * CLEAN_LARGEST); /* a cubic overshoots */
    plan->pass_state->units = largest_term / MEAN_RANGE * fmin(plan->cleaning.scale, 0x1p900);
}

static void declare_outputs(const struct align_plan *align, struct analysis_plan *plan)
{
    struct output *outputs = plan->outputs;
    outputs[ALIGN_SHIFT] =
        (struct output){"shift",
                        "pixel",
                        "What moves the frame onto the reference, in array order; NaN if flagged",
                        PIXEL_F32,
                        .axis_count = 1,
                        .extents = {(size_t)align->input->frame.axis_count}};
    outputs[ALIGN_SCORE] = (struct output){"score", "1",
                                           "Pearson's correlation of the frame and its reference "
                                           "where they overlap, both lightly blurred",
                                           PIXEL_F32};
    outputs[ALIGN_STATUS] = status_output();
    outputs[ALIGN_REFERENCE] =
        analysis_image_output(align->input, "reference", "What the shifts move the frames onto");
    outputs[ALIGN_MEAN] = analysis_image_output(
        align->input, "mean",
        "The mean of the aligned frames that are not flagged, each pixel over those that cover it");
    outputs[ALIGN_IMAGES] = analysis_image_output(align->input, "images",
                                                  "The aligned frames; a flagged one is all fill");
    outputs[ALIGN_IMAGES].once = false;
    outputs[ALIGN_IMAGES].type = align->moving.image_type;
    outputs[ALIGN_IMAGES].is_compressed = align->settings->compress;
    plan->output_count = ALIGN_IMAGES + align->settings->write_images;
}

/* A kind of pass for each step. */
static void declare_passes(const struct align_plan *align, struct analysis_plan *plan)
{
    plan->kind_count = STEP_APPLY + 1;
    for (enum step step = STEP_NONE; step <= STEP_APPLY; step++) {
        struct pass_kind *kind = &plan->kinds[step];
        kind->overlap = step == STEP_PREVIOUS && align->pass_state->steps[0] == STEP_PREVIOUS;
        if (step != STEP_FIXED && step != STEP_APPLY)
            kind->omits |= OUTPUT_BIT(ALIGN_IMAGES);
        if (!measures(step))
            kind->omits |= OUTPUT_BIT(ALIGN_SHIFT) | OUTPUT_BIT(ALIGN_SCORE);
        kind->reductions[SUMS_OVERFLOWS] = (struct reduction){"overflows", 1};
        kind->reductions[SUMS_TOTALS] = (struct reduction){"mean", align->pixels};
        kind->reductions[SUMS_COUNTS] = (struct reduction){"counts", align->pixels};
        if (has_interim_mean(align))
            kind->reductions[SUMS_INTERIM] = (struct reduction){"interim mean", align->pixels};
    }
}

static struct pass_choice choose_align_pass(const void *state, int pass)
{
    return (struct pass_choice){((const struct align_plan *)state)->pass_state->steps[pass]};
}

static struct error *plan_align(const void *settings, const struct analysis_input *input,
                                struct analysis_plan *plan)
{
    struct align_plan *align = plan->state;
    *align = (struct align_plan){settings, input, shape_volume(input->frame.shape)};
    struct error *error = check_request(align);
    if (!error)
        error = make_pass_state(align, plan);
    if (!error && align->settings->shifts)
        error = error_add_context(shifts_load(align), "--shifts");
    if (!error)
        error = align_prescan(align);
    if (error)
        return error;
    /* Which pixels are stuck, and the seed, are found anew, and the sums are in the seed's units.
     */
    plan->least_method_version = align->has_new_levels ? 2 : FIRST_METHOD_VERSION;
    pose_problems(align);
    declare_outputs(align, plan);
    declare_passes(align, plan);
    struct shape shape = input->frame.shape;
    int longest = int_max(int_max(shape.size[AXIS_Z], shape.size[AXIS_Y]), shape.size[AXIS_X]);
    if (isinf(align->settings->max_shift))
        analysis_settle(plan, "max-shift", format_exactly(longest / 2.0));
    return NULL;
}

static void release_align(void *state)
{
    struct align_plan *plan = state;
    free(plan->mask);
    free(plan->reference);
    free(plan->given_reference);
    free(plan->pass_state);
}

static struct error *summarise_align(const void *state, const struct result_view *result,
                                     const struct flag_counts *flags, FILE *stream)
{
    const struct align_plan *plan = state;
    double longest = 0;
    for (size_t i = 0; i < result->item_count; i++) {
        const float *shift = plan->frame_shifts[i].shift;
        if (!plan->frame_shifts[i].status)
            longest = fmax(longest, hypotf(hypotf(shift[AXIS_Y], shift[AXIS_X]), shift[AXIS_Z]));
    }
    float score = NAN;
    struct error *error = shifts_median(plan->frame_shifts, result->item_count, AXIS_COUNT, &score);
    fprintf(stream, "Aligned %zu of %zu frames", flags->good, result->item_count);
    if (flags->good)
        fprintf(stream, ", by up to %.2f px; the median score is %.2f", longest, score);
    fputc('.', stream);
    flag_counts_write(flags, stream);
    if (plan->stuck_count)
        fprintf(stream, " Stuck pixels left out of the measurement: %zu.", plan->stuck_count);
    if (plan->pass_state->values_left_out)
        fprintf(stream, " Values too large to add to the mean: %zu; mask them.",
                (size_t)plan->pass_state->values_left_out);
    if (plan->pass_state->is_unsettled)
        fputs(" The shifts were still changing in the last pass, so they may be mostly noise.",
              stream);
    fputc('\n', stream);
    return error;
}

const struct analysis align_analysis = {
    .name = "align",
    .purpose = "Measure and undo the drift of each frame",
    .example = "movie.h5:/frames --write-images",
    .options = align_options,
    .settings_bytes = sizeof(struct align_settings),
    .plan_bytes = sizeof(struct align_plan),
    .worker_bytes = sizeof(struct align_worker),
    .plan = plan_align,
    .release = release_align,
    .open = align_open,
    .enqueue = align_enqueue,
    .choose_pass = choose_align_pass,
    .finish_pass = align_finish_pass,
    .summarise = summarise_align,
};
