#include "engine/plan/plan.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/host.h"
#include "engine/plan/analysis_input.h"
#include "engine/plan/pass.h"
#include "io/reader.h"

static bool has_pairs(const struct plan *plan)
{
    return is_pair(plan->analysis.item);
}

int plan_threads(const struct plan *plan)
{
    size_t asked = plan->job->settings->threads;
    return omp_in_parallel() ? 1 : asked ? (int)asked : host_default_threads(1);
}

void plan_frame_indices(const struct plan *plan, struct item_range items, uint64_t *indices)
{
    const struct stack *stack = &plan->stack;
    struct item_frames own = plan->analysis.item;
    for (size_t item = items.first; item < items.first + items.count; item++) {
        size_t frame = stack->first_frame + item * own.step * stack->frame_step;
        *indices++ = own.with_first ? stack->first_frame : frame;
        if (has_pairs(plan))
            *indices++ = frame + stack->frame_step;
    }
}

/* Masks and the analysis see images. Only what reads and moves the frames counts their channels. */
static struct error *plan_channels(struct plan *plan)
{
    struct stack *stack = &plan->stack;
    plan->input.channels = (struct channel_layout){(int)stack->channel_count};
    if (!plan->job->settings->selection.axes && stack_channels_in_turn(stack) > 1)
        warnings_add(&plan->log.warnings,
                     "%s has %zu channels, such as a detector's thresholds, and each counts as a "
                     "frame of its own; --channel chooses one",
                     stack->name, stack_channels_in_turn(stack));
    if (stack->channel_count == 1)
        return NULL;
    if (plan->input.is_corrected)
        return error_refused("--dark and --flat are for one channel; choose it with --channel");
    plan->input.channels.is_interleaved = stack_take_channels(stack);
    plan->detector.conditioning.frame = stack->region.shape;
    return NULL;
}

static struct error *plan_analysis(struct plan *plan)
{
    const struct analysis *analysis = plan->job->analysis;
    plan->input = analysis_input_make(plan);
    plan->analysis = (struct analysis_plan){.item = {1, 1}, .kind_count = 1};
    if (!plan->job->settings->selection.axes)
        analysis_settle(&plan->analysis, "axes", format_short("%s", plan->stack.letters));
    struct error *error = plan_channels(plan);
    if (error)
        return error;
    plan->analysis.state = calloc(1, analysis->plan_bytes);
    if (!plan->analysis.state)
        return error_out_of_memory();
    error = analysis->plan(plan->job->analysis_settings, &plan->input, &plan->analysis);
    return error ? error : atomic_exchange(&plan->read_shortage, NULL);
}

static struct error *read_one(const struct stack *stack, size_t index, void **frame)
{
    if (!*frame)
        *frame = calloc(1, stack_frame_bytes(stack));
    return *frame ? stack_read_now(stack, index, 1, *frame) : error_out_of_memory();
}

struct error *plan_hold_frame(const struct plan *plan, size_t index, struct held_frame *held)
{
    if (held->pixels && held->index == index)
        return NULL;
    const struct stack *masks = detector_mask_stack(&plan->detector);
    struct error *error = read_one(&plan->stack, index, &held->pixels);
    if (masks)
        error = error_first(error, blame_mask(read_one(masks, index, &held->mask)));
    held->index = error ? SIZE_MAX : index;
    return error;
}

static struct error *plan_items(struct plan *plan)
{
    const struct stack *stack = &plan->stack;
    struct item_frames item = plan->analysis.item;
    size_t frames_per_step = item.step * stack->frame_step;
    plan->item_granule = size_divide_up(frames_sharing_chunks(stack), frames_per_step);
    if (has_pairs(plan) && stack->frame_count < 2)
        return stack_blame(stack, error_refused("a pair needs two frames"));
    plan->item_count = (stack->frame_count - item.with_first - item.count) / item.step + 1;
    struct error *error = plan_passes(plan);
    if (error || !plan->has_lead)
        return error;
    error = plan_hold_frame(plan, 0, &plan->first);
    if (!error || error->is_shortage || item.with_first)
        return error;
    /* The frame is an item too, and its own batch reports or skips it. */
    error_free(error);
    return NULL;
}

static struct error *record_config(struct plan *plan)
{
    const struct job *job = plan->job;
    if (!job->write_config)
        return NULL;
    struct error *error =
        job->write_config(job->config_context, &plan->log, &plan->analysis.settled, &plan->config);
    if (!error && !is_utf8(plan->config))
        warnings_add(&plan->log.warnings,
                     "a file's or folder's name is not UTF-8, so the result's config cannot be "
                     "either, and other programs may not read it; rename it, as with convmv");
    return error;
}

