/* The datasets of a result, and which of them each kind of pass fills and reads. */
#include "analysis/align/align.h"

size_t known_field_output(enum step step)
{
    return step == STEP_APPLY ? ALIGN_LOCAL_SHIFT : ALIGN_INTERIM_SHIFT;
}

size_t measured_field_output(enum step step)
{
    return step == STEP_PREVIOUS ? ALIGN_INTERIM_SHIFT : ALIGN_LOCAL_SHIFT;
}

static struct output for_each_axis(const struct align_plan *plan, struct output output)
{
    output.extents[output.axis_count++] = (size_t)plan->input->frame.axis_count;
    return output;
}

static struct output for_each_node(const struct align_plan *plan, struct output output)
{
    for (int axis = AXIS_COUNT - plan->input->frame.axis_count; axis < AXIS_COUNT; axis++)
        output.extents[output.axis_count++] = (size_t)plan->grid.nodes.size[axis];
    return output;
}

static struct output field_output(const struct align_plan *plan, const char *name,
                                  const char *description)
{
    return for_each_axis(
        plan, for_each_node(plan, (struct output){name, "pixel", description, PIXEL_F32}));
}

static void declare_fields(const struct align_plan *plan, struct output *outputs)
{
    outputs[ALIGN_POSITION] =
        field_output(plan, "position", "The places in the reference that local_shift is given at");
    outputs[ALIGN_POSITION].once = true;
    outputs[ALIGN_LOCAL_SHIFT] =
        field_output(plan, "local_shift",
                     "aligned(p) = frame(p - local_shift(p)), linear between the positions");
    outputs[ALIGN_LOCAL_STATUS] = for_each_node(
        plan, (struct output){"local_status", "1",
                              "0 if the shift was measured here; otherwise its neighbours gave it",
                              PIXEL_U16, true});
    outputs[ALIGN_INTERIM_SHIFT] = field_output(
        plan, "interim_shift",
        "The field that made the reference, or under --reference previous that of the last step");
}

static void declare_outputs(const struct align_plan *align, struct analysis_plan *plan)
{
    const struct analysis_input *input = align->input;
    struct output *outputs = plan->outputs;
    size_t side = (size_t)input->frame.axis_count + 1;
    outputs[ALIGN_SHIFT] = for_each_axis(
        align,
        (struct output){"shift", "pixel",
                        "What moves the frame onto the reference, in array order; NaN if flagged",
                        PIXEL_F32});
    outputs[ALIGN_SCORE] = (struct output){"score", "1",
                                           "Pearson's correlation of the frame and its reference "
                                           "where they overlap, both filtered and blurred",
                                           PIXEL_F32};
    outputs[ALIGN_STATUS] = status_output();
    outputs[ALIGN_UNCERTAINTY] =
        for_each_axis(align, (struct output){"uncertainty", "pixel",
                                             "One sigma of the shift, from noise", PIXEL_F32});
    outputs[ALIGN_MATRIX] = (struct output){
        "matrix",
        "1",
        "Takes (y, x, 1) or (z, y, x, 1) of the frame to its place in the reference",
        PIXEL_F32,
        .axis_count = 2,
        .extents = {side, side}};
    outputs[ALIGN_REFERENCE] =
        analysis_image_output(input, "reference", "What the shifts move the frames onto");
    outputs[ALIGN_MEAN] = analysis_image_output(
        input, "mean",
        "The mean of the aligned frames that are not flagged, each pixel over those that cover it");
    outputs[ALIGN_COVERAGE] =
        analysis_image_output(input, "coverage", "How many frames make each pixel of the mean");
    outputs[ALIGN_COVERAGE].units = "1";
    outputs[ALIGN_COVERAGE].type = PIXEL_U32;
    outputs[ALIGN_MODEL] = (struct output){
        "model",       "1",          "0 for translation, 1 for rigid, 2 for affine, 3 for nonrigid",
        PIXEL_U8,      .once = true, .axis_count = 1,
        .extents = {1}};
    if (align->model == MODEL_NONRIGID)
        declare_fields(align, outputs);
    struct output *images = &outputs[images_output(align)];
    *images =
        analysis_image_output(input, "images", "The aligned frames; a flagged one is all fill");
    images->once = false;
    images->type = align->moving.image_type;
    images->is_compressed = align->settings->compress;
    plan->output_count = images_output(align) + align->settings->write_images;
}

static void declare_pass(const struct align_plan *align, enum step step, struct pass_kind *kind)
{
    uint32_t fills = OUTPUT_BIT(ALIGN_STATUS);
    bool bends = align->model == MODEL_NONRIGID;
    if (measures(step))
        fills |= OUTPUT_BIT(ALIGN_SHIFT) | OUTPUT_BIT(ALIGN_SCORE) | OUTPUT_BIT(ALIGN_UNCERTAINTY) |
                 OUTPUT_BIT(ALIGN_MATRIX);
    if (measures(step) && bends)
        fills |= OUTPUT_BIT(measured_field_output(step)) | OUTPUT_BIT(ALIGN_LOCAL_STATUS);
    if (step == STEP_FIXED || step == STEP_APPLY)
        fills |= OUTPUT_BIT(images_output(align));
    kind->omits = ~fills;
    if (bends && (step == STEP_INTERIM_MEAN || step == STEP_OTHERS || step == STEP_APPLY))
        kind->reads = OUTPUT_BIT(known_field_output(step));
    kind->overlap =
        first_measurement(align) == STEP_PREVIOUS && referred_step(align, step) == STEP_PREVIOUS;
    kind->reductions[SUMS_OVERFLOWS] = (struct reduction){"overflows", 1};
    kind->reductions[SUMS_TOTALS] = (struct reduction){"mean", align->pixels};
    kind->reductions[SUMS_COUNTS] = (struct reduction){"counts", align->pixels};
    if (align->interim_mean)
        kind->reductions[SUMS_INTERIM] = (struct reduction){"interim mean", align->pixels};
}

void align_declare(const struct align_plan *align, struct analysis_plan *plan)
{
    declare_outputs(align, plan);
    plan->kind_count = STEP_COUNT;
    for (enum step step = STEP_NONE; step < STEP_COUNT; step++)
        declare_pass(align, step, &plan->kinds[step]);
}
