#include "engine/toys.h"

#include <stdlib.h>

#include "common/reduce.h"
#include "fake.h"

enum { IMAGE, NUMBER };

struct toy_plan {
    struct toy_settings settings;
    struct frame_format frame;
    size_t frame_count;
    struct pass_choice next; /* carried, for TOY_PARTS */
};

struct toy_worker {
    const struct toy_plan *plan;
    struct device *device;
    struct block prepared; /* stands for what a real search makes of its frames */
};

static struct error *plan_toy(const void *settings, const struct analysis_input *input,
                              struct analysis_plan *plan)
{
    struct toy_plan *toy = plan->state;
    *toy =
        (struct toy_plan){*(const struct toy_settings *)settings, input->frame, input->frame_count};
    plan->outputs[IMAGE] = analysis_image_output(input, "image", "");
    plan->outputs[IMAGE].once = false;
    plan->outputs[IMAGE].type = PIXEL_F64;
    plan->outputs[NUMBER] = (struct output){"number", "1", "", PIXEL_F64};
    plan->output_count = 2;
    struct pass_kind *kinds = plan->kinds;
    if (toy->settings.toy == TOY_BOXES) {
        kinds[0] = (struct pass_kind){TOY_SUM_LENGTH,
                                      .overlap = 1,
                                      .box = {{0, 7, 8}},
                                      .halo = {{0, 1, 1}},
                                      .omits = OUTPUT_BIT(NUMBER),
                                      .reductions = {{"totals", 1, REDUCE_ADD, .per_item = true}}};
    } else if (toy->settings.toy == TOY_VARIANT_SEARCH) {
        kinds[0] = (struct pass_kind){.variants = TOY_VARIANTS,
                                      .items_per_pass = TOY_ITEMS_PER_PASS,
                                      .omits = ALL_OUTPUTS,
                                      .reductions = {{"tasks", 1, REDUCE_ADD},
                                                     {"best", shape_volume(input->frame.shape),
                                                      REDUCE_GREATEST, .per_item = true}}};
    } else if (toy->settings.toy == TOY_PARTS) {
        kinds[0] = (struct pass_kind){.overlap = 1, .omits = OUTPUT_BIT(IMAGE)};
        kinds[1].omits = OUTPUT_BIT(NUMBER);
        plan->kind_count = 2;
        plan->item = (struct item_frames){1, 1, .with_first = true};
        size_t length = toy->settings.part_length;
        toy->next.item_count = length ? length : TOY_PART_LENGTH;
        plan->carried = &toy->next;
        plan->carried_bytes = sizeof toy->next;
    } else {
        kinds[0].omits = OUTPUT_BIT(IMAGE);
        kinds[1].omits = kinds[1].reads = OUTPUT_BIT(NUMBER);
        plan->kind_count = 2;
    }
    if (toy->settings.fills_too_much)
        kinds[0].omits &= ~OUTPUT_BIT(NUMBER);
    return NULL;
}

static struct error *open_toy(const void *state, struct workspace *workspace, void *opaque)
{
    struct toy_worker *worker = opaque;
    *worker = (struct toy_worker){state, workspace->device};
    workspace_reserve(workspace, &worker->prepared,
                      shape_volume(worker->plan->frame.shape) * sizeof(double));
    return NULL;
}

/* `at` is in the whole frame; 0 outside the batch's pixels. */
static double pixel_of(const struct toy_plan *plan, const struct batch *batch, size_t frame,
                       struct point at)
{
    struct shape shape = batch->pixels.shape;
    at = point_subtract(at, batch->pixels.corner);
    return shape_contains(shape, at)
               ? pixel_load(batch->frames, plan->frame.type,
                            frame * shape_volume(shape) + shape_index(shape, at))
               : 0;
}

static void sum_boxes(const struct toy_plan *plan, const struct batch *batch)
{
    double *next = batch->outputs[IMAGE];
    for (size_t item = 0; item < batch->item_count; item++)
        for (size_t i = 0; i < shape_volume(batch->core.shape); i++, next++) {
            struct point at = point_add(batch->core.corner, shape_point(batch->core.shape, i));
            *next = -pixel_of(plan, batch, item, at);
            for (int step = 0; step < neighbour_steps(2); step++)
                *next += pixel_of(plan, batch, item + 1, point_add(at, neighbour_step(2, step)));
            reduce_add(&batch->reductions[0][item], llrint(*next));
        }
}

static void search(const struct toy_worker *worker, const struct batch *batch)
{
    const struct frame_format *frame = &worker->plan->frame;
    size_t count = batch->item_count * shape_volume(frame->shape),
           width = (size_t)frame->shape.size[AXIS_X];
    double *prepared = block_at(&worker->prepared, batch->stream);
    for (size_t i = 0; !batch->has_same_frames && i < count; i++)
        prepared[i] = pixel_load(batch->frames, frame->type, i);
    for (size_t k = batch->variants.first; k < batch->variants.first + batch->variants.count; k++)
        for (size_t i = 0; i < count; i++)
            reduce_greatest(&batch->reductions[1][i],
                            llrint(prepared[i - i % width + (i + k) % width]) * TOY_VARIANTS +
                                (int64_t)k);
    reduce_add(batch->reductions[0], (int64_t)(batch->item_count * batch->variants.count));
}

