#include <stdlib.h>

#include "analysis/align/worker.h"
#include "base/host.h"
#include "common/reduce.h"

/* The mean takes values up to this many times the typical contrast, or else a second try more. */
#define MEAN_RANGE 0x1p18

/* Of host memory, for each pixel: the prescan's means, the reference, the interim mean and three
 * copies of the sums. */
enum { HOST_BYTES_PER_PIXEL = 100 };

/* That of the first release with models and uncertainties. */
enum { MODELS_METHOD_VERSION = 4 };

static struct error *check_request(struct align_plan *plan)
{
    const struct align_settings *settings = plan->settings;
    const struct frame_format *frame = &plan->input->frame;
    struct short_text shape = format_shape(frame->shape, frame->axis_count);
    if (settings->compress && !settings->write_images)
        return error_refused("--compress is for the aligned frames; add --write-images");
    if (settings->shifts && settings->reference.kind != ONTO_MEAN)
        return error_refused("--shifts measures nothing, so it takes no --reference");
    struct error *error = settings->shifts ? earlier_load_model(plan) : NULL;
    if (error)
        return error_add_context(error, "--shifts");
    if (settings->interpolation == INTERPOLATION_FOURIER && plan->model != MODEL_TRANSLATION)
        return error_refused(
            "--interpolation fourier is for the model translation alone; use cubic");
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
    size_t frames = align->input->frame_count;
    size_t starts = measures_frames(align) && align->lattice.rank ? frames : 0;
    size_t means = first_measurement(align) == STEP_SEED ? align->pixels : 0;
    plan->carried_bytes = sizeof(struct pass_state) +
                          (frames + starts) * sizeof(struct frame_shift) +
                          means * sizeof(struct mean_pixel);
    plan->carried = align->pass_state = calloc(1, plan->carried_bytes);
    if (!align->pass_state)
        return error_out_of_memory();
    align->frame_shifts = (struct frame_shift *)(align->pass_state + 1);
    align->starts = starts ? align->frame_shifts + frames : NULL;
    align->interim_mean =
        means ? (struct mean_pixel *)(align->frame_shifts + frames + starts) : NULL;
    align->pass_state->steps[0] = starts                   ? STEP_LOCATE
                                  : measures_frames(align) ? first_measurement(align)
                                  : align->settings->shifts && align->model == MODEL_NONRIGID
                                      ? STEP_COPY
                                      : STEP_APPLY;
    for (size_t i = 0; align->is_held_still && i < frames; i++)
        align->frame_shifts[i] = (struct frame_shift){.score = NAN, .status = FLAG_FIXED_PATTERN};
    return NULL;
}

static enum pixel_type image_type_of(const struct align_plan *plan)
{
    const struct analysis_input *input = plan->input;
    /* Corrected values are no longer counts, and rounding would wipe out a ratio. */
    bool is_float = plan->settings->image_type == IMAGES_AS_FLOAT32 ||
                    (input->is_corrected && input->stored_type != PIXEL_F64);
    return is_float ? PIXEL_F32 : input->stored_type;
}

static void pose_moves(struct align_plan *plan)
{
    const struct align_settings *settings = plan->settings;
    const struct analysis_input *input = plan->input;
    struct frame_format clean = {input->frame.axis_count, input->frame.shape, PIXEL_F32};
    double largest_term = fmin(MOVE_LARGEST_TERM, fixed_point_room(input->frame_count));
    plan->others_cleaning = (struct clean_problem){clean, 0, 1, INFINITY};
    plan->subshifting = (struct subshift_problem){input->frame, plan->cleaning.offset};
    plan->moving = (struct move_problem){
        .frame = input->frame,
        .interpolation = settings->interpolation,
        .image_type = image_type_of(plan),
        .fill = settings->fill,
        .offset = plan->cleaning.offset,
        .largest_term = largest_term,
        .count_step = 1,
        .model = plan->model,
        .grid = plan->grid,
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
                                                  .count_step = INTERIM_COUNT_STEP,
                                                  .model = plan->model,
                                                  .grid = plan->grid};
    plan->leaving_out = plan->interim_summing;
    plan->leaving_out.whole_mean = plan->interim_mean;
    plan->interim_units = largest_term / (2 * CLEAN_LARGEST); /* a cubic overshoots */
    plan->pass_state->units = largest_term / MEAN_RANGE * fmin(plan->cleaning.scale, 0x1p900);
}

static struct pass_choice choose_align_pass(const void *state, int pass)
{
    enum step step = ((const struct align_plan *)state)->pass_state->steps[pass];
    return (struct pass_choice){step, .item_count = step == STEP_COPY};
}

static struct error *look_at_frames(struct align_plan *align, struct analysis_plan *plan)
{
    const struct align_settings *settings = align->settings;
    float *typical = NULL;
    struct error *error = align_prescan(align);
    if (!error && !settings->shifts)
        error = align_survey(align, &typical);
    if (!error)
        error = make_pass_state(align, plan);
    if (!error && settings->shifts)
        error = error_add_context(earlier_load_shifts(align), "--shifts");
    if (!error && !settings->shifts)
        error = align_pick_tiles(align, typical, 1);
    free(typical);
    return error;
}

static struct error *plan_align(const void *given, const struct analysis_input *input,
                                struct analysis_plan *plan)
{
    const struct align_settings *settings = given;
    struct align_plan *align = plan->state;
    struct shape shape = input->frame.shape;
    *align = (struct align_plan){
        settings, input, shape_volume(shape), settings->model,
        .registration = {input->frame.axis_count, shape, settings->max_shift, 1, input->corner}};
    struct error *error = check_request(align);
    if (!error)
        error = look_at_frames(align, plan);
    if (!error)
        error = align_pose_fit(align);
    if (error)
        return error;
    plan->least_method_version = MODELS_METHOD_VERSION;
    plan->rereads_frames = first_measurement(align) == STEP_SEED || align->starts;
    pose_moves(align);
    align_declare(align, plan);
    int longest = int_max(int_max(shape.size[AXIS_Z], shape.size[AXIS_Y]), shape.size[AXIS_X]);
    if (isinf(settings->max_shift))
        analysis_settle(plan, "max-shift", format_exactly(longest / 2.0));
    if (settings->blur == 0 && !settings->shifts)
        analysis_settle(plan, "blur", format_exactly(align->registration.blur));
    return NULL;
}

static void release_align(void *state)
{
    struct align_plan *plan = state;
    free(plan->mask);
    free(plan->reference);
    free(plan->given_reference);
    free(plan->pattern);
    free(plan->nuisances);
    free(plan->pass_state);
}

const struct analysis align_analysis = {
    .name = "align",
    .purpose = "Measure and undo the drift, turn or bending of each frame",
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
    .summarise = align_summarise,
};