/* The first version took other pixels from a detector's files, and found no blank frames under a
 * correction. */
static int least_method_version(const struct plan *plan)
{
    bool has_changed =
        plan->detector.heeds_file || plan->input.is_corrected || *plan->stack.source->letters;
    return int_max(plan->analysis.least_method_version, has_changed ? 2 : FIRST_METHOD_VERSION);
}

static void describe_result(struct plan *plan)
{
    struct result_description *result = &plan->result;
    *result = (struct result_description){
        .analysis = plan->job->analysis->name,
        .command = plan->job->command,
        .config = plan->config ? plan->config : "",
        .warnings = &plan->log.warnings,
        .scale = plan->stack.scale,
        .xpcs = plan->analysis.is_xpcs ? &plan->stack.source->nexus : NULL,
        .least_method_version = least_method_version(plan),
        .item_count = plan->item_count,
        .leading_count = 1,
        .leading = {plan->item_count},
        .output_count = plan->analysis.output_count,
        /* The last sum counts the unreadable items. */
        .journal = {plan->task_count, plan->reduced_count + 1, plan->analysis.carried_bytes},
    };
    result->scale.time_step *= (double)plan->stack.frame_step;
    if (!has_pairs(plan)) {
        result->leading_count = plan->stack.leading_count;
        memcpy(result->leading, plan->stack.leading, sizeof result->leading);
    }
    memcpy(result->outputs, plan->analysis.outputs, sizeof plan->analysis.outputs);
    plan->frame_index_output = result->output_count++;
    result->outputs[plan->frame_index_output] = (struct output){
        "frame_index",
        "1",
        "Each item's frames in the input, counted from 0 with its leading axes flattened",
        .type = PIXEL_U64,
        .axis_count = has_pairs(plan),
        .extents = {2},
    };
    for (plan->status_output = 0; plan->status_output < result->output_count; plan->status_output++)
        if (result->outputs[plan->status_output].is_status)
            return;
    result->output_count++;
    result->outputs[plan->status_output] = status_output();
}

struct selection job_selection(const struct analysis *analysis, const struct run_settings *settings)
{
    struct selection selection = settings->selection;
    selection.allows_channels = analysis->takes_colour;
    selection.needs_series = analysis->compares_frames;
    selection.not_frames[0] = settings->mask;
    selection.not_frames[1] = settings->dark;
    selection.not_frames[2] = settings->flat;
    return selection;
}

struct error *plan_make(struct plan *plan, const struct job *job)
{
    *plan = (struct plan){.job = job, .log = {job->arrays, job->cancel}, .image_hash = HASH_START};
    const struct run_settings *settings = job->settings;
    struct stack *stack = &plan->stack;
    struct selection selection = job_selection(job->analysis, settings);
    struct error *error = stack_open(stack, settings->input, &selection, &plan->log);
    if (error)
        return error;
    size_t available = host_available_memory();
    size_t frame_bytes = stack_frame_bytes(stack) * stack->channel_count;
    if (frame_bytes > available)
        return stack_blame(stack, error_refused("a frame needs %s, but only %s of memory is free; "
                                                "--roi takes a part of it",
                                                format_bytes(frame_bytes).text,
                                                format_bytes(available).text));
    plan->detector = detector_as_stored(stack);
    if (!job->analysis->takes_stored_pixels)
        error = detector_load(&plan->detector, stack, job->analysis, settings, &plan->log);
    if (!error)
        error = plan_analysis(plan);
    if (!error)
        error = plan_items(plan);
    if (!error && job->measure_resident && !plan->tasks_are_items && !plan->analysis.unit_name)
        error = error_refused("bench cannot time %s with these options, since they split its items",
                              job->analysis->name);
    if (!error)
        error = record_config(plan);
    if (!error)
        describe_result(plan);
    return error;
}

void plan_release(struct plan *plan)
{
    if (plan->analysis.state && plan->job->analysis->release)
        plan->job->analysis->release(plan->analysis.state);
    free(plan->analysis.state);
    free(plan->first.pixels);
    free(plan->first.mask);
    free(plan->later_first.pixels);
    free(plan->later_first.mask);
    detector_release(&plan->detector);
    stack_close(&plan->stack);
    input_log_release(&plan->log);
    error_free(plan->read_shortage);
    free(plan->config);
}