static void subtract_totals(const struct toy_plan *plan, const struct batch *batch)
{
    size_t pixels = shape_volume(plan->frame.shape);
    const double *given = batch->inputs[NUMBER];
    double *totals = batch->outputs[NUMBER], *images = batch->outputs[IMAGE];
    for (size_t i = 0; i < batch->item_count * pixels; i++) {
        double value = pixel_load(batch->frames, plan->frame.type, i);
        if (batch->pass == 0)
            totals[i / pixels] = value + (i % pixels ? totals[i / pixels] : 0);
        else
            images[i] = value - given[i / pixels];
    }
}

static void compare_in_parts(const struct toy_plan *plan, const struct batch *batch)
{
    size_t pixels = shape_volume(plan->frame.shape);
    double *totals = batch->outputs[NUMBER], *images = batch->outputs[IMAGE];
    for (size_t i = 0; i < batch->item_count * pixels; i++) {
        double value = pixel_load(batch->frames, plan->frame.type, i);
        if (totals)
            totals[i / pixels] = value + (i % pixels ? totals[i / pixels] : 0);
        else
            images[i] = value - pixel_load(batch->first_frame, plan->frame.type, i % pixels);
    }
}

static struct error *run_toy(void *opaque, size_t stream, const void *batch)
{
    (void)stream;
    const struct toy_worker *worker = opaque;
    if (worker->plan->settings.toy == TOY_BOXES)
        sum_boxes(worker->plan, batch);
    else if (worker->plan->settings.toy == TOY_VARIANT_SEARCH)
        search(worker, batch);
    else if (worker->plan->settings.toy == TOY_PARTS)
        compare_in_parts(worker->plan, batch);
    else
        subtract_totals(worker->plan, batch);
    return NULL;
}

static struct error *enqueue_toy(void *opaque, const struct batch *batch)
{
    static const struct kernel kernel = {.run = run_toy};
    const struct toy_worker *worker = opaque;
    const struct toy_settings *settings = &worker->plan->settings;
    if (settings->batches_left && --*settings->batches_left == 0)
        *settings->cancel = SIGTERM;
    if (settings->kept_batches)
        *settings->kept_batches += batch->has_same_frames;
    if (settings->first_frames && batch->first_item == 0)
        *settings->first_frames = batch->frames;
    if (worker->device->is_host)
        return run_toy(opaque, batch->stream, batch);
    struct fake_kernel_call call = {{&kernel, opaque}, batch->stream, batch, sizeof *batch};
    return fake_launch(worker->device->streams[batch->stream], call, 0) == cudaSuccess
               ? NULL
               : error_failed("launching");
}

static struct pass_choice choose_toy_pass(const void *state, int pass)
{
    const struct toy_plan *plan = state;
    if (plan->settings.toy == TOY_PARTS)
        return plan->next;
    return plan->settings.toy == TOY_VARIANT_SEARCH
               ? (struct pass_choice){0, (size_t)pass * TOY_ITEMS_PER_PASS}
               : (struct pass_choice){(size_t)pass};
}

/* Returns whether there is another pass. */
static bool advance_in_parts(struct toy_plan *plan)
{
    struct pass_choice *next = &plan->next;
    next->first_item += next->kind * next->item_count;
    next->first_frame = next->first_item;
    next->kind = !next->kind;
    return next->first_item < plan->frame_count - 1;
}

static struct error *finish_toy_pass(void *state, int pass, const int64_t *const *reductions,
                                     const struct result_view *result, bool *again)
{
    const struct toy_plan *plan = state;
    if (plan->settings.toy == TOY_PARTS) {
        *again = advance_in_parts(state);
        return NULL;
    }
    bool searches = plan->settings.toy == TOY_VARIANT_SEARCH;
    size_t first = choose_toy_pass(state, pass).first_item;
    size_t count =
        searches ? size_min(TOY_ITEMS_PER_PASS, plan->frame_count - first) : plan->frame_count;
    *again = plan->settings.toy == TOY_TWO_PASSES ? pass == 0 : first + count < plan->frame_count;
    if (plan->settings.toy == TOY_TWO_PASSES)
        return NULL;
    /* A task that ran twice would not show in the greatest. */
    if (searches && *reductions[0] != (int64_t)(count * TOY_VARIANTS))
        return error_failed("%d tasks were counted", (int)*reductions[0]);
    size_t length = count * (searches ? shape_volume(plan->frame.shape) : 1);
    double *values = calloc(length, sizeof *values);
    if (!values)
        return error_out_of_memory();
    for (size_t i = 0; i < length; i++)
        values[i] = (double)(searches ? reductions[1][i] % TOY_VARIANTS : reductions[0][i]);
    struct error *error =
        result->write(result->context, searches ? IMAGE : NUMBER, first, count, values);
    free(values);
    return error;
}

const struct analysis toy_analysis = {
    .name = "toy",
    .plan_bytes = sizeof(struct toy_plan),
    .worker_bytes = sizeof(struct toy_worker),
    .takes_mask_stack = true,
    .plan = plan_toy,
    .open = open_toy,
    .enqueue = enqueue_toy,
    .choose_pass = choose_toy_pass,
    .finish_pass = finish_toy_pass,
};
